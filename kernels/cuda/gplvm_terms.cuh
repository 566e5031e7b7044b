// What both passes over the terms of Ψ2 share: their exponential, and the choice of a kernel.
#pragma once

#include <cstdint>
#include <cstring>
#include <numbers>

#include "kernels/cuda/bounded_launch.cuh"
#include "kernels/cuda/gplvm_work.hpp"

namespace latentsweep::kernels::cuda {

inline constexpr int kTermThreads = GplvmWork::kThreads;
inline constexpr int kStrip = GplvmWork::kStrip;

// Exponents are built already multiplied by kExponentUnit, so that range reduction is one exact
// subtraction. A table of 16 powers covers each bank of shared memory once, and never conflicts.
inline constexpr int kPowers = 16;
inline constexpr double kExponentUnit = kPowers * std::numbers::log2e;

// The table opens the block's shared memory. A barrier must follow.
__device__ __forceinline__ void fill_powers() {
  if (threadIdx.x < kPowers) shared_memory<double>()[threadIdx.x] = exp2(threadIdx.x * 0.0625);
}

template <class To, class From>
__device__ __forceinline__ To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// exp(x / kExponentUnit) for x ≤ 0 in ten float64 operations, within 1e-15 relative, and about
// 1e-299 where it would be less. NaN gives an arbitrary value.
__device__ __forceinline__ double exponential(double x) {
  using Bits = std::uint64_t;
  constexpr std::uint32_t kLowest = 0xC0CF0000;  // the high word of −992 · kPowers
  constexpr double kRounder = 0x1.8p52;          // leaves the nearest whole number in the low bits
  constexpr double kC1 = 1 / kExponentUnit;
  constexpr double kC2 = kC1 * kC1 / 2;
  constexpr double kC3 = kC2 * kC1 / 3;
  constexpr double kC4 = kC3 * kC1 / 4;
  constexpr double kC5 = kC4 * kC1 / 5;
  constexpr double kC6 = kC5 * kC1 / 6;
  const auto high = [](double value) { return std::uint32_t(bits_as<Bits>(value) >> 32); };
  const auto low = [](double value) { return std::uint32_t(bits_as<Bits>(value)); };
  const auto join = [](Bits upper, Bits lower) { return bits_as<double>(upper << 32 | lower); };

  x = join(lesser(high(x), std::uint32_t{kLowest}), low(x));
  const double rounded = x + kRounder;
  const double r = x - (rounded - kRounder);
  const double power = shared_memory<double>()[low(rounded) % kPowers];
  return join(high(power) + (low(rounded) / kPowers << 20), low(power)) *
         (1 + r * (kC1 + r * (kC2 + r * (kC3 + r * (kC4 + r * (kC5 + r * kC6))))));
}

// Split precision takes a term as P = Ψ1[m]·Ψ1[k] in float64, and P·expm1(x) in float32; see
// docs/kernels.md. This is what the second needs of one row and one inducing point.
struct SplitPoint {
  float r;     // u − log(Ψ1/v), in the exponential's unit
  float psi1;  // over v
};

// A term is at most exp(−x), so nothing is lost where x is cut off.
__device__ __forceinline__ float growth(float x) {
  return expm1f(fminf(x * static_cast<float>(1 / kExponentUnit), 40));
}

// Σ w·(zₘ − zₖ)² over the latent dimensions outside the chunk from `first`.
__device__ __forceinline__ double exponent_outside(const GplvmWork& work, Index slot, Index row,
                                                   int m, int k, int first) {
  const double* w = work.w[slot] + row * work.padded_latents;
  double sum = 0;
  for (Index q = 0; q < work.shape.latents; ++q) {
    if (q >= first && q < first + work.chunk) continue;
    const double* z = work.z[slot] + q * work.shape.inducing;
    sum += w[q] * (z[m] - z[k]) * (z[m] - z[k]);
  }
  return sum;
}

// Calls run(constant), with the chunk of a work that is `plain`.
template <class Run>
void with_chunk(const GplvmWork& work, Run run) {
  if (work.chunk == GplvmWork::kSmallChunk) {
    run(std::integral_constant<int, GplvmWork::kSmallChunk>());
  } else if (work.chunk == GplvmWork::kUsualChunk) {
    run(std::integral_constant<int, GplvmWork::kUsualChunk>());
  } else {
    run(std::integral_constant<int, GplvmWork::kLargeChunk>());
  }
}

}  // namespace latentsweep::kernels::cuda
