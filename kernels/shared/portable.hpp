#pragma once

#include <cstdint>

// Marks the few definitions that every back end shares. The CUDA build defines it as
// `__host__ __device__`.
#ifndef LATENTSWEEP_PORTABLE
#define LATENTSWEEP_PORTABLE
#endif

namespace latentsweep {

// Every size and offset: signed, and wide enough that no product of two sizes overflows.
using Index = std::int64_t;

LATENTSWEEP_PORTABLE constexpr Index divide_up(Index count, Index unit) {
  return (count + unit - 1) / unit;
}

LATENTSWEEP_PORTABLE constexpr Index round_up(Index count, Index unit) {
  return divide_up(count, unit) * unit;
}

}  // namespace latentsweep
