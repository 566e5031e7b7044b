// Which rows a training step sees.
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

}  // namespace latentsweep::kernels
