// Clustering at several levels of added noise; see docs/noise.md.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/noise/bound.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/embedding.hpp"
#include "engine/noise/subset_divergence.hpp"
#include "engine/noise/verdict.hpp"

namespace latentsweep::engine {

struct NoiseCurve {
  std::vector<MethodCurve> methods;  // as `all_methods`
  Bound bound;                       // on the rates of `NoiseAnswer::bounded`
};

struct NoiseAnswer {
  std::vector<NoiseCurve> curves;  // one for each combination of the other axes
  // Places among a curve's methods: the one that gives the answer, and the bound's.
  std::size_t method = 0;
  std::size_t bounded = 0;

  // The rest is empty where every trial failed.
  std::optional<TrialPlace> fit;  // at the lowest level, the first or that with the highest ELBO
  std::size_t curve = 0;          // that it lies on, which the method is chosen on
  Labels classes;                 // the labels, or else its clusters by that method
  Index clusters = 0;
  std::vector<ClassOutcome> outcomes;
  // The one with the highest rate at that curve's budget, or else at the grid's nearer end.
  std::optional<Index> weakest_class;
  // With labels, whether a method that used it clearly beat those that did not. Without, whether
  // `auto` chose it for `fit`.
  std::optional<bool> gplvm_gained;
  Index collapsed_fits = 0;  // with no active dimension
  std::vector<SubsetDivergence> subsets;

  const MethodCurve& chosen() const { return curves[curve].methods[method]; }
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

  // Without labels it also scores the trials, and clusters those that waited for a number of
  // clusters. So that memory does not grow with their number, stored ones then keep their clusters
  // only where they are the first fit of a point among `pictured`.
  NoiseAnswer answer(Results results, const kernels::Backend& backend,
                     std::span<const Index> pictured = {}) const;

 private:
  std::vector<NoiseSettings> grid_;
  NoiseData data_;
};

}  // namespace latentsweep::engine
