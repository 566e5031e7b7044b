// 64-bit FNV-1a. Stored models and the names of a store's files depend on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace latentsweep::engine {

inline constexpr std::uint64_t kFnvOfNothing = 0xCBF29CE484222325;

// Goes on from `hash`, which is that of the bytes before.
inline std::uint64_t fnv(std::span<const std::byte> bytes, std::uint64_t hash = kFnvOfNothing) {
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<unsigned>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace latentsweep::engine
