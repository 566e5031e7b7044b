// Writes CSV a cell at a time, so that no table is ever whole in memory.
#pragma once

#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

// Numbers read back exactly, and no text can run as a spreadsheet's formula.
class CsvWriter {
 public:
  explicit CsvWriter(ByteSink sink) : sink_(std::move(sink)) {}

  void add(const engine::Cell& cell);
  template <class T>
  void add_each(const std::vector<T>& cells) {
    for (const T& cell : cells) add(cell);
  }

  // Hands the row to the sink.
  void end_row();

 private:
  ByteSink sink_;
  std::string row_;  // with a comma after each cell
};

// A written cell's text, without the apostrophes that keep it from running as a formula.
std::string as_given(std::string_view cell);

}  // namespace latentsweep::host
