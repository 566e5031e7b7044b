#include "host/report/presenter/user_generator.hpp"

#include <fmt/format.h>

#include <bit>

#include "engine/numerics/vectors.hpp"
#include "host/options/table.hpp"
#include "host/report/rows.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Matrix;
using engine::TrialId;

constexpr double kLargestValue = 1e100;    // so that sums of squares stay finite
constexpr double kSmallestScale = 1e-100;  // below which squares leave float64's range
constexpr const char* kSameShape = "Give the same parts, with the same columns, for every seed.";

// One table of an answer, which has the rows that were asked for unless it has no columns.
struct Part {
  const Table& table;
  Index rows;
  std::string place;

  // With each text as the number of its class. `any_cell` allows numbers that are not finite.
  Matrix matrix(bool takes_text, bool any_cell = false) const {
    Matrix x(table.columns.empty() ? 0 : rows, std::ssize(table.columns));
    for (Index j = 0; j < x.columns; ++j) {
      const Column& column = table.columns[j];
      const std::string title =
          column.name.empty() ? std::to_string(j + 1) : in_quotes(column.name);
      check(column, place + ", column " + title, takes_text);
      const bool is_text = !column.texts.empty();
      const auto classes = engine::number_by_appearance(std::ssize(column.texts),
                                                        [&](Index i) { return column.texts[i]; });
      for (Index i = 0; i < rows; ++i) {
        x(i, j) = is_text ? classes[i] : column.numbers[i];
        if (any_cell || (is_text ? !column.texts[i].empty() : std::abs(x(i, j)) <= kLargestValue))
          continue;
        throw InputError(
            fmt::format("{}, row {}, column {}: it is {}.", place, i + 1, title,
                        is_text ? "empty" : fmt::to_string(x(i, j))),
            fmt::format("Give every cell a value, and keep numbers within ±{}.", kLargestValue));
      }
    }
    return x;
  }

  Matrix numbers(bool any_cell = false) const {
    if (!table.columns.empty()) return matrix(false, any_cell);
    throw InputError(place + ": it has no columns.", "Return a table of numbers.");
  }

  engine::Labels classes() const {
    const Matrix x = matrix(true);
    if (x.columns > 1) {
      throw InputError(fmt::format("{}: they have {}.", place, counted(x.columns, "column")),
                       "Return one column of classes.");
    }
    engine::Labels labels{{},
                          engine::number_by_appearance(x.rows, [&](Index i) { return x(i, 0); })};
    for (Index i = 0; i < x.rows; ++i) {
      if (labels.classes[i] < std::ssize(labels.names)) continue;
      const std::vector<std::string>& texts = table.columns[0].texts;
      labels.names.push_back(texts.empty() ? fmt::to_string(x(i, 0) + 0.0) : texts[i]);  // −0 is 0
    }
    const Index count = std::ssize(labels.names);
    if (count == 0 || (count > 1 && 2 * count <= rows)) return labels;
    throw InputError(fmt::format("{}: there {}.", place,
                                 count == 1 ? "is only the class " + in_quotes(labels.names[0])
                                            : fmt::format("are {} different values", count)),
                     "Give at least 2 classes, and several rows of each.");
  }

  void check(const Column& column, const std::string& where, bool takes_text) const {
    if (!column.numbers.empty() && !column.texts.empty()) {
      throw InputError(where + ": it has both numbers and texts.",
                       "Give each column one or the other.");
    }
    if (const Index given = std::ssize(column.numbers) + std::ssize(column.texts); given != rows) {
      throw InputError(
          fmt::format("{}: it has {}.", where, counted(given, "row")),
          "Return exactly as many rows as were asked for, with an observation in each.");
    }
    if (takes_text || column.texts.empty()) return;
    throw InputError(
        fmt::format("{}: it holds text, such as {}.", where, in_quotes(column.texts[0])),
        "Return numbers here: only labels and aux may be text.");
  }
};

Draw checked_draw(const Generator& functions, TrialId trial, Index rows) {
  const Sample sample = functions.draw(UserGenerator::seed_of(trial), rows);
  const auto part = [&](const Table& table, const char* name) {
    return Part{table, rows, UserGenerator::place(name, trial, rows)};
  };
  Draw draw{
      UserGenerator::place("data", trial, rows),
      {},
      part(sample.data, "data").numbers(),
      part(sample.labels, "labels").classes(),
      part(sample.aux, "aux").matrix(true),
      std::ranges::any_of(sample.aux.columns, [](const Column& u) { return !u.texts.empty(); }),
      part(sample.sources, "sources").matrix(false)};
  for (const Column& column : sample.data.columns) draw.columns.push_back(column.name);
  if (overall_scale(draw.x) >= kSmallestScale) return draw;
  throw InputError(
      fmt::format("{}: no column varies, or by less than {}.", draw.source, kSmallestScale),
      "Give rows that differ, in moderate units.");
}

