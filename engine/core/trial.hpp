// One model's training, and what came of it.
#pragma once

#include <algorithm>
#include <any>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/numerics/arrays.hpp"

namespace latentsweep::engine {

enum class TrialStatus { ok, not_converged, failed };

// Finite, by their columns in the store. One that does not apply is absent.
using Scores = std::map<std::string, double>;

struct Trial {
  TrialStatus status = TrialStatus::ok;
  // Why it is not ok, or should not be trusted. Each is one of its study's structs of faults.
  std::vector<std::any> faults = {};
  Scores scores = {};
  Arrays kept = {};  // its model, and whatever else is stored with it

  // The rest is filled in by the host.
  TrialId id = {};
  std::string message = {};  // the faults in words
  std::string device = {};
  double seconds = 0;  // its share of its batch's time on the clock
  // Set where the trial comes from a store. `kept` then holds only what was added since.
  std::function<Arrays()> stored = {};

  bool failed() const { return status == TrialStatus::failed; }

  // Absent where the trial failed.
  std::optional<double> score(const std::string& name) const {
    const auto found = scores.find(name);
    return failed() || found == scores.end() ? std::nullopt : std::optional(found->second);
  }

  // All its arrays. Listing stored ones is cheap: their values are read on demand.
  Arrays arrays() const {
    Arrays all = kept;
    if (stored) all.merge(stored());
    return all;
  }
};

// Each grid point's finished trials, in order. A sweep that stopped early lacks some.
using Results = std::span<std::vector<Trial>>;

struct TrialPlace {
  Index point = 0;
  Index trial = 0;  // its `TrialId::trial`

  Trial& in(Results results) const {
    return *std::ranges::find(results[point], trial, [](const Trial& one) { return one.id.trial; });
  }
};

// Bounds the parts of an answer that read trials' arrays, so that a huge sweep resumes in seconds.
// Trials are drawn alike, so the first ones of a grid point are a fair sample of them.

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
