#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

struct Labels {
  std::vector<std::string> names;     // of the classes, in order of first appearance
  std::vector<std::int32_t> classes;  // an index into `names` for each row; empty without labels
};

// A column that an option set aside, or that came from a second file. It has no missing cells.
struct SideColumn {
  std::string name;
  Labels categories;            // its cells as text
  std::vector<double> numbers;  // the same cells, where every one is a number
};

// A user's data as it was read, in the file's units. Its numbers are finite, but for a missing
// feature cell under --missing model, which is NaN (see `StudyKind::models_missing_cells`).
struct Table {
  std::string source;  // what messages call it
  Index rows = 0;
  std::vector<std::string> columns;  // the features' names
  std::vector<double> values;        // rows × columns
  Labels labels;
  // Each row's name: from the file's row names if it has them, and else its number there, from 1.
  std::vector<std::string> row_names = {};
  Labels files = {};  // which file each row came from, where there were several
  // By the key of each option given whose role is `columns` or `file`; a cell for each row.
  std::map<std::string, std::vector<SideColumn>> side = {};
};

}  // namespace latentsweep::engine
