#include <fmt/format.h>

#include "host/report/width/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Dataset;
using engine::SplitMethod;
using engine::WidthSettings;
using SideColumns = std::vector<SideColumn>;

constexpr double kRowsPerFrame = 250;
constexpr Index kFewestRowsOfFrame = 5;  // that the middle split can cut
constexpr Index kFewestTrainingRows = 4;

// A text is the number of its class, as every cell is where `as_classes`.
engine::Matrix side_matrix(const SideColumns& columns, bool as_classes) {
  engine::Matrix x(std::ssize(columns.at(0).categories.classes), std::ssize(columns));
  for (Index j = 0; j < x.columns; ++j) {
    const bool by_class = as_classes || columns[j].numbers.empty();
    for (Index i = 0; i < x.rows; ++i)
      x(i, j) = by_class ? columns[j].categories.classes[i] : columns[j].numbers[i];
  }
  return x;
}

void require_numbers(const SideColumns& columns, const std::string& place, const char* remedy) {
  for (const SideColumn& column : columns) {
    if (!column.numbers.empty()) continue;
    throw InputError(
        fmt::format("{}: column \"{}\" holds text, where numbers are needed.", place, column.name),
        remedy);
  }
}

std::string quoted_names(const SideColumns& columns) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> names;
  for (const SideColumn& column : columns) names.push_back(in_quotes(column.name));
  return names.size() > kMostNames ? fmt::format("{} columns", names.size()) : listed(names);
}

bool varies_within(const engine::Auxiliary& u, const Recording& recording) {
  const Index first = recording.rows.front();
  return std::ranges::any_of(recording.rows, [&](Index row) {
    return u.categorical() ? u.categories[row] != u.categories[first]
                           : !std::ranges::equal(u.values.row(row), u.values.row(first));
  });
}

class FileResolver {
 public:
  explicit FileResolver(StudyDraft& draft)
      : draft_(draft), options_(draft.options), table_(draft.data.value()) {}

  Dataset resolve() && {
    const Option* const aux = own_auxiliary();
    if (const Option& group = option_of(&WidthFileSettings::group);
        options_.has(group) && side(group).size() != 1) {
      throw InputError(fmt::format("--group names {} columns.", side(group).size()),
                       "Name the one column that says which recording a row is from.");
    }
    recordings_ = find_recordings(table_);
    data_ = {take_observed(draft_), engine_recordings(recordings_)};
    if (const auto file = options_.get(&WidthFileSettings::sources)) {
      const SideColumns& columns = side(option_of(&WidthFileSettings::sources));
      require_numbers(columns, *file,
                      "Give --sources a file with one column of numbers for each source.");
      data_.sources = side_matrix(columns, false);
    }
    options_.set_default(&WidthSettings::scale, engine::Scale::robust);
    options_.set_default(&WidthSettings::split, recipe_.split);
    data_.split = options_.get(&WidthSettings::split);
    if (recordings_.size() > 1) {
      draft_.note(fmt::format("There are {} recordings, each scaled and shuffled on its own.",
                              recordings_.size()));
    }
    aux != nullptr ? read_auxiliary(*aux) : choose_frames();
    cut_recordings();
    check_held_out_rows();
    choose_components();
    check_restarts();
    return std::move(data_);
  }

 private:
  const SideColumns& side(const Option& option) const { return table_.side.at(option.key); }
  std::string split_name() const { return choice_of(&WidthSettings::split, data_.split); }

  // Null where u is the time frame.
  const Option* own_auxiliary() const {
    const Option* const frames = &option_of(&WidthSettings::frames);
    std::vector given = {&option_of(&WidthFileSettings::aux),
                         &option_of(&WidthFileSettings::aux_file), frames};
    std::erase_if(given, [&](const Option* option) { return !options_.has(*option); });
    if (given.size() > 1) {
      throw InputError(fmt::format("Both {} and {} say what u is.", flag_name(given[0]->key),
                                   flag_name(given[1]->key)),
                       "Give one of them.");
    }
    if (!given.empty() && given[0] != frames) return given[0];
    if (!options_.has(&WidthFileSettings::aux_type)) return nullptr;
    throw InputError("--aux-type describes your own u, but none was given.",
                     "Add --aux COLUMNS or --aux-file FILE, or leave --aux-type out.");
  }

