// What a column's name and numbers say it is, if it is no measurement.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/input/sample.hpp"

namespace latentsweep::host {

// One column of a matrix. NaN is a missing cell.
struct ColumnView {
  const double* first = nullptr;
  Index stride = 1;
  Index rows = 0;

  double operator[](Index row) const { return first[row * stride]; }
};

// It starts or ends with the word `id`, as `sampleID`, `sample_id` and `Id.2` do.
bool is_id_name(std::string_view name);

struct Role {
  const char* reason = nullptr;  // null for a measurement
  bool in_format_1 = false;      // whether sweeps of that format left it out too
};

// For each of a table's columns of numbers. `starts_table` says that no other comes before them.
std::vector<Role> roles_of(const std::vector<std::string_view>& names,
                           const std::vector<ColumnView>& columns, bool starts_table);

// In a table with a column for each sample, these describe the features instead: by the names that
// gene tables give them, or by their cells, which are row `i` of the grid.
bool names_an_annotation(std::string_view name);
bool annotates_features(const Grid& grid, std::size_t i);

// "sum" or "mean" where the last row holds that of the rows above it in every column; else null.
const char* summary_in_last_row(const std::vector<ColumnView>& columns);

}  // namespace latentsweep::host
