#pragma once

#include <algorithm>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::kernels {

// Calls body(first, end) over an array of `size` entries. The first write to a gigabyte can take
// seconds, so a long array goes in pieces, between which the work can be cancelled.
template <class Body>
void write_in_pieces(Index size, const Body& body) {
  constexpr Index kEntries = Index{1} << 20;
  for (Index first = 0; first < size; first += kEntries) {
    if (first > 0) stop_if_cancelled();
    body(first, std::min(size, first + kEntries));
  }
}

}  // namespace latentsweep::kernels
