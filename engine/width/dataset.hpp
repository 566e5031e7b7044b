// A user's data as the width study sees it: recordings, an auxiliary variable and true sources.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/input_checks.hpp"
#include "engine/numerics/scaling.hpp"
#include "engine/width/split.hpp"

namespace latentsweep::engine {

// u for some rows. One of the two members is filled.
struct Auxiliary {
  std::vector<std::int32_t> categories;
  Matrix values;

  bool categorical() const { return values.columns == 0; }
};

struct Recording {
  std::string description;  // for messages
  std::string group;        // its value of --group, if any
  std::vector<Index> rows;  // of the table, in time order
  Index training_rows = 0;  // not used by a group split
  std::shared_ptr<LastScaling> last_scaling = std::make_shared<LastScaling>();
};

// One for each file and group, in order of first appearance.
std::vector<Recording> find_recordings(const Table& table);

struct Dataset {
  CheckedTable table;
  std::vector<std::string> row_names;
  std::vector<Recording> recordings;
  std::string split;
  Index frames = 0;    // in each recording; 0 where u is the user's
  Auxiliary u;         // the user's
  Index aux_size = 0;  // the categories that φ knows, or the columns of a continuous u
  Index rank = 0;      // the fewest directions that a recording varies in
  Matrix sources;      // empty where they are unknown
};

// Fills in `latents` where it is absent. `sources` is how many to look for, or 0 for a default.
void choose_latents(Options& options, Index rank, Index sources, std::vector<std::string>& remarks);

// Checks the data against the options, and fills in those that depend on it. Throws InputError.
Dataset resolve_dataset(Options& options, Table table, std::vector<std::string>& remarks);

// A trial's split of each recording, as rows of the table. Frames are numbered on from one training
// recording to the next, and are absent where u is the user's.
std::vector<Split> split_dataset(const Dataset& data, TrialId trial);

// A group split holds out other recordings in each trial, and repeats after this many.
Index distinct_folds(const Dataset& data);

}  // namespace latentsweep::engine
