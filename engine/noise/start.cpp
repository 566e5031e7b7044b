#include "engine/noise/fit.hpp"

#include <algorithm>
#include <cmath>

#include "engine/numerics/clustering.hpp"
#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kStartingVariance = 0.1;
constexpr double kStartingNoise = 0.1;
constexpr double kLeastSeparation = 1e-3;

// Distinct rows can share their leading scores, and so can their centres. Each nudge is larger than
// the last, so that a crowded spot is soon left.
void separate(Matrix& centres, RandomStream& random) {
  const auto crowded = [&](Index m) {
    kernels::stop_if_cancelled();
    for (Index other = 0; other < m; ++other) {
      const double squared = squared_distance(centres.row(m), centres.row(other));
      if (squared < kLeastSeparation * kLeastSeparation) return true;
    }
    return false;
  };
  for (Index m = 1; m < centres.rows; ++m) {
    for (Index nudge = 1; crowded(m); ++nudge) {
      for (double& value : centres.row(m)) value += 10 * kLeastSeparation * nudge * random.normal();
    }
  }
}

}  // namespace

Matrix principal_scores(const Matrix& y, Index count) {
  return z_scored(product(y, principal_axes(y, count, kLeastAxisVariance).vectors));
}

std::vector<double> starting_parameters(const Matrix& y, const kernels::GplvmShape& shape,
                                        RandomStream random) {
  const Matrix scores = principal_scores(y, shape.latents);
  Matrix means(shape.rows, shape.latents);
  for (Index n = 0; n < shape.rows; ++n) std::ranges::copy(scores.row(n), means.row(n).begin());
  Matrix inducing = kmeans(means, shape.inducing, random).centres;
  separate(inducing, random);
  return kernels::gplvm_parameters(
      means.values, inducing.values, std::vector(means.values.size(), kStartingVariance),
      std::vector(shape.latents, std::sqrt(shape.latents)), 1, kStartingNoise);
}

}  // namespace latentsweep::engine
