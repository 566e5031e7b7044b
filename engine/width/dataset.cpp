#include "engine/width/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace latentsweep::engine {
namespace {

constexpr Index kHeldOutPart = 5;  // a fifth
constexpr Index kGapPart = 50;

Index held_out_per_frame(const SplitPlan& plan) {
  return std::max<Index>(1, plan.rows / plan.frames / kHeldOutPart);
}

// Where frame `frame` starts, when `rows` are shared as equally as they can be.
Index frame_start(Index frame, Index rows, Index frames) {
  return divide_up(frame * rows, frames);
}

void append(FramedRows& part, Index first, Index count, std::int32_t frame) {
  for (Index row = first; row < first + count; ++row) {
    part.rows.push_back(row);
    part.frames.push_back(frame);
  }
}

Split split_blocked(const SplitPlan& plan) {
  const Index held_out = held_out_per_frame(plan);
  Split split;
  for (std::int32_t frame = 0; frame < plan.frames; ++frame) {
    const Index training = frame_start(frame + 1, plan.training_rows, plan.frames) -
                           frame_start(frame, plan.training_rows, plan.frames);
    append(split.training, frame_start(frame, plan.rows, plan.frames), training, frame);
    append(split.held_out, frame_start(frame + 1, plan.rows, plan.frames) - held_out, held_out,
           frame);
  }
  return split;
}

struct BlockSizes {
  Index training = 0;
  Index held_out = 0;
};

BlockSizes block_sizes(const std::vector<Index>& block) {
  const SplitPlan plan{SplitMethod::blocked, std::ssize(block), 1, 0};
  const Index training = most_training_rows(plan);
  return training > 0 ? BlockSizes{training, held_out_per_frame(plan)} : BlockSizes{plan.rows, 0};
}

constexpr Index kContinuousBlocks = 5;

Index held_out_recordings(const Dataset& data) {
  return data.split == SplitMethod::group
             ? std::max<Index>(1, std::lround(data.recordings.size() / 5.0))
             : 0;
}

// What a blocked split cuts the end off where u is the user's: the rows of each category, so that
// every one is both learnt and tested, or else a few long stretches.
Blocks blocks_of(const Dataset& data, const Recording& recording) {
  const Index rows = std::ssize(recording.rows);
  std::map<Index, std::vector<Index>> by_key;
  for (Index i = 0; i < rows; ++i) {
    by_key[data.u.categorical() ? data.u.categories[recording.rows[i]]
                                : i * kContinuousBlocks / rows]
        .push_back(i);
  }
  Blocks blocks;
  for (auto& [key, block] : by_key) blocks.push_back(std::move(block));
  return blocks;
}

bool splits_by_blocks(const Dataset& data) {
  return data.frames == 0 && data.split == SplitMethod::blocked;
}

SplitPlan plan_of(const Dataset& data, const Recording& recording) {
  return {data.split, std::ssize(recording.rows), std::max<Index>(1, data.frames),
          recording.training_rows};
}

// Renumbers a recording's own rows and frames as the table's.
void place(FramedRows& part, const Dataset& data, const Recording& recording, Index first_frame) {
  for (Index& row : part.rows) row = recording.rows[row];
  if (data.frames == 0) part.frames.clear();
  for (std::int32_t& frame : part.frames) frame += static_cast<std::int32_t>(first_frame);
}

}  // namespace

Index most_training_rows(const SplitPlan& plan) {
  if (plan.method != SplitMethod::blocked) return plan.rows - 1;
  const Index length = plan.rows / plan.frames;
  const Index training = length - held_out_per_frame(plan) - divide_up(length, kGapPart);
  return plan.frames * std::max<Index>(0, training);
}

Index default_training_rows(const SplitPlan& plan) {
  return plan.method == SplitMethod::blocked ? most_training_rows(plan)
                                             : plan.rows - divide_up(plan.rows, kHeldOutPart);
}

