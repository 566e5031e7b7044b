// The misclustering rate against the noise level, and how much noise the clustering takes.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/noise/settings.hpp"

namespace latentsweep::engine {

// The mean rate at each level; absent where the level has no trial.
using MeanRates = std::vector<std::optional<double>>;

// Some whole trials: at each level, the sum of their rates and how many have one.
struct TrialGroup {
  std::vector<double> sums;
  std::vector<double> counts;
};

// Up to this many trials each is a group of its own, and more are dealt out among as many groups.
inline constexpr Index kMostTrialGroups = 250;

std::vector<std::vector<Index>> lines_of_levels(const std::vector<NoiseSettings>& grid);

// The grid points that differ only in their level, with the weakest noise first.
struct RateCurve {
  RateCurve(const std::vector<NoiseSettings>& grid, std::vector<Index> line, Results results,
            const std::string& rate);

  std::vector<Index> points;
  std::vector<double> strengths;
  MeanRates means;
  std::vector<TrialGroup> groups;
  std::vector<double> trials;  // at each level
  std::uint64_t seed = 0;

  Index place(Index point) const { return std::ranges::find(points, point) - points.begin(); }

  // The means again, for each of 1,000 resamples of the groups, which keeps the levels paired.
  // Empty for a single trial. `widened` stretches them about the means, as Student's t does the
  // normal distribution, since few trials miss much of their spread.
  std::vector<MeanRates> resample(bool widened = false) const;
};

// Where the user sets no limit, the rate may rise by this much from the lowest level's.
inline constexpr double kTolerableRise = 0.05;

struct Level {
  double strength = 0;
  double rate = 0;
  Index point = 0;
};

struct Budget {
  std::vector<Level> levels;  // those that have a rate
  double limit = 0;
  std::size_t over = 0;  // the first of them to reach the limit, or else their number
  // Where the lines between the levels first reach the limit: −∞ if the lowest already has, and +∞
  // if none does.
  double strength = 0;
  // At 95%. There is none where a level next to the budget has a single trial.
  std::optional<std::pair<double, double>> interval = {};
};

// Absent where no level has a rate.
std::optional<Budget> find_budget(const RateCurve& curve, std::optional<double> max_error,
                                  bool widened = false);

}  // namespace latentsweep::engine
