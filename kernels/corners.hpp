// The two halves of the probes in the host's memory: inverting corners, and applying the stencils.
// A caller whose outer map is no network puts its own between them.
#pragma once

#include <functional>

#include "kernels/probes.hpp"
#include "kernels/shared/chunks.hpp"

namespace latentsweep::kernels {

// Consecutive corners of one problem, numbered as in stencil.hpp, and where their results go.
struct CornerRun {
  Index first = 0;
  Index count = 0;
  ProbeStatus* statuses = nullptr;
  double* values = nullptr;  // count × D
};

using InvertCorners = std::function<void(const ProbeProblem&, const CornerRun&)>;

// Cuts each problem into runs of whole points, and applies the stencils to each run as it ends.
std::vector<ProbeResult> probe_in_runs(const ProbeShape& shape, std::span<const double> steps,
                                       std::span<const ProbeProblem> problems,
                                       const InvertCorners& invert, ForEach for_each);

// One problem's result and one run, without what `invert` allocates.
Index probe_run_bytes(const ProbeShape& shape, Index steps);

// As a back end's `InvertCorners`, but the run's values are the corners themselves, as inputs of
// `inner`. The shape's and the problem's `outer` are ignored. It runs on the CPU.
void find_corners(ProbeShape shape, const double* steps, ProbeProblem problem,
                  const CornerRun& run);

}  // namespace latentsweep::kernels
