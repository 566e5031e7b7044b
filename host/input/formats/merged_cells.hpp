// A workbook keeps a merged cell's value in its first cell alone, and lists the ranges after them
// all.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/input/formats/records.hpp"
#include "host/input/formats/xml_reader.hpp"

namespace latentsweep::host {

constexpr Index kColumnsOfExcel = 16'384;

// `B7` is column 2 and row 7. A part that is malformed gives 0.
std::pair<Index, Index> column_and_row(std::string_view reference);

class MergedCells final : XmlReader {
 public:
  // A value spreads over the samples that it covers: down, or `across`.
  MergedCells(ZipArchive& archive, const std::string& file, bool across);

  // Rows come in order. Returns how many bytes that spelt out.
  Index fill(Index row, std::vector<Field>& fields);
  void rewind();

 private:
  struct Range {
    Index top, bottom, left, right;
    std::string text = {};
    double number = NAN;
  };

  void opened(const XmlTag& tag) override;

  bool across_;
  std::vector<Range> ranges_;
  std::size_t next_ = 0;
  std::vector<Range*> open_;
};

}  // namespace latentsweep::host
