// Whether a table's first row, and its first column, hold names.
#pragma once

#include <string>
#include <vector>

#include "host/input/sample.hpp"

namespace latentsweep::host {

enum class FirstRow { names, counts_columns, sample, unclear };

// A wrong guess would lose a sample or invent one, so it takes evidence that all points one way.
// The grid has a row for each sample, all of one length.
FirstRow judge_first_row(const Grid& grid);

// Whether the first column, from `first_row` down, holds distinct text or, if `numbered`, rising
// whole numbers.
bool first_column_names_rows(const Grid& grid, std::size_t first_row, bool numbered);

// Whether they run 0, 1, 2 or 1, 2, 3, as pandas and R name rows and columns.
bool counts_upward(const std::vector<std::string>& cells);

std::string without_digits(std::string text);

}  // namespace latentsweep::host
