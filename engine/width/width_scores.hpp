// Turns the width study's trained models into its columns.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/width/baselines.hpp"
#include "engine/width/theory.hpp"
#include "engine/width/width_options.hpp"

namespace latentsweep::engine {

class WidthScorer {
 public:
  // `input` outlives the scorer.
  explicit WidthScorer(const WidthInput& input);

  std::vector<std::string> names() const;
  // What the columns mean.
  std::vector<std::string> notes(std::span<const std::vector<TrialResult>> results) const;

  // Fits a trial's components to the truth, which takes long on many rows. So it goes in parts:
  // the trained h, the untrained one and the baselines.
  static constexpr Index kParts = 3;
  using Scores = std::map<std::string, double>;
  Scores score_part(Index part, const TrainedModel& model, const TrialData& data,
                    TrialId trial) const;

  // Completes one batch's scores from those of all `parts`, and keeps each model and its learning
  // curve.
  std::vector<TrialResult> score(const kernels::ContrastiveShape& shape,
                                 std::span<const TrainedModel> models,
                                 std::span<const Scores> parts, std::span<const TrialData> data,
                                 std::span<const TrialId> trials,
                                 const kernels::Backend& backend) const;

  // Adds what compares each grid point's trials of a file: agreement, and probes between them.
  void compare(std::span<std::vector<TrialResult>> results, const kernels::Backend& backend) const;

 private:
  TrialResult score_one(const kernels::ContrastiveShape& shape, const TrainedModel& model,
                        const TrialData& data, const Scores& parts) const;
  void probe_by_unmixing(const EncodedRows& h, const TrialData& data,
                         const UserGenerator& generator, TrialId trial, TrialResult& result) const;
  void compare_fits(std::span<TrialResult* const> fits, const kernels::Backend& backend) const;

  const WidthInput& input_;
  Theory theory_;
  Baselines baselines_;
};

}  // namespace latentsweep::engine
