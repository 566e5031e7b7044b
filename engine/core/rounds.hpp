// An adaptive sweep runs in rounds, each of which follows from the results of those before.
#pragma once

#include <vector>

#include "engine/core/trial.hpp"

namespace latentsweep::engine {

// How many trials each grid point is to have, counted from its first. A round never has fewer than
// the results that it follows from, and the sweep ends when it has no more.
using Round = std::vector<Index>;

inline Round round_of(Results results) {
  Round round;
  for (const std::vector<Trial>& trials : results) round.push_back(std::ssize(trials));
  return round;
}

}  // namespace latentsweep::engine
