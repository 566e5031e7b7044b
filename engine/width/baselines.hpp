// What simpler methods score on a trial's rows; see docs/width.md.
#pragma once

#include <array>
#include <cstdint>

#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {

// What components are scored against. A part that is unknown is empty.
struct Truth {
  const Matrix& held_out_sources;
  std::span<const std::int32_t> training_classes;
  std::span<const std::int32_t> held_out_classes;
};

// `mi`, `mcc` and `mcc_abs` where there are sources, and the three classifiers' errors where there
// are labels, each name after `prefix`: "" for a trained h, and "untrained_" for h at its initial
// weights. `training` is read only where there are labels.
Scores score_components(const std::string& prefix, const Matrix& training, const Matrix& held_out,
                        const Truth& truth, TrialId trial);

inline constexpr std::array kBaselinePrefixes = {"raw_", "pca_", "fastica_", "untrained_"};

// The columns of `score_components`, and those of the baselines.
std::vector<std::string> component_scores(bool sources, bool labels);
std::vector<std::string> baseline_names(bool sources, bool labels);

// Raw input, PCA, FastICA and the majority class. They do not depend on the network, so a study
// keeps one of these, and each trial's are computed once for each number of training rows.
class Baselines {
 public:
  // The rows must NOT be whitened, which would leave PCA nothing to go by: pass `Scaling::clip` of
  // the unscaled rows. Any number of threads may call this.
  Scores scores(const Matrix& training, const Matrix& held_out, Index latents, const Truth& truth,
                TrialId trial) const;

 private:
  Shared<std::tuple<std::uint64_t, Index, Index>, Scores> known_{10'000};  // at under 2 kB each
};

}  // namespace latentsweep::engine
