// Grids and tables for the tests that have no study.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/options/grid.hpp"
#include "host/report/rows.hpp"

namespace latentsweep::host {

// The first axis varies slowest.
inline Grid grid_of(const std::vector<std::pair<std::string, Values>>& axes) {
  OptionTable table;
  OptionMap options;
  for (const auto& [key, values] : axes) {
    table.push_back(Option{key}.swept(Option::Axis::always));
    options[key] = values;
  }
  return {table, options};
}

inline Values whole_numbers(Index first, Index last) {
  Values values;
  for (Index number = first; number <= last; ++number) values.emplace_back(number);
  return values;
}

inline std::string csv_of(const LongTable& table) {
  std::string csv;
  table(csv_writer([&csv](std::string_view piece) { csv += piece; }));
  return csv;
}

inline std::string csv_of(const Table& table) {
  return csv_of(in_one_piece(table));
}

}  // namespace latentsweep::host
