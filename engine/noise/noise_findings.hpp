// What the noise study makes of all its trials together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/noise/noise_options.hpp"

namespace latentsweep::engine {

// The columns that score clusters: against the classes, or else against the noise-free clustering.
std::vector<std::string> comparison_names(const NoiseInput& input);

// `settings` has those of each grid point. Without labels this also scores the trials' clusters.
Findings noise_findings(const Study& study, const NoiseInput& input,
                        std::span<const Options> settings,
                        std::span<std::vector<TrialResult>> results,
                        const kernels::Backend& backend);

}  // namespace latentsweep::engine
