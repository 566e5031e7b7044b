// The bounds of rows that are being placed, with a block for each row. Every row weighs its terms
// in its own way, so nothing is summed across rows as it is in a fit.
#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/gplvm_terms.cuh"
#include "kernels/drivers/row_searches.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::kernels::cuda {
namespace {

constexpr int kRowThreads = 128;
constexpr Index kMostGroupRows = 4096;

struct RowWork {
  GplvmShape shape;
  const Index* rows;
  const double* parameters;
  const double* singles;
  const double* pairs;
  const Index* set_of;
  double* scratch;
  double* values;
  double* gradient;
};

// A row's w, its u, and its weighed terms: those of ψ1, and those of ψ2 with their sums by u.
__host__ __device__ Index row_scratch_size(const GplvmShape& shape) {
  return shape.latents + 3 * shape.inducing + triangle(shape.inducing);
}

// Calls body(place, m, k) for every `stride`-th pair of the lower triangle, from place `first`.
template <class Body>
__device__ __forceinline__ void for_each_pair(Index inducing, Index first, Index stride,
                                              Body body) {
  Index m = 0;
  for (Index place = first; place < triangle(inducing); place += stride) {
    while (triangle(m + 1) <= place) ++m;
    body(place, m, place - triangle(m));
  }
}

__global__ void __launch_bounds__(kRowThreads) evaluate_row_bounds(RowWork work, Index first) {
  const GplvmShape shape = work.shape;
  const Index latents = shape.latents;
  const Index inducing = shape.inducing;
  const Index row = work.rows[first + blockIdx.x];
  const double* mu = work.parameters + row * latents;
  const double* s = mu + shape.s_offset();
  const double* z = work.parameters + shape.z_offset();
  const double* l = work.parameters + shape.lengthscale_offset();
  double* w = work.scratch + row * row_scratch_size(shape);
  double* u = w + latents;
  double* singles = u + inducing;
  double* by_u = singles + inducing;
  double* terms = by_u + inducing;
  const auto squared_gap = [&](Index m, Index k, Index q) {
    const double gap = z[m * latents + q] - z[k * latents + q];
    return gap * gap;
  };

  fill_powers();
  for (Index q = threadIdx.x; q < latents; q += kRowThreads) {
    w[q] = -0.5 * kExponentUnit * s[q] / (l[q] * l[q] * (l[q] * l[q] + 2 * s[q]));
  }
  __syncthreads();
  for (Index m = threadIdx.x; m < inducing; m += kRowThreads) {
    double with_a = 0;
    double with_b = 0;
    for (Index q = 0; q < latents; ++q) {
      const double l2 = l[q] * l[q];
      const double gap = mu[q] - z[m * latents + q];
      with_a += gap * gap / (l2 + s[q]) + log1p(s[q] / l2);
      with_b += gap * gap / (l2 + 2 * s[q]) + 0.5 * log1p(2 * s[q] / l2);
    }
    singles[m] = work.singles[row * inducing + m] * exponential(-0.5 * kExponentUnit * with_a);
    u[m] = -0.5 * kExponentUnit * with_b;
  }
  __syncthreads();
  const double* weights = work.pairs + work.set_of[row] * triangle(inducing);
  for_each_pair(inducing, threadIdx.x, kRowThreads, [&](Index place, Index m, Index k) {
    double exponent = u[m] + u[k];
    for (Index q = 0; q < latents; ++q) exponent += w[q] * squared_gap(m, k, q);
    terms[place] = weights[place] * exponential(exponent);
  });
  __syncthreads();
  for (Index m = threadIdx.x; m < inducing; m += kRowThreads) {
    double sum = 0;
    for (Index k = 0; k <= m; ++k) sum += terms[triangle(m) + k];
    for (Index k = m; k < inducing; ++k) sum += terms[triangle(k) + m];
    by_u[m] = sum;
  }
  __syncthreads();

  // A warp for each latent dimension.
  const Index lane = threadIdx.x % kWarp;
  for (Index q = threadIdx.x / kWarp; q < latents; q += kRowThreads / kWarp) {
    const double a = 1 / (l[q] * l[q] + s[q]);
    const double b = 1 / (l[q] * l[q] + 2 * s[q]);
    double by_mu = 0;
    double by_s = 0;
    for (Index m = lane; m < inducing; m += kWarp) {
      const double gap = mu[q] - z[m * latents + q];
      const double pull = a * singles[m] + b * by_u[m];
      by_mu -= pull * gap;
      by_s += (0.5 * a * a * singles[m] + b * b * by_u[m]) * gap * gap - 0.5 * pull;
    }
    for_each_pair(inducing, lane, kWarp, [&](Index place, Index m, Index k) {
      by_s -= 0.5 * b * b * terms[place] * squared_gap(m, k, q);
    });
    by_mu = warp_sum(by_mu);
    by_s = warp_sum(by_s);
    if (lane > 0) continue;
    work.gradient[row * latents + q] = by_mu - mu[q];
    work.gradient[shape.s_offset() + row * latents + q] = by_s + 0.5 * (1 / s[q] - 1);
  }
  if (threadIdx.x > 0) return;
  double value = 0;
  for (Index m = 0; m < inducing; ++m) value += singles[m] + 0.5 * by_u[m];
  for (Index q = 0; q < latents; ++q) value -= prior_divergence(mu[q], s[q]);
  work.values[row] = value;
}

class CudaRowBounds final : public RowBounds {
 public:
  CudaRowBounds(const Card& card, const TermWeights& weights)
      : stream_(card),
        shape_(weights.shape),
        singles_(stream_, weights.singles),
        pairs_(stream_, weights.pairs),
        set_of_(stream_, weights.set_of) {
    gradient_.zero();  // no block writes the entries of Z and the hyperparameters
  }

  void evaluate(std::span<const Index> rows, std::span<const double> parameters,
                std::span<double> values, std::span<double> gradient) override {
    rows_.upload(rows);
    parameters_.upload(parameters);
    const Index operations = triangle(shape_.inducing) * (8 * shape_.latents + 16);
    launch_bounded(stream_, evaluate_row_bounds,
                   {std::ssize(rows), operations, kRowThreads, kPowers * Index{sizeof(double)}},
                   {shape_, rows_.data(), parameters_.data(), singles_.data(), pairs_.data(),
                    set_of_.data(), scratch_.data(), values_.data(), gradient_.data()});
    std::ranges::copy(values_.download(), values.begin());
    std::ranges::copy(gradient_.download(), gradient.begin());
  }

 private:
  Stream stream_;
  GplvmShape shape_;
  DeviceArray<double> singles_;
  DeviceArray<double> pairs_;
  DeviceArray<Index> set_of_;
  DeviceArray<Index> rows_{stream_, shape_.rows};
  DeviceArray<double> parameters_{stream_, shape_.parameter_count()};
  DeviceArray<double> scratch_{stream_, row_scratch_size(shape_) * shape_.rows};
  DeviceArray<double> values_{stream_, shape_.rows};
  DeviceArray<double> gradient_{stream_, shape_.parameter_count()};
};

}  // namespace

void place_rows(const Card& card, const PlacementProblem& problem, const PlacedRows& placed) {
  place_in_groups(
      problem, placed, rows_with_triangles(problem.shape, kMostGroupRows),
      [&](const TermWeights& weights) { return std::make_unique<CudaRowBounds>(card, weights); },
      in_order);
}

}  // namespace latentsweep::kernels::cuda
