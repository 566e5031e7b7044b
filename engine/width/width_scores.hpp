// Turns the width study's trained models into its columns.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "engine/width/baselines.hpp"
#include "engine/width/probing.hpp"
#include "engine/width/theory.hpp"
#include "engine/width/training.hpp"

namespace latentsweep::engine {

// How many of each grid point's trials to compare. Agreement is over all pairs of them, and each is
// probed against the next.
inline Index compared_trials(Results results) {
  return std::min<Index>(200, sample_size(2000, results));
}

class WidthScorer {
 public:
  // The settings are any grid point's. `data` outlives the scorer.
  WidthScorer(const WidthSettings& settings, const WidthData& data);

  std::vector<std::string> names(bool restarted) const;
  const ProbePlan& probes() const { return probes_; }

  // Fits a trial's components to the truth, which takes long on many rows. So it goes in parts:
  // the trained h, the untrained one and the baselines.
  static constexpr Index kParts = 3;
  Scores score_part(Index part, const TrainedModel& model, const TrialData& data,
                    TrialId trial) const;

  // Completes one batch's scores from those of all `parts`, and keeps each model and its learning
  // curve.
  std::vector<Trial> score(const kernels::ContrastiveShape& shape,
                           std::span<const TrainedModel> models, std::span<const Scores> parts,
                           std::span<const TrialData> data, std::span<const TrialId> trials,
                           const kernels::Backend& backend) const;

  // Adds what compares one grid point's fits of a file: agreement, and probes between them.
  void compare(const Dataset& data, std::span<Trial* const> fits,
               const kernels::Backend& backend) const;

 private:
  Trial score_one(const kernels::ContrastiveShape& shape, const TrainedModel& model,
                  const TrialData& data, const Scores& parts) const;

  const WidthData& data_;
  bool square_;
  bool tries_regularising_;
  ProbePlan probes_;
  Theory theory_;
  Baselines baselines_;
};

}  // namespace latentsweep::engine
