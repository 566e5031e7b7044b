#include "kernels/cuda/stream.hpp"

#include <algorithm>
#include <utility>

#include "kernels/backend.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::kernels::cuda {

std::string remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "Stop other programs on the card, lower --memory, or use --device cpu.";
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorUnsupportedPtxVersion:
      return "Install an NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) +
             ", or build again with the toolkit that nvidia-smi names.";
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
      return "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu.";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return "This build has no code for the card. Build again with ./run on this machine.";
    case cudaErrorLaunchTimeout:
      return "The display's watchdog stopped a kernel. Use a card that drives no display.";
    default:
      return "Check the card with nvidia-smi and run again, or use --device cpu.";
  }
}

void Card::fail(const std::string& action, cudaError_t kind, const std::string& cause) const {
  const std::string text = name + " (cuda:" + std::to_string(ordinal) + "), while " + action +
                           ": " + cause + ".\n  " + remedy_for(kind);
  if (kind == cudaErrorMemoryAllocation) throw DeviceMemoryError(text);
  throw DeviceError(text);
}

void Card::check(cudaError_t status, const char* action) const {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or a library might report it again, from an unrelated call
  fail(action, status, cudaGetErrorString(status));
}

Card Card::open(int ordinal) {
  cudaDeviceProp properties{};
  Card{ordinal, "GPU"}.check(cudaGetDeviceProperties(&properties, ordinal),
                             "reading the card's properties");
  Card card{.ordinal = ordinal,
            .name = properties.name,
            .multiprocessors = properties.multiProcessorCount,
            .shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin),
            .major = properties.major,
            .minor = properties.minor,
            .memory_pools = properties.memoryPoolsSupported != 0};
  card.activate();
  // By default a waiting thread spins, on a core that scoring needs.
  card.check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "selecting the card");
  return card;
}

void Card::activate() const {
  check(cudaSetDevice(ordinal), "selecting the card");
}

Index Card::free_bytes() const {
  constexpr const char* kAction = "reading the free memory";
  activate();
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), kAction);
  if (!memory_pools) return static_cast<Index>(free);
  // The driver counts as taken all that the pool has reserved, used or not.
  cudaMemPool_t pool = nullptr;
  Index reserved = 0;
  Index used = 0;
  check(cudaDeviceGetMemPool(&pool, ordinal), kAction);
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved), kAction);
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), kAction);
  // Other threads may allocate and free between these readings.
  return std::clamp<Index>(static_cast<Index>(free) + reserved - used, 0, total);
}

std::unique_lock<std::recursive_mutex> hold_off_card_wide_waits() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

Stream::Stream(Card card) : card_(std::move(card)) {
  activate();
  card_.check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "creating a stream");
}

// A failure here or in `release` cannot be thrown, and the card's next call reports it anyway.
Stream::~Stream() {
  cudaSetDevice(card_.ordinal);
  cudaStreamSynchronize(handle_);  // the pool gives freed memory back at a wait
  cudaStreamDestroy(handle_);
}

void Stream::release(void* memory) const noexcept {
  cudaSetDevice(card_.ordinal);
  if (card_.memory_pools) {
    cudaFreeAsync(memory, handle_);
  } else {
    const auto turn = hold_off_card_wide_waits();
    cudaFree(memory);
  }
}

void Stream::activate() const {
  card_.activate();
}

void Stream::synchronise() const {
  card_.check(cudaStreamSynchronize(handle_), "running kernels");
  uploads_.clear();
  upload_bytes_ = 0;
  stop_if_cancelled();  // queued work cannot be withdrawn, so a wait is the first chance
}

void* Stream::allocate(std::size_t bytes) const {
  void* memory = nullptr;
  if (bytes > 0) {
    card_.check(
        card_.memory_pools ? cudaMallocAsync(&memory, bytes, handle_) : cudaMalloc(&memory, bytes),
        ("allocating " + std::to_string(bytes) + " bytes").c_str());
  }
  return memory;
}

void Stream::zero(void* memory, std::size_t bytes) const {
  if (bytes > 0) card_.check(cudaMemsetAsync(memory, 0, bytes, handle_), "clearing memory");
}

void Stream::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
  if (bytes > 0) card_.check(cudaMemcpyAsync(to, from, bytes, kind, handle_), "copying data");
}

void Stream::upload(void* to, std::span<const std::byte> bytes) const {
  constexpr std::size_t kMostHeld = std::size_t{16} << 20;
  upload_bytes_ += bytes.size();
  const bool held = upload_bytes_ <= kMostHeld;
  if (held) bytes = uploads_.emplace_back(bytes.begin(), bytes.end());
  copy(to, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  if (!held) synchronise();
}

}  // namespace latentsweep::kernels::cuda
