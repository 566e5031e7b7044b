// Wide networks. A product between two hidden layers of all encoders, or of all scorers, is one
// call to cuBLAS, and our kernels do the rest. A row-major rows × columns array is cuBLAS's columns
// × rows matrix.
#include <algorithm>
#include <map>

#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/softmax_head.cuh"
#include "kernels/cuda/timer.hpp"
#include "kernels/cuda/wide_backward.cuh"

namespace latentsweep::kernels::cuda {
namespace {

constexpr Index kStepsInALongGraph = 10;

// The fewest lanes of a tile still fill a 32-byte sector with float32s.
constexpr int kFewestLanes = 2;
constexpr int kMostLanes = 16;

// Adam, which also keeps `rounded` up to date where the products use it.
template <class T>
__global__ void update_weights(const Pass pass, T* rounded) {
  const TrialState state = pass.states[blockIdx.x];
  if (state.diverged) return;
  Trial(pass, blockIdx.x)
      .update(state.rounds, first_item(), item_stride(), [&](Index at, const float4& weights) {
        if (!std::is_same_v<T, float>) store(rounded + at, weights);
      });
}

__global__ void round_weights(const Pass pass, __nv_bfloat16* rounded) {
  const Index size = pass.layout.model_size();
  for (Index i = first_item() * kQuad; i < size; i += item_stride() * kQuad) {
    store(rounded + blockIdx.x * size + i, load(pass.weights + blockIdx.x * size + i));
  }
}

// The sizes of a runner's arrays, each of which grows at most in proportion to the trials.
struct ScratchSizes {
  Index encoder_units;
  Index scorer_units;
  Index slopes;
  Index rounded_weights;

  Index scorer_inputs;
  Index categories;
  Index shares;
  Index workspace_bytes;

  ScratchSizes(const ModelLayout& layout, Index slots, Precision precision) {
    constexpr Index kWorkspaceOfATrial = Index{8} << 20;
    constexpr Index kLargestWorkspace = Index{32} << 20;  // as NVIDIA advises for an H100
    const MlpShape& net = layout.encoder.dense;
    const Index rows = layout.trials * slots;
    const bool scored = layout.shape.scorers() > 0;
    const bool categorical = layout.shape.categorical;
    const Index scorer_slopes = 2 * rows * layout.shape.scorers() * layout.scorer.dense.width;
    slopes = std::max(scorer_slopes, rows * net.width);
    encoder_units = net.depth * rows * net.width;
    scorer_units = net.depth * scorer_slopes;
    rounded_weights = precision == Precision::bf16 ? layout.trials * layout.model_size() : 0;

    scorer_inputs = categorical ? 0 : 2 * rows * layout.scorer.dense.inputs;
    categories = categorical && scored ? 2 * rows : 0;
    shares = scorer_slopes / (Index{kFewestLanes} * kQuad);
    workspace_bytes =
        std::clamp(layout.trials * kWorkspaceOfATrial, kWorkspaceOfATrial, kLargestWorkspace);
  }

  Index bytes(Index unit_bytes) const {
    return (encoder_units + scorer_units + slopes + rounded_weights) * unit_bytes +
           (scorer_inputs + shares) * Index{sizeof(float)} +
           categories * Index{sizeof(int) + sizeof(SortedPair)} + workspace_bytes;
  }
};

// T is the type of the products' factors: hidden units, their slopes and a copy of the weights.
template <class T>
class WideRunner final : public RoundRunner {
 public:
  WideRunner(const Stream& stream, const ScratchSizes& sizes, Precision precision)
      : stream_(stream),
        sizes_(sizes),
        blas_(stream, sizes.workspace_bytes, precision == Precision::tf32) {
    // initcheck does not see what cuBLAS writes.
    for (auto* array : {&encoder_units_, &scorer_units_, &slopes_}) array->zero();
  }

  void run(const Pass& pass, Index rounds) override {
    if constexpr (kRounded) {
      if (!started_) launch(stream_, round_weights, over_weights(pass), pass, rounded_.data());
    }
    started_ = true;
    if (!pass.training || timing_parts()) {
      for (Index round = 0; round < rounds; ++round) queue_round(pass);
      return;
    }
    // cuBLAS sets a product up on first meeting it, which is best kept out of a recording.
    if (rounds > 0 && !std::exchange(trained_, true)) {
      queue_round(pass);
      --rounds;
    }
    for (const Index steps : {kStepsInALongGraph, Index{1}}) {
      const auto record = [&] {
        for (Index step = 0; step < steps; ++step) queue_round(pass);
      };
      for (; rounds >= steps; rounds -= steps) {
        graphs_.try_emplace(steps, stream_, record).first->second.launch();
      }
    }
  }

 private:
  static constexpr bool kRounded = !std::is_same_v<T, float>;

  static LaunchShape over_weights(const Pass& pass) {
    return over_items(pass.layout.trials, pass.layout.model_size() / kQuad);
  }

