// A trial's model of its noisy table: a GPLVM, or principal components. What is scored and kept of
// it, and where it puts rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/noise/frozen_model.hpp"
#include "engine/noise/noisy_table.hpp"

namespace latentsweep::engine {

// A latent dimension is active where its means have a larger variance than this.
inline constexpr double kActiveVariance = 0.05;

// Fits one batch, with a table for each trial. A GPLVM's results have the scores of
// `fit_score_names` and `relevance_names`.
std::vector<Trial> embed_tables(const NoiseData& data, const NoiseSettings& settings,
                                std::span<const TrialId> trials, std::span<NoisyTable> tables,
                                const kernels::Backend& backend, const ProgressCallback& progress,
                                Snapshots* snapshots);
std::vector<std::string> fit_score_names();
std::vector<std::string> relevance_names(Index latents);

// The latent dimensions, from the shortest lengthscale to the longest.
std::vector<Index> by_relevance(std::span<const double> lengthscales);

// The means of a fit's own rows, with the most relevant dimension first.
Matrix training_latents(const Arrays& kept);

// The same for new rows, as `replay_scaling` gives them. Principal components have no
// variances.
Latents new_latents(const Arrays& kept, Matrix rows, const kernels::Backend& backend);

// Thrown for a new row with a cell of so many times the training data's scale.
struct RowTooFar : std::exception {
  RowTooFar(Index place, double value) : row(place), cell(value) {}

  Index row;
  double cell;
};

}  // namespace latentsweep::engine
