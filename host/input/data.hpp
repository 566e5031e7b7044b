// A user's table as it was read.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/numerics/sparse.hpp"

namespace latentsweep::host {

// A column that an option set aside, or that came from a second file. It has no missing cells.
struct SideColumn {
  std::string name;
  engine::Labels categories;    // its cells as text
  std::vector<double> numbers;  // the same cells, where every one is a number
};

// A user's data as it was read, in the file's units. Its numbers are finite, but for a missing
// feature cell under --missing model, which is NaN.
struct Data {
  std::string source;  // what messages call it
  Index rows = 0;
  std::vector<std::string> columns;  // the features' names
  std::vector<double> values;        // rows × columns
  engine::Labels labels;
  // Each row's name: from the file's row names if it has them, and else its number there, from 1.
  std::vector<std::string> row_names = {};
  engine::Labels files = {};  // which file each row came from, where there were several
  // By the key of each option given that names columns or a second file; a cell for each row.
  std::map<std::string, std::vector<SideColumn>> side = {};
  // In place of `values`, for a study that takes it. It has no missing cell.
  std::shared_ptr<const engine::SparseMatrix> sparse = {};

  void make_dense() {
    if (sparse) values = std::exchange(sparse, {})->dense().values;
  }
};

struct Recording {
  std::string description;  // for messages
  std::string group;        // its value of --group, if any
  std::vector<Index> rows;  // in the table's order
};

// One for each file and group, in order of first appearance.
std::vector<Recording> find_recordings(const Data& table);

// The columns that a study was given, as far as it takes to find them again in another file.
struct NamedColumn {
  std::string name;
  std::size_t position = 0;  // from 0; tells columns of one name apart
};

struct ColumnLayout {
  std::vector<NamedColumn> features;                     // none for generated data
  std::map<std::string, std::vector<NamedColumn>> side;  // by the option that set them aside
  std::size_t unnamed_columns = 0;  // how many the file had, where it had no header
};

}  // namespace latentsweep::host
