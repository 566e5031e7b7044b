// The check `counts`: raw counts need --normalize, and logarithms must not get it again.
#pragma once

#include <optional>

#include "engine/core/doubt.hpp"
#include "engine/core/table.hpp"
#include "engine/numerics/arrays.hpp"

namespace latentsweep::engine {

std::optional<Doubt> doubt_counts(const Options& options, const Table& table);

// A model keeps what kind of cells it was fitted to, before --normalize, and new rows must be of
// it.
void keep_kind_of_cells(const Table& table, Arrays& kept);
std::optional<Doubt> doubt_new_counts(const Options& options, const Arrays& kept,
                                      const Table& table);

}  // namespace latentsweep::engine
