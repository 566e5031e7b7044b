#pragma once

#include "engine/core/observed.hpp"

namespace latentsweep::engine {

inline constexpr Index kClusterColumns = 12;

// Six equal clusters around a ring in a plane, bent into twelve columns, with an overall scale of
// 1. They lie apart without noise, and neighbours overlap at a noise level of 1.
Observed generate_clusters(Index rows, TrialId trial);

}  // namespace latentsweep::engine
