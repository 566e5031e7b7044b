// A tile of rows' share of a layer's gradient, by a whole block, from shared memory.
//
// The share is summed from zero in registers, and then added to the gradient in global memory,
// which was asked for beforehand. So the sums come in the same order whether one block takes the
// tiles in turn, or each tile has a block and a gradient of its own.
#pragma once

#include "kernels/cuda/fused_layers.cuh"

namespace latentsweep::kernels::cuda {

template <class Layers>
class FusedGradients {
 public:
  static constexpr int kMaskWords = Layers::kRows / kWarp;

  // `gradient` is a network's. Unless `accumulate` is set, what it held is dropped.
  __device__ __forceinline__ FusedGradients(float* gradient, bool accumulate)
      : gradient_(gradient), accumulate_(accumulate) {}

  // Each takes inᵀ·slopes and the column sums of slopes, for the layer at `offset`.
  __device__ __forceinline__ void first_layer(Tile in, Tile slopes) const {
    sum_patches<kQuad, sharers(kQuads)>(in, slopes, 0, [](unsigned patch) {
      return Corner{static_cast<int>(patch / kQuads), static_cast<int>(patch % kQuads)};
    });
    biases<sharers(kQuads)>(slopes, in.columns * kWidth);
  }
  __device__ __forceinline__ void hidden_layer(Tile in, Tile slopes, int offset) const {
    if constexpr (Layers::kTensorCores) {
      Layers::hidden_gradient(in, slopes, gradient_ + offset, accumulate_);
    } else {
      constexpr int kInputs = kWidth >= 16 ? 8 : kQuad;
      sum_patches<kInputs, sharers(kWidth / kInputs * kQuads)>(
          in, slopes, offset, [](unsigned patch) {
            const Place<kQuads> place(patch);
            return Corner{place.row, place.column};
          });
    }
    biases<sharers(kQuads)>(slopes, offset + kWidth * kWidth);
  }
  __device__ __forceinline__ void last_layer(Tile in, Tile slopes, int offset) const {
    sum_patches<kQuad, sharers(kQuads)>(in, slopes, offset, [](unsigned patch) {
      return Corner{static_cast<int>(patch % kQuads), static_cast<int>(patch / kQuads)};
    });
    biases<kWarp>(slopes, offset + kWidth * slopes.columns);
  }

  // A warp takes each patch, since there may be any number of them. Without hidden layers, the
  // output's biases are left to this too.
  __device__ __forceinline__ void linear_path(Tile in, Tile slopes, int offset, bool alone) const {
    const int quads = slopes.columns / kQuad;
    sum_patches<kQuad, kWarp>(in, slopes, offset, [=](int patch) {
      return Corner{patch / quads, patch % quads};
    });
    if (alone) biases<kWarp>(slopes, offset - slopes.columns);
  }

  // Gives each category kMaskWords words, with a bit set for each row of the tile that has it.
  static __device__ __forceinline__ void mark_rows(const int* row_categories, int categories,
                                                   unsigned* masks) {
#pragma unroll 1
    for (int task = thread_index(); task < categories * kMaskWords; task += kThreads) {
      const int first = task % kMaskWords * kWarp;
      unsigned mask = 0;
#pragma unroll
      for (int bit = 0; bit < kWarp; ++bit) {
        if (row_categories[first + bit] == task / kMaskWords) mask |= 1U << bit;
      }
      masks[task] = mask;
    }
  }

  // Sums each category's rows of slopes, in order, for the table at `offset`.
  __device__ __forceinline__ void table(Tile slopes, const unsigned* masks, int categories,
                                        int offset) const {
#pragma unroll 1
    for (int task = thread_index(); task < categories * kQuads; task += kThreads) {
      const int entry = offset + task * kQuad;
      const float4 before = earlier(entry);
      float4 sum{};
#pragma unroll 1
      for (int word = 0; word < kMaskWords; ++word) {
        for (unsigned mask = masks[task / kQuads * kMaskWords + word]; mask != 0;
             mask &= mask - 1) {
          add_scaled(sum, 1, slopes.four(word * kWarp + __ffs(mask) - 1, task % kQuads * kQuad));
        }
      }
      store(entry, before, sum);
    }
  }

 private:
  static constexpr int kWidth = Layers::kWidth;
  static constexpr int kThreads = Layers::kThreads;
  static constexpr int kQuads = kWidth / kQuad;

  // Of a patch of the gradient, counted in patches.
  struct Corner {
    int input;
    int output;
  };

