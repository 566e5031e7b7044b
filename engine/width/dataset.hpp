// A user's data as the width study sees it, and how it is cut into frames, and into training and
// held-out rows.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/width/settings.hpp"

namespace latentsweep::engine {

inline constexpr Index kFewestRowsPerFrame = 2;  // for training

// Whether it holds out a fifth of each frame or block, with a gap before any training rows beside
// it.
inline bool cuts_fifths(SplitMethod method) {
  return method == SplitMethod::blocked || method == SplitMethod::middle;
}

struct SplitPlan {
  SplitMethod method = SplitMethod::blocked;  // blocked, middle, random or ordered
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

// Sets of rows, each in time order, that take the place of frames in a split that cuts fifths. One
// too small for that is all for training.
using Blocks = std::vector<std::vector<Index>>;

Index most_training_rows(const Blocks& blocks, SplitMethod method);
// Fewer training rows than the most are taken from the start of each block, in proportion.
Split split_blocks(const Blocks& blocks, Index training_rows, SplitMethod method);

// u for some rows. One of the two members is filled.
struct Auxiliary {
  std::vector<std::int32_t> categories;
  Matrix values;

  bool categorical() const { return values.columns == 0; }
};

// Of `rows` rows, whose categories are given where u has any: those of each category, so that every
// one is both learnt and tested, or else a few long stretches.
Blocks blocks_of(Index rows, std::span<const std::int32_t> categories);

struct Recording {
  std::string group;        // the name that it has in its file, if any
  std::vector<Index> rows;  // of the table, in time order
  Index training_rows = 0;  // not used by a group split
  // Trials that train on the same rows share a scaling, which for many columns costs more than they
  // do.
  using Scalings = Shared<std::pair<Scale, std::vector<Index>>, Scaling>;
  std::shared_ptr<Scalings> scalings = std::make_shared<Scalings>(1);
};

struct Dataset : Observed {
  std::vector<Recording> recordings = {};
  SplitMethod split = SplitMethod::blocked;
  Index frames = 0;     // in each recording; 0 where u is the user's
  Auxiliary u = {};     // the user's
  Index rank = 0;       // the fewest directions that a recording varies in
  Matrix sources = {};  // empty where they are unknown

  // Whether a recording that is trained on gives all its rows.
  bool keeps_whole() const { return split == SplitMethod::group || split == SplitMethod::none; }
};

// The categories that φ knows, or the columns of a continuous u.
Index aux_size(const Dataset& data);

struct TrainingRows {
  Index most = 0;
  Index usual = 0;
};

// What the split can leave of a recording.
TrainingRows possible_training_rows(const Dataset& data, const Recording& recording);

// A trial's split of each recording, as rows of the table. Frames are numbered on from one training
// recording to the next, and are absent where u is the user's.
std::vector<Split> split_dataset(const Dataset& data, TrialId trial);

// A group split holds out other recordings in each trial, and repeats after this many.
Index distinct_folds(const Dataset& data);

// The rows of one part of the split, in each fold.
std::vector<Index> rows_by_fold(const Dataset& data, FramedRows Split::*part);

}  // namespace latentsweep::engine
