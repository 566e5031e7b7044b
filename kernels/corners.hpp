// The probes' inversion alone, for a caller whose outer map is no network. It runs on the CPU,
// whatever device the trial has.
#pragma once

#include "kernels/shared/corner_runs.hpp"

namespace latentsweep::kernels {

// As a back end's `InvertCorners`, but the run's values are the corners themselves, as inputs of
// `inner`. The shape's and the problem's `outer` are ignored.
void find_corners(ProbeShape shape, const double* steps, ProbeProblem problem,
                  const CornerRun& run);

}  // namespace latentsweep::kernels
