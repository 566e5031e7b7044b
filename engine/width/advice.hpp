// Which width to use, from what a user has: never from true sources or labels. See
// docs/width.md.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/width/settings.hpp"

namespace latentsweep::engine {

// The score `agreement` of one grid point's fits, given their components on the same rows. The
// values average to the mean, over pairs of fits, of the matched mean absolute Spearman
// correlation. Pairs share fits, so the values are jackknife pseudo-values, one for each fit, whose
// spread gives that mean's error. Two fits give a single value, and fewer give none.
std::vector<double> seed_agreement(std::span<const Matrix> components);

// The first of these that any trial has. Agreement does not count with an ICA start.
enum class Criterion { held_out_loss, agreement, training_loss };

// A simpler method that scores clearly better than the chosen width: by `mcc` where there are true
// sources, and else by `knn_error`. It plays no part in the choice.
struct WinningBaseline {
  enum class Method { raw, pca, fastica, majority };
  Method method = Method::raw;
  bool by_sources = false;
  double score = 0;
  double trained_score = 0;
};

// It compares the widths at the best combination of the other axes.
struct Advice {
  Criterion criterion = Criterion::held_out_loss;
  // The best trial at the narrowest width that is as good as the best. The training loss supports
  // no choice, and then this only has the lowest.
  TrialPlace fit = {};
  double score = 0;  // the criterion's mean there
  Index best_width = 0;
  Index best_trials = 0;  // that have a score there
  // By how much the chosen width is worse than the best, trial by trial, where they differ.
  std::optional<Estimate> excess = {};
  bool near_chance = false;  // even the best held-out loss
  // Widths that would have been chosen, but whose best fits have redundant components.
  std::vector<Index> redundant = {};
  bool all_redundant = false;  // and then the fit has them too
  std::optional<WinningBaseline> baseline = {};

  // The other widths: worse than the best at 95% confidence, or not to be told from it.
  std::vector<Index> worse = {};
  std::vector<Index> open = {};
  std::vector<Index> unstable = {};  // narrower and as good, but their seeds agree less
  enum class Edge { none, narrowest, widest };
  Edge edge = Edge::none;  // where the best width lies in the grid
  std::optional<double> agreement = {};

  Index combinations = 1;              // of the other axes
  std::vector<Index> runners_up = {};  // the points to choose in the next best few of those
  Index points_compared = 0;           // the rest have too few trials

  // Otherwise no width is advised, and the fit is only the best that there is.
  bool holds() const {
    return criterion != Criterion::training_loss && !near_chance && !all_redundant;
  }
};

// Reads `kTestLoss`, which must be comparable across the grid, and `kAgreement` where it is there.
// Absent if no trial succeeded. `is_redundant` says whether a fit repeats components, and is asked
// about only a few.
std::optional<Advice> advise_width(const std::vector<WidthSettings>& grid, Results results,
                                   Index held_out_rows,
                                   const std::function<bool(TrialPlace)>& is_redundant);

}  // namespace latentsweep::engine
