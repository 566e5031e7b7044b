#include "engine/width/split.hpp"

#include <algorithm>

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

}  // namespace latentsweep::engine
