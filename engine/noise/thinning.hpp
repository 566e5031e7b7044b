// Keeps each count with a probability, as sequencing less deeply would.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/numerics/random.hpp"

namespace latentsweep::engine {

// What a cell keeps is binomial. It follows from the trial and the cell's place, so it need not be
// stored, and it is never more at a lower depth.
class Thinner {
 public:
  Thinner(TrialId trial, double depth);

  // `count` is a whole number from 1 to 2⁵³.
  Index kept(Index row, Index column, Index count) const {
    const std::uint64_t word = word_of(row, column);
    if (count > kMostTabulated) return kept_of_many(row, column, count);
    const std::array<std::uint64_t, kMostTabulated + 1>& ends = ends_[count];
    // Most cells keep few, and a branch on how many would be a guess.
    Index found = 0;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < 4; ++k) found += word >= ends[k] ? 1 : 0;
    if (word < ends[4]) return found;
    while (word >= ends[found]) ++found;
    return found;
  }

 private:
  static constexpr Index kMostTabulated = 64;

  // 53 bits, from SplitMix64's mixing of a counter. Philox would take most of a trial's time.
  std::uint64_t word_of(Index row, Index column) const {
    std::uint64_t z = key_ + 0x9E3779B97F4A7C15 * static_cast<std::uint64_t>(row << 32 | column);
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return (z ^ z >> 31) >> 11;
  }
  Index kept_of_many(Index row, Index column, Index count) const;

  RandomStream random_;
  std::uint64_t key_ = 0;
  double depth_;
  // By count, its distribution function in units of 2⁻⁵³.
  std::vector<std::array<std::uint64_t, kMostTabulated + 1>> ends_;
};

}  // namespace latentsweep::engine
