// The noise study's answer: how much noise the clustering takes.
#pragma once

#include <span>
#include <string>

#include "engine/noise/rate_curves.hpp"

namespace latentsweep::engine {

// `max_error`.
OptionSpec budget_option();

// Adds a conclusion for each curve and, with `max_error`, the budget's summary columns. `rate` is
// what to call it: "misclustering rate".
void add_budget(const Options& options, std::span<const RateCurve> curves, const std::string& rate,
                Findings& findings);

}  // namespace latentsweep::engine
