// Narrow networks, in two forms that add everything up in the same order.
//
// A trial's networks do not fit in shared memory together, so each is loaded for its own phase:
// h and every φ forward, the loss or the softmax head, then every φ and h backward. In the whole
// form a block owns a trial, and runs many rounds in one launch. The split form is for too few
// trials to fill the card: each phase is a kernel, with a block for each trial, network and tile of
// rows.
#include <algorithm>
#include <map>
#include <optional>

#include "kernels/backend.hpp"
#include "kernels/cuda/fused_phase.cuh"
#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/softmax_head.cuh"
#include "kernels/cuda/tensor_layers.cuh"
#include "kernels/cuda/timer.hpp"

namespace latentsweep::kernels::cuda {
namespace {

template <class Layers>
__global__ void __launch_bounds__(Layers::kThreads, Layers::kResidentBlocks)
    fused_rounds(const Pass pass, const SharedPlan plan, int rounds) {
  const Trial trial(pass, blockIdx.x);
  const bool softmax = pass.layout.shape.head == Head::softmax;
  const int latents = softmax ? 1 : pass.layout.shape.latents;  // the turns of the head
  TrialState state = pass.states[blockIdx.x];
  for (int round = 0; round < rounds && !trial.finished(state); ++round) {
#pragma unroll 1
    for (int slot = threadIdx.x; slot < pass.slots; slot += Layers::kThreads) {
      trial.fill_and_gather(state.rounds, slot);
    }
    __syncthreads();
    // The last scorer goes both ways in one phase, and so computes its activations only once. One
    // loop for all phases keeps a single copy of the layers' code.
    double loss = 0;
    for (int turn = -latents; turn <= (pass.backward ? latents : 0); ++turn) {
      if (softmax && turn == 0) {
        loss = SoftmaxHead(pass, blockIdx.x).run();
        continue;
      }
      const Phase<Layers> phase(pass, plan, blockIdx.x, latents - 1 - (turn < 0 ? -turn : turn));
      const PhaseWork work{turn <= 0, turn == 0, turn >= 0 && pass.backward};
      phase.load_weights();
      for (int first = 0; first < phase.rows(); first += Layers::kRows) {
        loss += phase.run_tile(first, work, pass.gradient, first > 0 || !pass.training);
      }
    }
    trial.count_round(state, loss);
    if (threadIdx.x == 0) pass.states[blockIdx.x] = state;
    if (pass.training && !state.diverged) trial.update(state.rounds, threadIdx.x, Layers::kThreads);
  }
}

// The grid is tiles × networks × trials. Each tile has its own copy of the batch's gradient.
template <class Layers>
__global__ void __launch_bounds__(Layers::kThreads, Layers::kResidentBlocks)
    fused_tile(const Pass pass, const SharedPlan plan, int first_latent, bool backward) {
  const TrialState& state = pass.states[blockIdx.z];
  if (state.diverged) return;
  const int first = blockIdx.x * Layers::kRows;
  const Phase<Layers> phase(pass, plan, blockIdx.z, first_latent + static_cast<int>(blockIdx.y));
  phase.load_weights();
  if (first_latent == kEncoder && !backward) {
    // A row's inputs are loaded by the thread that samples it here.
    const int end = lesser(first + Layers::kRows, pass.slots);
#pragma unroll 1
    for (int slot = first + threadIdx.x; slot < end; slot += Layers::kThreads) {
      Trial(pass, blockIdx.z).fill_and_gather(state.rounds, slot);
    }
  }
  phase.run_tile(first, {!backward, false, backward},
                 pass.gradient + blockIdx.x * pass.layout.batch_size(), false);
}

__global__ void update_from_tiles(const Pass pass, GradientCopies copies) {
  const TrialState& state = pass.states[blockIdx.x];
  if (state.diverged) return;
  Trial(pass, blockIdx.x).update(state.rounds, first_item(), item_stride(), copies);
}

// Calls visit(layers) for the least padded width that holds the networks, if there is one. Tensor
// cores must be asked for by name until a card has timed these kernels, and then serve bf16 with
// TF32.
template <class Visit>
void with_layers(const Card& card, const ContrastiveShape& shape, Precision precision,
                 Visit visit) {
  const Index width = widest_network(shape);
  const bool tensor =
      card.tf32_kernels && (precision == Precision::tf32 || precision == Precision::bf16);
  if (width <= 4) return visit(FusedLayers<4>{});
  if (width <= 8) return visit(FusedLayers<8>{});
  if (width <= 16) return visit(FusedLayers<16>{});
  if (width <= 32) return tensor ? visit(TensorLayers<32>{}) : visit(FusedLayers<32>{});
  if (width <= 64) return tensor ? visit(TensorLayers<64>{}) : visit(FusedLayers<64>{});
  if (width <= 128 && tensor) return visit(TensorLayers<128>{});
}

template <class Layers>
class FusedRunner final : public RoundRunner {
 public:
  FusedRunner(const Stream& stream, const ModelLayout& layout, Index batch)
      : stream_(stream),
        plan_(plan_shared<Layers>(layout)),
        tile_gradients_(stream, tile_gradient_floats(stream.card(), layout, batch)) {
    tile_gradients_.zero();  // no kernel writes the padding between networks
  }

