// Clustering by a Bayesian GPLVM at several levels of added noise; see docs/noise.md.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/noise/bound.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/noise_trial.hpp"
#include "engine/noise/subset_divergence.hpp"

namespace latentsweep::engine {

struct NoiseCurve {
  RateCurve rates;
  std::optional<Budget> budget;
  Bound bound;
  bool pca_no_worse = false;  // than the GPLVM, on average at every level
};

struct NoiseAnswer {
  std::vector<NoiseCurve> curves;  // one for each combination of the other axes

  // The rest is empty where every trial failed.
  std::optional<TrialPlace> fit;  // the highest ELBO at the lowest level
  std::size_t curve = 0;          // that it lies on
  Labels classes;                 // the labels, or else its clusters
  Index clusters = 0;
  std::vector<ClassOutcome> outcomes;
  // The one with the highest rate at that curve's first level past the budget, or else its last.
  std::optional<Index> weakest_class;
  Index collapsed_fits = 0;  // with no active dimension
  std::vector<SubsetDivergence> subsets;
};

class NoiseStudy final : public Study {
 public:
  // The points differ only in the noise and the model's sizes.
  NoiseStudy(std::vector<NoiseSettings> grid, NoiseData data)
      : grid_(std::move(grid)), data_(std::move(data)) {}

  const std::vector<NoiseSettings>& grid() const { return grid_; }
  const NoiseData& data() const { return data_; }
  ClusterColumns columns() const {
    return data_.example.labelled() ? kAgainstClasses : kAgainstReference;
  }

  std::vector<std::string> score_names() const override;
  double cost(Index point) const override;
  Footprint footprint(Index point, const kernels::Backend& backend) const override;
  std::vector<Trial> run(Index point, std::span<const TrialId> trials,
                         const kernels::Backend& backend, const ProgressCallback& progress,
                         Snapshots* snapshots) const override;

  // Without labels it also clusters and scores the trials. So that memory does not grow with their
  // number, stored ones then keep their clusters only where they are the first fit of a point
  // among `pictured`.
  NoiseAnswer answer(Results results, const kernels::Backend& backend,
                     std::span<const Index> pictured = {}) const;

 private:
  Labels score_against(TrialPlace reference, Results results, const kernels::Backend& backend,
                       std::span<const Index> pictured) const;

  std::vector<NoiseSettings> grid_;
  NoiseData data_;
};

}  // namespace latentsweep::engine
