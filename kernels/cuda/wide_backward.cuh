// The backward pass of wide networks, but for the products between hidden layers. A block has some
// columns of one network and all its rows, so it finishes their gradients alone, in a fixed order.
#pragma once

#include "kernels/cuda/wide_forward.cuh"

namespace latentsweep::kernels::cuda {

__device__ __forceinline__ float4 through_units(const MlpShape& net, const float4& units,
                                                const float4& slopes) {
  return {through_unit(net.activation, units.x, slopes.x),
          through_unit(net.activation, units.y, slopes.y),
          through_unit(net.activation, units.z, slopes.z),
          through_unit(net.activation, units.w, slopes.w)};
}

// `index` counts from the start of the block's network.
__device__ __forceinline__ void give_gradient(const Pass& pass, const Networks& nets, Index index,
                                              float value) {
  float& gradient = pass.gradient[nets.own_weights() + index];
  gradient = pass.training ? value : gradient + value;
}

// The gradient of four of the output layer's biases, from `first`.
__device__ __forceinline__ void sum_output_biases(const Pass& pass, const Networks& nets,
                                                  int first) {
  float4 sum{};
  for (int row = threadIdx.x; row < nets.rows; row += kWarp) {
    add_scaled(sum, 1, load(nets.output(row, first)));
  }
#pragma unroll
  for (int k = 0; k < kQuad; ++k) {
    const float total = warp_sum(part(sum, k));
    const MlpShape& net = nets.layout.dense;
    if (threadIdx.x == 0) give_gradient(pass, nets, net.bias_offset(net.depth) + first + k, total);
  }
}

// The resident blocks to ask for; 0 leaves it to ptxas, which on architecture 100 chooses to spill.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 1000
inline constexpr int kBlocksOfFourOutputs = 1;
#else
inline constexpr int kBlocksOfFourOutputs = 0;
#endif

// The output layer's gradient, and the slopes at the last hidden layer's products, which replace
// those products, with its biases' gradient. Where that layer is also the first, it only
// leaves the slopes at its units in `slopes`.
template <class T, int Outputs>
__global__ void __launch_bounds__(kBlock, Outputs == kQuad ? kBlocksOfFourOutputs : 0)
    backward_last(const Pass pass, const Networks nets, T* stored, T* slopes) {
  const Tile tile(nets.lanes);
  const MlpShape& net = nets.layout.dense;
  const float* weights = pass.weights + nets.own_weights();
  const bool present = tile.column() < net.width;
  const int column = present ? tile.column() : 0;
  const int rows = present ? nets.rows : 0;
  const float4 biases = load(weights + net.bias_offset(net.depth - 1) + column);
  const OutputWeights<Outputs> from(net, weights, column, 0);
  // Four outputs a turn. The last turn overwrites what the others read.
  for (int first = net.outputs - kQuad; first >= 0; first -= kQuad) {
    if (blockIdx.y == 0 && threadIdx.x < kWarp) sum_output_biases(pass, nets, first);
    float4 sums[Outputs + 1] = {};
    for (int row = tile.first_row(); row < rows; row += tile.lines * kRowsAtOnce) {
      float4 units[kRowsAtOnce] = {};
      float4 outputs[kRowsAtOnce] = {};
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) {
        if (row + i >= rows) continue;
        units[i] = load(stored + nets.unit(row + i, column));
        outputs[i] = load(nets.output(row + i, first));
      }
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) {
        if (row + i >= rows) continue;
        units[i] = last_units(net, units[i], biases);
        float4 slope{};
#pragma unroll
        for (int k = 0; k < Outputs; ++k) {
          add_scaled(sums[k], part(outputs[i], k), units[i]);
          add_scaled(slope, part(outputs[i], k), from.to[k]);
        }
        if (first > 0) continue;
        for (int others = kQuad; Outputs == kQuad && others < net.outputs; others += kQuad) {
          const OutputWeights<Outputs> more(net, weights, column, others);
          float4 output = load(nets.output(row + i, others));
#pragma unroll
          for (int k = 0; k < Outputs; ++k) add_scaled(slope, part(output, k), more.to[k]);
        }
        if (net.depth > 1) slope = through_units(net, units[i], slope);
        store((net.depth > 1 ? stored : slopes) + nets.unit(row + i, column), slope);
        add_scaled(sums[Outputs], 1, slope);
      }
    }
    tile.sum_over_lines(sums, net.width, [&](int k, int unit, float sum) {
      if (k < Outputs) {
        give_gradient(pass, nets, net.weight_offset(net.depth) + unit * net.outputs + first + k,
                      sum);
      } else if (first == 0 && net.depth > 1) {
        give_gradient(pass, nets, net.bias_offset(net.depth - 1) + unit, sum);
      }
    });
  }
}

