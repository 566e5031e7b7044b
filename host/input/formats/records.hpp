// What every format is read as: lines of fields, one line at a time, as the file lays them out.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// Either text in UTF-8, which may spell a number, or a number that the format stores as one. A
// boolean has both. An empty cell, and a stored NaN, have no text and no number.
struct Field {
  std::string_view text = {};
  double number = NAN;
  bool quoted = false;

  bool is_stored_number() const { return !std::isnan(number); }
  bool empty() const { return text.empty() && !is_stored_number(); }
};

// What a format knows of its own table.
struct Form {
  enum class Header {
    unknown,  // made by people: it may have titles, comments, notes and empty rows too
    present,  // the first line holds the names, and every other line is a row of data
    absent,   // every line is a row of data
  };
  std::string description;  // for `inspect`: `ARFF`, `sheet "Plate 1" of a workbook`
  Header header = Header::unknown;
  std::string line_word = "line";       // what messages call a line: "row" in a sheet or an array
  bool omits_empty_cells = false;       // at a line's end, so that a short line is no fault
  char separator = 0;                   // of delimited text; a space stands for any run of blanks
  std::vector<std::string> notes = {};  // sentences on what was assumed, naming the file
  // For each column, where the format has types: it holds no measurements, and any text is a value.
  std::vector<bool> declares_text = {};

  bool by_hand() const { return header == Header::unknown; }
  std::string place(Index line) const { return line_word + ' ' + std::to_string(line); }
  bool is_text(std::size_t column) const {
    return column < declares_text.size() && declares_text[column];
  }
};

// Holds about one line in memory, however long the file. Every call throws InputError, naming the
// file, for one that is damaged or past a limit.
class Records {
 public:
  virtual ~Records() = default;

  // Moves to the next line; false at the end.
  virtual bool next() = 0;

  // Goes back to before the first line.
  virtual void rewind() = 0;

  // Valid until the next line. An empty line may have none.
  const std::vector<Field>& fields() const { return fields_; }

  // Where its user would look for this line, from 1.
  Index line() const { return line_; }

  const Form& form() const { return form_; }

  // About how many lines there are in all, judged from those read so far; 0 where it cannot tell.
  // Never more than the file could hold.
  virtual Index expected_lines() const { return 0; }

 protected:
  std::vector<Field> fields_;
  Index line_ = 0;
  Form form_;
};

// What the user said of a file's form.
struct FormOptions {
  std::optional<char> separator = {};  // --delimiter
  std::optional<char> decimal = {};    // --decimal
  std::optional<bool> header = {};     // --header
  std::string sheet = {};              // --sheet: a sheet or an array, by name or position from 1
  std::string encoding = {};           // --encoding
  bool transposed = false;             // --transpose
  Index skip = 0;                      // --skip: lines above the table
  bool text_alone = false;             // the file may well be one column of text, as labels are
};

// What messages call the file: its path, or "standard input" for `-`.
std::string source_name(const std::string& path);

// Tells the format from the first bytes, whatever the name. Throws InputError, also for a format
// that we know and do not read.
std::unique_ptr<Records> open_records(const std::string& path, const FormOptions& options);

}  // namespace latentsweep::host
