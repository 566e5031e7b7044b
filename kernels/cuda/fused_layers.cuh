// A layer's forward and backward products on a tile of rows, by a whole block, from shared memory.
// Each thread keeps up to 8×4 sums in registers, and feeds 128 multiply-adds from twelve loads.
#pragma once

#include "kernels/cuda/contrastive_round.cuh"

namespace latentsweep::kernels::cuda {

// threadIdx.x, read afresh. The compiler would otherwise work out every address that follows from
// it before the loop over rounds, and hold them all in registers.
__device__ __forceinline__ unsigned thread_index() {
#ifdef __CUDA_ARCH__
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index < 1024);
  return index;
#else
  return threadIdx.x;
#endif
}

// Rows of activations or slopes in shared memory. They lie an odd number of float4s apart, so that
// lanes on neighbouring rows use different banks.
struct Tile {
  float* data;
  int columns;  // a multiple of 4

  LATENTSWEEP_PORTABLE static constexpr int stride(int columns) { return columns | kQuad; }
  __device__ __forceinline__ float4& four(int row, int column) const {
    const int offset = row * stride(columns) + column;
    return quad(data + offset);
  }
};

// A layer's weights in shared memory: inputs × outputs, and then the biases. Going backward, a lane
// takes four neighbouring inputs, so it is groups of four rows that lie an odd number of float4s
// apart.
struct WeightTile {
  float* data;
  int inputs;
  int outputs;

  LATENTSWEEP_PORTABLE static constexpr int floats(int inputs, int outputs) {
    return inputs * (outputs + 1) + outputs;
  }
  // In row `group` + `row`, where `group` is a multiple of 4 and `row` is less than 4.
  __device__ __forceinline__ float4& four(int group, int row, int column) const {
    const int offset = group * (outputs + 1) + row * outputs + column;
    return quad(data + offset);
  }
  __device__ __forceinline__ float4& biases(int column) const { return four(inputs, 0, column); }
};

// A task's place in a grid with `kColumns` columns. Of four lanes, two share each row and two each
// column. Shared memory then serves either operand's float4s in two passes rather than four.
template <unsigned kColumns>
struct Place {
  int row;
  int column;

  __device__ __forceinline__ explicit Place(unsigned task)
      : row(kColumns == 1 ? task : task / 2 % 2 + task / (2 * kColumns) * 2),
        column((task % 2 + task / 4 * 2) % kColumns) {}
};

template <int kPaddedWidth>
struct FusedLayers {
  static constexpr int kWidth = kPaddedWidth;
  static constexpr int kRows = kWidth <= 16 ? 128 : 64;
  static constexpr int kThreads = kWidth <= 32 ? 64 : 2 * kWidth;
  static constexpr bool kTensorCores = false;
  // On a multiprocessor: the most that leave a thread enough registers never to spill.
  static constexpr int kResidentBlocks = (kWidth <= 8 ? 384 : 256) / kThreads;
  // A hidden layer's output is exactly one patch of kRowsEach × 4 for each thread.
  static constexpr int kRowSpacing = kThreads / (kWidth / kQuad);
  static constexpr int kRowsEach = kRows / kRowSpacing;

  // out = activation(in·W + b + extra), where add_extra(sum, row, column) supplies the last.
  template <class AddExtra>
  static __device__ __forceinline__ void forward(Tile in, WeightTile weights, Tile out,
                                                 Activation activation, AddExtra add_extra) {
    const Patch patch;
    float4 sums[kRowsEach];
#pragma unroll
    for (int i = 0; i < kRowsEach; ++i) {
      sums[i] = weights.biases(patch.column);
      add_extra(sums[i], patch.row(i), patch.column);
    }
    over_quads(in.columns, [&](int k) {
#pragma unroll
      for (int i = 0; i < kRowsEach; ++i) {
        add_product(sums[i], in.four(patch.row(i), k), weights, k, patch.column);
      }
    });
    with_constant(activation, [&](Activation known) {
#pragma unroll
      for (int i = 0; i < kRowsEach; ++i) {
        out.four(patch.row(i), patch.column) = activate(known, sums[i]);
      }
    });
  }

  // Four of a row's in·W + b, by one thread.
  static __device__ __forceinline__ float4 output(Tile in, WeightTile weights, int row,
                                                  int column) {
    float4 sum = weights.biases(column);
    over_quads(in.columns, [&](int k) { add_product(sum, in.four(row, k), weights, k, column); });
    return sum;
  }

  // Replaces the outputs of hidden units by the slopes at their inputs: slopes·Wᵀ, through the
  // activation. A barrier precedes the writing, so others may still be reading `hidden` on entry.
  static __device__ __forceinline__ void backward(Tile hidden, WeightTile weights, Tile slopes,
                                                  Activation activation) {
    const Patch patch;
    float4 sums[kRowsEach] = {};
    over_quads(slopes.columns, [&](int k) {
#pragma unroll
      for (int i = 0; i < kRowsEach; ++i) {
        const float4 slope = slopes.four(patch.row(i), k);
        add_dot(sums[i].x, slope, weights.four(patch.column, 0, k));
        add_dot(sums[i].y, slope, weights.four(patch.column, 1, k));
        add_dot(sums[i].z, slope, weights.four(patch.column, 2, k));
        add_dot(sums[i].w, slope, weights.four(patch.column, 3, k));
      }
    });
    __syncthreads();
    with_constant(activation, [&](Activation known) {
#pragma unroll
      for (int i = 0; i < kRowsEach; ++i) {
        const float4 unit = hidden.four(patch.row(i), patch.column);
        hidden.four(patch.row(i), patch.column) = {
            through_unit(known, unit.x, sums[i].x), through_unit(known, unit.y, sums[i].y),
            through_unit(known, unit.z, sums[i].z), through_unit(known, unit.w, sums[i].w)};
      }
    });
  }

  // Branches once for a patch, and not once for each unit.
  template <class Use>
  static __device__ __forceinline__ void with_constant(Activation activation, Use use) {
    if (activation == Activation::relu) return use(Activation::relu);
    if (activation == Activation::tanh) return use(Activation::tanh);
    use(Activation::leaky_relu);
  }

 private:
  // This thread's share of a tile. Paired lanes are four rows apart, so they store to other banks.
  struct Patch {
    int first_row;
    int column;

    __device__ __forceinline__ Patch() {
      const Place<kWidth / kQuad> place(thread_index());
      first_row = (place.row & ~7) | (place.row & 1) << 2 | (place.row & 6) >> 1;
      column = place.column * kQuad;
    }
    __device__ __forceinline__ int row(int i) const { return first_row + i * kRowSpacing; }
  };

  template <class Step>
  static __device__ __forceinline__ void over_quads(int columns, Step step) {
#pragma unroll 2
    for (int k = 0; k < columns; k += kQuad) step(k);
  }

  static __device__ __forceinline__ void add_product(float4& sum, float4 x, WeightTile weights,
                                                     int k, int column) {
    add_scaled(sum, x.x, weights.four(k, 0, column));
    add_scaled(sum, x.y, weights.four(k, 1, column));
    add_scaled(sum, x.z, weights.four(k, 2, column));
    add_scaled(sum, x.w, weights.four(k, 3, column));
  }
};

}  // namespace latentsweep::kernels::cuda
