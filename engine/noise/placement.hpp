// Places new rows in a fitted GPLVM; docs/noise-placement.md has the derivation.
#pragma once

#include <span>

#include "engine/noise/frozen_model.hpp"

namespace latentsweep::engine {

// `rows` has the units and the column order of the fit's y, with NaN in missing cells. A row's
// result depends on no other row, and one with no cell gets the prior. Throws InputError.
Latents place_rows(const FrozenGplvm& model, const Matrix& rows);

// What placing a row maximises. `latent` holds Q means and then Q variances, as does `gradient`,
// which is overwritten.
double row_bound(const FrozenGplvm& model, std::span<const double> row,
                 std::span<const double> latent, std::span<double> gradient);

}  // namespace latentsweep::engine
