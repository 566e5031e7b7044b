#include "engine/width/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/scaling.hpp"
#include "engine/width/auxiliary.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kDefaultLatents = 5;
constexpr double kRowsPerFrame = 250;
constexpr Index kContinuousBlocks = 5;
constexpr Index kFewestTrainingRows = 4;

Index held_out_recordings(const Dataset& data) {
  return data.split == "group" ? std::max<Index>(1, std::lround(data.recordings.size() / 5.0)) : 0;
}

// What a blocked split cuts the end off where u is the user's: the rows of each category, so that
// every one is both learnt and tested, or else a few long stretches.
Blocks blocks_of(const Dataset& data, const Recording& recording) {
  const Index rows = std::ssize(recording.rows);
  std::map<Index, std::vector<Index>> by_key;
  for (Index i = 0; i < rows; ++i) {
    by_key[data.u.categorical() ? data.u.categories[recording.rows[i]]
                                : i * kContinuousBlocks / rows]
        .push_back(i);
  }
  Blocks blocks;
  for (auto& [key, block] : by_key) blocks.push_back(std::move(block));
  return blocks;
}

// Whether a recording that is trained on gives all its rows.
bool keeps_whole(const Dataset& data) {
  return data.split == "group" || data.split == "none";
}

bool splits_by_blocks(const Dataset& data) {
  return data.frames == 0 && data.split == "blocked";
}

SplitPlan plan_of(const Dataset& data, const Recording& recording) {
  return {data.split, std::ssize(recording.rows), std::max<Index>(1, data.frames),
          recording.training_rows};
}

Index resolve_frames(Options& options, const std::vector<Recording>& recordings,
                     std::vector<std::string>& remarks) {
  if (!options.has("frames")) {
    std::size_t rows = recordings[0].rows.size();
    for (const Recording& recording : recordings) rows = std::min(rows, recording.rows.size());
    const Index frames = std::clamp<Index>(std::lround(rows / kRowsPerFrame), 5, 100);
    options.set("frames", {frames});
    remarks.push_back(fmt::format(
        "The rows are taken to be in time order, and cut into {} frames{}; --frames sets how many.",
        frames, recordings.size() > 1 ? " for each recording" : ""));
  }
  return options.get<Index>("frames");
}

Index resolve_training_rows(const Options& options, const Dataset& data,
                            const Recording& recording) {
  const SplitPlan plan = plan_of(data, recording);
  Index most = plan.rows;
  Index usual = plan.rows;
  if (splits_by_blocks(data)) {
    most = usual = most_training_rows(blocks_of(data, recording));
  } else if (!keeps_whole(data)) {
    most = most_training_rows(plan);
    usual = default_training_rows(plan);
  }
  const bool framed = data.frames > 0;
  const Index needed = framed ? kFewestRowsPerFrame * data.frames : kFewestTrainingRows;
  const bool given = options.has("train_rows");
  const Index training_rows = given ? options.get<Index>("train_rows") : usual;
  if (const Index left = given ? most : usual; left < needed) {
    const std::string need =
        framed ? fmt::format(" for {} frames: each takes {}", data.frames, kFewestRowsPerFrame)
               : fmt::format(": a recording takes {}", needed);
    throw InputError(
        fmt::format("{} has {}, too few{} training rows, and the {} split leaves {} in all.",
                    recording.description, count_of(plan.rows, "row"), need, data.split, left),
        framed ? "Use fewer --frames, or a longer recording." : "Use a longer recording.");
  }
  if (training_rows > most) {
    throw InputError(
        fmt::format("--train-rows is {}, but the {} split leaves at most {} of the {} rows of {} "
                    "for training.",
                    training_rows, data.split, most, plan.rows, recording.description),
        fmt::format("Use --train-rows {} or fewer, or leave it out.", most));
  }
  if (training_rows < needed) {
    throw InputError(fmt::format("--train-rows {} is too few for {} frames, which take {} each.",
                                 training_rows, data.frames, kFewestRowsPerFrame),
                     fmt::format("Use --train-rows {} or more, or fewer --frames.", needed));
  }
  return training_rows;
}