  static Index column_blocks(const Networks& nets) {
    return divide_up(nets.layout.dense.width, Index{nets.lanes} * kQuad);
  }

  static Index row_blocks(const Networks& nets, int lanes) {
    return divide_up(nets.rows, Index{kBlock} / lanes * kRowsAtOnce);
  }

  // The first layer that goes to cuBLAS. That is the encoder's first only where x has many columns,
  // and x itself is never stored as bfloat16.
  static Index first_product(const Networks& nets) {
    constexpr Index kMostInputsByHand = 32;
    return !kRounded && !nets.scorers && nets.layout.dense.inputs > kMostInputsByHand ? 0 : 1;
  }

  bool fills_the_card(Index blocks) const {
    return blocks >= Index{2} * stream_.card().multiprocessors;
  }

  // Takes the widest tiles that still give every multiprocessor work.
  Networks tiled(Networks nets) const {
    nets.lanes = kMostLanes;
    while (nets.lanes > kFewestLanes && !fills_the_card(nets.count * column_blocks(nets))) {
      nets.lanes /= 2;
    }
    return nets;
  }

  void queue_round(const Pass& pass) const {
    const ModelLayout& layout = pass.layout;
    const Networks encoders = tiled({.layout = layout.encoder,
                                     .count = layout.trials,
                                     .rows = pass.slots,
                                     .of_a_trial = 1,
                                     .inputs = pass.inputs,
                                     .outputs = pass.encoded});
    const Networks scorers = tiled({.layout = layout.scorer,
                                    .count = layout.trials * layout.shape.scorers(),
                                    .rows = 2 * pass.slots,
                                    .of_a_trial = static_cast<int>(layout.shape.latents),
                                    .offset = layout.scorer_offset(0, 0),
                                    .scorers = true,
                                    .inputs = scorer_inputs_.data(),
                                    .categories = categories_.data(),
                                    .sorted = sorted_.data(),
                                    .outputs = pass.scores});
    launch(stream_, draw_pairs,
           {dim3(layout.trials, divide_up(pass.slots, kBlock)), kBlock, kSortedPairs * sizeof(int)},
           pass, scorers);
    const MlpShape& encoder = layout.encoder.dense;
    launch(stream_, gather_features, over_items(layout.trials, pass.slots * encoder.inputs), pass);
    timed(stream_, Part::forward, [&] {
      if (encoder.width > 0) forward(pass, encoders);
      if (encoder.linear_path)
        launch(stream_, forward_linear, over_items(layout.trials, pass.slots * encoder.outputs),
               pass);
      if (scorers.count > 0) forward(pass, scorers);
    });
    timed(stream_, Part::loss, [&] {
      launch(stream_, take_losses, {dim3(layout.trials), kBlock, kBlockSumBytes}, pass);
    });
    if (!pass.backward) return;
    timed(stream_, Part::backward, [&] {
      if (scorers.count > 0) {
        backward(pass, scorers);
        launch(stream_, collect_latent_slopes, over_items(scorers.count, pass.slots), pass,
               shares_.data(), static_cast<int>(column_blocks(scorers)));
      }
      if (encoder.linear_path) {
        launch(stream_, backward_linear,
               over_items(layout.trials, (encoder.inputs + 1) * encoder.outputs * kWarp), pass);
      }
      if (encoder.width > 0) backward(pass, encoders);
    });
    if (pass.training)
      launch(stream_, update_weights<T>, over_weights(pass), pass, rounded_.data());
  }

  void forward(const Pass& pass, const Networks& nets) const {
    const MlpShape& net = nets.layout.dense;
    const LaunchShape tiles{dim3(nets.count, column_blocks(nets), row_blocks(nets, nets.lanes))};
    const Index first = first_product(nets);
    if (first > 0) launch(stream_, forward_first<T>, tiles, pass, nets, units(nets, 0).data);
    for (Index layer = first; layer < net.depth; ++layer) {
      blas_.multiply<T>({net.width, nets.rows, net.fan_in(layer), nets.count},
                        matrices(factors(pass), nets, layer), units(nets, layer - 1),
                        units(nets, layer));
      if (layer > 0 && layer + 1 == net.depth) break;
      launch(stream_, forward_middle<T>, tiles, pass, nets, layer, units(nets, layer).data);
    }
    // Here the lanes share rows, so more of them make more blocks.
    constexpr int kUsualLanes = 8;
    const int lanes =
        fills_the_card(nets.count * row_blocks(nets, kUsualLanes)) ? kUsualLanes : kWarp;
    launch(stream_, nets.scorers ? forward_last<T, 1> : forward_last<T, kQuad>,
           {dim3(nets.count, net.outputs / kQuad, row_blocks(nets, lanes))}, pass, nets, lanes,
           units(nets, net.depth - 1).data);
  }