// Replaces a layer's units by the slopes at its products, and sums its biases' gradient.
template <class T>
__global__ void __launch_bounds__(kBlock)
    backward_middle(const Pass pass, const Networks nets, Index layer, T* stored, const T* slopes) {
  const Tile tile(nets.lanes);
  const MlpShape& net = nets.layout.dense;
  const int rows = tile.column() < net.width ? nets.rows : 0;
  float4 sums[1] = {};
  for (int row = tile.first_row(); row < rows; row += tile.lines * kRowsAtOnce) {
    const Index first = nets.unit(row, tile.column());
    float4 units[kRowsAtOnce] = {};
    float4 above[kRowsAtOnce] = {};
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      if (row + i >= rows) continue;
      units[i] = load(stored + first + i * net.width);
      above[i] = load(slopes + first + i * net.width);
    }
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      if (row + i >= rows) continue;
      const float4 slope = through_units(net, units[i], above[i]);
      store(stored + first + i * net.width, slope);
      add_scaled(sums[0], 1, slope);
    }
  }
  tile.sum_over_lines(sums, net.width, [&](int, int unit, float sum) {
    give_gradient(pass, nets, net.bias_offset(layer) + unit, sum);
  });
}

// A thread's part in the gradient of a table. Each line takes a stretch of the sorted pairs, and
// adds up each run of one category. A run that crosses into later stretches is finished by the line
// where it starts, and the others leave their shares in shared memory.
class TableSums {
 public:
  __device__ TableSums(const Tile& tile, const Networks& nets, float* table, int previous_category)
      : tile_(tile), nets_(nets), table_(table), category_(previous_category) {}

  __device__ void add(int category, const float4& slope) {
    if (category != category_) {
      end_run();
      category_ = category;
      starts_here_ = true;
      sum_ = {};
    }
    add_scaled(sum_, 1, slope);
  }

  // By the whole block. The line's stretch ends at `next`, and all of them at `end`.
  __device__ void finish(int next, int stretch, int end) {
    if (!starts_here_) end_run();
    __syncthreads();
    if (starts_here_) {
      for (int later = threadIdx.x + tile_.lanes; next < end; later += tile_.lanes) {
        if (nets_.sorted[nets_.trial_row(next)].category != category_) break;
        add_scaled(sum_, 1, shared_memory<float4>()[later]);
        next += stretch;
      }
      end_run();
    }
    __syncthreads();
  }

 private:
  __device__ void end_run() const {
    if (starts_here_) {
      add_scaled(quad(table_ + category_ * nets_.layout.dense.width), 1, sum_);
    } else {
      shared_memory<float4>()[threadIdx.x] = sum_;
    }
  }

  const Tile& tile_;
  const Networks& nets_;
  float* table_;
  int category_;
  bool starts_here_ = false;
  float4 sum_{};
};

