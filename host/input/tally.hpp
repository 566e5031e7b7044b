// Turns a column's cells into numbers, and counts those that are something else.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// The cells of one kind in one column.
struct Sightings {
  Index count = 0;
  Index first_record = 0;  // as `Sheet::record`
  std::string first_cell = {};

  void add(Index record, std::string_view cell) {
    if (count++ > 0) return;
    first_record = record;
    first_cell = cell;
  }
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

  bool is_missing_word(std::string_view text) const;

  // One sample: each tally takes the cell at its position, and fills its slot.
  void read_across(std::span<const Field> cells, Index record, std::span<Tally> tallies,
                   double* slots) const;

  // One column, whose first cell has this record. `slot` may be null.
  void read_down(std::span<const Field> cells, Index record, Tally& tally, double* slot,
                 Index stride) const;

 private:
  double read(const Field& cell, Index record, Tally& tally) const;
  double read_longer(const Field& cell, Index record, Tally& tally) const;
  double read_unusual(std::string_view text, Index record, Tally& tally) const;

  char mark_;
  std::optional<double> undetected_;
  std::vector<double> missing_numbers_;
  std::vector<std::string> missing_words_;
};

}  // namespace latentsweep::host
