#pragma once

#include <bit>
#include <span>
#include <string_view>

namespace latentsweep::host {

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

template <std::ranges::contiguous_range Values>
std::string_view bytes_of(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()};
}

}  // namespace latentsweep::host
