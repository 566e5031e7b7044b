// One trial of the noise study: its noisy table, its fit, and what is scored and kept of it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/noise/noise_options.hpp"

namespace latentsweep::engine {

// A latent dimension is active where its means have a larger variance than this.
inline constexpr double kActiveVariance = 0.05;

// `settings` are those of one grid point, here and below.
kernels::GplvmShape model_shape(const NoiseInput& input, const Options& settings);

// Fits one batch. Its results have the scores of `fit_score_names` and `relevance_names`.
std::vector<TrialResult> fit_trials(const NoiseInput& input, const Options& settings,
                                    std::span<const TrialId> trials,
                                    const kernels::Backend& backend,
                                    const ProgressCallback& progress, Snapshots* snapshots);

std::vector<std::string> fit_score_names();
std::vector<std::string> relevance_names(Index latents);

// Adds the clusters to results of `fit_trials`, except those that failed, and scores them where
// there are labels.
void cluster_trials(const NoiseInput& input, const Options& settings,
                    std::span<TrialResult> results, const kernels::Backend& backend);

// The rows of the fit: `latent_1` …, the most relevant dimension first.
CellTable training_latents(const Arrays& kept);

// The first two of those. A fit with one dimension has the row's number for the second.
Matrix training_plane(const Arrays& kept);

// Generated data has other labels in each trial.
Labels trial_labels(const NoiseInput& input, const Options& settings, TrialId trial);

// New rows: `latent_1` … and `variance_1` …, in the same order. Throws InputError.
CellTable place_table(const Options& options, const Arrays& kept, Table table);

}  // namespace latentsweep::engine
