// One pass over a sheet's cells.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "host/input/column_roles.hpp"
#include "host/input/sheet.hpp"
#include "host/input/tally.hpp"
#include "host/input/text_column.hpp"

namespace latentsweep::host {

// The caller says what to collect, by making the entries of `tallies`, `texts` and `names`.
struct Scan {
  std::vector<Tally> tallies;
  Index slots = 0;
  std::map<std::size_t, TextColumn> texts;  // by position
  std::map<std::size_t, std::vector<std::string>>
      names;  // by position: those that may name the rows
  bool keeps_records = false;

  Index rows = 0;
  std::vector<double> values;  // rows × slots
  std::vector<Index> records;
  Index last_record = 0;
  std::map<std::string, Sightings> summaries;  // by the word, in the first column or among `texts`
};

// Calls `check_size` before the values take more room. Throws InputError.
void scan_sheet(Sheet& sheet, const CellReader& reader,
                const std::function<void(Index rows, Index columns)>& check_size, Scan& scan);

struct NumberColumn {
  const Tally* tally = nullptr;
  ColumnView values;  // without rows where they were not kept
};

// The column that has the first such cell, or null.
const NumberColumn* earliest(const std::vector<NumberColumn>& columns, Sightings Oddities::*kind);

}  // namespace latentsweep::host
