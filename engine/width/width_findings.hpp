// What the width study makes of all its trials: figures, tables and the width to use.
#pragma once

#include <span>
#include <vector>

#include "engine/width/width_options.hpp"

namespace latentsweep::engine {

// All but the notes.
Findings width_findings(const Study& study, const WidthInput& input,
                        std::span<const std::vector<TrialResult>> results);

}  // namespace latentsweep::engine
