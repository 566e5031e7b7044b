#include "engine/numerics/metrics.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <cmath>

namespace latentsweep::engine {

double student_quantile(double freedom, double share) {
  return boost::math::quantile(boost::math::students_t(freedom), share);
}

std::optional<Estimate> estimate(std::span<const double> values, double confidence) {
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  // Summed about the first value, so that equal values have exactly that mean and no spread.
  double offsets = 0;
  for (const double value : values) offsets += value - values[0];
  const double mean = values[0] + offsets / count;
  if (values.size() == 1) return Estimate{mean, std::nullopt};

  double norm = 0;  // hypot neither overflows nor underflows, whatever the units
  for (const double value : values) norm = std::hypot(norm, value - mean);
  const double sd = norm / std::sqrt(count - 1);
  const double t = student_quantile(count - 1, (1 + confidence) / 2);
  const double margin = t * sd / std::sqrt(count);
  return Estimate{mean, Estimate::Spread{sd, mean - margin, mean + margin}};
}

}  // namespace latentsweep::engine
