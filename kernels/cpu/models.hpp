// The CPU's kernels for one problem, on one of Highway's targets.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/corners.hpp"
#include "kernels/drivers/mixture_starts.hpp"
#include "kernels/drivers/problem_batches.hpp"
#include "kernels/drivers/row_searches.hpp"
#include "kernels/forward.hpp"

namespace latentsweep::kernels::cpu {

std::unique_ptr<ContrastiveModel> contrastive_model(std::int64_t target,
                                                    const ContrastiveShape& shape,
                                                    const TrainingPlan& plan,
                                                    const ContrastiveProblem& problem);
Index contrastive_model_bytes(const ContrastiveShape& shape);

std::unique_ptr<GplvmBound> gplvm_bound(std::int64_t target, const GplvmShape& shape,
                                        const ObservedCells& cells, const GplvmProblem& problem);
Index gplvm_bound_bytes(const GplvmShape& shape, Index patterns);

// The fewest rows that the Psi statistics take at once. With more, more would wait for the slowest.
inline constexpr Index kPlacedTogether = 32;
std::unique_ptr<RowBounds> row_bounds(std::int64_t target, const TermWeights& weights);

void forward(std::int64_t target, const ForwardProblem& problem, double* y);

void invert_corners(std::int64_t target, const ProbeShape& shape, const double* steps,
                    const ProbeProblem& problem, const CornerRun& run);
Index invert_corners_bytes(const ProbeShape& shape);

MixtureFitter mixture_fitter(std::int64_t target, const MixtureProblem& problem);

}  // namespace latentsweep::kernels::cpu
