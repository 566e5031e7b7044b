#include "engine/core/user_generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/input_checks.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

constexpr TrialId kExampleTrial = {};
constexpr double kSmallestScale = 1e-100;  // below which squares leave float64's range
constexpr const char* kSameShape = "Give the same parts, with the same columns, for every seed.";

void check_varies(const Draw& draw) {
  if (overall_scale(draw.x) >= kSmallestScale) return;
  throw InputError(
      fmt::format("{}: no column varies, or by less than {}.", draw.source, kSmallestScale),
      "Give rows that differ, in moderate units.");
}

void check_classes(const Draw& draw, const std::string& place) {
  const Index classes = std::ssize(draw.labels.names);
  if (classes == 0 || (classes > 1 && 2 * classes <= draw.x.rows)) return;
  throw InputError(fmt::format("{}: there {}.", place,
                               classes == 1 ? "is only the class \"" + draw.labels.names[0] + '"'
                                            : fmt::format("are {} different values", classes)),
                   "Give at least 2 classes, and several rows of each.");
}

void check_columns(const std::string& place, Index columns, Index expected, Index example_rows) {
  if (columns == expected) return;
  throw InputError(
      fmt::format("{}: it has {}, but had {} with seed {} and {}.", place,
                  count_of(columns, "column"), expected, UserGenerator::seed_of(kExampleTrial),
                  count_of(example_rows, "row")),
      kSameShape);
}

}  // namespace

UserGenerator::UserGenerator(DrawRows draw, UnmixRows unmix, Index example_rows)
    : draw_(std::move(draw)),
      unmix_(std::move(unmix)),
      example_(draw_(seed_of(kExampleTrial), example_rows)) {
  check_varies(example_);
  check_classes(example_, place("labels", seed_of(kExampleTrial), example_rows));
  if (unmix_) unmixed_example_ = this->unmix(kExampleTrial, example_.x);
}

// An odd stride visits every number once, and keeps one trial's seed + 1 from being the next's.
std::uint64_t UserGenerator::seed_of(TrialId trial) {
  constexpr std::uint64_t kStride = 0x4F1BBCDD;
  constexpr std::uint64_t kSeeds = std::uint64_t{1} << 31;
  const std::uint64_t first = RandomStream({trial.seed, 0}, Purpose::mixing).below(kSeeds - 1);
  return (first + kStride * trial.trial) % kSeeds;
}

std::string UserGenerator::place(const std::string& part, std::uint64_t seed, Index rows) {
  return fmt::format("the generator's {} (seed {}, {})", part, seed, count_of(rows, "row"));
}

std::string UserGenerator::embedding_note(TrialId trial) {
  return fmt::format("embedding.csv has the rows that the generator draws with seed {}.",
                     seed_of(trial));
}

Draw UserGenerator::draw(TrialId trial, Index rows) const {
  kernels::stop_if_cancelled();
  const std::uint64_t seed = seed_of(trial);
  Draw drawn = draw_(seed, rows);
  const auto check = [&](const char* part, Index columns, Index expected) {
    check_columns(place(part, seed, rows), columns, expected, example_.x.rows);
  };
  check("data", drawn.x.columns, example_.x.columns);
  check("labels", drawn.labels.names.empty() ? 0 : 1, example_.labels.names.empty() ? 0 : 1);
  check("aux", drawn.aux.columns, example_.aux.columns);
  check("sources", drawn.sources.columns, example_.sources.columns);
  if (const auto [own, usual] = std::ranges::mismatch(drawn.columns, example_.columns);
      own != drawn.columns.end()) {
    throw InputError(fmt::format("{}: column \"{}\" stands where another seed gave \"{}\".",
                                 drawn.source, *own, *usual),
                     kSameShape);
  }
  check_varies(drawn);
  check_classes(drawn, place("labels", seed, rows));
  return drawn;
}

Matrix UserGenerator::unmix(TrialId trial, const Matrix& x) const {
  Matrix sources = unmix_anywhere(trial, x);
  const auto bad = std::ranges::find_if(sources.values, [](double v) { return !std::isfinite(v); });
  if (bad == sources.values.end()) return sources;
  const Index cell = bad - sources.values.begin();
  throw InputError(
      fmt::format("{}, row {}, column {}: it is {}, for a row that the generator drew.",
                  place("unmix", seed_of(trial), x.rows), cell / sources.columns + 1,
                  cell % sources.columns + 1, *bad),
      "Undo the mixing that the generator uses for this seed.");
}

Matrix UserGenerator::unmix_anywhere(TrialId trial, const Matrix& x) const {
  kernels::stop_if_cancelled();
  Matrix sources = unmix_(seed_of(trial), example_.columns, x);
  if (unmixed_example_.rows > 0) {
    check_columns(place("unmix", seed_of(trial), x.rows), sources.columns, unmixed_example_.columns,
                  example_.x.rows);
  }
  return sources;
}

}  // namespace latentsweep::engine
