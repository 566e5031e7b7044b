// One network of one trial in a block's shared memory, and tiles of rows passing through it. Going
// backward, a tile's activations are computed again, so that none ever leaves shared memory.
#pragma once

#include <algorithm>

#include "kernels/cuda/fused_gradients.cuh"

namespace latentsweep::kernels::cuda {

// Where things lie in shared memory, in floats. The first few belong to `block_sum`.
struct SharedPlan {
  int categories = 0;  // of the tile's rows
  int masks = 0;       // the rows of each category
  int weights = 0;
  int edge = 0;    // a network's input and then its output's slopes
  int hidden = 0;  // a tile for each hidden layer
  Index bytes = 0;
};

// Of the weights between two hidden layers. Tensor cores read them from global memory.
template <class Layers>
inline constexpr int kHiddenFloats = Layers::kTensorCores
                                         ? 0
                                         : WeightTile::floats(Layers::kWidth, Layers::kWidth);

template <class Layers>
SharedPlan plan_shared(const ModelLayout& layout) {
  const auto tile = [](Index columns) {
    return Index{Layers::kRows} * Tile::stride(static_cast<int>(columns));
  };
  Index weights = 0;
  Index edge = 0;
  for (const MlpShape& net : {layout.encoder.dense, layout.scorer.dense}) {
    // A WeightTile has a float of padding for each input.
    const Index left_out =
        net.width == 0 ? 0
                       : (net.depth - 1) * (WeightTile::floats(Layers::kWidth, Layers::kWidth) -
                                            kHiddenFloats<Layers>);
    weights =
        std::max(weights, net.linear_offset() + net.inputs + net.depth * net.width - left_out);
    edge = std::max(edge, tile(net.inputs) + tile(net.outputs));
  }
  Index used = kBlockSumBytes / sizeof(float);
  const auto take = [&](Index floats) {
    if (Layers::kTensorCores) used = round_up(used, kTensorAlignment);
    return static_cast<int>((used += floats) - floats);
  };
  return {take(Layers::kRows),
          take(round_up(layout.scorer.categories * FusedGradients<Layers>::kMaskWords, kQuad)),
          take(weights),
          take(edge),
          take(layout.shape.depth * tile(Layers::kWidth)),
          used * Index{sizeof(float)}};
}

// What a phase does with a tile, once its hidden layers have run.
struct PhaseWork {
  bool outputs = false;
  bool loss = false;  // for the scorer whose outputs complete r
  bool backward = false;
};

inline constexpr int kEncoder = -1;  // in place of a scorer's latent

template <class Layers>
class Phase {
 public:
  __device__ __forceinline__ Phase(const Pass& pass, const SharedPlan& plan, Index trial,
                                   int latent)
      : pass_(pass), plan_(plan), trial_(pass, trial), latent_(latent) {
    const ModelLayout& layout = pass.layout;
    offset_ = encoder() ? layout.encoder_offset(trial) : layout.scorer_offset(trial, latent);
    inputs_ = encoder() ? layout.encoder.dense.inputs : layout.scorer.dense.inputs;
    outputs_ = encoder() ? layout.encoder.dense.outputs : kQuad;
    depth_ = encoder() && layout.encoder.dense.width == 0 ? 0 : layout.shape.depth;
    categories_ = encoder() ? 0 : layout.scorer.categories;
  }

  __device__ __forceinline__ int rows() const { return encoder() ? pass_.slots : 2 * pass_.slots; }

  __device__ __forceinline__ void load_weights() const {
    if (depth_ == 0) return;
#pragma unroll 1
    for (int layer = 0; layer < (Layers::kTensorCores ? 1 : depth_); ++layer) {
      load_layer({layer_weights(layer), layer == 0 ? inputs_ : kWidth, kWidth}, layer);
    }
    load_layer(last_weights(), depth_);
  }

