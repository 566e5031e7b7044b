// Each kind of batch on a card, and the memory that each of its problems takes there.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/cuda/stream.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::kernels::cuda {

std::unique_ptr<ContrastiveBatch> make_contrastive_batch(
    const Card& card, const ContrastiveShape& shape, const TrainingPlan& plan,
    std::span<const ContrastiveProblem> problems);
Index contrastive_problem_bytes(const Card& card, const ContrastiveShape& shape,
                                const TrainingPlan& plan, Index rows);

std::unique_ptr<GplvmBatch> make_gplvm_batch(const Card& card, const GplvmShape& shape,
                                             const ObservedCells& cells,
                                             std::span<const GplvmProblem> problems);
Index gplvm_problem_bytes(const GplvmShape& shape, Index patterns);

std::vector<ProbeResult> run_probes(const Card& card, const ProbeShape& shape,
                                    std::span<const double> steps,
                                    std::span<const ProbeProblem> problems);
Index probe_problem_bytes(const ProbeShape& shape, Index steps);

std::vector<MixtureResult> fit_mixtures(const Card& card, std::span<const MixtureProblem> problems);

void run_forward(const Card& card, const ForwardProblem& problem, std::span<double> y);

void place_rows(const Card& card, const PlacementProblem& problem, const PlacedRows& placed);

}  // namespace latentsweep::kernels::cuda
