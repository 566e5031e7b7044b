// A row of the block is a few vectors, so each cell of the table takes that many multiplications.
#include "kernels/cpu/targets.hpp"

#include "kernels/shared/cancellation.hpp"
#include "kernels/sparse.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

void sparse_rows(const SparseProduct& product, std::span<double> scores, std::span<double> image) {
  constexpr Index kStep = kLanes<double>;
  constexpr Index kVectors = kBlockColumns / kStep;
  const Buffer<double> aligned(std::ssize(product.block));
  const Buffer<double> sums(std::ssize(image));
  std::ranges::copy(product.block, aligned.data());
  const double* const block = aligned.data();
  double* const to = sums.data();
  const std::int32_t* const places = product.places.data();
  const double* const values = product.values.data();
  for (Index i = 0; i < std::ssize(product.shift_of); ++i) {
    stop_if_cancelled_every(256, i);
    const Index first = product.first[i];
    const Index end = product.first[i + 1];
    Vec<double> own[kVectors];
    for (Index v = 0; v < kVectors; ++v)
      own[v] = hn::Neg(load(&product.shifts[product.shift_of[i] * kBlockColumns + v * kStep]));
    for (Index k = first; k < end; ++k) {
      const double* const row = block + places[k] * kBlockColumns;
#pragma GCC unroll 16
      for (Index v = 0; v < kVectors; ++v)
        own[v] = hn::MulAdd(splat(values[k]), load(row + v * kStep), own[v]);
    }
    for (Index v = 0; v < kVectors && !scores.empty(); ++v)
      store(&scores[i * kBlockColumns + v * kStep], own[v]);
    for (Index k = image.empty() ? end : first; k < end; ++k) {
      double* const row = to + places[k] * kBlockColumns;
      const Vec<double> value = splat(values[k]);
#pragma GCC unroll 16
      for (Index v = 0; v < kVectors; ++v)
        store(row + v * kStep, hn::MulAdd(value, own[v], load(row + v * kStep)));
    }
  }
  std::copy_n(to, image.size(), image.begin());
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace latentsweep::kernels {
namespace cpu {
HWY_EXPORT(sparse_rows);
}  // namespace cpu

void multiply_sparse(const SparseProduct& product, std::span<double> scores,
                     std::span<double> image) {
  cpu::for_target(cpu::HWY_DISPATCH_TABLE(sparse_rows), cpu::usable_targets().front())(
      product, scores, image);
}

}  // namespace latentsweep::kernels
#endif
