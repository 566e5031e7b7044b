// The misclustering rate against the noise level, as the bound and the budget read it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"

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
  std::string noise;
  std::string name;  // to start a sentence with: "With rayleigh noise, latents 5"
  std::vector<Index> points;
  std::vector<double> sigmas;
  MeanRates means;
  std::vector<TrialGroup> groups;
  std::uint64_t seed = 0;

  // The means again, for each of 1,000 resamples of the groups, which keeps the levels paired.
  // Empty for a single trial.
  std::vector<MeanRates> resample() const;
};

// The axes must include `noise` and `sigma`. `rate` is the score's column.
std::vector<RateCurve> rate_curves(std::span<const std::string> axis_names,
                                   std::span<const GridPoint> grid,
                                   std::span<const std::vector<TrialResult>> results,
                                   const std::string& rate);

// Adds columns to `Findings::summary_columns`, which then has a row for each point of the curves.
class SummaryColumns {
 public:
  SummaryColumns(Findings& findings, std::span<const RateCurve> curves,
                 const std::vector<std::string>& names);

  Cell& at(Index point, const std::string& name);

 private:
  CellTable& table_;
};

}  // namespace latentsweep::engine