// The first layer's whole gradient, from the slopes at its units; blockIdx.z names four inputs.
// Scorers also leave each block's share of ∂loss/∂hᵢ in `shares`, as networks × gridDim.y × rows.
template <class T, bool Categorical>
__global__ void __launch_bounds__(kBlock)
    backward_first(const Pass pass, const Networks nets, const T* stored, const T* slopes,
                   float* shares) {
  constexpr int kInputs = Categorical ? 1 : kQuad;
  const Tile tile(nets.lanes);
  const MlpShape& net = nets.layout.dense;
  const bool present = tile.column() < net.width;
  const int column = present ? tile.column() : 0;
  const int first = blockIdx.z * kQuad;
  const float4 from_latent = load(pass.weights + nets.own_weights() + column);
  float* table = pass.gradient + nets.own_weights() + nets.layout.table_offset() + column;
  if (Categorical && pass.training) {
    for (Index c = tile.line; present && c < nets.layout.categories; c += tile.lines) {
      store(table + c * net.width, {});
    }
    __syncthreads();
  }
  float4 sums[kInputs + 1] = {};
  for (int start = 0; start < nets.rows; start += kSortedPairs) {
    const int end = lesser(start + kSortedPairs, nets.rows);
    const int stretch = (end - start + tile.lines - 1) / tile.lines;
    const int own = start + tile.line * stretch;
    const int count = lesser(stretch, end - own);
    const bool follows = Categorical && tile.line > 0 && count > 0;
    TableSums runs(tile, nets, table, follows ? nets.sorted[nets.trial_row(own - 1)].category : -1);
    for (int done = 0; done < stretch; done += kRowsAtOnce) {
      SortedPair rows[kRowsAtOnce];
      float4 units[kRowsAtOnce];
      float4 above[kRowsAtOnce];
      float4 inputs[kRowsAtOnce];
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) {
        const int place = lesser(own + done + i, end - 1);
        rows[i] = Categorical ? nets.sorted[nets.trial_row(place)] : SortedPair{place, 0};
        units[i] = load(stored + nets.unit(rows[i].pair, column));
        above[i] = load(slopes + nets.unit(rows[i].pair, column));
        inputs[i] = nets.input(pass, rows[i].pair, first);
      }
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) {
        float share = 0;
        if (present && done + i < count) {
          const float4 slope = through_units(net, units[i], above[i]);
#pragma unroll
          for (int k = 0; k < kInputs; ++k) add_scaled(sums[k], part(inputs[i], k), slope);
          add_scaled(sums[kInputs], 1, slope);
          if (Categorical) runs.add(rows[i].category, slope);
          share = dot(slope, from_latent);
        }
        if (!nets.scorers || first > 0) continue;
        share = tile.sum_over_lanes(share);
        if (tile.lane == 0 && done + i < count) {
          shares[(Index{blockIdx.x} * gridDim.y + blockIdx.y) * nets.rows + rows[i].pair] = share;
        }
      }
    }
    if (Categorical) runs.finish(own + stretch, stretch, end);
  }
  tile.sum_over_lines(sums, net.width, [&](int k, int unit, float sum) {
    if (k < kInputs) {
      give_gradient(pass, nets, (first + k) * net.width + unit, sum);
    } else if (first == 0) {
      give_gradient(pass, nets, net.bias_offset(0) + unit, sum);
    }
  });
}

// A warp sums four of the linear path's weights over the slots. The biases before them count as
// those of input −1, where no layer has them.
static __global__ void backward_linear(const Pass pass) {
  const Trial trial(pass, blockIdx.x);
  const MlpShape& net = pass.layout.encoder.dense;
  const Index first = net.width > 0 ? net.outputs : 0;
  float* gradient =
      pass.gradient + pass.layout.encoder_offset(blockIdx.x) + net.bias_offset(net.depth);
  for (Index i = first + first_item() / kWarp * kQuad; i < (net.inputs + 1) * net.outputs;
       i += item_stride() / kWarp * kQuad) {
    const Index input = i / net.outputs - 1;
    float4 sum{};
    for (int slot = threadIdx.x % kWarp; slot < pass.slots; slot += kWarp)
      add_scaled(sum, input < 0 ? 1 : trial.inputs(slot)[input],
                 load(trial.encoded(slot) + i % net.outputs));
    sum = {warp_sum(sum.x), warp_sum(sum.y), warp_sum(sum.z), warp_sum(sum.w)};
    if (threadIdx.x % kWarp != 0) continue;
    if (!pass.training) add_scaled(sum, 1, load(gradient + i));
    store(gradient + i, sum);
  }
}

// ∂loss/∂hᵢ of a slot is the sum of the shares of its two pairs. blockIdx.x names a scorer.
static __global__ void collect_latent_slopes(const Pass pass, const float* shares, int blocks) {
  const Index latents = pass.layout.shape.latents;
  const auto* own =
      reinterpret_cast<const float2*>(shares) + Index{blockIdx.x} * blocks * pass.slots;
  for (Index slot = first_item(); slot < pass.slots; slot += item_stride()) {
    float sum = 0;
    for (Index block = 0; block < blocks; ++block) {
      const float2 pairs = own[block * pass.slots + slot];
      sum += pairs.x + pairs.y;
    }
    Trial(pass, blockIdx.x / latents).encoded(slot)[blockIdx.x % latents] = sum;
  }
}

}  // namespace latentsweep::kernels::cuda
