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

template <class Values, class Less>
void cancellable_sort(Values& values, Less less) {
  Index comparisons = 0;
  std::sort(values.begin(), values.end(), [&](const auto& a, const auto& b) {
    stop_if_cancelled_every(4096, ++comparisons);
    return less(a, b);
  });
}

}  // namespace latentsweep::kernels