  void read_auxiliary(const Option& option) {
    const SideColumns& columns = side(option);
    const std::string name = quoted_names(columns);
    const bool assumed = !options_.has(&WidthFileSettings::aux_type);
    const AuxType type = resolve_aux_type(options_, side_matrix(columns, false));
    data_.u = as_auxiliary(type, side_matrix(columns, type == AuxType::categorical));
    std::string kind = "continuous, since it holds fractions";
    if (type == AuxType::continuous) {
      require_numbers(columns, "A continuous u from " + flag_name(option.key),
                      "Leave that column out, or use --aux-type categorical.");
    } else if (const Index count = aux_size(data_); 2 * count > table_.rows) {
      throw InputError(
          fmt::format("{}: u ({}) has {} different values in {} rows, too many for categories.",
                      table_.source, name, count, table_.rows),
          "Use --aux-type continuous, or a u with fewer values.");
    } else {
      kind = fmt::format("categorical, with {} {}values, since it holds text or integers", count,
                         columns.size() > 1 ? "joint " : "");
    }
    check_variation(name);
    if (assumed)
      draft_.note(fmt::format("u ({}) is taken as {}; --aux-type sets this.", name, kind));
  }

  // A shuffled pair takes its u from the same recording, so only variation within one teaches.
  void check_variation(const std::string& name) {
    const Index constant = std::ranges::count_if(
        recordings_, [&](const Recording& one) { return !varies_within(data_.u, one); });
    if (constant == std::ssize(recordings_)) {
      const std::string where = constant == 1
                                    ? fmt::format("in all {} rows", table_.rows)
                                    : fmt::format("within each of the {} recordings", constant);
      throw InputError(
          fmt::format("{}: u ({}) never varies: it has 1 value {}.", table_.source, name, where),
          "Choose a u that changes within a recording, or leave it out to use frames.");
    }
    if (constant == 0) return;
    draft_.note(
        fmt::format("u is constant in {} of the {} recordings, so nothing is learnt from those.",
                    constant, recordings_.size()));
  }

  void choose_frames() {
    std::size_t rows = table_.rows;
    for (const Recording& recording : recordings_) rows = std::min(rows, recording.rows.size());
    Index frames = std::clamp<Index>(std::lround(rows / kRowsPerFrame), 5, 100);
    // Enough to identify the components, as far as the rows go. Past that, fewer are looked for.
    if (recipe_.recipe == engine::Recipe::tuned && !options_.has(&WidthSettings::frames)) {
      const Index latents = options_.has(&WidthSettings::latents)
                                ? options_.get(&WidthSettings::latents)
                                : std::min(kUsualLatents, data_.x.columns);
      const Index trained = options_.get(&WidthFileSettings::train_rows).value_or(rows);
      frames =
          std::max(frames, std::min(identifying_frames(latents), trained / kFewestRowsOfFrame));
      usual_latents_ = std::min(kUsualLatents, (frames - 1) / 2);
    }
    if (options_.set_default(&WidthSettings::frames, frames)) {
      draft_.note(
          fmt::format("The rows are taken to be in time order, and cut into {} frames{}; --frames "
                      "sets how many.",
                      frames, recordings_.size() > 1 ? " for each recording" : ""));
    }
    data_.frames = options_.get(&WidthSettings::frames);
  }

  Index training_rows(std::size_t r, std::optional<Index> given) const {
    const auto [most, usual] = possible_training_rows(data_, data_.recordings[r]);
    const Index rows = std::ssize(recordings_[r].rows);
    const bool framed = data_.frames > 0;
    const Index needed = framed ? engine::kFewestRowsPerFrame * data_.frames : kFewestTrainingRows;
    if (const Index left = given ? most : usual; left < needed) {
      const std::string need = framed ? fmt::format(" for {} frames: each takes {}", data_.frames,
                                                    engine::kFewestRowsPerFrame)
                                      : fmt::format(": a recording takes {}", needed);
      throw InputError(
          fmt::format("{} has {}, too few{} training rows, and the {} split leaves {} in all.",
                      recordings_[r].description, counted(rows, "row"), need, split_name(), left),
          framed ? "Use fewer --frames, or a longer recording." : "Use a longer recording.");
    }
    const Index chosen = given.value_or(usual);
    if (chosen > most) {
      throw InputError(fmt::format("--train-rows is {}, but the {} split leaves at most {} of the "
                                   "{} rows of {} for training.",
                                   chosen, split_name(), most, rows, recordings_[r].description),
                       fmt::format("Use --train-rows {} or fewer, or leave it out.", most));
    }
    if (chosen >= needed) return chosen;
    throw InputError(fmt::format("--train-rows {} is too few for {} frames, which take {} each.",
                                 chosen, data_.frames, engine::kFewestRowsPerFrame),
                     fmt::format("Use --train-rows {} or more, or fewer --frames.", needed));
  }