void resolve_split(Options& options, Dataset& data) {
  if (data.split == "group" && data.recordings.size() < 2) {
    throw InputError(fmt::format("--split group holds out whole recordings, but the {} rows of {} "
                                 "are 1 recording.",
                                 data.table.x.rows, data.table.source),
                     "Give several files or --group COLUMN, or use --split blocked.");
  }
  if (keeps_whole(data) && options.has("train_rows")) {
    throw InputError(
        fmt::format("--train-rows cuts each recording, but --split {} keeps them whole.",
                    data.split),
        "Leave one of them out.");
  }
  for (Recording& recording : data.recordings) {
    recording.training_rows = resolve_training_rows(options, data, recording);
  }
  if (data.recordings.size() == 1 && !keeps_whole(data)) {
    options.set("train_rows", {data.recordings[0].training_rows});
  }
}

void check_held_out_rows(const Dataset& data) {
  if (data.split == "none") {
    if (data.sources.rows == 0 && data.table.labels.classes.empty()) return;
    const char* const truth = data.sources.rows > 0 ? "sources" : "labels";
    throw InputError(fmt::format("--split none holds out no rows to score the {} on.", truth),
                     fmt::format("Use another --split, or leave the {} out.", truth));
  }
  const Index needed = data.sources.rows > 0 ? kInformationNeighbours + 1 : 1;
  for (Index fold = 0; fold < distinct_folds(data); ++fold) {
    Index rows = 0;
    for (const Split& split : split_dataset(data, {0, fold})) {
      rows += std::ssize(split.held_out.rows);
    }
    if (rows >= needed) continue;
    throw InputError(fmt::format("The {} split holds out {} of the {} rows of {}, and scoring "
                                 "takes at least {}.",
                                 data.split, rows, data.table.x.rows, data.table.source, needed),
                     "Use a longer recording, or another --split with fewer --train-rows.");
  }
}

// The recording that varies in the fewest directions limits the components.
void resolve_latents(Options& options, Dataset& data, std::vector<std::string>& remarks) {
  // A random split differs between trials, so one of its draws stands for them all.
  const std::vector<Split> splits = split_dataset(data, {});
  Matrix poorest;
  std::string description;
  Index rank = data.table.x.columns + 1;
  for (std::size_t r = 0; r < splits.size(); ++r) {
    Matrix x = select_rows(data.table.x, splits[r].scaling_rows());
    if (const Index found = numerical_rank(x); found < rank) {
      rank = found;
      poorest = std::move(x);
      description = data.recordings[r].description;
    }
  }
  data.rank = rank;
  choose_latents(options, rank, 0, remarks);
  check_latents(options.get<Index>("latents"), description, poorest, rank);
  if (rank < poorest.columns) {
    remarks.push_back(fmt::format("The training rows' {} columns vary in only {}{}.",
                                  poorest.columns, count_of(rank, "independent direction"),
                                  splits.size() > 1 ? " in " + description : ""));
  }
}

// Renumbers a recording's own rows and frames as the table's.
void place(FramedRows& part, const Dataset& data, const Recording& recording, Index first_frame) {
  for (Index& row : part.rows) row = recording.rows[row];
  if (data.frames == 0) part.frames.clear();
  for (std::int32_t& frame : part.frames) frame += static_cast<std::int32_t>(first_frame);
}

}  // namespace

