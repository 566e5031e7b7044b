// Places new rows in a fitted GPLVM; docs/noise-placement.md has the derivation.
#pragma once

#include "engine/noise/frozen_model.hpp"

namespace latentsweep::engine {

// Beyond this many times the training data's scale, the squares of a row's gradient overflow.
inline constexpr double kLargestPlacedCell = 1e100;

// `rows` has the units and the columns of the fit's y, with NaN in missing cells and none beyond
// that limit. A row's result depends on no other row, and one with no cell gets the prior.
Latents place_rows(const FrozenGplvm& model, const Matrix& rows, const kernels::Backend& backend);

// The same rows and model, as the kernels take them.
kernels::PlacementProblem placement_problem(const FrozenGplvm& model, const Matrix& rows);

}  // namespace latentsweep::engine