  void cut_recordings() {
    if (data_.split == SplitMethod::group && recordings_.size() < 2) {
      throw InputError(
          fmt::format(
              "--split group holds out whole recordings, but the {} rows of {} are 1 recording.",
              table_.rows, table_.source),
          "Give several files or --group COLUMN, or leave --split out.");
    }
    const std::optional<Index> given = options_.get(&WidthFileSettings::train_rows);
    if (data_.keeps_whole() && given) {
      throw InputError(
          fmt::format("--train-rows cuts each recording, but --split {} keeps them whole.",
                      split_name()),
          "Leave one of them out.");
    }
    for (std::size_t r = 0; r < recordings_.size(); ++r)
      data_.recordings[r].training_rows = training_rows(r, given);
    if (recordings_.size() == 1 && !data_.keeps_whole())
      options_.set(&WidthFileSettings::train_rows, data_.recordings[0].training_rows);
  }

  void check_held_out_rows() const {
    if (data_.split == SplitMethod::none) {
      if (data_.sources.rows == 0 && !data_.labelled()) return;
      const char* const truth = data_.sources.rows > 0 ? "sources" : "labels";
      throw InputError(fmt::format("--split none holds out no rows to score the {} on.", truth),
                       fmt::format("Use another --split, or leave the {} out.", truth));
    }
    const Index needed = data_.sources.rows > 0 ? engine::kInformationNeighbours + 1 : 1;
    const Index rows = std::ranges::min(rows_by_fold(data_, &engine::Split::held_out));
    if (rows >= needed) return;
    throw InputError(
        fmt::format(
            "The {} split holds out {} of the {} rows of {}, and scoring takes at least {}.",
            split_name(), rows, table_.rows, table_.source, needed),
        "Use a longer recording, or another --split with fewer --train-rows.");
  }

  // The recording that varies in the fewest directions limits the components.
  void choose_components() {
    // A random split differs between trials, so one of its draws stands for them all.
    const std::vector<engine::Split> splits = split_dataset(data_, {});
    engine::Matrix poorest;
    std::string description;
    data_.rank = data_.x.columns + 1;
    for (std::size_t r = 0; r < splits.size(); ++r) {
      engine::Matrix x = select_rows(data_.x, splits[r].scaling_rows());
      if (const Index rank = engine::numerical_rank(x); rank < data_.rank) {
        data_.rank = rank;
        poorest = std::move(x);
        description = recordings_[r].description;
      }
    }
    resolve_components(draft_, usual_latents_, description, poorest, data_.rank);
    if (data_.rank == poorest.columns) return;
    draft_.note(fmt::format("The training rows' {} columns vary in only {}{}.", poorest.columns,
                            counted(data_.rank, "independent direction"),
                            splits.size() > 1 ? " in " + description : ""));
  }

  void check_restarts() const {
    const Index restarts = std::ranges::max(options_.list(&WidthSettings::restarts));
    if (restarts == 1 || recipe_.recipe == engine::Recipe::tuned ||
        data_.split == SplitMethod::none || engine::has_held_out_loss(data_))
      return;
    throw InputError(fmt::format("--restarts {} chooses by held-out loss, but the rows that the {} "
                                 "split holds out have no u that was trained on, and so no loss.",
                                 restarts, split_name()),
                     "Use --split blocked, or leave --restarts out.");
  }

  StudyDraft& draft_;
  OptionMap& options_;
  const Data& table_;
  const WidthSettings recipe_ = engine::with_recipe(options_.get(&WidthSettings::recipe));
  Index usual_latents_ = kUsualLatents;
  std::vector<Recording> recordings_;
  Dataset data_;
};

}  // namespace

Dataset resolve_recorded(StudyDraft& draft) {
  return FileResolver(draft).resolve();
}

}  // namespace latentsweep::host