  // None in the whole form. That is chosen once it gives every scheduler of the card a warp, or if
  // a step has a single tile.
  static Index tile_gradient_floats(const Card& card, const ModelLayout& layout, Index batch) {
    constexpr Index kSchedulersEach = 4;
    const bool fills_card =
        layout.trials * (Layers::kThreads / kWarp) >= card.multiprocessors * kSchedulersEach;
    const Index most = most_tiles(layout, batch);
    return fills_card || most == 1 ? 0 : most * layout.batch_size();
  }

  void run(const Pass& pass, Index rounds) override {
    if (pass.training && timing_parts()) return run_timed(pass, rounds);
    if (pass.training && tile_gradients_.size() > 0) return run_split(pass, rounds);
    const Index each = rounds_per_launch(pass);
    for (Index done = 0; done < rounds; done += each) {
      launch(stream_, fused_rounds<Layers>, shape(dim3(pass.layout.trials)), pass, plan_,
             static_cast<int>(std::min(each, rounds - done)));
    }
  }

 private:
  static int tiles(Index rows) { return static_cast<int>(divide_up(rows, Layers::kRows)); }
  static Index most_tiles(const ModelLayout& layout, Index slots) {
    return tiles(layout.shape.scorers() > 0 ? 2 * slots : slots);
  }
  LaunchShape shape(dim3 grid) const { return {grid, Layers::kThreads, plan_.bytes}; }

  // A display's watchdog ends kernels after a few seconds. So a launch gives a multiprocessor no
  // more multiply-adds than the slowest supported one does in about 0.1 s at its peak rate.
  Index rounds_per_launch(const Pass& pass) const {
    constexpr Index kMostMultiplyAdds = Index{1} << 33;
    constexpr Index kMostRounds = 256;
    constexpr Index kProductsPerWeight = 4;  // forward twice, and two backward
    const ModelLayout& layout = pass.layout;
    const Index per_slot =
        layout.encoder.size() + 2 * layout.shape.scorers() * layout.scorer.table_offset();
    const Index per_round = kProductsPerWeight * per_slot * round_up(pass.slots, Layers::kRows) *
                            divide_up(layout.trials, stream_.card().multiprocessors);
    return std::clamp<Index>(kMostMultiplyAdds / per_round, 1, kMostRounds);
  }

  void run_split(Pass pass, Index steps) {
    constexpr Index kStepsPerGraph = 32;
    pass.gradient = tile_gradients_.data();
    for (const Index length : {kStepsPerGraph, Index{4}, Index{1}}) {
      const auto record = [&] {
        for (Index step = 0; step < length; ++step) queue_step(pass);
      };
      for (; steps >= length; steps -= length) {
        graphs_.try_emplace(length, stream_, record).first->second.launch();
      }
    }
  }

