// The CPU's kernels for one problem, on one of Highway's targets.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/shared/corner_runs.hpp"
#include "kernels/shared/mixture_starts.hpp"
#include "kernels/shared/problem_batches.hpp"

namespace latentsweep::kernels::cpu {

std::unique_ptr<ContrastiveModel> contrastive_model(std::int64_t target,
                                                    const ContrastiveShape& shape,
                                                    const TrainingPlan& plan,
                                                    const ContrastiveProblem& problem);
Index contrastive_model_bytes(const ContrastiveShape& shape);

std::unique_ptr<GplvmBound> gplvm_bound(std::int64_t target, const GplvmShape& shape,
                                        const ObservedCells& cells, const GplvmProblem& problem);
Index gplvm_bound_bytes(const GplvmShape& shape, Index patterns);

void invert_corners(std::int64_t target, const ProbeShape& shape, const double* steps,
                    const ProbeProblem& problem, const CornerRun& run);
Index invert_corners_bytes(const ProbeShape& shape);

MixtureFit fit_mixture(std::int64_t target, const MixtureProblem& problem,
                       std::span<const std::int32_t> start);

}  // namespace latentsweep::kernels::cpu
