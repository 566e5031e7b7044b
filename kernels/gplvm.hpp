// The Bayesian GPLVM's bound (Titsias and Lawrence, 2010) for a batch of problems, in float64: the
// Psi statistics of an ARD RBF kernel, the M×M algebra, the gradient, and L-BFGS on all of them.
// docs/kernels.md derives the forms used. No back end's memory grows as N×M×M.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shared/lbfgs.hpp"

namespace latentsweep::kernels {

// A model's parameters, and their gradient, lie in one flat array: the means μ (N×Q), the inducing
// points Z (M×Q), the variances S (N×Q), Q lengthscales, the kernel variance, the noise variance.
struct GplvmShape {
  Index rows = 0;      // N
  Index columns = 0;   // D
  Index latents = 0;   // Q
  Index inducing = 0;  // M

  LATENTSWEEP_PORTABLE static constexpr Index mu_offset() { return 0; }
  LATENTSWEEP_PORTABLE constexpr Index z_offset() const { return rows * latents; }
  LATENTSWEEP_PORTABLE constexpr Index s_offset() const { return (rows + inducing) * latents; }
  LATENTSWEEP_PORTABLE constexpr Index lengthscale_offset() const {
    return s_offset() + rows * latents;
  }
  LATENTSWEEP_PORTABLE constexpr Index kernel_variance_offset() const {
    return lengthscale_offset() + latents;
  }
  LATENTSWEEP_PORTABLE constexpr Index noise_variance_offset() const {
    return kernel_variance_offset() + 1;
  }
  LATENTSWEEP_PORTABLE constexpr Index parameter_count() const {
    return noise_variance_offset() + 1;
  }

  // L-BFGS minimises −ELBO over μ, Z, log(S)/5 and √N·log of the hyperparameters, which evens out
  // the curvature. So from `s_offset` on, parameter = exp(log_rate · coordinate).
  LATENTSWEEP_PORTABLE double log_rate(Index parameter) const {
    return parameter < lengthscale_offset() ? 5.0 : 1 / sqrt(static_cast<double>(rows));
  }
};

inline std::vector<double> gplvm_parameters(std::span<const double> means,
                                            std::span<const double> inducing,
                                            std::span<const double> variances,
                                            std::span<const double> lengthscales,
                                            double kernel_variance, double noise_variance) {
  std::vector<double> parameters;
  for (const std::span<const double> part : {means, inducing, variances, lengthscales}) {
    parameters.insert(parameters.end(), part.begin(), part.end());
  }
  parameters.insert(parameters.end(), {kernel_variance, noise_variance});
  return parameters;
}

// The mask of missing cells, which all problems of a batch share. Neighbouring columns with the
// same rows observed form a pattern, and share ψ0, Ψ2 and the M×M algebra.
struct ObservedCells {
  std::vector<Index> first_column;     // of each pattern, and then D
  std::vector<std::uint8_t> observed;  // patterns × N; 1 where the row has the pattern's cells
  // The first pattern has so many more columns, of which the bound sees only the sum of squares.
  // It explains none of them, and so stays a lower bound for the whole table.
  Index hidden_columns = 0;

  Index patterns() const { return std::ssize(first_column) - 1; }

  static ObservedCells all(const GplvmShape& shape) {
    return {{0, shape.columns}, std::vector<std::uint8_t>(shape.rows, 1)};
  }
};

// The parameters are copied; y must outlive the batch.
struct GplvmProblem {
  std::span<const double> y;           // N×D, with 0 in the missing cells
  std::span<const double> parameters;  // where the fit starts
  double jitter = 0;                   // added to the diagonal of Kmm as it stands
  double hidden_squares = 0;           // of `ObservedCells::hidden_columns`
};

struct PsiStatistics {
  std::vector<double> psi0;  // one for each pattern
  std::vector<double> psi1;  // N×M
  std::vector<double> psi2;  // patterns × M × M
};

struct ElboValue {
  double elbo = 0;  // NaN where a Cholesky factorisation failed; the gradient then means nothing
  double kl = 0;
  std::vector<double> gradient;  // of the ELBO, with respect to the untransformed parameters
};

// Data, parameters and L-BFGS's history stay on the back end's device between calls. One thread at
// a time may use a batch; different batches run side by side.
class GplvmBatch {
 public:
  virtual ~GplvmBatch() = default;

  // These three are taken at each problem's best parameters so far, and leave the fit as it is.
  virtual std::vector<PsiStatistics> psi() = 0;
  virtual std::vector<ElboValue> elbo() = 0;
  virtual std::vector<double> parameters(Index problem) = 0;

  // What `psi` and `elbo` give, from one pass over the rows where the back end can share it.
  virtual std::vector<ElboValue> elbo_with_psi(std::vector<PsiStatistics>& statistics) {
    statistics = psi();
    return elbo();
  }

  // Spends up to `evaluations` more on every problem still running; a state's `value` is −ELBO. How
  // evaluations are cut into calls never changes the fit. With `limit.rounded`, Ψ2 of a complete
  // table is in split precision, where the back end has that.
  virtual std::vector<LbfgsState> optimise(Index evaluations, LbfgsLimit limit) = 0;

  // All that `optimise` has changed. Only the same build and back end can restore it, in a batch of
  // the same shape, and the fit then goes on as if it had never stopped.
  virtual std::vector<std::byte> save(Index problem) = 0;
  virtual void restore(Index problem, std::span<const std::byte> saved) = 0;
};

}  // namespace latentsweep::kernels
