// What cuSOLVER and cuBLAS do for the M×M algebra, by one block, for an M small enough that three
// such matrices fit in shared memory. A Cholesky factor is inverted as it is formed, which turns
// every solve into a product.
#pragma once

#include "kernels/cuda/device.cuh"

namespace latentsweep::kernels::cuda {

class SmallFactors {
 public:
  static Index shared_bytes(Index order) {
    return kBlockSumBytes + 3 * order * (order | 1) * Index{sizeof(double)};
  }

  __device__ explicit SmallFactors(int order) : order_(order), stride_(order | 1) {}

  // With LLᵀ = x, keeps L⁻¹ as factor `which`, 0 or 1, and leaves L's diagonal in x's. Returns
  // whether x is positive definite. Like `apply`, it starts and ends with a barrier.
  __device__ __forceinline__ bool invert(int which, double* x) const {
    double* inverse = matrix(which);
    double* rest = matrix(2);
    __syncthreads();
    for_lower(0, [&](int i, int k) {
      rest[i * stride_ + k] = x[k * order_ + i];
      inverse[i * stride_ + k] = i == k ? 1 : 0;
    });
    for (int j = 0; j < order_; ++j) {
      __syncthreads();
      const double inverse_pivot = 1 / rest[j * stride_ + j];
      for_lower(j + 1, [&](int i, int k) {
        const double factor = rest[i * stride_ + j] * inverse_pivot;
        if (k <= j) {
          inverse[i * stride_ + k] -= factor * inverse[j * stride_ + k];
        } else {
          rest[i * stride_ + k] -= factor * rest[k * stride_ + j];
        }
      });
    }
    double failures = 0;
    for (int i = threadIdx.x; i < order_; i += kBlock) {
      failures += rest[i * stride_ + i] > 0 ? 0 : 1;
      const double root = x[i * order_ + i] = sqrt(rest[i * stride_ + i]);
      for (int k = 0; k < order_; ++k)
        inverse[i * stride_ + k] = k <= i ? inverse[i * stride_ + k] * (1 / root) : 0;
    }
    return block_sum(failures) == 0;
  }

  // Multiplies `count` vectors in place by that factor, or by its transpose. They are the columns
  // of matrices in global memory, or else the rows of one.
  enum class Vectors { columns, rows };
  __device__ __forceinline__ void apply(int which, bool transposed, double* x, Index count,
                                        Vectors vectors) const {
    constexpr int kTogether = 4;
    const double* inverse = matrix(which);
    double* staged = matrix(2);
    const int entry_step = vectors == Vectors::columns ? 1 : order_;
    const int vector_step = vectors == Vectors::columns ? order_ : 1;
    for (Index first = 0; first < count; first += order_, x += Index{order_} * vector_step) {
      const int size = lesser<Index>(order_, count - first);
      __syncthreads();
      for (int i = threadIdx.x; i < size * order_; i += kBlock)
        staged[i / order_ * stride_ + i % order_] =
            x[i / order_ * vector_step + i % order_ * entry_step];
      __syncthreads();
      for (int task = threadIdx.x; task < divide_up(size, kTogether) * order_; task += kBlock) {
        const int i = task % order_;
        const int left = task / order_ * kTogether;
        double sums[kTogether] = {};
        for (int k = 0; k < order_; ++k) {
          const double weight = inverse[transposed ? k * stride_ + i : i * stride_ + k];
#pragma unroll
          for (int v = 0; v < kTogether; ++v)
            sums[v] += weight * staged[lesser(left + v, size - 1) * stride_ + k];
        }
#pragma unroll
        for (int v = 0; v < kTogether; ++v) {
          if (left + v < size) x[(left + v) * vector_step + i * entry_step] = sums[v];
        }
      }
    }
    __syncthreads();
  }

 private:
  __device__ double* matrix(int which) const {
    return shared_memory<double>() + kWarp + Index{which} * order_ * stride_;
  }

  // Calls use(i, k) for k ≤ i in the rows from `first`, with a warp for each row.
  template <class Use>
  __device__ __forceinline__ void for_lower(int first, Use use) const {
    for (int i = first + threadIdx.x / kWarp; i < order_; i += kBlock / kWarp) {
      for (int k = threadIdx.x % kWarp; k <= i; k += kWarp) use(i, k);
    }
  }

  int order_;
  int stride_;  // odd, so that a column spreads over the banks
};

}  // namespace latentsweep::kernels::cuda
