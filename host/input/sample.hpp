// The top left corner of a file, and what it shows of names, samples and features.
#pragma once

#include <functional>
#include <span>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

constexpr std::size_t kCellsOfALine = 256;  // that a sample keeps

inline bool is_whole(double number) {
  return number == std::floor(number);
}

struct SampleCell {
  enum class Kind { missing, number, undetected, text };
  Kind kind = Kind::missing;
  std::string text = {};
  double number = NAN;  // roughly, since the decimal mark is not settled yet
  bool quoted = false;

  bool is_missing() const { return kind == Kind::missing; }
  bool is_number() const { return kind == Kind::number; }
  bool is_text() const { return kind == Kind::text; }
};

using Corner = std::vector<std::vector<SampleCell>>;

struct SampleLine {
  Index line = 0;
  std::size_t fields = 0;
  std::size_t width = 0;  // up to the last field that is not empty
  bool comment = false;   // it starts like one
  // Of the cells kept.
  std::vector<SampleCell> cells = {};
  Index filled = 0;
  Index numbers = 0;
  bool starts_with_text = false;  // in its first cell that is not empty

  bool blank() const { return width == 0; }
};

SampleLine sample_line(std::span<const Field> fields, Index line);

// The first thousand lines below line `skip`, or fewer where they are long.
std::vector<SampleLine> take_sample(Records& records, Index skip);

// With #, //, "% " or Markdown's ```.
bool starts_like_comment(std::span<const Field> fields);

// A stored number is written as the shortest text that reads back exactly.
std::string field_text(const Field& field);

enum class FirstRow { names, counts_columns, sample, unclear };

// A wrong guess would lose a sample or invent one, so it takes evidence that all points one way.
// The grid has a row for each sample, all of one length.
FirstRow judge_first_row(const Corner& grid);

// Whether the first column, from `first_row` down, holds distinct text or, if `numbered`, rising
// whole numbers.
bool first_column_names_rows(const Corner& grid, std::size_t first_row, bool numbered);

// Whether they run 0, 1, 2 or 1, 2, 3, as pandas and R name rows and columns.
bool counts_upward(const std::vector<std::string>& cells);

std::string without_digits(std::string text);

// One column of a matrix. NaN is a missing cell.
struct ColumnView {
  const double* first = nullptr;
  Index stride = 1;
  Index rows = 0;

  double operator[](Index row) const { return first[row * stride]; }
};

// It starts or ends with the word `id`, as `sampleID`, `sample_id` and `Id.2` do.
bool is_id_name(std::string_view name);

struct Role {
  const char* reason = nullptr;  // null for a measurement
  bool in_format_1 = false;      // whether sweeps of that format left it out too
};

// For each of a table's columns of numbers. `starts_table` says that no other comes before them.
std::vector<Role> roles_of(const std::vector<std::string_view>& names,
                           const std::vector<ColumnView>& columns, bool starts_table);

// In a table with a column for each sample, some at either end may describe the features instead.
// Returns the first sample and the end of the samples. `cells` gives a column's first ones, or
// none.
std::pair<std::size_t, std::size_t> samples_among(
    const std::vector<std::string>& names,
    const std::function<std::vector<SampleCell>(std::size_t)>& cells);

}  // namespace latentsweep::host
