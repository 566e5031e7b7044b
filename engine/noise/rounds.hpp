// Which levels an adaptive sweep fits next; see docs/usage.md.
#pragma once

#include "engine/core/rounds.hpp"
#include "engine/noise/noise_study.hpp"

namespace latentsweep::engine {

// The grid has so many steps from each level that was asked for to the next.
inline constexpr Index kStepsBetweenLevels = 4;

// A curve gets half the fits that `trials` at each of those levels would take, unless it takes more
// to find the budget at all.
Round next_levels(const NoiseStudy& study, Results results, Index trials,
                  const kernels::Backend& backend);

}  // namespace latentsweep::engine
