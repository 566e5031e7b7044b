// The Monte-Carlo estimate of the bound's K from fits to disjoint halves of the rows (the paper's
// eq 11), and its control; see docs/noise.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/noise/frozen_model.hpp"

namespace latentsweep::engine {

struct SubsetPlan {
  Index simulations = 0;
  Index latents = 0;
  Index inducing = 0;  // shrinks to half of a subset's distinct rows
  Index iterations = 0;
  std::uint64_t seed = 0;
};

// In nats, scaled to the whole table. Each is absent where one of its two fits failed.
struct SubsetDivergence {
  std::optional<double> disjoint;  // between fits to different rows: the estimate of K
  std::optional<double> control;   // between fits to the same rows from different starts
};

// One for each simulation. x is the table without added noise, in any units. It has no missing
// cell, and half its rows are more than the latent dimensions.
std::vector<SubsetDivergence> simulate_subsets(const SubsetPlan& plan, const Matrix& x,
                                               const kernels::Backend& backend);

// KL(a‖b) summed over the rows, after the signed permutation of b's axes that makes it least.
double matched_divergence(const Latents& a, const Latents& b);

}  // namespace latentsweep::engine
