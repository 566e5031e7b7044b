// A user's data as the width study sees it: recordings, an auxiliary variable and true sources.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/width/split.hpp"

namespace latentsweep::engine {

// u for some rows. One of the two members is filled.
struct Auxiliary {
  std::vector<std::int32_t> categories;
  Matrix values;

  bool categorical() const { return values.columns == 0; }
};

struct Recording {
  std::string group;        // the name that it has in its file, if any
  std::vector<Index> rows;  // of the table, in time order
  Index training_rows = 0;  // not used by a group split
  std::shared_ptr<LastScaling> last_scaling = std::make_shared<LastScaling>();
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
