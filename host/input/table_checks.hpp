// What a table is refused for, or doubted. Refusals are InputErrors.
#pragma once

#include "host/input/scan.hpp"
#include "host/input/table_reader.hpp"

namespace latentsweep::host {

// One with a row for each measurement, as a qPCR instrument writes one for each well.
void refuse_long_form(const Sheet& sheet);

struct ScannedTable {
  const Sheet& sheet;
  const ReadRules& rules;
  const ColumnChoice& choice;
  const Scan& scan;
  const Tallies& features;
};

// Stray lines that would pass for data, cells that are no numbers, and whether the columns of
// `numbers` bear out the decimal mark that they were read with. Adds to the doubts and the notes.
void check_cells(const ScannedTable& table, const Tallies& numbers, char mark, Input& file);

// Refuses any, unless the rules allow them. `missing` has those of the columns that are no
// features.
Index count_missing(const ScannedTable& table, Sightings missing);

}  // namespace latentsweep::host
