// Probes for the back ends that live in the host's memory. Such a back end only inverts corners.
#pragma once

#include <functional>

#include "kernels/probes.hpp"
#include "kernels/shared/problem_batches.hpp"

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

}  // namespace latentsweep::kernels
