// The Monte-Carlo estimate of the bound's K from fits to disjoint halves of the rows (the paper's
// eq 11), and its control; see docs/noise-placement.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/noise/frozen_model.hpp"

namespace latentsweep::engine {

// `subset_simulations`; 0, the default, runs none.
OptionSpec subset_simulations_option();

struct SubsetPlan {
  Index simulations = 0;
  Index latents = 0;
  Index inducing = 0;  // shrinks to half of a subset's distinct rows
  Index iterations = 0;
  std::uint64_t seed = 0;
};

// Throws InputError where there are simulations, and x has missing cells (NaN) or too few rows.
void check_subset_plan(const SubsetPlan& plan, const Matrix& x, const std::string& source);

// In nats, scaled to the whole table. Each is absent where one of its two fits failed.
struct SubsetDivergence {
  std::optional<double> disjoint;  // between fits to different rows: the estimate of K
  std::optional<double> control;   // between fits to the same rows from different starts
};

// One for each simulation. x is the checked table without added noise, in any units.
std::vector<SubsetDivergence> simulate_subsets(const SubsetPlan& plan, const Matrix& x,
                                               const kernels::Backend& backend);

// The columns are `simulation`, `k` and `k_control`.
CellTable subset_table(std::span<const SubsetDivergence> simulations);
// Both means, and what the control says of the estimate.
std::string subset_sentence(std::span<const SubsetDivergence> simulations);

// KL(a‖b) summed over the rows, after the signed permutation of b's axes that makes it least.
double matched_divergence(const Latents& a, const Latents& b);

}  // namespace latentsweep::engine
