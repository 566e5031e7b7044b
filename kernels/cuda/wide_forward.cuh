// The forward pass of wide networks, but for the products between hidden layers. T is the type in
// which hidden units are stored.
#pragma once

#include "kernels/cuda/wide_tile.cuh"

namespace latentsweep::kernels::cuda {

// A block draws kBlock slots of one trial, and gathers their u.
static __global__ void __launch_bounds__(kBlock)
    draw_pairs(const Pass pass, const Networks scorers) {
  const Trial trial(pass, blockIdx.x);
  const int thread = threadIdx.x;
  const int first_slot = blockIdx.y * kBlock;
  const int slots = lesser(kBlock, pass.slots - first_slot);
  if (thread < slots) trial.fill_slot(pass.states[blockIdx.x].rounds, first_slot + thread);
  if (scorers.count == 0) return;
  __syncthreads();

  const int pairs = 2 * slots;
  const int first_pair = 2 * first_slot;
  const Index first = Index{blockIdx.x} * scorers.rows + first_pair;
  if (scorers.inputs != nullptr) {
    const int columns = scorers.layout.dense.inputs;
    for (int i = thread; i < pairs * columns; i += kBlock) {
      scorers.inputs[first * columns + i] =
          i % columns == 0 ? 0 : trial.scorer_input(0, first_pair + i / columns, i % columns);
    }
    return;
  }
  auto* categories = shared_memory<int>();
  for (int i = thread; i < pairs; i += kBlock) {
    scorers.categories[first + i] = categories[i] = trial.category(first_pair + i);
  }
  if (!pass.backward) return;
  __syncthreads();
  for (int i = thread; i < pairs; i += kBlock) {
    const int own = categories[i];
    int rank = 0;
#pragma unroll 8
    for (int other = 0; other < pairs; ++other) rank += categories[other] < own + (other < i);
    scorers.sorted[first + rank] = {first_pair + i, own};
  }
}

static __global__ void gather_features(const Pass pass) {
  const Trial trial(pass, blockIdx.x);
  const Index columns = pass.layout.encoder.dense.inputs;
  for (Index i = first_item() * kQuad; i < pass.slots * columns; i += item_stride() * kQuad)
    trial.gather_inputs(pass.states[blockIdx.x].rounds, i / columns, i % columns);
}

static __global__ void forward_linear(const Pass pass) {
  const Trial trial(pass, blockIdx.x);
  const MlpShape& net = pass.layout.encoder.dense;
  for (Index i = first_item() * kQuad; i < pass.slots * net.outputs; i += item_stride() * kQuad) {
    float* output = trial.encoded(0) + i;
    float4 sum = net.width > 0 ? load(output) : float4{};
    trial.add_linear_path(sum, static_cast<int>(i % net.outputs),
                          [&](int k) { return load(trial.inputs(i / net.outputs) + k); });
    store(output, sum);
  }
}

// The whole first layer: its product, bias, table and activation.
template <class T>
__global__ void __launch_bounds__(kBlock)
    forward_first(const Pass pass, const Networks nets, T* units) {
  const Tile tile(nets.lanes);
  const MlpShape& net = nets.layout.dense;
  if (tile.column() >= net.width || tile.first_row() >= nets.rows) return;
  const auto row = [&](int i) { return lesser(tile.first_row() + i, nets.rows - 1); };
  const float* weights = pass.weights + nets.own_weights() + tile.column();
  float4 sums[kRowsAtOnce];
#pragma unroll
  for (int i = 0; i < kRowsAtOnce; ++i) {
    sums[i] = load(weights + net.bias_offset(0));
    if (nets.categories == nullptr) continue;
    const int category = nets.categories[nets.trial_row(row(i))];
    add_scaled(sums[i], 1, load(weights + nets.layout.table_offset() + category * net.width));
  }
  for (int first = 0; first < net.inputs; first += kQuad) {
    float4 inputs[kRowsAtOnce];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) inputs[i] = nets.input(pass, row(i), first);
#pragma unroll
    for (int k = 0; k < kQuad; ++k) {
      const float4 weight = load(weights + (first + k) * net.width);
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) add_scaled(sums[i], part(inputs[i], k), weight);
    }
  }
