// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random words as a pure function of a key and
// a counter, so that every back end draws the same integers in any order.
#pragma once

#include <cstdint>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

struct PhiloxKey {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
};

// A counter going in, four random words coming out.
struct PhiloxBlock {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint32_t d = 0;
};

inline constexpr int kPhiloxRounds = 10;
inline constexpr std::uint32_t kPhiloxMultiplierA = 0xD2511F53;
inline constexpr std::uint32_t kPhiloxMultiplierC = 0xCD9E8D57;
inline constexpr std::uint32_t kPhiloxKeyStepLow = 0x9E3779B9;
inline constexpr std::uint32_t kPhiloxKeyStepHigh = 0xBB67AE85;

LATENTSWEEP_PORTABLE constexpr PhiloxBlock philox(PhiloxKey key, PhiloxBlock block) {
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t first = std::uint64_t{kPhiloxMultiplierA} * block.a;
    const std::uint64_t second = std::uint64_t{kPhiloxMultiplierC} * block.c;
    block = {static_cast<std::uint32_t>(second >> 32) ^ block.b ^ key.low,
             static_cast<std::uint32_t>(second),
             static_cast<std::uint32_t>(first >> 32) ^ block.d ^ key.high,
             static_cast<std::uint32_t>(first)};
    key = {key.low + kPhiloxKeyStepLow, key.high + kPhiloxKeyStepHigh};
  }
  return block;
}

// Maps a random word to [0, count), with a bias below count / 2^32.
LATENTSWEEP_PORTABLE constexpr std::int32_t below(std::uint32_t word, std::int32_t count) {
  return static_cast<std::int32_t>((std::uint64_t{word} * static_cast<std::uint32_t>(count)) >> 32);
}

}  // namespace latentsweep::kernels
