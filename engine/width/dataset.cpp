#include "engine/width/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/numerics/vectors.hpp"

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

Index gap_rows(const SplitPlan& plan) {
  return divide_up(plan.rows / plan.frames, kGapPart);
}

Split split_fifths(const SplitPlan& plan) {
  const Index held_out = held_out_per_frame(plan);
  Split split;
  for (std::int32_t frame = 0; frame < plan.frames; ++frame) {
    const Index training = frame_start(frame + 1, plan.training_rows, plan.frames) -
                           frame_start(frame, plan.training_rows, plan.frames);
    const Index first = frame_start(frame, plan.rows, plan.frames);
    const Index others = frame_start(frame + 1, plan.rows, plan.frames) - first - held_out;
    const Index fifth = first + (plan.method == SplitMethod::middle ? others / 2 : others);
    const Index before = std::clamp<Index>(fifth - gap_rows(plan) - first, 0, training);
    append(split.training, first, before, frame);
    append(split.held_out, fifth, held_out, frame);
    append(split.training, fifth + held_out + gap_rows(plan), training - before, frame);
  }
  return split;
}

constexpr Index kContinuousBlocks = 5;

Index held_out_recordings(const Dataset& data) {
  return data.split == SplitMethod::group
             ? std::max<Index>(1, std::lround(data.recordings.size() / 5.0))
             : 0;
}

Blocks own_blocks(const Dataset& data, const Recording& recording) {
  return blocks_of(std::ssize(recording.rows), pick(data.u.categories, 1, recording.rows));
}

bool splits_by_blocks(const Dataset& data) {
  return data.frames == 0 && cuts_fifths(data.split);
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
  if (!cuts_fifths(plan.method)) return plan.rows - 1;
  const Index gaps = plan.method == SplitMethod::middle ? 2 : 1;
  const Index training = plan.rows / plan.frames - held_out_per_frame(plan) - gaps * gap_rows(plan);
  return plan.frames * std::max<Index>(0, training);
}

Index default_training_rows(const SplitPlan& plan) {
  return cuts_fifths(plan.method) ? most_training_rows(plan)
                                  : plan.rows - divide_up(plan.rows, kHeldOutPart);
}

Split split_recording(const SplitPlan& plan, RandomStream random) {
  if (cuts_fifths(plan.method)) return split_fifths(plan);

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

Blocks blocks_of(Index rows, std::span<const std::int32_t> categories) {
  std::map<Index, std::vector<Index>> by_key;
  for (Index i = 0; i < rows; ++i)
    by_key[categories.empty() ? i * kContinuousBlocks / rows : categories[i]].push_back(i);
  Blocks blocks;
  for (auto& [key, block] : by_key) blocks.push_back(std::move(block));
  return blocks;
}

Index most_training_rows(const Blocks& blocks, SplitMethod method) {
  Index rows = 0;
  for (const std::vector<Index>& block : blocks) {
    const Index most = most_training_rows({method, std::ssize(block), 1});
    rows += most > 0 ? most : std::ssize(block);
  }
  return rows;
}

Split split_blocks(const Blocks& blocks, Index training_rows, SplitMethod method) {
  const Index most = most_training_rows(blocks, method);
  Split split;
  std::vector<Index>& training = split.training.rows;
  std::vector<Index>& held_out = split.held_out.rows;
  Index offered = 0;
  for (const std::vector<Index>& block : blocks) {
    SplitPlan plan{method, std::ssize(block), 1};
    const Index own = most_training_rows(plan);
    offered += own > 0 ? own : plan.rows;
    plan.training_rows = offered * training_rows / most - std::ssize(training);
    const Split places =
        own > 0 ? split_fifths(plan) : Split{{indices_below(plan.training_rows), {}}, {}};
    extend(training, pick(block, 1, places.training.rows));
    extend(held_out, pick(block, 1, places.held_out.rows));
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
  const Index most = most_training_rows(own_blocks(data, recording), data.split);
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
                    ? split_blocks(own_blocks(data, recording), recording.training_rows, data.split)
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
