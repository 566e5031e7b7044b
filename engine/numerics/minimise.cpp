#include "engine/numerics/minimise.hpp"

#include <numeric>

#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/lbfgs_step.hpp"

namespace latentsweep::engine {
namespace {

struct HostOps {
  Index size = 0;

  double dot(const double* a, const double* b) const {
    return std::inner_product(a, a + size, b, 0.0);
  }
  void combine(double* out, double alpha, const double* a, double beta, const double* b) const {
    for (Index i = 0; i < size; ++i) out[i] = alpha * a[i] + beta * b[i];
  }
};

}  // namespace

std::vector<double> minimise(const Objective& objective, Index size, double tolerance,
                             Index iteration_limit) {
  std::vector<double> storage(kernels::LbfgsVectors::count() * size);
  const kernels::LbfgsVectors vectors{storage.data(), size};
  const auto length = static_cast<std::size_t>(size);
  kernels::LbfgsState state;
  HostOps ops{size};
  while (state.status == kernels::LbfgsStatus::running) {
    kernels::stop_if_cancelled();
    const double value = objective({vectors.trial(), length}, {vectors.trial_gradient(), length});
    kernels::lbfgs_step(state, vectors, ops, value, iteration_limit);
    if (ops.dot(vectors.gradient(), vectors.gradient()) < tolerance * tolerance) break;
  }
  return {vectors.point(), vectors.point() + size};
}

}  // namespace latentsweep::engine
