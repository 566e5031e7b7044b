// The fused kernels' products between two hidden layers, on tensor cores in TF32. A warp takes 16
// units for all of a tile's rows, so it needs each weight once, and reads it from global memory.
//
// Fragments stay opaque. All that is assumed is that two of one type have their entries in one
// order.
#pragma once

#ifdef __CUDACC__
#include <mma.h>
#endif

#include "kernels/cuda/fused_layers.cuh"

namespace latentsweep::kernels::cuda {

template <int kPaddedWidth>
struct TensorLayers : FusedLayers<kPaddedWidth> {
  using Plain = FusedLayers<kPaddedWidth>;
  using Plain::kRows;
  using Plain::kWidth;
  static constexpr bool kTensorCores = true;

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  // `weights` is inputs × outputs, and then the biases.
  static __device__ __forceinline__ void hidden_forward(Tile in, const float* weights, Tile out,
                                                        Activation activation) {
    Sums sums[kBlocks];
    load_biases(sums[0], weights + kWidth * kWidth, out);
#pragma unroll
    for (int b = 1; b < kBlocks; ++b) sums[b] = sums[0];
    multiply<nvcuda::wmma::row_major>(sums, in, weights + unit(), kWidth);
    Plain::with_constant(activation, [&](Activation known) {
#pragma unroll
      for (int b = 0; b < kBlocks; ++b) {
#pragma unroll
        for (int i = 0; i < Sums::num_elements; ++i) sums[b].x[i] = activate(known, sums[b].x[i]);
        nvcuda::wmma::store_matrix_sync(at(out, b * kSide, unit()), sums[b], kStride, kByRows);
      }
    });
  }

  // As `FusedLayers::backward`.
  static __device__ __forceinline__ void hidden_backward(Tile hidden, const float* weights,
                                                         Tile slopes, Activation activation) {
    Sums sums[kBlocks];
#pragma unroll
    for (Sums& sum : sums) nvcuda::wmma::fill_fragment(sum, 0.0F);
    multiply<nvcuda::wmma::col_major>(sums, slopes, weights + unit() * kWidth, 1);
    __syncthreads();
    Plain::with_constant(activation, [&](Activation known) {
#pragma unroll
      for (int b = 0; b < kBlocks; ++b) {
        Sums units;
        nvcuda::wmma::load_matrix_sync(units, at(hidden, b * kSide, unit()), kStride, kByRows);
#pragma unroll
        for (int i = 0; i < Sums::num_elements; ++i)
          units.x[i] = through_unit(known, units.x[i], sums[b].x[i]);
        nvcuda::wmma::store_matrix_sync(at(hidden, b * kSide, unit()), units, kStride, kByRows);
      }
    });
  }

  // inᵀ·slopes, summed from zero and then added to `gradient`, as fused_gradients.cuh explains.
  static __device__ __forceinline__ void hidden_gradient(Tile in, Tile slopes, float* gradient,
                                                         bool accumulate) {
    constexpr int kTogether = kWidth / kSide < kBlocks ? kWidth / kSide : kBlocks;
#pragma unroll 1
    for (int first = 0; first < kWidth; first += kTogether * kSide) {
      Sums sums[kTogether];
#pragma unroll
      for (Sums& sum : sums) nvcuda::wmma::fill_fragment(sum, 0.0F);
#pragma unroll 2
      for (int row = 0; row < kRows; row += kDepth) {
        const auto right = factor<nvcuda::wmma::matrix_b, nvcuda::wmma::row_major>(
            at(slopes, row, unit()), kStride);
#pragma unroll
        for (int b = 0; b < kTogether; ++b) {
          const auto left = factor<nvcuda::wmma::matrix_a, nvcuda::wmma::col_major>(
              at(in, row, first + b * kSide), kStride);
          nvcuda::wmma::mma_sync(sums[b], left, right, sums[b]);
        }
      }
#pragma unroll
      for (int b = 0; b < kTogether; ++b) {
        const int entry = (first + b * kSide) * kWidth + unit();
        if (accumulate) {
          Sums before;
          nvcuda::wmma::load_matrix_sync(before, gradient + entry, kWidth, kByRows);
#pragma unroll
          for (int i = 0; i < Sums::num_elements; ++i) sums[b].x[i] += before.x[i];
        }
        nvcuda::wmma::store_matrix_sync(gradient + entry, sums[b], kWidth, kByRows);
      }
    }
  }

 private:
  static constexpr int kSide = 16;
  static constexpr int kDepth = 8;
  static constexpr int kBlocks = kRows / kSide;
  static constexpr int kStride = Tile::stride(kWidth);
  static constexpr auto kByRows = nvcuda::wmma::mem_row_major;
  static_assert(Plain::kThreads / kWarp * kSide == kWidth);
  using Sums = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, kSide, kSide, kDepth, float>;

  // The warp's first.
  static __device__ __forceinline__ int unit() {
    return thread_index() / kWarp * kSide;
  }
  static __device__ __forceinline__ float* at(Tile tile, int row, int column) {
    return &tile.four(row, column).x;
  }

  template <class Use, class Layout>
  static __device__ __forceinline__ auto factor(const float* from, int stride) {
    nvcuda::wmma::fragment<Use, kSide, kSide, kDepth, nvcuda::wmma::precision::tf32, Layout> part;
    nvcuda::wmma::load_matrix_sync(part, from, stride);
#pragma unroll
    for (int i = 0; i < decltype(part)::num_elements; ++i)
      part.x[i] = nvcuda::wmma::__float_to_tf32(part.x[i]);
    return part;
  }

  // Through the warp's own part of `out`, as a fragment can only be loaded from a whole matrix.
  static __device__ __forceinline__ void load_biases(Sums& sums, const float* biases, Tile out) {
    const int lane = thread_index() % kWarp;
    const int column = unit() + lane % (kSide / kQuad) * kQuad;
    const int row = lane / (kSide / kQuad);
    out.four(row, column) = out.four(row + kSide / 2, column) =
        *reinterpret_cast<const float4*>(biases + column);
    __syncwarp();
    nvcuda::wmma::load_matrix_sync(sums, at(out, 0, unit()), kStride, kByRows);
    __syncwarp();
  }

  // Adds `rows` times the warp's weights, of which the summed ones lie `spacing` apart.
  template <class Layout>
  static __device__ __forceinline__ void multiply(Sums (&sums)[kBlocks], Tile rows,
                                                  const float* weights, int spacing) {
#pragma unroll 2
    for (int k = 0; k < kWidth; k += kDepth) {
      const int entry = k * spacing;
      const auto right = factor<nvcuda::wmma::matrix_b, Layout>(weights + entry, kWidth);
#pragma unroll
      for (int b = 0; b < kBlocks; ++b) {
        const auto left = factor<nvcuda::wmma::matrix_a, nvcuda::wmma::row_major>(
            at(rows, b * kSide, k), kStride);
        nvcuda::wmma::mma_sync(sums[b], left, right, sums[b]);
      }
    }
  }
#else
  // Code for older cards has the kernels too, and `Card::tf32_kernels` keeps them from being
  // launched.
  static __device__ void hidden_forward(Tile, const float*, Tile, Activation) {
    __trap();
  }
  static __device__ void hidden_backward(Tile, const float*, Tile, Activation) {
    __trap();
  }
  static __device__ void hidden_gradient(Tile, Tile, float*, bool) {
    __trap();
  }
#endif
};

}  // namespace latentsweep::kernels::cuda
