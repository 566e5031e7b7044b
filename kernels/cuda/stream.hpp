// A queue of work on one card, and arrays in that card's memory. Every failure is a DeviceError.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels::cuda {

// Library handles that no batch is using. Making or ending one can wait for the whole card.
struct IdleHandles {
  std::mutex mutex;
  std::vector<std::shared_ptr<void>> blas;
  std::vector<std::shared_ptr<void>> solver;
};

struct Card {
  int ordinal = 0;
  std::string name;
  int multiprocessors = 0;
  int shared_bytes = 0;  // the most that one block can have
  int major = 0;         // of the compute capability
  int minor = 0;
  bool memory_pools = false;
  bool tf32_kernels = false;
  std::shared_ptr<IdleHandles> idle_handles = std::make_shared<IdleHandles>();

  // Also makes it the calling thread's current card.
  static Card open(int ordinal);

  void activate() const;
  Index free_bytes() const;

  // `kind` chooses the remedy. A lack of memory is a DeviceMemoryError.
  [[noreturn]] void fail(const std::string& action, cudaError_t kind,
                         const std::string& cause) const;
  void check(cudaError_t status, const char* action) const;
};

// What a user can do about an error of the CUDA runtime.
std::string remedy_for(cudaError_t status);

// CUDA forbids waiting for a whole card while any thread records a graph on it. Recording holds
// this lock, and so must each call that waits in that way: cudaFree, and the start and end of a
// library handle.
[[nodiscard]] std::unique_lock<std::recursive_mutex> hold_off_card_wide_waits();

class Stream {
 public:
  explicit Stream(Card card);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  const Card& card() const { return card_; }
  cudaStream_t handle() const { return handle_; }

  // The current card is a property of the host thread, and a batch may change threads between
  // calls. So each of a batch's methods starts with this.
  void activate() const;
  void synchronise() const;

  // In the stream's order, so that no other stream has to wait.
  void* allocate(std::size_t bytes) const;
  void release(void* memory) const noexcept;
  void zero(void* memory, std::size_t bytes) const;
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const;
  // The bytes may be discarded at once.
  void upload(void* to, std::span<const std::byte> bytes) const;

  // Waits for the stream.
  template <class T>
  std::vector<T> download(const T* first, Index count) const {
    std::vector<T> values(count);
    synchronise();  // asleep, and not inside the copy, where the driver may spin
    copy(values.data(), first, count * sizeof(T), cudaMemcpyDeviceToHost);
    synchronise();
    return values;
  }

 private:
  Card card_;
  cudaStream_t handle_ = nullptr;
  // CUDA does not promise to have read an asynchronous copy's source before the stream's next wait.
  mutable std::vector<std::vector<std::byte>> uploads_;
  mutable std::size_t upload_bytes_ = 0;
};

// Uninitialised at first, except for structs: a kernel that stores one may leave out its padding,
// which a copy then reads. The stream must outlive it.
template <class T>
class DeviceArray {
 public:
  DeviceArray(const Stream& stream, Index size)
      : data_(static_cast<T*>(stream.allocate(bytes(size))), Release{&stream}), size_(size) {
    if constexpr (std::is_aggregate_v<T>) zero();
  }
  DeviceArray(const Stream& stream, const std::vector<T>& values)
      : DeviceArray(stream, std::ssize(values)) {
    upload(values);
  }

  T* data() const { return data_.get(); }
  Index size() const { return size_; }

  void zero() { stream().zero(data(), bytes(size_)); }

  void upload(std::span<const T> values, Index first = 0) {
    stream().upload(data() + first, std::as_bytes(values));
  }

  std::vector<T> download() const { return stream().download(data(), size_); }

 private:
  struct Release {
    const Stream* stream;
    void operator()(T* memory) const { stream->release(memory); }
  };

  static std::size_t bytes(Index count) {
    return count * sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  }
  const Stream& stream() const { return *data_.get_deleter().stream; }

  std::unique_ptr<T, Release> data_;
  Index size_;
};

}  // namespace latentsweep::kernels::cuda
