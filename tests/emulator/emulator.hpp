// Runs CUDA sources as host C++. The emulated build includes this ahead of every .cu file.
//
// A kernel must use `launch` and `shared_memory` of device.cuh, with one-dimensional blocks of
// whole warps. Each thread is a fiber, and the order of warps, blocks and streams is seeded.
// LATENTSWEEP_EMULATOR=t4,fill=63,seed=3 sets the card, the byte in fresh memory and that seed.
//
// It catches these faults, each of which a test in this folder plants:
// - a launch past the limits of a T4, A100, RTX 4090 or H100, or past a display's watchdog;
// - a missing barrier, and a barrier or shuffle after an early return;
// - a host pointer on the device or the reverse, an overrun, and a misaligned vector load;
// - a read of device or shared memory that nothing wrote;
// - a wrong transpose or leading dimension for cuBLAS, and an unread `info` of cuSOLVER;
// - a guess at the layout of a WMMA fragment;
// - a missing dependency between streams, and a counter frozen into a graph;
// - an unhandled failure of any allocation.
//
// Shapes are small, so no kernel of the product meets an offset beyond 32 bits. Blocks run in turn,
// and ThreadSanitizer sees them as two alternating groups, so it misses a race within one group.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numbers>
#include <span>
#include <type_traits>

#undef __launch_bounds__
#define __launch_bounds__(...)
// Such an array would silently belong to one thread here.
#undef __shared__
#define __shared__ static_assert(false, "use shared_memory()");

[[gnu::tls_model("initial-exec")]] extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace latentsweep::emulator {

void* shared_memory();
// Ends the launch with a fault.
void trap(const char* cause);
void wait_at_barrier(int line);
void wait_for_warp(unsigned mask, int line);
// Returns the word that each lane offers. As on a card, it does not order memory.
const std::uint64_t* exchange_in_warp(unsigned mask, std::uint64_t word, int line);

template <class T>
T shuffle(unsigned mask, T value, unsigned lane, int line) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  std::memcpy(&value, exchange_in_warp(mask, word, line) + lane, sizeof value);
  return value;
}

// Queues one launch. As on a card, work waits in its stream until the host synchronises.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

struct Launch {
  const void* entry;
  dim3 grid;
  int threads;
  std::size_t shared_bytes;
};
cudaError_t submit(const Launch& launch, cudaStream_t stream, std::function<void()> thread);

// Looks for an address of the host, or of a card other than the current one, in every word of a
// kernel's argument.
bool holds_foreign_address(std::span<const std::byte> argument);

template <class T>
bool holds_foreign_address(T argument) {
  static_assert(std::is_trivially_copyable_v<T>);
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);
#else
  if (std::is_class_v<T>) return false;  // its padding could hold any stale address
#endif
  return holds_foreign_address(std::as_bytes(std::span<const T>(&argument, 1)));
}

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, int threads, std::size_t shared_bytes,
                   cudaStream_t stream, std::type_identity_t<Parameters>... arguments) {
  if ((holds_foreign_address(arguments) || ...)) return cudaErrorIllegalAddress;
  return submit({reinterpret_cast<const void*>(kernel), grid, threads, shared_bytes}, stream,
                [=] { kernel(arguments...); });
}

}  // namespace latentsweep::emulator

inline void __syncthreads(int line = __builtin_LINE()) {
  latentsweep::emulator::wait_at_barrier(line);
}

inline void __syncwarp(unsigned mask = 0xFFFFFFFF, int line = __builtin_LINE()) {
  latentsweep::emulator::wait_for_warp(mask, line);
}

// `width` splits the warp into groups of lanes.
template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source, unsigned width = 32,
              int line = __builtin_LINE()) {
  const unsigned lane = threadIdx.x % 32;
  return latentsweep::emulator::shuffle(mask, value, lane - lane % width + source % width, line);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = 32,
                   int line = __builtin_LINE()) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned source = lane % width + distance < width ? lane + distance : lane;
  return latentsweep::emulator::shuffle(mask, value, source, line);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned bits, unsigned width = 32,
                  int line = __builtin_LINE()) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned other = (lane ^ bits) % 32;
  return latentsweep::emulator::shuffle(mask, value, other / width > lane / width ? lane : other,
                                        line);
}

inline unsigned __ballot_sync(unsigned mask, int vote, int line = __builtin_LINE()) {
  const std::uint64_t* votes = latentsweep::emulator::exchange_in_warp(mask, vote != 0, line);
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < 32; ++lane) ballot |= votes[lane] << lane;
  return ballot;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline float sinpif(float x) {
  return static_cast<float>(std::sin(std::numbers::pi * x));
}
inline float cospif(float x) {
  return static_cast<float>(std::cos(std::numbers::pi * x));
}

inline int __ffs(unsigned word) {
  return __builtin_ffs(static_cast<int>(word));
}

#include "tests/emulator/wmma.hpp"
