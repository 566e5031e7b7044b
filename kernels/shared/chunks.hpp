// Long vectors are cut into chunks that may run on different cores. The cuts follow from the length
// alone, so the number of threads changes no bit.
#pragma once

#include <algorithm>
#include <functional>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::kernels {

// Calls `body` once for each index below `count`, in any order and on any threads.
using ForEach = void (*)(Index count, const std::function<void(Index)>& body);

// The same on the calling thread.
inline void in_order(Index count, const std::function<void(Index)>& body) {
  for (Index k = 0; k < count; ++k) {
    stop_if_cancelled();
    body(k);
  }
}

inline constexpr Index kMostChunks = 16;

// Calls body(chunk, first, end) for each chunk of a vector of `size` entries.
template <class Body>
void for_each_chunk(ForEach for_each, Index size, const Body& body) {
  constexpr Index kLeastEntries = 8192;  // fewer do not repay waking a thread
  const Index chunks = std::clamp(size / kLeastEntries, Index{1}, kMostChunks);
  const Index length = round_up(divide_up(size, chunks), 32);
  for_each(chunks, [&](Index k) { body(k, k * length, std::min(size, (k + 1) * length)); });
}

}  // namespace latentsweep::kernels
