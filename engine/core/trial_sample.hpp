// Bounds the parts of an answer that read trials' arrays, so that a huge sweep resumes in seconds.
// Trials are drawn alike, so the first ones of a grid point are a fair sample of them.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "engine/core/trial.hpp"

namespace latentsweep::engine {

// How many trials of each grid point to take, for about `total` in all.
inline Index sample_size(Index total, Results results) {
  constexpr Index kFewest = 20;
  return std::max(kFewest, total / std::max<Index>(std::ssize(results), 1));
}

// The first `most` that did not fail.
inline std::vector<Trial*> first_fits(std::span<Trial> trials,
                                      Index most = std::numeric_limits<Index>::max()) {
  std::vector<Trial*> fits;
  for (Trial& trial : trials) {
    if (std::ssize(fits) == most) break;
    if (!trial.failed()) fits.push_back(&trial);
  }
  return fits;
}

// Whether `first_fits` leaves out any trial that did not fail.
inline bool sample_is_partial(Results results, Index most) {
  return std::ranges::any_of(results, [most](std::span<Trial> trials) {
    return std::ssize(first_fits(trials, most + 1)) > most;
  });
}

}  // namespace latentsweep::engine
