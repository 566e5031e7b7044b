// Starts a batch of GPLVMs, drives them to the end of their optimisation, and judges how each
// ended.
#pragma once

#include <span>
#include <vector>

#include "engine/core/study.hpp"

namespace latentsweep::engine {

// Added to the diagonal of Kmm, for data with an overall scale of 1.
inline constexpr double kKernelJitter = 1e-6;

// Of the largest variance: a principal axis with less is rounding error.
inline constexpr double kLeastAxisVariance = 1e-12;

// Up to `count` principal components of centred data, each with variance 1; fewer where its rank is
// lower.
Matrix principal_scores(const Matrix& y, Index count);

// The parameters for centred data with an overall scale of 1: principal scores as the means, and
// their k-means centres, all distinct, as the inducing points.
std::vector<double> starting_parameters(const Matrix& y, const kernels::GplvmShape& shape,
                                        RandomStream random);

struct GplvmFit {
  TrialStatus status = TrialStatus::ok;
  double late_gain = 0;  // of the ELBO, over the last twentieth of `Iterations::least`
  double elbo = 0;
  Index iterations = 0;
  std::vector<double> parameters;
  double jitter = 0;  // that it ended with
};

// A rough time for one evaluation of the bound and its gradient, on one core.
double evaluation_seconds(const kernels::GplvmShape& shape, Index patterns = 1);

// A fit that is still rising after `least` goes on until it is not, up to `cap`.
struct Iterations {
  Index least = 0;
  Index cap = 0;
  bool split = false;  // as `LbfgsLimit::rounded`
};

// Problems that fail are tried again, with a hundred times the jitter, up to 0.01. Problem k is
// trial k of `snapshots`.
std::vector<GplvmFit> fit_gplvms(const kernels::Backend& backend, const kernels::GplvmShape& shape,
                                 const kernels::ObservedCells& cells,
                                 std::span<const kernels::GplvmProblem> problems,
                                 Iterations iterations, const ProgressCallback& progress,
                                 Snapshots* snapshots = nullptr);

// If it is due, leaves finished fits where `fit_gplvms` will take them up without more work.
void save_finished(std::span<const GplvmFit> fits, Snapshots* snapshots);

// Each problem with the parameters and the jitter that it ended with, or empty where it failed.
std::vector<kernels::GplvmProblem> as_fitted(std::span<const kernels::GplvmProblem> problems,
                                             std::span<const GplvmFit> fits);

}  // namespace latentsweep::engine
