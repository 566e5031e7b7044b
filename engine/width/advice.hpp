// Which width to use, from what a user has: never from true sources or labels. See
// docs/width-theory.md.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// The score `agreement` of one grid point's fits, given their components on the same rows. The
// values average to the mean, over pairs of fits, of the matched mean absolute Spearman
// correlation. Pairs share fits, so the values are jackknife pseudo-values, one for each fit, whose
// spread gives that mean's error. Two fits give a single value, and fewer give none.
std::vector<double> seed_agreement(std::span<const Matrix> components);

struct Advice {
  std::optional<TrialPlace> fit;       // for `Findings::recommended`; absent if no trial succeeded
  Index width = 0;                     // of that fit
  std::vector<std::string> sentences;  // for `Findings::conclusion`
};

// Takes a study's axes, one of which is "width", its grid, and the results that `summarise` gets.
// Reads the scores `test_loss`, which must be comparable across the grid, and `agreement` where it
// is there. `random_split` adds the warning that such a split calls for.
Advice advise_width(std::span<const std::string> axis_names, std::span<const GridPoint> grid,
                    std::span<const std::vector<TrialResult>> results, bool random_split);

}  // namespace latentsweep::engine