Split split_recording(const SplitPlan& plan, RandomStream random) {
  if (plan.method == SplitMethod::blocked) return split_blocked(plan);

  const bool ordered = plan.method == SplitMethod::ordered;
  const std::vector<Index> place = ordered ? std::vector<Index>() : random.permutation(plan.rows);
  Split split;
  std::int32_t frame = 0;  // of the latest training row
  for (Index row = 0; row < plan.rows; ++row) {
    const bool trains = (ordered ? row : place[row]) < plan.training_rows;
    if (trains) {
      frame = static_cast<std::int32_t>(std::ssize(split.training.rows) * plan.frames /
                                        plan.training_rows);
    }
    append(trains ? split.training : split.held_out, row, 1, frame);
  }
  if (ordered) split.held_out.frames.clear();
  return split;
}

Index most_training_rows(const Blocks& blocks) {
  Index rows = 0;
  for (const std::vector<Index>& block : blocks) rows += block_sizes(block).training;
  return rows;
}

Split split_blocks(const Blocks& blocks, Index training_rows) {
  const Index most = most_training_rows(blocks);
  Split split;
  std::vector<Index>& training = split.training.rows;
  std::vector<Index>& held_out = split.held_out.rows;
  Index offered = 0;
  for (const std::vector<Index>& block : blocks) {
    const BlockSizes sizes = block_sizes(block);
    offered += sizes.training;
    const Index taken = offered * training_rows / most - std::ssize(training);
    training.insert(training.end(), block.begin(), block.begin() + taken);
    held_out.insert(held_out.end(), block.end() - sizes.held_out, block.end());
  }
  std::sort(training.begin(), training.end());
  std::sort(held_out.begin(), held_out.end());
  return split;
}

Index aux_size(const Dataset& data) {
  if (data.frames > 0)
    return data.frames * (std::ssize(data.recordings) - held_out_recordings(data));
  return data.u.categorical() ? std::ranges::max(data.u.categories) + 1 : data.u.values.columns;
}

TrainingRows possible_training_rows(const Dataset& data, const Recording& recording) {
  const SplitPlan plan = plan_of(data, recording);
  if (data.keeps_whole()) return {plan.rows, plan.rows};
  if (!splits_by_blocks(data)) return {most_training_rows(plan), default_training_rows(plan)};
  const Index most = most_training_rows(blocks_of(data, recording));
  return {most, most};
}

std::vector<Split> split_dataset(const Dataset& data, TrialId trial) {
  const Index count = std::ssize(data.recordings);
  const Index held_out = held_out_recordings(data);
  const Index first_held_out = trial.trial % count * held_out % count;
  const RandomStream random(trial, Purpose::split);
  std::vector<Split> splits(count);
  Index first_frame = 0;
  for (Index r = 0; r < count; ++r) {
    kernels::stop_if_cancelled();
    const Recording& recording = data.recordings[r];
    if ((r - first_held_out + count) % count < held_out) {
      splits[r].held_out.rows = recording.rows;
      continue;
    }
    SplitPlan plan = plan_of(data, recording);
    if (data.keeps_whole()) plan.method = SplitMethod::ordered;  // with every row for training
    splits[r] = splits_by_blocks(data)
                    ? split_blocks(blocks_of(data, recording), recording.training_rows)
                    : split_recording(plan, r == 0 ? random : random.branch(r));
    place(splits[r].training, data, recording, first_frame);
    place(splits[r].held_out, data, recording, first_frame);
    first_frame += data.frames;
  }
  return splits;
}

Index distinct_folds(const Dataset& data) {
  const Index count = std::ssize(data.recordings);
  return count / std::gcd(count, held_out_recordings(data));
}

std::vector<Index> rows_by_fold(const Dataset& data, FramedRows Split::*part) {
  std::vector<Index> rows(distinct_folds(data));
  for (Index fold = 0; fold < std::ssize(rows); ++fold) {
    for (const Split& split : split_dataset(data, {0, fold}))
      rows[fold] += std::ssize((split.*part).rows);
  }
  return rows;
}

}  // namespace latentsweep::engine