  // Takes the rows from `first`, and ends with a barrier. `gradient` is laid out as the batch's
  // weights. Returns this thread's share of the rows' summed loss.
  __device__ __forceinline__ double run_tile(int first, PhaseWork work, float* gradient,
                                             bool accumulate) const {
    for_own_rows([&](int row) {
      load_inputs(first, row);
      if (!work.outputs) load_slopes(first, row);
    });
    __syncthreads();
    if (work.backward) Gradients::mark_rows(row_categories(), categories_, masks());
    if (depth_ > 0) run_hidden_layers();
    double loss = 0;
    if (work.outputs) {
      for_own_rows([&](int row) {
        if (first + row < rows()) {
          store_outputs(first, row);
          if (work.loss) loss += trial_.pair_loss(first + row);
        }
        if (work.backward) load_slopes(first, row);
      });
      __syncthreads();
    }
    if (work.backward) run_backward(first, Gradients(gradient + offset_, accumulate));
    return loss;
  }

 private:
  using Gradients = FusedGradients<Layers>;
  static constexpr int kWidth = Layers::kWidth;
  static constexpr int kRows = Layers::kRows;

  static __device__ float* shared(int offset) {
    return shared_memory<float>() + offset;
  }

  __device__ bool encoder() const {
    return latent_ == kEncoder;
  }
  __device__ bool has_linear_path() const {
    return encoder() && pass_.layout.encoder.dense.linear_path;
  }
  // From the start of the network's weights in global memory.
  __device__ int layer_offset(int layer) const {
    return layer == 0 ? 0 : (inputs_ + 1 + (layer - 1) * (kWidth + 1)) * kWidth;
  }
  __device__ int table_offset() const {
    return layer_offset(depth_) + (kWidth + 1) * outputs_;
  }

  __device__ float* global_weights(int layer) const {
    return pass_.weights + offset_ + layer_offset(layer);
  }
  __device__ float* layer_weights(int layer) const {
    return shared(plan_.weights + (layer == 0 ? 0
                                              : WeightTile::floats(inputs_, kWidth) +
                                                    (layer - 1) * kHiddenFloats<Layers>));
  }
  __device__ WeightTile first_weights() const {
    return {layer_weights(0), inputs_, kWidth};
  }
  __device__ WeightTile weights(int layer) const {
    return {layer_weights(layer), kWidth, kWidth};
  }
  __device__ WeightTile last_weights() const {
    return {layer_weights(depth_), kWidth, outputs_};
  }
  __device__ Tile input() const {
    return {shared(plan_.edge), inputs_};
  }
  __device__ Tile output_slopes() const {
    return {shared(plan_.edge + kRows * Tile::stride(inputs_)), outputs_};
  }
  __device__ Tile hidden(int layer) const {
    return {shared(plan_.hidden + layer * kRows * Tile::stride(kWidth)), kWidth};
  }
  __device__ int* row_categories() const {
    return shared_memory<int>() + plan_.categories;
  }
  __device__ unsigned* masks() const {
    return shared_memory<unsigned>() + plan_.masks;
  }
  __device__ float* output(int row) const {
    return encoder() ? trial_.encoded(row) : trial_.score(latent_, row);
  }

  // At a network's narrow ends, a thread takes whole rows of the tile.
  template <class Use>
  static __device__ __forceinline__ void for_own_rows(Use use) {
#pragma unroll 1
    for (int row = thread_index(); row < kRows; row += Layers::kThreads) use(row);
  }

  __device__ __forceinline__ void load_layer(WeightTile tile, int layer) const {
    float* from = global_weights(layer);
#pragma unroll 4
    for (int i = thread_index() * kQuad; i < (tile.inputs + 1) * tile.outputs;
         i += Layers::kThreads * kQuad) {
      const int group = i / (kQuad * tile.outputs) * kQuad;
      quad(tile.data + i + group) = quad(from + i);
    }
  }

  __device__ __forceinline__ void load_inputs(int first, int row) const {
    const auto value = [&](int column) {
      return trial_.scorer_input(latent_, first + row, column);
    };
    const int category = categories_ > 0 ? trial_.category(first + row) : 0;
#pragma unroll 1
    for (int k = 0; k < inputs_; k += kQuad) {
      if (encoder()) {
        input().four(row, k) =
            first + row < rows() ? quad(trial_.inputs(first + row) + k) : float4{};
      } else {
        input().four(row, k) = {value(k), value(k + 1), value(k + 2), value(k + 3)};
      }
    }
    row_categories()[row] = category;
  }