  // The lanes that share a patch's rows, where a layer has fewer patches than the block has
  // threads.
  LATENTSWEEP_PORTABLE static constexpr int sharers(int patches) {
    return kThreads / patches < kWarp ? kThreads / patches : kWarp;
  }

  __device__ __forceinline__ float4 earlier(int entry) const {
    return accumulate_ ? quad(gradient_ + entry) : float4{};
  }
  __device__ __forceinline__ void store(int entry, float4 before, const float4& sum) const {
    add_scaled(before, 1, sum);
    quad(gradient_ + entry) = before;
  }

  // A bias is the weight of one more input, which is always 1.
  template <int kSharers>
  __device__ __forceinline__ void biases(Tile slopes, int offset) const {
    sum_patches<1, kSharers>({nullptr, 1}, slopes, offset, [](unsigned patch) {
      return Corner{0, static_cast<int>(patch)};
    });
  }

  // In patches of kInputs × 4, whose number is a multiple of those that a warp takes at a time.
  template <int kInputs, int kSharers, class Locate>
  __device__ __forceinline__ void sum_patches(Tile in, Tile slopes, int offset,
                                              Locate locate) const {
    // Eight neighbouring lanes avoid bank conflicts if they read eight rows, or else just one.
    constexpr int kSpacing = kSharers >= 8 ? 1 : kWarp / kSharers;
    constexpr int kKept = kInputs > kSharers ? kInputs / kSharers : 1;
    constexpr int kCopies = kKept * kSharers / kInputs;
    const int sharer = thread_index() / kSpacing % kSharers;
    const int patches = in.columns / kInputs * (slopes.columns / kQuad);
#pragma unroll 1
    for (int patch = thread_index() / (kSpacing * kSharers) * kSpacing + thread_index() % kSpacing;
         patch < patches; patch += kThreads / kSharers) {
      const Corner corner = locate(patch);
      const int input = corner.input * kInputs;
      const int column = corner.output * kQuad;
      const int entry = offset + (input + sharer / kCopies * kKept) * slopes.columns + column;
      const bool writer = sharer % kCopies == 0;
      float4 before[kKept] = {};
#pragma unroll
      for (int i = 0; i < kKept; ++i) {
        if (writer) before[i] = earlier(entry + i * slopes.columns);
      }
      float4 sums[kInputs] = {};
#pragma unroll 8
      for (int n = 0; n < Layers::kRows / kSharers; ++n) {
        add_row(sums, in, n * kSharers + sharer, input, slopes.four(n * kSharers + sharer, column));
      }
      combine<kInputs, kSharers / 2, kSpacing>(sums);
#pragma unroll
      for (int i = 0; i < kKept; ++i) {
        if (writer) store(entry + i * slopes.columns, before[i], sums[i]);
      }
    }
  }

  template <int kInputs>
  static __device__ __forceinline__ void add_row(float4 (&sums)[kInputs], Tile in, int row,
                                                 int input, float4 slope) {
    if constexpr (kInputs == 1) {
      add_scaled(sums[0], 1, slope);
    } else {
#pragma unroll
      for (int i = 0; i < kInputs; i += kQuad) {
        const float4 x = in.four(row, input + i);
        add_scaled(sums[i], x.x, slope);
        add_scaled(sums[i + 1], x.y, slope);
        add_scaled(sums[i + 2], x.z, slope);
        add_scaled(sums[i + 3], x.w, slope);
      }
    }
  }

  // Adds up the sharers' sums. While a lane has several, each exchange leaves it half of them.
  template <int kCount, int kDistance, int kSpacing>
  static __device__ __forceinline__ void combine(float4* sums) {
    if constexpr (kDistance > 0) {
      constexpr int kLanes = kDistance * kSpacing;
      constexpr int kLeft = (kCount + 1) / 2;
      const bool upper = (thread_index() & kLanes) != 0;
#pragma unroll
      for (int i = 0; i < kLeft; ++i) {
        const auto exchange = [&](float low, float high) {
          return (upper ? high : low) + __shfl_xor_sync(kWholeWarp, upper ? low : high, kLanes);
        };
        const float4 low = sums[i];
        const float4 high = sums[i + kCount / 2];
        sums[i] = {exchange(low.x, high.x), exchange(low.y, high.y), exchange(low.z, high.z),
                   exchange(low.w, high.w)};
      }
      combine<kLeft, kDistance / 2, kSpacing>(sums);
    }
  }

  float* gradient_;
  bool accumulate_;
};

}  // namespace latentsweep::kernels::cuda
