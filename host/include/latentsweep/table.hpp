// Tables in memory, going in and coming out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <latentsweep/errors.hpp>

namespace latentsweep {

// Of numbers or of text: the other stays empty. NaN and "" are missing cells.
struct Column {
  std::string name;
  std::vector<double> numbers = {};
  std::vector<std::string> texts = {};
  // In results: it counts or numbers things. A seed that a double would round is then a text.
  bool whole = false;
};

// Features of which most cells are 0, in compressed rows, as SciPy's CSR has them.
struct SparseFeatures {
  std::vector<std::string> names;        // one for each feature; all may be empty
  std::vector<std::int64_t> row_starts;  // of each row's cells, and then their number
  std::vector<std::int32_t> places;      // each cell's feature, from 0
  std::vector<double> values;
  bool is_layer = false;  // the option `layer` names where they were taken from
};

struct LATENTSWEEP_API Table {
  std::vector<Column> columns = {};  // all without a name, as in a file without a header, or none
  std::vector<std::string> row_names = {};  // optional
  // For data. `columns` then only annotate the rows, as with their labels.
  std::shared_ptr<const SparseFeatures> sparse = {};

  // `values` holds one row after another.
  static Table from_rows(std::span<const double> values, std::size_t columns);

  std::size_t rows() const {
    if (sparse) return sparse->row_starts.empty() ? 0 : sparse->row_starts.size() - 1;
    return columns.empty() ? 0 : columns[0].numbers.size() + columns[0].texts.size();
  }
  const Column& operator[](const std::string& name) const&;  // throws InputError
  // A copy, so that a loop over `result.table("trials")["mcc"].numbers` is safe.
  Column operator[](const std::string& name) const&& { return (*this)[name]; }
};

}  // namespace latentsweep