#pragma unroll
  for (int i = 0; i < kRowsAtOnce; ++i) {
    if (tile.first_row() + i >= nets.rows) break;
    store(units + nets.unit(row(i), tile.column()), activate(net.activation, sums[i]));
  }
}

__device__ __forceinline__ float4 finish_units(const MlpShape& net, float4 products,
                                               const float4& biases) {
  add_scaled(products, 1, biases);
  return activate(net.activation, products);
}

// Turns a layer's products into its units, in place.
template <class T>
__global__ void __launch_bounds__(kBlock)
    forward_middle(const Pass pass, const Networks nets, Index layer, T* units) {
  const Tile tile(nets.lanes);
  const MlpShape& net = nets.layout.dense;
  if (tile.column() >= net.width) return;
  const float4 biases =
      load(pass.weights + nets.own_weights() + net.bias_offset(layer) + tile.column());
  const int rows = nets.rows - tile.first_row();
  const Index first = nets.unit(tile.first_row(), tile.column());
  float4 products[kRowsAtOnce] = {};
#pragma unroll
  for (int i = 0; i < kRowsAtOnce; ++i) {
    if (i < rows) products[i] = load(units + first + i * net.width);
  }
#pragma unroll
  for (int i = 0; i < kRowsAtOnce; ++i) {
    if (i < rows) store(units + first + i * net.width, finish_units(net, products[i], biases));
  }
}

// The last hidden layer's units are never stored: both directions make them from its products. In a
// network of one hidden layer, though, they come finished.
__device__ __forceinline__ float4 last_units(const MlpShape& net, const float4& stored,
                                             const float4& biases) {
  return net.depth > 1 ? finish_units(net, stored, biases) : stored;
}

// The weights from four units, the first of which is `unit`, to each of the outputs from `first`.
template <int Outputs>
struct OutputWeights {
  float4 to[Outputs];

  __device__ OutputWeights(const MlpShape& net, const float* weights, int unit, int first) {
    const float* corner = weights + net.weight_offset(net.depth) + unit * net.outputs + first;
#pragma unroll
    for (int k = 0; k < kQuad; ++k) {
      float4 from = load(corner + k * net.outputs);
#pragma unroll
      for (int output = 0; output < Outputs; ++output) part(to[output], k) = part(from, output);
    }
  }
};

// The output layer. A line's lanes share all the columns of its rows, and blockIdx.y names four
// outputs, of which the first `Outputs` are more than padding.
template <class T, int Outputs>
__global__ void __launch_bounds__(kBlock)
    forward_last(const Pass pass, const Networks nets, int lanes, const T* stored) {
  const Tile tile(lanes);
  const MlpShape& net = nets.layout.dense;
  const float* weights = pass.weights + nets.own_weights();
  const int first = blockIdx.y * kQuad;
  const auto row = [&](int i) { return lesser(tile.first_row() + i, nets.rows - 1); };
  float4 sums[kRowsAtOnce] = {};
  for (int column = tile.lane * kQuad; column < net.width; column += tile.columns()) {
    float4 units[kRowsAtOnce];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) units[i] = load(stored + nets.unit(row(i), column));
    const float4 biases = load(weights + net.bias_offset(net.depth - 1) + column);
    const OutputWeights<Outputs> from(net, weights, column, first);
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      units[i] = last_units(net, units[i], biases);
#pragma unroll
      for (int k = 0; k < Outputs; ++k) part(sums[i], k) += dot(units[i], from.to[k]);
    }
  }
  const float4 biases = load(weights + net.bias_offset(net.depth) + first);
#pragma unroll
  for (int i = 0; i < kRowsAtOnce; ++i) {
#pragma unroll
    for (int k = 0; k < Outputs; ++k) part(sums[i], k) = tile.sum_over_lanes(part(sums[i], k));
    add_scaled(sums[i], 1, biases);
    if (tile.lane == 0 && tile.first_row() + i < nets.rows) {
      store(nets.output(row(i), first), sums[i]);
    }
  }
}

}  // namespace latentsweep::kernels::cuda
