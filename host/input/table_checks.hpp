// What a table is refused for, or doubted, once its cells are read. Refusals are InputErrors.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/input/scan.hpp"
#include "host/input/table_reader.hpp"

namespace latentsweep::host {

struct ScannedTable {
  const Sheet& sheet;
  const std::string& source;
  const ReadRules& rules;
  const ColumnChoice& choice;
  const Scan& scan;
  std::vector<NumberColumn> features;
};

// Totals, and a second line of names, which would pass for data.
void check_stray_lines(const ScannedTable& table);
void doubt_unnamed_summary(const ScannedTable& table, std::vector<engine::Doubt>& doubts);

// Text and infinities among the features.
void check_cells(const ScannedTable& table);

// Refuses cells below detection, unless the rules say how to read them.
void settle_undetected(const ScannedTable& table, std::vector<std::string>& notes);

// Refuses any, unless the rules allow them. `in_texts` has those of the other columns, by position.
Index count_missing(const ScannedTable& table, const std::map<std::size_t, Sightings>& in_texts);

}  // namespace latentsweep::host
