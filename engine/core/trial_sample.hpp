// Bounds the parts of a summary that read trials' arrays, so that a huge sweep resumes in seconds.
// Trials are drawn alike, so the first ones of a grid point are a fair sample of them.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/core/study.hpp"

namespace latentsweep::engine {

// How many trials of each grid point to take, for about `total` in all.
inline Index sample_size(Index total, Index points) {
  constexpr Index kFewest = 20;
  return std::max(kFewest, total / std::max<Index>(points, 1));
}

// The first `most` that did not fail.
template <class Result>
std::vector<Result*> first_fits(std::span<Result> results, Index most) {
  std::vector<Result*> fits;
  for (Result& result : results) {
    if (std::ssize(fits) == most) break;
    if (result.status != TrialStatus::failed) fits.push_back(&result);
  }
  return fits;
}

// Whether `first_fits` leaves out any trial that did not fail.
inline bool sample_is_partial(std::span<const std::vector<TrialResult>> results, Index most) {
  return std::ranges::any_of(results, [most](std::span<const TrialResult> trials) {
    return std::ssize(first_fits(trials, most + 1)) > most;
  });
}

}  // namespace latentsweep::engine
