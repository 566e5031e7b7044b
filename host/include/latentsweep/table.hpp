// Tables in memory, going in and coming out.
#pragma once

#include <cstddef>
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

struct LATENTSWEEP_API Table {
  std::vector<Column> columns = {};  // all without a name, as in a file without a header, or none
  std::vector<std::string> row_names = {};  // optional

  // `values` holds one row after another.
  static Table from_rows(std::span<const double> values, std::size_t columns);

  std::size_t rows() const {
    return columns.empty() ? 0 : columns[0].numbers.size() + columns[0].texts.size();
  }
  const Column& operator[](const std::string& name) const&;  // throws InputError
  // A copy, so that a loop over `result.table("trials")["mcc"].numbers` is safe.
  Column operator[](const std::string& name) const&& { return (*this)[name]; }
};

}  // namespace latentsweep
