// Unfinished work as bytes, in this build's own layout. A record may hold what can be copied bit by
// bit, strings, vectors, maps, spans, and types for which `packed_fields(value)` ties the members.
#pragma once

#include <cstddef>
#include <cstring>
#include <ranges>
#include <span>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kernels/shared/long_arrays.hpp"

namespace latentsweep::kernels {

class SnapshotMismatch : public std::runtime_error {
 public:
  SnapshotMismatch() : std::runtime_error("a snapshot does not fit the trial that it is for") {}
};

namespace packing_detail {

template <class T>
concept Flat = std::is_trivially_copyable_v<T> && !std::ranges::range<T>;

// Gives `sink` the address and size of each run of bytes.
template <class Sink, class T>
void write(const Sink& sink, const T& value) {
  if constexpr (Flat<T>) {
    sink(&value, sizeof value);
  } else if constexpr (std::ranges::range<T>) {
    using Item = std::ranges::range_value_t<T>;
    write(sink, value.size());
    if constexpr (Flat<Item> && std::ranges::contiguous_range<T>) {
      sink(value.data(), value.size() * sizeof(Item));
    } else {
      for (const auto& item : value) write(sink, item);
    }
  } else if constexpr (requires { value.second; }) {
    write(sink, value.first);
    write(sink, value.second);
  } else {
    std::apply([&](const auto&... fields) { (write(sink, fields), ...); },
               packed_fields(const_cast<T&>(value)));
  }
}

inline void take(std::span<const std::byte>& bytes, void* to, std::size_t size) {
  if (size > bytes.size()) throw SnapshotMismatch();
  if (size > 0) std::memcpy(to, bytes.data(), size);
  bytes = bytes.subspan(size);
}

template <class T>
void read(std::span<const std::byte>& bytes, T& value) {
  if constexpr (Flat<T>) {
    take(bytes, &value, sizeof value);
  } else if constexpr (std::ranges::range<T>) {
    using Item = std::ranges::range_value_t<T>;
    std::size_t count = 0;
    read(bytes, count);
    if (count > bytes.size()) throw SnapshotMismatch();
    if constexpr (std::ranges::contiguous_range<T>) {
      if constexpr (requires { value.resize(count); }) value.resize(count);
      if (value.size() != count) throw SnapshotMismatch();
      if constexpr (Flat<Item>) {
        take(bytes, value.data(), count * sizeof(Item));
      } else {
        for (Item& item : value) read(bytes, item);
      }
    } else {
      for (value.clear(); count > 0; --count) {
        typename T::key_type key;
        read(bytes, key);
        read(bytes, value[key]);
      }
    }
  } else {
    std::apply([&](auto&... fields) { (read(bytes, fields), ...); }, packed_fields(value));
  }
}

}  // namespace packing_detail

template <class... T>
std::vector<std::byte> pack(const T&... values) {
  std::size_t total = 0;
  const auto measure = [&](const void* /*data*/, std::size_t size) { total += size; };
  (packing_detail::write(measure, values), ...);
  std::vector<std::byte> bytes;
  bytes.reserve(total);  // measured first, since growing could treble the memory
  const auto append = [&](const void* data, std::size_t size) {
    write_in_pieces(static_cast<Index>(size), [&](Index first, Index end) {
      const std::size_t at = bytes.size();
      bytes.resize(at + (end - first));
      std::memcpy(&bytes[at], static_cast<const std::byte*>(data) + first, end - first);
    });
  };
  (packing_detail::write(append, values), ...);
  return bytes;
}

// Reads the first values of a record, and returns the rest of it. A span must have the length that
// was packed. After a SnapshotMismatch the values mean nothing.
template <class... T>
std::span<const std::byte> unpack_front(std::span<const std::byte> bytes, T&&... values) {
  (packing_detail::read(bytes, values), ...);
  return bytes;
}

// The same for a whole record.
template <class... T>
void unpack(std::span<const std::byte> bytes, T&&... values) {
  if (!unpack_front(bytes, values...).empty()) throw SnapshotMismatch();
}

}  // namespace latentsweep::kernels
