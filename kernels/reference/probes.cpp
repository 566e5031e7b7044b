// Damped Newton at one corner after another.
#include <cmath>
#include <utility>

#include "kernels/drivers/stencil.hpp"
#include "kernels/reference/mlp.hpp"
#include "kernels/reference/models.hpp"

namespace latentsweep::kernels::reference {
namespace {

// Solves by Gaussian elimination with row exchanges. Each row ends in its right-hand side.
Vector solve(std::vector<Vector> rows) {
  const Index d = std::ssize(rows);
  for (Index c = 0; c < d; ++c) {
    for (Index r = c + 1; r < d; ++r) {
      if (std::abs(rows[r][c]) > std::abs(rows[c][c])) std::swap(rows[r], rows[c]);
    }
    for (Index r = c + 1; r < d; ++r) {
      const double factor = rows[r][c] / rows[c][c];
      for (Index k = c; k <= d; ++k) rows[r][k] -= factor * rows[c][k];
    }
  }
  Vector x(d);
  for (Index r = d - 1; r >= 0; --r) {
    for (Index k = r + 1; k < d; ++k) rows[r][d] -= rows[r][k] * x[k];
    x[r] = rows[r][d] / rows[r][r];
  }
  return x;
}

double distance(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum);
}

Vector newton_step(const MlpShape& shape, const double* weights, const Trace& at, const Vector& y) {
  Vector unused(shape.parameter_count());
  std::vector<Vector> rows;
  for (Index i = 0; i < shape.outputs; ++i) {
    Vector unit(shape.outputs);
    unit[i] = 1;
    rows.push_back(backward(shape, weights, at, unit, unused.data()));
    rows.back().push_back(y[i] - at.back()[i]);
  }
  return solve(std::move(rows));
}

// Moves `at` to where the network gives y.
ProbeStatus invert(const MlpShape& shape, const double* weights, const Vector& y, Trace& at) {
  for (int iteration = 0; !(distance(at.back(), y) <= kNewtonTolerance); ++iteration) {
    if (iteration == kNewtonIterations) return ProbeStatus::iteration_limit;
    const Vector step = newton_step(shape, weights, at, y);
    if (!std::isfinite(distance(step, y))) return ProbeStatus::singular;
    for (int halving = 0;; ++halving) {
      if (halving > kNewtonHalvings) return ProbeStatus::stalled;
      Vector x = at.front();
      for (std::size_t i = 0; i < x.size(); ++i) x[i] += std::ldexp(step[i], -halving);
      Trace trial = forward(shape, weights, x);
      if (distance(trial.back(), y) < distance(at.back(), y)) {
        at = std::move(trial);
        break;
      }
    }
  }
  return ProbeStatus::converged;
}

}  // namespace

void invert_corners(const ProbeShape& shape, const double* steps, const ProbeProblem& problem,
                    const CornerRun& run) {
  const Index d = shape.dimensions();
  for (Index n = 0; n < run.count; ++n) {
    const Corner corner(shape, steps, run.first + n);
    const auto x = problem.points.subspan(corner.point * d, d);
    Trace at = forward(shape.inner, problem.inner.data(), {x.begin(), x.end()});
    Vector y = at.back();
    for (Index i = 0; i < d; ++i) y[i] += corner.shift(i);
    run.statuses[n] = invert(shape.inner, problem.inner.data(), y, at);
    const Trace outer = forward(shape.outer, problem.outer.data(), at.front());
    std::copy_n(outer.back().begin(), d, run.values + n * d);
  }
}

}  // namespace latentsweep::kernels::reference
