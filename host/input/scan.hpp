// One pass over a sheet's cells, which turns them into numbers and counts those that are not.
#pragma once

#include <unordered_map>

#include "host/input/dataset.hpp"
#include "host/input/sheet.hpp"

namespace latentsweep::host {

// The cells of one kind.
struct Sightings {
  Index count = 0;
  Index first_record = 0;  // as `Sheet::record`
  std::string first_cell = {};
  std::size_t position = 0;  // of that cell's column, once they are merged

  void add(Index record, std::string_view cell) {
    if (count++ > 0) return;
    first_record = record;
    first_cell = cell;
  }
  void merge(const Sightings& more, std::size_t at);
};

struct Oddities {
  Sightings missing;
  Sightings undetected;
  Sightings unusable;    // text and infinities
  Sightings other_mark;  // numbers that only the other decimal mark explains
  Sightings grouped;     // as 1,234 beside a decimal point: the other mark gives another number
  Sightings percent;
  Index infinities = 0;
};

struct Tally {
  std::size_t position = 0;
  Index slot = -1;                          // its place in a row of values, if it has one
  bool holds_mark = false;                  // in any number
  bool marked = false;                      // it holds a number that only the mark in use explains
  std::unique_ptr<Oddities> oddities = {};  // most columns have none

  const Oddities& odd() const;
  Index numbers(Index rows) const;  // of any spelling

  // A few numbers among text, as in a column of names, are text. Any more mark a column of
  // measurements with bad cells, which must not vanish from the analysis.
  bool is_text(Index rows) const { return numbers(rows) * 9 < odd().unusable.count; }
};

// Gives NaN for every cell that is no finite number.
class CellReader {
 public:
  // `missing` is --na: numbers, which match by value, and words.
  CellReader(char mark, std::optional<double> undetected, const std::vector<std::string>& missing);

  Field as_text(const Field& cell) const { return is_missing_word(cell.text) ? Field{} : cell; }

  // One sample: each tally takes the cell at its position, and fills its slot.
  void read_across(std::span<const Field> cells, Index record, std::span<Tally> tallies,
                   double* slots) const;

  // One column, whose first cell has this record. `slot` may be null.
  void read_down(std::span<const Field> cells, Index record, Tally& tally, double* slot,
                 Index stride) const;

 private:
  bool is_missing_word(std::string_view text) const;
  double read(const Field& cell, Index record, Tally& tally) const;
  double read_longer(const Field& cell, Index record, Tally& tally) const;
  double read_unusual(std::string_view text, Index record, Tally& tally) const;

  char mark_;
  std::optional<double> undetected_;
  std::vector<double> missing_numbers_;
  std::vector<std::string> missing_words_;
};

// The labels, or a column that is set aside.
class TextColumn {
 public:
  // With `literal`, only an empty cell is missing, and NA is a class.
  explicit TextColumn(bool literal) : literal_(literal) {}

  void add(Index record, const Field& cell);

  // With its numbers, if it holds nothing else. Among those, every spelling of missing counts.
  SideColumn as_side(std::string name, char mark, Sightings& missing) const;
  engine::Labels as_labels(Sightings& missing) const;

 private:
  engine::Labels classes(bool (*is_missing)(std::string_view), Sightings& missing) const;

  bool literal_;
  std::unordered_map<std::string, std::int32_t> known_;
  engine::Labels cells_;
  std::vector<Index> first_records_;  // of each distinct cell
  std::vector<double> stored_;        // its number, where the format stores one
};

// The caller says what to collect, by making the entries of `tallies`, `texts` and `names`.
struct Scan {
  std::vector<Tally> tallies;
  Index slots = 0;
  std::map<std::size_t, TextColumn> texts;                // by position
  std::map<std::size_t, std::vector<std::string>> names;  // the same, that may name the rows
  bool keeps_records = false;

  Index rows = 0;
  std::vector<double> values;  // rows × slots
  std::vector<Index> records;
  Index last_record = 0;
  std::map<std::string, Sightings> summaries;  // by the word, in the first column or among `texts`

  // Without rows where they were not kept.
  ColumnView view(const Tally& tally) const {
    return tally.slot < 0 ? ColumnView{} : ColumnView{values.data() + tally.slot, slots, rows};
  }
};

// Calls `check_size` before the values take more room. Throws InputError.
void scan_sheet(Sheet& sheet, const CellReader& reader, const SizeCheck& check_size, Scan& scan);

using Tallies = std::vector<const Tally*>;
Sightings sightings_in(const Tallies& columns, Sightings Oddities::*kind);

}  // namespace latentsweep::host