  // Each layer's units give way to the slopes at its products.
  void backward(const Pass& pass, const Networks& nets) const {
    const MlpShape& net = nets.layout.dense;
    const Matrices<T> slopes{slopes_.data(), net.width, nets.rows * net.width};
    const auto summing = [&](int sums, Index groups = 1) {
      return LaunchShape{dim3(nets.count, column_blocks(nets), groups), kBlock,
                         Tile::sum_bytes(sums)};
    };
    launch(stream_, nets.scorers ? backward_last<T, 1> : backward_last<T, kQuad>,
           summing(nets.scorers ? 2 : Tile::kMostSums), pass, nets, units(nets, net.depth - 1).data,
           slopes.data);
    for (Index layer = net.depth - 1; layer >= first_product(nets); --layer) {
      if (layer == 0 || layer + 1 < net.depth) {
        launch(stream_, backward_middle<T>, summing(1), pass, nets, layer, units(nets, layer).data,
               slopes.data);
      }
      blas_.multiply<T, float>({net.width, net.fan_in(layer), nets.rows, nets.count},
                               units(nets, layer), units(nets, layer - 1, Transpose::yes),
                               matrices(pass.gradient, nets, layer), !pass.training);
      if (layer == 0) return;
      blas_.multiply<T>({net.width, nets.rows, net.width, nets.count},
                        matrices(factors(pass), nets, layer, Transpose::yes), units(nets, layer),
                        slopes);
    }
    const bool categorical = nets.categories != nullptr;
    launch(stream_, categorical ? backward_first<T, true> : backward_first<T, false>,
           summing(categorical ? 2 : Tile::kMostSums, net.inputs / kQuad), pass, nets,
           units(nets, 0).data, slopes.data, shares_.data());
  }

  // Layer −1 stands for the inputs.
  Matrices<T> units(const Networks& nets, Index layer, Transpose transpose = Transpose::no) const {
    if constexpr (!kRounded) {
      const Index inputs = nets.layout.dense.inputs;
      if (layer < 0) return {nets.inputs, inputs, nets.rows * inputs, transpose};
    }
    const Index width = nets.layout.dense.width;
    T* first = (nets.scorers ? scorer_units_ : encoder_units_).data();
    return {first + layer * nets.count * nets.rows * width, width, nets.rows * width, transpose};
  }

  // A hidden layer's matrices in `array`, which is laid out as the weights.
  template <class Element>
  static Matrices<Element> matrices(Element* array, const Networks& nets, Index layer,
                                    Transpose transpose = Transpose::no) {
    const MlpShape& net = nets.layout.dense;
    return {array + nets.offset + net.weight_offset(layer), net.width, nets.layout.size(),
            transpose};
  }

  // The weights as the products take them.
  T* factors([[maybe_unused]] const Pass& pass) const {
    if constexpr (kRounded) {
      return rounded_.data();
    } else {
      return pass.weights;
    }
  }

  const Stream& stream_;
  ScratchSizes sizes_;
  Blas blas_;
  DeviceArray<T> encoder_units_{stream_, sizes_.encoder_units};
  DeviceArray<T> scorer_units_{stream_, sizes_.scorer_units};
  DeviceArray<T> slopes_{stream_, sizes_.slopes};
  DeviceArray<T> rounded_{stream_, sizes_.rounded_weights};

  DeviceArray<float> scorer_inputs_{stream_, sizes_.scorer_inputs};
  DeviceArray<int> categories_{stream_, sizes_.categories};
  DeviceArray<SortedPair> sorted_{stream_, sizes_.categories};
  DeviceArray<float> shares_{stream_, sizes_.shares};
  std::map<Index, Graph> graphs_;  // by their number of steps
  bool started_ = false;
  bool trained_ = false;
};

// Tensor cores take TF32 and bfloat16 from compute capability 8.0 on. A narrow network that is here
// only for its large table gains nothing from them.
Precision usable(const Card& card, const ModelLayout& layout, Precision asked) {
  constexpr Index kWidestNarrow = 64;
  if (asked == Precision::automatic) asked = Precision::tf32;
  return card.major >= 8 && layout.shape.width > kWidestNarrow ? asked : Precision::fp32;
}

}  // namespace

std::unique_ptr<RoundRunner> make_wide_runner(const Stream& stream, const ModelLayout& layout,
                                              Index slots, Precision precision) {
  precision = usable(stream.card(), layout, precision);
  const ScratchSizes sizes(layout, slots, precision);
  if (precision == Precision::bf16) {
    return std::make_unique<WideRunner<__nv_bfloat16>>(stream, sizes, precision);
  }
  return std::make_unique<WideRunner<float>>(stream, sizes, precision);
}

Index wide_runner_bytes(const Card& card, const ModelLayout& layout, Index slots,
                        Precision precision) {
  precision = usable(card, layout, precision);
  return ScratchSizes(layout, slots, precision)
      .bytes(precision == Precision::bf16 ? sizeof(__nv_bfloat16) : sizeof(float));
}

}  // namespace latentsweep::kernels::cuda
