// The top left corner of a file, from which its layout is judged.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

constexpr std::size_t kCellsOfALine = 256;  // that a sample keeps

struct SampleCell {
  enum class Kind { missing, number, undetected, text };
  Kind kind = Kind::missing;
  std::string text = {};
  double number = NAN;  // roughly, since the decimal mark is not settled yet
  bool quoted = false;

  bool is_number() const { return kind == Kind::number; }
  bool is_text() const { return kind == Kind::text; }
};

using Grid = std::vector<std::vector<SampleCell>>;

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

}  // namespace latentsweep::host
