// The M×M algebra of the bound, for every problem and pattern at once. With β = 1/σ², and D the
// number of a pattern's columns:
//   LLᵀ = Kmm,   A = L⁻¹Ψ2L⁻ᵀ,   RRᵀ = B = I + βA,   C = L⁻¹Ψ1ᵀY,   H = B⁻¹C,
//   F = D·I − D·B⁻¹ − β²HHᵀ,
//   ∂/∂Ψ1 = β²Y(L⁻ᵀH)ᵀ,   ∂/∂Ψ2 = ½βL⁻ᵀFL⁻¹,   ∂/∂Kmm = ½L⁻ᵀ(Σ F − DβA)L⁻¹ over the patterns.
// β stays out of the libraries' calls, because it differs from problem to problem.
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <string_view>

#include "kernels/cuda/bulk.hpp"
#include "kernels/cuda/gplvm_work.hpp"
#include "kernels/cuda/small_factors.cuh"

namespace latentsweep::kernels::cuda {
namespace {

__device__ double pattern_columns(const GplvmWork& work, Index pattern) {
  return static_cast<double>(work.first_column[pattern + 1] - work.first_column[pattern] +
                             (pattern == 0 ? work.hidden_columns : 0));
}

// B goes to `r`, and to `f` and `h` what becomes B⁻¹ and H.
__device__ __forceinline__ void form_b(const GplvmWork& work, Index slot) {
  const double precision = work.precision(slot);
  for (Index i = first_item(); i < work.patterns * work.square(); i += item_stride()) {
    const double identity = i % work.square() % (work.shape.inducing + 1) == 0 ? 1 : 0;
    work.r[slot][i] = identity + precision * work.a[slot][i];
    work.f[slot][i] = identity;
  }
  for (Index i = first_item(); i < work.shape.inducing * work.shape.columns; i += item_stride()) {
    work.h[slot][i] = work.c[slot][i];
  }
}

// Turns each B⁻¹ into F, and puts Σ F − DβA in `f_sum`.
__device__ __forceinline__ void form_f(const GplvmWork& work, Index slot) {
  const Index order = work.shape.inducing;
  const double precision = work.precision(slot);
  const double* h = work.h[slot];
  for (Index i = first_item(); i < work.square(); i += item_stride()) {
    const Index row = i % order;
    const Index column = i / order;
    double sum = 0;
    for (Index g = 0; g < work.patterns; ++g) {
      double outer = 0;
      for (Index d = work.first_column[g]; d < work.first_column[g + 1]; ++d) {
        outer += h[d * order + row] * h[d * order + column];
      }
      const Index at = g * work.square() + i;
      const double f = pattern_columns(work, g) * ((row == column ? 1 : 0) - work.f[slot][at]) -
                       precision * precision * outer;
      work.f[slot][at] = f;
      sum += f - pattern_columns(work, g) * precision * work.a[slot][at];
    }
    work.f_sum[slot][i] = sum;
  }
}

// A block for each slot. Over the observed cells, with sums over the patterns:
//   ELBO + KL = −½(cells·(log(2π/β) + βv) + β‖Y‖² − β²tr CᵀH) + Σ D(½β tr A − Σ log Rᵢᵢ)
//   ∂/∂σ² = ½β(cells·(βv − 1) + β‖Y‖² − 2β²tr CᵀH − β Σ tr FA)
__device__ __forceinline__ void sum_bound(const GplvmWork& work, Index slot) {
  const GplvmShape& shape = work.shape;
  const double beta = work.precision(slot);
  const auto over = [](Index count, auto term) {
    double sum = 0;
    for (Index i = threadIdx.x; i < count; i += kBlock) sum += term(i);
    return block_sum(sum);
  };
  const double* a = work.a[slot];
  const double* c = work.c[slot];
  const double* h = work.h[slot];
  const double fit =
      beta * beta * over(shape.inducing * shape.columns, [&](Index i) { return c[i] * h[i]; });
  const double trace =
      over(work.patterns * work.square(), [&](Index i) { return work.f[slot][i] * a[i]; });
  // NaN marks a factorisation that failed.
  const double diagonals = over(work.patterns * shape.inducing, [&](Index i) {
    const Index g = i / shape.inducing;
    const Index at = g * work.square() + i % shape.inducing * (shape.inducing + 1);
    const bool failed =
        work.failures[slot] != 0 || work.failures[work.slots + slot * work.patterns + g] != 0;
    return failed ? double{NAN}
                  : pattern_columns(work, g) * (0.5 * beta * a[at] - log(work.r[slot][at]));
  });
  if (threadIdx.x == 0) {
    const double signal = beta * work.kernel_variance(slot);
    const double data = beta * work.constants(slot).y_squares;
    const double normaliser = log(2 * std::numbers::pi / beta);
    work.values[slot].elbo = diagonals - 0.5 * (work.cells * (normaliser + signal) + data - fit);
    work.gradient[slot][shape.noise_variance_offset()] =
        0.5 * beta * (work.cells * (signal - 1) + data - 2 * fit - beta * trace);
  }
}

// Leaves Kmm·∂/∂Kmm and then v²·∂/∂Ψ2 for each pattern, exactly symmetric, as the chain rule takes
// them.
__device__ __forceinline__ void scale_slopes(const GplvmWork& work, Index slot) {
  const Index order = work.shape.inducing;
  const double variance = work.kernel_variance(slot);
  double* f = work.f_sum[slot];
  for (Index i = first_item(); i < (work.patterns + 1) * work.square(); i += item_stride()) {
    const Index row = i % order;
    const Index column = i / order % order;
    if (row < column) continue;
    const Index mirror = i + (row - column) * (order - 1);
    const double factor =
        i < work.square() ? work.kmm[slot][i] : work.precision(slot) * variance * variance;
    f[i] = f[mirror] = 0.25 * factor * (f[i] + f[mirror]);
  }
}

__global__ void form_b_alone(const GplvmWork work) {
  if (!work.skips(blockIdx.x)) form_b(work, blockIdx.x);
}
__global__ void form_f_alone(const GplvmWork work) {
  if (!work.skips(blockIdx.x)) form_f(work, blockIdx.x);
}
__global__ void sum_bound_alone(const GplvmWork work) {
  if (!work.skips(blockIdx.x)) sum_bound(work, blockIdx.x);
}
__global__ void scale_slopes_alone(const GplvmWork work) {
  if (!work.skips(blockIdx.x)) scale_slopes(work, blockIdx.x);
}

// All of `BoundAlgebra::run` for one pattern, with a block for each slot.
__global__ void __launch_bounds__(kBlock, 1) whole_algebra(const GplvmWork work) {
  using Vectors = SmallFactors::Vectors;
  const Index slot = blockIdx.x;
  if (work.skips(slot)) return;
  const Index order = work.shape.inducing;
  const Index wide = order + work.shape.columns;
  const SmallFactors factors(order);
  const bool has_l = factors.invert(0, work.l[slot]);
  factors.apply(0, false, work.a[slot], wide, Vectors::columns);
  factors.apply(0, false, work.a[slot], order, Vectors::rows);
  form_b(work, slot);
  const bool has_r = factors.invert(1, work.r[slot]);
  if (threadIdx.x == 0) {
    work.failures[slot] = has_l ? 0 : 1;
    work.failures[work.slots + slot] = has_r ? 0 : 1;
  }
  factors.apply(1, false, work.f[slot], wide, Vectors::columns);
  factors.apply(1, true, work.f[slot], wide, Vectors::columns);
  form_f(work, slot);
  __syncthreads();
  sum_bound(work, slot);
  factors.apply(0, true, work.f_sum[slot], order + wide, Vectors::columns);
  factors.apply(0, true, work.f_sum[slot], order, Vectors::rows);
  factors.apply(0, true, work.f[slot], order, Vectors::rows);
  scale_slopes(work, slot);
}

// It stays behind this switch until a card has timed it.
bool fits_one_kernel(const Card& card, const GplvmWork& work) {
  const char* const wanted = std::getenv("LATENTSWEEP_SMALL_ALGEBRA");
  return wanted != nullptr && std::string_view(wanted) == "1" && work.patterns == 1 &&
         SmallFactors::shared_bytes(work.shape.inducing) <= card.shared_bytes;
}

std::vector<Index> multiples(Index count, Index step) {
  std::vector<Index> values(count);
  for (Index i = 0; i < count; ++i) values[i] = i * step;
  return values;
}

}  // namespace

BoundAlgebra::MatrixList::MatrixList(const Stream& stream, Index slots, PerProblem array,
                                     const std::vector<Index>& own_offsets)
    : offsets(stream, own_offsets), pointers(stream, slots * offsets.size()) {
  list_matrices(stream, array.data, array.stride, offsets, pointers);
}

BoundAlgebra::BoundAlgebra(const Stream& stream, const GplvmWork& work, const ObservedCells& cells)
    : stream_(stream),
      one_kernel_(fits_one_kernel(stream.card(), work)),
      blas_(stream),
      cholesky_(stream),
      l_a_and_c_(by_kmm(work, work.a, 1, work.a.stride / work.shape.inducing)),
      l_a_(by_kmm(work, work.a, work.patterns, work.shape.inducing)),
      l_f_and_h_(by_kmm(work, work.f_sum, 1, work.f_sum.stride / work.shape.inducing)),
      l_f_(by_kmm(work, work.f_sum, 1 + work.patterns, work.shape.inducing)),
      r_f_and_h_(by_pattern(work, cells)) {}

Index BoundAlgebra::bytes(const GplvmShape& shape, Index patterns) {
  const Index systems = 3 * patterns + 3 + (patterns == 1 ? 0 : shape.columns);
  return 2 * systems * Index{sizeof(double*) + sizeof(Index)};
}

// L against `count` matrices of M × `columns`.
BoundAlgebra::Systems BoundAlgebra::by_kmm(const GplvmWork& work, PerProblem targets, Index count,
                                           Index columns) const {
  return {{stream_, work.slots, work.l, multiples(count, 0)},
          {stream_, work.slots, targets, multiples(count, work.shape.inducing * columns)},
          columns};
}

// Each pattern's R against its `f` and its columns of `h`. A batched solve takes matrices of one
// size, so the columns of several patterns go in the widest groups that divide them all.
std::vector<BoundAlgebra::Systems> BoundAlgebra::by_pattern(const GplvmWork& work,
                                                            const ObservedCells& cells) const {
  const Index order = work.shape.inducing;
  std::vector<Systems> systems;
  const auto add = [&](const std::vector<Index>& factors, PerProblem targets, Index columns) {
    systems.push_back(
        {{stream_, work.slots, work.r, factors},
         {stream_, work.slots, targets, multiples(std::ssize(factors), order * columns)},
         columns});
  };
  if (work.patterns == 1) {
    add({0}, work.f, order + work.shape.columns);
    return systems;
  }
  add(multiples(work.patterns, work.square()), work.f, order);
  Index group = 0;
  for (const Index column : cells.first_column) group = std::gcd(group, column);
  std::vector<Index> factors;
  for (Index g = 0; g < work.patterns; ++g) {
    factors.resize(cells.first_column[g + 1] / group, g * work.square());
  }
  add(factors, work.h, group);
  return systems;
}

void BoundAlgebra::solve(const GplvmWork& work, const Systems& systems, Side side,
                         Transpose transpose) const {
  blas_.solve(side, transpose, systems.triangles.pointers, systems.targets.pointers,
              work.slots * systems.targets.offsets.size(), work.shape.inducing, systems.columns);
}

void BoundAlgebra::run(const GplvmWork& work) const {
  const Index order = work.shape.inducing;
  if (one_kernel_)
    return launch(stream_, whole_algebra,
                  {dim3(work.slots), kBlock, SmallFactors::shared_bytes(order)}, work);
  const LaunchShape all_matrices = over_items(work.slots, work.patterns * work.square());

  cholesky_.factorise(l_a_and_c_.triangles.pointers, work.slots, order, work.failures);
  solve(work, l_a_and_c_, Side::left, Transpose::no);
  solve(work, l_a_, Side::right, Transpose::yes);
  launch(stream_, form_b_alone, all_matrices, work);

  cholesky_.factorise(r_f_and_h_[0].triangles.pointers, work.slots * work.patterns, order,
                      work.failures + work.slots);
  for (const Systems& systems : r_f_and_h_) {
    solve(work, systems, Side::left, Transpose::no);
    solve(work, systems, Side::left, Transpose::yes);
  }
  launch(stream_, form_f_alone, over_items(work.slots, work.square()), work);
  launch(stream_, sum_bound_alone, {dim3(work.slots), kBlock, kBlockSumBytes}, work);

  solve(work, l_f_and_h_, Side::left, Transpose::yes);
  solve(work, l_f_, Side::right, Transpose::no);
  launch(stream_, scale_slopes_alone, all_matrices, work);
}

}  // namespace latentsweep::kernels::cuda
