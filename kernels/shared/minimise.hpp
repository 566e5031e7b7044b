// L-BFGS on one thread of the host, for small problems.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/lbfgs_step.hpp"

namespace latentsweep::kernels {

// A search that starts at 0, and also stops once the gradient's norm is below `tolerance`.
class SmallSearch {
 public:
  SmallSearch(Index size, double tolerance, Index iteration_limit)
      : size_(size),
        tolerance_(tolerance),
        iteration_limit_(iteration_limit),
        storage_(LbfgsVectors::count() * size) {}

  LbfgsVectors vectors() { return {storage_.data(), size_}; }
  const LbfgsState& state() const { return state_; }

  // As `lbfgs_step`. Returns whether the search goes on.
  bool step(double value) {
    const LbfgsVectors v = vectors();
    lbfgs_step(state_, v, *this, value, iteration_limit_);
    return state_.status == LbfgsStatus::running &&
           dot(v.gradient(), v.gradient()) >= tolerance_ * tolerance_;
  }

  double dot(const double* a, const double* b) const {
    return std::inner_product(a, a + size_, b, 0.0);
  }
  void combine(double* out, double alpha, const double* a, double beta, const double* b) const {
    for (Index i = 0; i < size_; ++i) out[i] = alpha * a[i] + beta * b[i];
  }

 private:
  Index size_;
  double tolerance_;
  Index iteration_limit_;
  std::vector<double> storage_;
  LbfgsState state_;
};

// Runs such a search to its end. objective(point, gradient) returns the value at the point, and
// overwrites the gradient.
template <class Objective>
std::vector<double> minimise(const Objective& objective, Index size, double tolerance,
                             Index iteration_limit) {
  SmallSearch search(size, tolerance, iteration_limit);
  const LbfgsVectors vectors = search.vectors();
  const std::span<const double> trial(vectors.trial(), size);
  do {
    stop_if_cancelled();
  } while (search.step(objective(trial, std::span(vectors.trial_gradient(), size))));
  return {vectors.point(), vectors.point() + size};
}

}  // namespace latentsweep::kernels
