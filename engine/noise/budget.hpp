// How much noise the clustering takes.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "engine/noise/rate_curves.hpp"

namespace latentsweep::engine {

// Where the user sets no limit, the rate may rise by this much from the lowest level's.
inline constexpr double kTolerableRise = 0.05;

struct Level {
  double sigma = 0;
  double rate = 0;
  Index point = 0;
};

struct Budget {
  std::vector<Level> levels;  // those that have a rate
  double limit = 0;
  std::size_t over = 0;  // the first of them to reach the limit, or else their number
  // Where the lines between the levels first reach the limit: −∞ if the lowest already has, and +∞
  // if none does.
  double sigma = 0;
  std::optional<std::pair<double, double>> interval = {};  // at 95%; a single trial gives none
};

// Absent where no level has a rate.
std::optional<Budget> find_budget(const RateCurve& curve, std::optional<double> max_error);

}  // namespace latentsweep::engine
