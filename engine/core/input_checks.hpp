// The checks of options and data that every study makes. All throw InputError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/options.hpp"
#include "engine/core/table.hpp"
#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// 1 and "row" give "1 row", and 2 gives "2 rows".
std::string count_of(Index count, const std::string& noun);

// There must be a file or `generate`, and not both; `samples` goes with `generate`.
void check_source(const Options& options, const std::optional<Table>& data,
                  const std::string& example_generator);

// A table that is fit to study.
struct CheckedTable {
  std::string source;
  Matrix x;  // without the constant columns, among which are those with nothing observed
  Labels labels;
  std::vector<Index> constant_columns = {};  // their places among the features, ascending
};

CheckedTable check_table(Table table, std::vector<std::string>& remarks);

// `rank` is that of x, or at least `latents`.
void check_latents(Index latents, const std::string& source, const Matrix& x, Index rank);

// Of new rows. `trained` is as a model keeps it, so it may be any number.
void check_feature_count(const Table& table, double trained);

}  // namespace latentsweep::engine
