// Products of a sparse table with a narrow block. They run on the host, whatever the device.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

inline constexpr Index kBlockColumns = 16;

// x in compressed rows, and a block with a row for each of its columns. Row i's scores are
// xᵢ·block, less the row `shift_of[i]` of `shifts`.
struct SparseProduct {
  std::span<const Index> first;
  std::span<const std::int32_t> places;
  std::span<const double> values;
  std::span<const double> block;
  std::span<const double> shifts;
  std::span<const std::int32_t> shift_of;
};

// Gives the scores, and xᵀ times them. Either may be empty.
void multiply_sparse(const SparseProduct& product, std::span<double> scores,
                     std::span<double> image);

}  // namespace latentsweep::kernels
