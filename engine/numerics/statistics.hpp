// Means over trials, and how sure they are.
#pragma once

#include <optional>
#include <span>

namespace latentsweep::engine {

struct Estimate {
  struct Spread {
    double sd = 0;   // with n − 1
    double low = 0;  // Student's interval for the mean
    double high = 0;
  };
  double mean = 0;
  std::optional<Spread> spread;  // absent for a single value
};

// Absent where there are no values. The interval is two-sided.
std::optional<Estimate> estimate(std::span<const double> values, double confidence = 0.95);

}  // namespace latentsweep::engine