  __device__ __forceinline__ void load_slopes(int first, int row) const {
#pragma unroll 1
    for (int k = 0; k < outputs_; k += kQuad) {
      output_slopes().four(row, k) =
          first + row < rows() ? quad(output(first + row) + k) : float4{};
    }
  }

  __device__ __forceinline__ void run_hidden_layers() const {
    const Activation activation = pass_.layout.shape.activation;
    float* table = pass_.weights + offset_ + table_offset();
    Layers::forward(input(), first_weights(), hidden(0), activation,
                    [&](float4& sum, int row, int column) {
                      if (categories_ == 0) return;
                      const int entry = row_categories()[row] * kWidth + column;
                      add_scaled(sum, 1, quad(table + entry));
                    });
    __syncthreads();
#pragma unroll 1
    for (int layer = 1; layer < depth_; ++layer) {
      if constexpr (Layers::kTensorCores) {
        Layers::hidden_forward(hidden(layer - 1), global_weights(layer), hidden(layer), activation);
      } else {
        Layers::forward(hidden(layer - 1), weights(layer), hidden(layer), activation,
                        [](float4&, int, int) {});
      }
      __syncthreads();
    }
  }

  __device__ __forceinline__ void store_outputs(int first, int row) const {
#pragma unroll 1
    for (int k = 0; k < outputs_; k += kQuad) {
      float4 sum{};
      if (depth_ > 0) sum = Layers::output(hidden(depth_ - 1), last_weights(), row, k);
      if (has_linear_path())
        trial_.add_linear_path(sum, k, [&](int i) { return input().four(row, i); });
      quad(output(first + row) + k) = sum;
    }
  }

  __device__ __forceinline__ void run_backward(int first, Gradients gradients) const {
    const Activation activation = pass_.layout.shape.activation;
    if (has_linear_path()) {
      gradients.linear_path(input(), output_slopes(),
                            static_cast<int>(pass_.layout.encoder.dense.linear_offset()),
                            depth_ == 0);
    }
    if (depth_ == 0) return __syncthreads();
    gradients.last_layer(hidden(depth_ - 1), output_slopes(), layer_offset(depth_));
    Layers::backward(hidden(depth_ - 1), last_weights(), output_slopes(), activation);
    __syncthreads();
#pragma unroll 1
    for (int layer = depth_ - 1; layer > 0; --layer) {
      gradients.hidden_layer(hidden(layer - 1), hidden(layer), layer_offset(layer));
      if constexpr (Layers::kTensorCores) {
        Layers::hidden_backward(hidden(layer - 1), global_weights(layer), hidden(layer),
                                activation);
      } else {
        Layers::backward(hidden(layer - 1), weights(layer), hidden(layer), activation);
      }
      __syncthreads();
    }
    gradients.first_layer(input(), hidden(0));
    gradients.table(hidden(0), masks(), categories_, table_offset());
    if (!encoder()) for_own_rows([&](int row) { store_latent_slope(first, row); });
    __syncthreads();
  }

  // ∂loss/∂hᵢ of a slot is the sum over its two pairs, which lie in neighbouring lanes. It
  // overwrites hᵢ, which only this tile of this scorer still reads.
  __device__ __forceinline__ void store_latent_slope(int first, int row) const {
    float slope = 0;
#pragma unroll 8
    for (int k = 0; k < kWidth; k += kQuad) {
      add_dot(slope, hidden(0).four(row, k), first_weights().four(0, 0, k));
    }
    slope += __shfl_xor_sync(kWholeWarp, slope, 1);
    if (row % 2 == 0 && first + row < rows()) trial_.encoded((first + row) / 2)[latent_] = slope;
  }

  const Pass& pass_;
  const SharedPlan& plan_;
  Trial trial_;
  Index offset_;  // of the network's weights
  int latent_;
  int inputs_;
  int outputs_;
  int depth_;  // 0 for a linear path alone
  int categories_;
};

}  // namespace latentsweep::kernels::cuda
