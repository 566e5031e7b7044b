#pragma once

#include <memory>

#include "kernels/corners.hpp"
#include "kernels/drivers/mixture_starts.hpp"
#include "kernels/drivers/problem_batches.hpp"
#include "kernels/drivers/row_searches.hpp"

namespace latentsweep::kernels::reference {

std::unique_ptr<ContrastiveModel> contrastive_model(const ContrastiveShape& shape,
                                                    const TrainingPlan& plan,
                                                    const ContrastiveProblem& problem);

std::unique_ptr<GplvmBound> gplvm_bound(const GplvmShape& shape, const ObservedCells& cells,
                                        const GplvmProblem& problem);

std::unique_ptr<RowBounds> row_bounds(const TermWeights& weights);

void invert_corners(const ProbeShape& shape, const double* steps, const ProbeProblem& problem,
                    const CornerRun& run);

MixtureFit fit_mixture(const MixtureProblem& problem, std::span<const std::int32_t> start);

}  // namespace latentsweep::kernels::reference
