// The noise study's data, and the noisy table that a trial makes of it.
#pragma once

#include <functional>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/noise/count_table.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {

struct NoisyTable;

struct NoiseData {
  explicit NoiseData(Preprocessed table);
  // To be thinned.
  NoiseData(Counts table, Labels classes, Index latents);

  // Every trial's table, unless there is a `draw`. Of counts, it has only so many leading principal
  // components at full depth.
  Preprocessed example;
  std::optional<Counts> counts;
  // Of the counts at full depth, which every trial has alike: by latents and fitted columns.
  std::shared_ptr<const Shared<std::pair<Index, Index>, NoisyTable>> whole_tables;
  Index columns = 0;  // of a trial's table
  kernels::ObservedCells cells;
  double scale = 0;           // the root of the mean column variance
  double counts_per_row = 0;  // the median, at full depth
  // Each trial's own table, with the example's shape and classes. It may throw.
  std::function<Preprocessed(TrialId trial)> draw;
  Index drawing_numbers = 0;  // that it holds on the way
  // The method `custom`: a cluster from 0 for each row of a noisy table. It may throw.
  std::function<std::vector<std::int32_t>(const Matrix& x, TrialId trial)> custom;

  Index rows() const { return example.x.rows; }
  // Of what a GPLVM is fitted to.
  kernels::GplvmShape shape(const NoiseSettings& settings) const {
    const auto at_most = [](Index limit, Index size) {
      return limit > 0 ? std::min(limit, size) : size;
    };
    return {at_most(settings.fit_rows, rows()), at_most(settings.fit_columns, columns),
            settings.latents, settings.inducing};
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
  // Centred, and divided by `scale`. Of a wide table, only the scores along `axes`. Counts have
  // none without a GPLVM.
  Matrix y;
  double scale = 0;    // of the noisy data, in the user's units
  Index observed = 0;  // cells
  PrincipalComponents components = {};
  Arrays preprocessing = {};
  Labels labels = {};
  std::vector<std::int32_t> custom = {};  // the clusters of that method, where it is listed
  Matrix axes = {};
  std::vector<double> hidden_squares = {};  // what those leave of each row
  std::vector<bool> lost = {};              // for counts: whether thinning left the row none
  double counts_per_row = 0;
};

NoisyTable noisy_table(const NoiseData& data, const NoiseSettings& settings, TrialId trial);

}  // namespace latentsweep::engine