// Numbers count to 24 bits, so that shards agree on machines whose libraries round differently.
void add_rounded(Checksum& sum, const Matrix& x) {
  constexpr int kDropped = 29;
  sum.add(fmt::format("\n{} {}\n", x.rows, x.columns));
  for (const double value : x.values) {
    const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
    const std::uint64_t rounded = (bits + (std::uint64_t{1} << (kDropped - 1))) >> kDropped;
    sum.add({reinterpret_cast<const char*>(&rounded), sizeof rounded});
  }
}

}  // namespace

UserGenerator::UserGenerator(Generator functions, Index example_rows, OptionMap& options)
    : functions_(std::move(functions)) {
  if (!functions_.draw)
    throw InputError("The generator has no function to draw with.", "Set its `draw`.");
  const std::string first = draw_example(example_rows);
  if (draw_example(example_rows) != first) {
    throw InputError(fmt::format("The generator gave two different answers to seed {} and {} rows.",
                                 seed_of({}), example_rows),
                     "Make all its random numbers from the seed, in a stream of each call's own.");
  }
  if (const std::string recorded = options.get(&StudySettings::generator).value_or(first);
      recorded != first) {
    throw InputError(
        fmt::format("This is not the generator that the sweep had: its answer to seed {} has "
                    "checksum {}, and not {}.",
                    seed_of({}), first, recorded),
        "Give the same generator and unmixing function, or run a new sweep with this one.");
  }
  options.set(&StudySettings::generator, first);
}

// The checksum is part of the stored format: if it changes, old sweeps no longer resume.
std::string UserGenerator::draw_example(Index rows) {
  example_ = checked_draw(functions_, {}, rows);
  if (functions_.unmix) unmixed_example_ = unmix({}, example_.x);
  Checksum sum;
  for (const Matrix* x : {&example_.x, &example_.aux, &example_.sources, &unmixed_example_})
    add_rounded(sum, *x);
  sum.add(example_.aux_has_text ? "text" : "numbers");
  for (const std::int32_t label : example_.labels.classes)
    sum.add('\n' + example_.labels.names[label]);
  return sum.text();
}

// An odd stride visits every number once, and keeps one trial's seed + 1 from being the next's.
std::uint64_t UserGenerator::seed_of(TrialId trial) {
  constexpr std::uint64_t kStride = 0x4F1BBCDD;
  constexpr std::uint64_t kSeeds = std::uint64_t{1} << 31;
  const std::uint64_t first =
      engine::RandomStream({trial.seed, 0}, engine::Purpose::mixing).below(kSeeds - 1);
  return (first + kStride * trial.trial) % kSeeds;
}

std::string UserGenerator::place(const std::string& part, TrialId trial, Index rows) {
  return fmt::format("the generator's {} (seed {}, {})", part, seed_of(trial),
                     counted(rows, "row"));
}

void UserGenerator::check_shape(const std::string& where, Index columns, Index expected) const {
  if (columns == expected) return;
  throw InputError(fmt::format("{}: it has {}, but had {} with seed {} and {}.", where,
                               counted(columns, "column"), expected, seed_of({}),
                               counted(example_.x.rows, "row")),
                   kSameShape);
}

Draw UserGenerator::draw(TrialId trial, Index rows) const {
  kernels::stop_if_cancelled();
  Draw drawn = checked_draw(functions_, trial, rows);
  check_shape(drawn.source, drawn.x.columns, example_.x.columns);
  check_shape(place("labels", trial, rows), drawn.labels.names.empty() ? 0 : 1,
              example_.labels.names.empty() ? 0 : 1);
  check_shape(place("aux", trial, rows), drawn.aux.columns, example_.aux.columns);
  check_shape(place("sources", trial, rows), drawn.sources.columns, example_.sources.columns);
  const auto [own, usual] = std::ranges::mismatch(drawn.columns, example_.columns);
  if (own == drawn.columns.end()) return drawn;
  throw InputError(fmt::format("{}: column \"{}\" stands where another seed gave \"{}\".",
                               drawn.source, *own, *usual),
                   kSameShape);
}

Matrix UserGenerator::unmix(TrialId trial, const Matrix& x) const {
  Matrix sources = unmix_anywhere(trial, x);
  const auto bad = std::ranges::find_if(sources.values, [](double v) { return !std::isfinite(v); });
  if (bad == sources.values.end()) return sources;
  const Index cell = bad - sources.values.begin();
  throw InputError(
      fmt::format("{}, row {}, column {}: it is {}, for a row that the generator drew.",
                  place("unmix", trial, x.rows), cell / sources.columns + 1,
                  cell % sources.columns + 1, *bad),
      "Undo the mixing that the generator uses for this seed.");
}

Matrix UserGenerator::unmix_anywhere(TrialId trial, const Matrix& x) const {
  kernels::stop_if_cancelled();
  Table rows;
  add_columns(rows, "", x);
  for (Index j = 0; j < x.columns; ++j) rows.columns[j].name = example_.columns[j];
  const Table answer = functions_.unmix(seed_of(trial), rows);
  const Part part{answer, x.rows, place("unmix", trial, x.rows)};
  Matrix sources = part.numbers(true);
  if (unmixed_example_.rows > 0) check_shape(part.place, sources.columns, unmixed_example_.columns);
  return sources;
}

}  // namespace latentsweep::host