std::vector<Recording> find_recordings(const Table& table) {
  static const Labels none;
  const auto side = table.side.find("group");
  const Labels& groups = side == table.side.end() ? none : side->second.at(0).categories;
  const auto at = [](const Labels& labels, Index row) {
    return labels.classes.empty() ? -1 : labels.classes[row];
  };
  std::vector<Recording> recordings;
  std::map<std::pair<std::int32_t, std::int32_t>, std::size_t> numbers;
  for (Index row = 0; row < table.rows; ++row) {
    const std::int32_t file = at(table.files, row);
    const std::int32_t group = at(groups, row);
    const auto [entry, is_new] = numbers.try_emplace({file, group}, recordings.size());
    if (is_new) {
      Recording& added = recordings.emplace_back();
      added.description = file < 0 ? table.source : table.files.names[file];
      if (group >= 0) {
        added.group = groups.names[group];
        added.description += fmt::format(" (group \"{}\")", added.group);
      }
    }
    recordings[entry->second].rows.push_back(row);
  }
  return recordings;
}

void choose_latents(Options& options, Index rank, Index sources,
                    std::vector<std::string>& remarks) {
  if (options.has("latents")) return;
  const Index latents = std::min(rank, sources > 0 ? sources : kDefaultLatents);
  options.set("latents", {latents});
  remarks.push_back(
      fmt::format("Looking for {}; --latents sets how many.", count_of(latents, "component")));
}

Dataset resolve_dataset(Options& options, Table table, std::vector<std::string>& remarks) {
  Dataset data;
  if (options.has("group") && table.side.at("group").size() != 1) {
    throw InputError(fmt::format("--group names {} columns.", table.side.at("group").size()),
                     "Name the one column that says which recording a row is from.");
  }
  data.recordings = find_recordings(table);
  // The features move on, and the side columns stay.
  data.table = check_table({table.source, table.rows, std::move(table.columns),
                            std::move(table.values), std::move(table.labels)},
                           remarks);
  data.row_names = std::move(table.row_names);
  data.sources = read_sources(options, table);
  options.set_default("scale", std::string("robust"));
  options.set_default("split", std::string("blocked"));
  data.split = options.get<std::string>("split");
  if (data.recordings.size() > 1) {
    remarks.push_back(fmt::format("There are {} recordings, each scaled and shuffled on its own.",
                                  data.recordings.size()));
  }
  if (options.has("aux") || options.has("aux_file")) {
    data.u = read_auxiliary(options, table, data.recordings, remarks);
    data.aux_size =
        data.u.categorical() ? std::ranges::max(data.u.categories) + 1 : data.u.values.columns;
  } else {
    data.frames = resolve_frames(options, data.recordings, remarks);
    data.aux_size = data.frames * (std::ssize(data.recordings) - held_out_recordings(data));
  }
  resolve_split(options, data);
  check_held_out_rows(data);
  resolve_latents(options, data, remarks);
  return data;
}

std::vector<Split> split_dataset(const Dataset& data, TrialId trial) {
  const Index count = std::ssize(data.recordings);
  const Index held_out = held_out_recordings(data);
  const Index first_held_out = trial.trial % count * held_out % count;
  const RandomStream random(trial, Purpose::split);
  std::vector<Split> splits(count);
  Index first_frame = 0;
  for (Index r = 0; r < count; ++r) {
    kernels::stop_if_cancelled();
    const Recording& recording = data.recordings[r];
    if ((r - first_held_out + count) % count < held_out) {
      splits[r].held_out.rows = recording.rows;
      continue;
    }
    SplitPlan plan = plan_of(data, recording);
    if (keeps_whole(data)) plan.method = "ordered";  // with every row for training
    splits[r] = splits_by_blocks(data)
                    ? split_blocks(blocks_of(data, recording), recording.training_rows)
                    : split_recording(plan, r == 0 ? random : random.branch(r));
    place(splits[r].training, data, recording, first_frame);
    place(splits[r].held_out, data, recording, first_frame);
    first_frame += data.frames;
  }
  return splits;
}

Index distinct_folds(const Dataset& data) {
  const Index count = std::ssize(data.recordings);
  return count / std::gcd(count, held_out_recordings(data));
}

}  // namespace latentsweep::engine
