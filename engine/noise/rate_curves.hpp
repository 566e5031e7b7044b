// The misclustering rate against the noise level, as the bound and the budget read it.
#pragma once

#include <cstdint>
#include <optional>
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

// The grid points that differ only in `sigma`, lowest level first.
struct RateCurve {
  RateCurve(const std::vector<NoiseSettings>& grid, std::vector<Index> line, Results results,
            const char* rate);

  std::vector<Index> points;
  std::vector<double> sigmas;
  MeanRates means;
  std::vector<TrialGroup> groups;
  std::uint64_t seed = 0;

  // The means again, for each of 1,000 resamples of the groups, which keeps the levels paired.
  // Empty for a single trial.
  std::vector<MeanRates> resample() const;
};

}  // namespace latentsweep::engine