  // The whole form's parts lie inside one kernel, so a timer always gets the split form.
  void run_timed(Pass pass, Index steps) {
    constexpr Index kMostTrials = 65535;  // a grid's depth
    if (pass.layout.trials > kMostTrials) {
      throw DeviceError("the parts of a step can be timed for at most " +
                        std::to_string(kMostTrials) + " trials.\n  Lower --trials.");
    }
    if (tile_gradients_.size() == 0 && !timed_gradients_) {
      timed_gradients_
          .emplace(stream_, most_tiles(pass.layout, pass.slots) * pass.layout.batch_size())
          .zero();
    }
    pass.gradient = (timed_gradients_ ? *timed_gradients_ : tile_gradients_).data();
    for (Index step = 0; step < steps; ++step) queue_step(pass);
  }

  void queue_step(const Pass& pass) const {
    const ModelLayout& layout = pass.layout;
    const GradientCopies copies{tiles(pass.slots), tiles(Index{2} * pass.slots)};
    const LaunchShape encoders = shape(dim3(copies.encoder, 1, layout.trials));
    const LaunchShape scorers = shape(dim3(copies.scorer, layout.shape.latents, layout.trials));
    const bool scored = layout.shape.scorers() > 0;
    timed(stream_, Part::forward, [&] {
      launch(stream_, fused_tile<Layers>, encoders, pass, plan_, kEncoder, false);
      if (scored) launch(stream_, fused_tile<Layers>, scorers, pass, plan_, 0, false);
    });
    timed(stream_, Part::loss, [&] {
      launch(stream_, take_losses, {dim3(layout.trials), kBlock, kBlockSumBytes}, pass);
    });
    timed(stream_, Part::backward, [&] {
      if (scored) launch(stream_, fused_tile<Layers>, scorers, pass, plan_, 0, true);
      launch(stream_, fused_tile<Layers>, encoders, pass, plan_, kEncoder, true);
    });
    launch(stream_, update_from_tiles, over_items(layout.trials, layout.model_size()), pass,
           copies);
  }

  const Stream& stream_;
  SharedPlan plan_;
  DeviceArray<float> tile_gradients_;
  std::optional<DeviceArray<float>> timed_gradients_;  // in their place, in the whole form
  std::map<Index, Graph> graphs_;  // by their steps: all of a batch's training passes are alike
};

}  // namespace

Index fused_width(const Card& card, const ContrastiveShape& shape, Precision precision) {
  Index width = 0;
  with_layers(card, shape, precision, [&]<class Layers>(Layers) {
    const SharedPlan plan = plan_shared<Layers>(ModelLayout(shape, Layers::kWidth, 1));
    if (plan.bytes <= card.shared_bytes) width = Layers::kWidth;
  });
  return width;
}

Index fused_resident_trials(const Card& card, const ContrastiveShape& shape, Precision precision) {
  Index trials = 0;
  with_layers(card, shape, precision, [&]<class Layers>(Layers) {
    const SharedPlan plan = plan_shared<Layers>(ModelLayout(shape, Layers::kWidth, 1));
    if (plan.bytes > card.shared_bytes) return;
    trials = resident_blocks(card, fused_rounds<Layers>, Layers::kThreads, plan.bytes);
  });
  return trials;
}

std::unique_ptr<RoundRunner> make_fused_runner(const Stream& stream, const ModelLayout& layout,
                                               const TrainingPlan& plan) {
  std::unique_ptr<RoundRunner> runner;
  with_layers(stream.card(), layout.shape, plan.precision, [&]<class Layers>(Layers) {
    runner = std::make_unique<FusedRunner<Layers>>(stream, layout, plan.batch);
  });
  return runner;
}

Index fused_runner_bytes(const Card& card, const ModelLayout& layout, const TrainingPlan& plan) {
  Index floats = 0;
  with_layers(card, layout.shape, plan.precision, [&]<class Layers>(Layers) {
    floats = FusedRunner<Layers>::tile_gradient_floats(card, layout, plan.batch);
  });
  return floats * Index{sizeof(float)};
}

}  // namespace latentsweep::kernels::cuda
