// Cuts a recording into frames, and into training and held-out rows.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/width/settings.hpp"

namespace latentsweep::engine {

inline constexpr Index kFewestRowsPerFrame = 2;  // for training

struct SplitPlan {
  SplitMethod method = SplitMethod::blocked;  // blocked, random or ordered
  Index rows = 0;
  Index frames = 0;
  Index training_rows = 0;  // from `frames` to `most_training_rows`
};

// Both ignore the plan's `training_rows`.
Index most_training_rows(const SplitPlan& plan);
Index default_training_rows(const SplitPlan& plan);

struct FramedRows {
  std::vector<Index> rows;           // in time order
  std::vector<std::int32_t> frames;  // of each; empty for rows that follow the last frame
};

struct Split {
  FramedRows training;
  FramedRows held_out;

  // A recording that is held out whole is scaled on itself, as a new one would be.
  const std::vector<Index>& scaling_rows() const {
    return training.rows.empty() ? held_out.rows : training.rows;
  }
};

// Only a random split draws from the stream.
Split split_recording(const SplitPlan& plan, RandomStream random);

// Sets of rows, each in time order, for a blocked split without frames: the last fifth of each is
// held out, after a gap. One too small for that is all for training.
using Blocks = std::vector<std::vector<Index>>;

Index most_training_rows(const Blocks& blocks);
// Fewer training rows than the most are taken from the start of each block, in proportion.
Split split_blocks(const Blocks& blocks, Index training_rows);

}  // namespace latentsweep::engine
