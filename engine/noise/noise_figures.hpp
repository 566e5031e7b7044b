// What the report draws of a noise study.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/noise/noise_options.hpp"
#include "engine/noise/rate_curves.hpp"

namespace latentsweep::engine {

// The grid points whose first fit is drawn with its clusters.
std::vector<Index> pictured_points(std::span<const RateCurve> curves);

// Adds the curves, the figures and the headline scores. `rate` and `baseline` are the columns of
// the error rate and of PCA's. `findings` has its confusion table, unless every trial failed.
void add_noise_figures(const Study& study, const NoiseInput& input,
                       std::span<const std::vector<TrialResult>> results,
                       std::span<const RateCurve> curves, const std::string& rate,
                       const std::string& baseline, Findings& findings);

}  // namespace latentsweep::engine
