// What a column's name and numbers say it is, if it is no measurement.
#pragma once

#include <functional>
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

// In a table with a column for each sample, some at either end may describe the features instead.
// Returns the first sample and the end of the samples. `cells` gives a column's first ones, or
// none.
std::pair<std::size_t, std::size_t> samples_among(
    const std::vector<std::string>& names,
    const std::function<std::vector<SampleCell>(std::size_t)>& cells);

// "sum" or "mean" where the last row holds that of the rows above it in every column; else null.
const char* summary_in_last_row(const std::vector<ColumnView>& columns);

}  // namespace latentsweep::host
