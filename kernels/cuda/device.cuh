// What all kernels share. Launches and shared memory go through the two wrappers here and nowhere
// else, since those are what the emulator replaces.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/cuda/stream.hpp"

namespace latentsweep::kernels::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
inline constexpr int kBlock = 256;  // threads, unless a kernel says otherwise

struct LaunchShape {
  dim3 grid;
  int threads = kBlock;
  Index shared_bytes = 0;
};

// The block's dynamic shared memory, aligned to 32 bytes.
template <class T>
__device__ __forceinline__ T* shared_memory() {
#ifdef __CUDACC__
  extern __shared__ __align__(32) float4 block_memory[];
  return reinterpret_cast<T*>(block_memory);
#else
  return static_cast<T*>(emulator::shared_memory());
#endif
}

inline void allow_shared_memory(const Card& card, const void* entry, Index bytes) {
  constexpr Index kSharedWithoutAsking = Index{48} * 1024;
  if (bytes <= kSharedWithoutAsking) return;
  // Always the card's limit: the attribute is shared by all batches, and none may lower it.
  card.check(
      cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, card.shared_bytes),
      "reserving shared memory");
}

// How many of the kernel's blocks a multiprocessor holds at once.
template <class... Parameters>
int resident_blocks(const Card& card, void (*kernel)(Parameters...), int threads,
                    Index shared_bytes) {
  const void* entry = reinterpret_cast<const void*>(kernel);
  card.activate();
  allow_shared_memory(card, entry, shared_bytes);
  int blocks = 0;
  card.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry, threads, shared_bytes),
             "reading a kernel's occupancy");
  return blocks;
}

template <class... Parameters>
void launch(const Stream& stream, void (*kernel)(Parameters...), const LaunchShape& shape,
            std::type_identity_t<Parameters>... arguments) {
  const Card& card = stream.card();
  const void* entry = reinterpret_cast<const void*>(kernel);
  allow_shared_memory(card, entry, shape.shared_bytes);
#ifdef __CUDACC__
  void* addresses[] = {&arguments...};
  const cudaError_t status = cudaLaunchKernel(entry, shape.grid, dim3(shape.threads), addresses,
                                              shape.shared_bytes, stream.handle());
#else
  const cudaError_t status = emulator::launch(kernel, shape.grid, shape.threads, shape.shared_bytes,
                                              stream.handle(), arguments...);
#endif
  card.check(status, "launching a kernel");
}

// For element-wise kernels: blockIdx.x names an owner (a problem or a network), and the blocks
// along y share its items: for (Index i = first_item(); i < items; i += item_stride()).
inline LaunchShape over_items(Index owners, Index items) {
  constexpr Index kItemsPerBlock = Index{4} * kBlock;
  constexpr Index kMostBlocks = 4096;
  return {dim3(owners, std::clamp<Index>(divide_up(items, kItemsPerBlock), 1, kMostBlocks))};
}
__device__ __forceinline__ Index first_item() {
  return Index{blockIdx.y} * kBlock + threadIdx.x;
}
__device__ __forceinline__ Index item_stride() {
  return Index{gridDim.y} * kBlock;
}

// Sums over the lanes of a warp that differ by multiples of `spacing`. Every lane gets the same
// bits, because each addition of the butterfly is commutative.
template <class T>
__device__ __forceinline__ T warp_sum(T value, int spacing = 1) {
  for (int distance = kWarp / 2; distance >= spacing; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  return value;
}

// The shared memory that `block_sum` takes, from the start of the block's.
inline constexpr int kBlockSumBytes = kWarp * sizeof(double);

// Every thread gets the sum, always added in the same order. It is also a barrier.
__device__ __forceinline__ double block_sum(double value) {
  auto* warp_sums = shared_memory<double>();
  value = warp_sum(value);
  __syncthreads();  // the previous sum has been read
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = value;
  __syncthreads();
  double sum = 0;
  for (unsigned warp = 0; warp < blockDim.x / kWarp; ++warp) sum += warp_sums[warp];
  return sum;
}

template <class T>
__device__ __forceinline__ T lesser(T a, T b) {
  return b < a ? b : a;
}

}  // namespace latentsweep::kernels::cuda
