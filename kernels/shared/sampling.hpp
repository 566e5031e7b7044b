// Which rows a training step sees, and the noise on them.
#pragma once

#include <cstdint>

#include "kernels/shared/philox.hpp"

namespace latentsweep::kernels {

// The rows that may lend their u to one row's shuffled pair: its own recording for fresh negatives,
// a single row for fixed ones.
struct PartnerRange {
  std::int32_t first = 0;
  std::int32_t count = 0;
};

struct SampledPair {
  std::int32_t row = 0;      // gives x, and the true pair's u
  std::int32_t partner = 0;  // gives the shuffled pair's u
};

// Slot `slot` of step `step` (both from 0), drawn with replacement. One Philox block serves two
// slots. `partners` has an entry for each row, or is null when any row may be the partner.
LATENTSWEEP_PORTABLE constexpr SampledPair sample_pair(PhiloxKey key, Index step, Index slot,
                                                       std::int32_t rows,
                                                       const PartnerRange* partners) {
  const PhiloxBlock words =
      philox(key, {static_cast<std::uint32_t>(slot / 2), static_cast<std::uint32_t>(step), 0, 0});
  const bool even = slot % 2 == 0;
  const std::int32_t row = below(even ? words.a : words.c, rows);
  const PartnerRange range = partners != nullptr ? partners[row] : PartnerRange{0, rows};
  return {row, range.first + below(even ? words.b : words.d, range.count)};
}

// A word's upper bits, as a number in (0, 1) that a float holds exactly.
inline constexpr int kUniformBits = 23;
LATENTSWEEP_PORTABLE constexpr float uniform_of(std::uint32_t word) {
  return (static_cast<float>(word >> (32 - kUniformBits)) + 0.5F) / (1 << kUniformBits);
}

// Two standard normal numbers by Box and Muller's rule: √(−2·log radius) times the cosine and the
// sine of 2π·turn.
struct NoiseDraw {
  float radius = 0;
  float turn = 0;
};

// For columns 2·pair and 2·pair + 1 of a slot. Here too a block serves two slots.
LATENTSWEEP_PORTABLE constexpr NoiseDraw sample_noise(PhiloxKey key, Index step, Index slot,
                                                      Index pair) {
  const PhiloxBlock words =
      philox(key, {static_cast<std::uint32_t>(slot / 2), static_cast<std::uint32_t>(step),
                   static_cast<std::uint32_t>(pair + 1), 0});
  const bool even = slot % 2 == 0;
  return {uniform_of(even ? words.a : words.c), uniform_of(even ? words.b : words.d)};
}

}  // namespace latentsweep::kernels
