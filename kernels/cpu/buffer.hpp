#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "kernels/shared/long_arrays.hpp"
#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels::cpu {

// A cache line, and the widest vector.
inline constexpr Index kLineBytes = 64;

template <class T>
inline constexpr Index kPerLine = kLineBytes / Index{sizeof(T)};

// A row length of an odd number of lines, so that a column spreads over all of a cache's sets.
template <class T>
constexpr Index odd_lines(Index columns) {
  return (divide_up(columns, kPerLine<T>) | 1) * kPerLine<T>;
}

// Asks for a Buffer that is not zeroed, where nothing is read before it is written.
struct Unwritten {};

// A zeroed, line-aligned matrix. A whole vector may be read or written from any of its elements.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) : Buffer(1, size) {}
  Buffer(Index rows, Index stride) : Buffer(rows, stride, Unwritten()) {
    write_in_pieces(size_ + kPerLine<T>, [to = storage_.get()](Index first, Index end) {
      std::fill(to + first, to + end, T{});
    });
  }
  Buffer(Index rows, Index stride, Unwritten /*tag*/)
      : stride_(stride),
        size_(rows * stride + kPerLine<T>),
        storage_(std::make_unique_for_overwrite<T[]>(size_ + kPerLine<T>)) {
    // glibc's own aligned allocation splinters the heap, which then grows with every trial.
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
    data_ = storage_.get() + (kLineBytes - address % kLineBytes) % kLineBytes / sizeof(T);
  }

  T* data() const { return data_; }
  T* row(Index i) const { return data() + i * stride_; }
  T& operator[](Index i) const { return data()[i]; }
  Index stride() const { return stride_; }
  void clear() { std::fill_n(data(), size_, T{}); }

 private:
  Index stride_ = 0;
  Index size_ = 0;
  std::unique_ptr<T[]> storage_;
  T* data_ = nullptr;
};

}  // namespace latentsweep::kernels::cpu
