// Contrastive nonlinear ICA at several network widths (Lyu and Fu, 2022); see docs/width.md.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/width/advice.hpp"
#include "engine/width/width_scores.hpp"

namespace latentsweep::engine {

struct WidthAnswer {
  std::optional<Advice> advice;
  Matrix embedding = {};  // h of the rows, under the advice's fit
  // The lowest logarithm of the paper's bound in any trial: as stated, and with the largest |r|.
  std::optional<double> least_bound = {};
  std::optional<double> least_empirical_bound = {};
};

class WidthStudy final : public Study {
 public:
  // The points differ only in the network, its training, and the rows to generate.
  WidthStudy(std::vector<WidthSettings> grid, WidthData data)
      : grid_(std::move(grid)),
        data_(std::move(data)),
        scorer_(grid_.at(0), data_),
        ica_(data_.shape(grid_[0])) {}

  const std::vector<WidthSettings>& grid() const { return grid_; }
  const WidthData& data() const { return data_; }
  bool restarted() const {
    return std::ranges::max(grid_, {}, &WidthSettings::restarts).restarts > 1;
  }

  std::vector<std::string> score_names() const override { return scorer_.names(restarted()); }
  double cost(Index point) const override;
  Footprint footprint(Index point, const kernels::Backend& backend) const override;
  Index trials_per_batch(Index point, const kernels::Backend& backend) const override;
  kernels::Arithmetic arithmetic() const override { return kernels::Arithmetic::float32; }
  std::vector<Trial> run(Index point, std::span<const TrialId> trials,
                         const kernels::Backend& backend, const ProgressCallback& progress,
                         Snapshots* snapshots) const override;

  // It also adds the scores that compare trials to them.
  WidthAnswer answer(Results results, const kernels::Backend& backend) const;

 private:
  TrainingSetup setup_of(Index point) const;
  Matrix embedded_rows(const WidthSettings& settings, const Trial& fit) const;

  std::vector<WidthSettings> grid_;
  WidthData data_;
  WidthScorer scorer_;
  IcaStarts ica_;
};

}  // namespace latentsweep::engine
