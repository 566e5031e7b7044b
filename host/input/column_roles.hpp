// What a column's name and numbers say it is, if it is no measurement.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/portable.hpp"

namespace latentsweep::host {

// One column of a matrix. NaN is a missing cell.
struct ColumnView {
  const double* first = nullptr;
  Index stride = 1;
  Index rows = 0;

  double operator[](Index row) const { return first[row * stride]; }
};

// In lower case: `sampleID`, `sample_id` and `Sample.Id` give "sample" and "id".
std::vector<std::string> words_of(std::string_view name);

bool is_id_name(std::string_view name);

// "IDs" or "dates", or else null. `first` says that it is the table's first column.
const char* role_of_numbers(std::string_view name, const ColumnView& column, bool first);

// "sum" or "mean" where the last row holds that of the rows above it in every column; else null.
const char* summary_in_last_row(const std::vector<ColumnView>& columns);

}  // namespace latentsweep::host
