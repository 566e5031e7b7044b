// What the report draws of a width study.
#pragma once

#include <span>
#include <vector>

#include "engine/width/width_options.hpp"

namespace latentsweep::engine {

// Adds the curves, the figures and the headline scores. `fit` is the recommended trial, at grid
// point `findings.recommended`, or null.
void add_width_figures(const Study& study, const WidthInput& input,
                       std::span<const std::vector<TrialResult>> results, const TrialResult* fit,
                       Findings& findings);

}  // namespace latentsweep::engine
