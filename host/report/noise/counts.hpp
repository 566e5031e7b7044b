// Tables of counts. Raw ones need --normalize, and logarithms must not get it again.
#pragma once

#include <optional>

#include "engine/numerics/arrays.hpp"
#include "host/input/data.hpp"
#include "host/input/settings.hpp"
#include "host/options/binding.hpp"

namespace latentsweep::host {

// Applies --normalize, if it is given. Throws InputError for what cannot be a count.
void normalize_counts(const OptionMap& options, Data& table);

std::optional<Doubt> doubt_counts(const OptionMap& options, const Data& table);

// A model keeps what kind of cells it was fitted to, before --normalize, and new rows must be of
// it.
void keep_kind_of_cells(const Data& table, engine::Arrays& kept);
std::optional<Doubt> doubt_new_counts(const OptionMap& options, const engine::Arrays& kept,
                                      const Data& table);

}  // namespace latentsweep::host
