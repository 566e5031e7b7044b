// One trial of the noise study: its noisy table, its fit, and what is scored and kept of it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/noise/frozen_model.hpp"
#include "engine/noise/preprocessing.hpp"

namespace latentsweep::engine {

// A latent dimension is active where its means have a larger variance than this.
inline constexpr double kActiveVariance = 0.05;

struct NoiseData {
  explicit NoiseData(Preprocessed table);

  Preprocessed example;  // every trial's table, unless there is a `draw`
  kernels::ObservedCells cells;
  double scale = 0;  // the root of the mean column variance
  // Each trial's own table, with the example's shape and classes. It may throw.
  std::function<Preprocessed(TrialId trial)> draw;
  Index drawing_numbers = 0;  // that it holds on the way

  kernels::GplvmShape shape(const NoiseSettings& settings) const {
    return {example.x.rows, example.x.columns, settings.latents, settings.inducing};
  }
  Labels labels(TrialId trial) const { return draw ? draw(trial).labels : example.labels; }
};

// Fits one batch. Its results have the scores of `fit_score_names` and `relevance_names`.
std::vector<Trial> fit_trials(const NoiseData& data, const NoiseSettings& settings,
                              std::span<const TrialId> trials, const kernels::Backend& backend,
                              const ProgressCallback& progress, Snapshots* snapshots);
std::vector<std::string> fit_score_names();
std::vector<std::string> relevance_names(Index latents);

// Adds the clusters to fits that did not fail, and scores them where there are labels.
void cluster_trials(const NoiseData& data, const NoiseSettings& settings,
                    std::span<Trial* const> fits, const kernels::Backend& backend);

// The means of a fit's own rows, with the most relevant dimension first.
Matrix training_latents(const Arrays& kept);

// The same for new rows, as `replay_preprocessing` gives them.
Latents new_latents(const Arrays& kept, Matrix rows, const kernels::Backend& backend);

// Thrown for a new row with a cell of so many times the training data's scale.
struct RowTooFar : std::exception {
  RowTooFar(Index place, double value) : row(place), cell(value) {}

  Index row;
  double cell;
};

}  // namespace latentsweep::engine
