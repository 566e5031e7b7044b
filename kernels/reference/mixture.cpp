// Textbook EM for a Gaussian mixture.
#include <algorithm>
#include <numbers>

#include "kernels/reference/matrix.hpp"
#include "kernels/reference/models.hpp"

namespace latentsweep::kernels::reference {
namespace {

struct Component {
  double mass;
  Matrix deviations;  // dimensions × rows, from the component's mean
  Matrix scatter;     // Σ r (x − mean)(x − mean)ᵀ
};

// `x` has a column for each row of the problem, and `shares` a row for each component.
Component weigh(const Matrix& x, const Matrix& shares, Index k) {
  double mass = kLeastMass;
  for (Index n = 0; n < x.columns; ++n) mass += shares(k, n);
  Matrix deviations = x;
  Matrix weighted = x;
  for (Index i = 0; i < x.rows; ++i) {
    double mean = 0;
    for (Index n = 0; n < x.columns; ++n) mean += shares(k, n) * x(i, n) / mass;
    for (Index n = 0; n < x.columns; ++n) {
      deviations(i, n) -= mean;
      weighted(i, n) = shares(k, n) * deviations(i, n);
    }
  }
  return {mass, deviations, weighted * transposed(deviations)};
}

// Without the ridge.
Matrix covariance(Covariance kind, std::span<const Component> components, Index k) {
  const Index d = components[k].scatter.rows;
  if (kind == Covariance::tied) {
    Matrix scatter(d, d);
    double mass = 0;
    for (const Component& component : components) {
      scatter = scatter + component.scatter;
      mass += component.mass;
    }
    return (1 / mass) * scatter;
  }
  if (kind == Covariance::pooled) {
    const Matrix tied = covariance(Covariance::tied, components, k);
    return (1 / (components[k].mass + kPooledRows)) * (components[k].scatter + kPooledRows * tied);
  }
  Matrix own = (1 / components[k].mass) * components[k].scatter;
  if (kind == Covariance::full) return own;
  const double trace = inner(own, identity(d));
  Matrix diagonal(d, d);
  for (Index i = 0; i < d; ++i) {
    diagonal(i, i) = kind == Covariance::diagonal ? own(i, i) : trace / d;
  }
  return diagonal;
}

// The M-step, and each row's weighted log density under each component that it gives.
Matrix log_densities(const MixtureProblem& problem, const Matrix& x, const Matrix& shares) {
  const auto [rows, d, count, kind] = problem.shape;
  std::vector<Component> components;
  components.reserve(count);
  for (Index k = 0; k < count; ++k) components.push_back(weigh(x, shares, k));
  Matrix densities(count, rows);
  for (Index k = 0; k < count; ++k) {
    const Matrix factor = cholesky(covariance(kind, components, k) + problem.ridge * identity(d));
    const Matrix whitened = solve(factor, components[k].deviations);
    double offset = std::log(components[k].mass / rows) - 0.5 * d * std::log(2 * std::numbers::pi);
    for (Index i = 0; i < d; ++i) offset -= std::log(factor(i, i));
    for (Index n = 0; n < rows; ++n) {
      densities(k, n) = offset;
      for (Index i = 0; i < d; ++i) densities(k, n) -= 0.5 * whitened(i, n) * whitened(i, n);
    }
  }
  return densities;
}

// The E-step, which turns log densities into responsibilities.
MixtureFit expect(Matrix& shares) {
  MixtureFit fit{0, {}};
  for (Index n = 0; n < shares.columns; ++n) {
    std::int32_t best = 0;
    for (std::int32_t k = 1; k < shares.rows; ++k) best = shares(k, n) > shares(best, n) ? k : best;
    const double top = shares(best, n);
    double total = 0;
    for (Index k = 0; k < shares.rows; ++k) {
      const double relative = shares(k, n) - top;
      shares(k, n) = relative > kNegligibleLogDensity ? std::exp(relative) : 0;
      total += shares(k, n);
    }
    for (Index k = 0; k < shares.rows; ++k) shares(k, n) /= total;
    fit.log_likelihood += (top + std::log(total)) / shares.columns;
    fit.partition.clusters.push_back(best);
    fit.partition.probabilities.push_back(1 / total);
  }
  return fit;
}

}  // namespace

MixtureFit fit_mixture(const MixtureProblem& problem, std::span<const std::int32_t> start) {
  const MixtureShape& shape = problem.shape;
  Matrix points(shape.rows, shape.dimensions);
  std::ranges::copy(problem.points, points.values.begin());
  const Matrix x = transposed(points);
  Matrix shares(shape.components, shape.rows);
  for (Index n = 0; n < shape.rows; ++n) {
    if (start[n] != kUnassigned) shares(start[n], n) = 1;
  }
  MixtureFit fit;
  for (int step = 0; step < kMixtureSteps; ++step) {
    const double before = fit.log_likelihood;
    shares = log_densities(problem, x, shares);
    fit = expect(shares);
    if (std::abs(fit.log_likelihood - before) < kMixtureTolerance) break;
  }
  return fit;
}

}  // namespace latentsweep::kernels::reference
