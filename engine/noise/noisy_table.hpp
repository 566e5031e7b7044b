// The noise study's data, and the noisy table that a trial makes of it.
#pragma once

#include <functional>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/noise/preprocessing.hpp"

namespace latentsweep::engine {

struct NoiseData {
  explicit NoiseData(Preprocessed table);

  Preprocessed example;  // every trial's table, unless there is a `draw`
  kernels::ObservedCells cells;
  double scale = 0;  // the root of the mean column variance
  // Each trial's own table, with the example's shape and classes. It may throw.
  std::function<Preprocessed(TrialId trial)> draw;
  Index drawing_numbers = 0;  // that it holds on the way
  // The method `custom`: a cluster from 0 for each row of a noisy table. It may throw.
  std::function<std::vector<std::int32_t>(const Matrix& x, TrialId trial)> custom;

  kernels::GplvmShape shape(const NoiseSettings& settings) const {
    return {example.x.rows, example.x.columns, settings.latents, settings.inducing};
  }
  Labels labels(TrialId trial) const { return draw ? draw(trial).labels : example.labels; }
};

// The leading principal components, not rescaled. Missing cells are imputed for them.
struct PrincipalComponents {
  Matrix axes;  // one in each column
  Matrix scores;
  double discarded_squares = 0;  // what they leave of the table
};

struct NoisyTable {
  Matrix y;            // centred, and divided by `scale`
  double scale = 0;    // of the noisy data, in the user's units
  Index observed = 0;  // cells
  PrincipalComponents components = {};
  Arrays preprocessing = {};
  Labels labels = {};
  std::vector<std::int32_t> custom = {};  // the clusters of that method, where it is listed
};

NoisyTable noisy_table(const NoiseData& data, const NoiseSettings& settings, TrialId trial);

}  // namespace latentsweep::engine
