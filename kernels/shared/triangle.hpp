#pragma once

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

// The entries of a lower triangle. Packed row by row, this is also where row `rows` starts.
LATENTSWEEP_PORTABLE constexpr Index triangle(Index rows) {
  return rows * (rows + 1) / 2;
}

}  // namespace latentsweep::kernels
