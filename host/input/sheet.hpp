// A file's table, without the titles, comments and notes around it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/input/columns.hpp"
#include "host/input/formats/records.hpp"
#include "host/input/outline.hpp"

namespace latentsweep::host {

// Works out from the first lines where the table is, and whether it has a header. Throws InputError
// where they leave that open, and for a row of another length.
class Sheet {
 public:
  Sheet(Records& records, std::string source, const FormOptions& options);

  // An empty first name marks row names. Without a header the names are `column 1` and so on.
  const std::vector<std::string>& header() const { return header_; }
  bool has_header() const { return has_header_; }
  bool transposed() const { return transposed_; }
  const Form& form() const { return records_.form(); }

  // What the first rows suggest.
  const Grid& grid() const { return outline_.grid; }  // with the header, and a row for each sample
  bool names_rows() const { return names_rows_; }     // in the first column
  bool lacks_numbers(std::size_t position) const;
  char likely_decimal_mark() const;

  // Goes to before the first line of data.
  void rewind();
  bool next();

  // A sample's cells or, if it is transposed, a feature's. Valid until the next line.
  std::span<const Field> cells() const { return cells_; }
  Index expected_lines() const { return records_.expected_lines(); }

  // Where its source has the sample of cell `i`, from 1: a line, or a column if it is transposed.
  Index record(std::size_t i) const {
    return transposed_ ? static_cast<Index>(i) + (has_header_ ? 2 : 1) + annotations_ : line_;
  }

  // For messages, by the source's own lines and columns: `line 3`, and `line 3, column "b"`.
  std::string place(Index record) const;
  std::string place(Index record, std::size_t position) const;

  // Sentences on what was assumed. They are complete once every line is read.
  std::vector<std::string> notes() const;
  const std::vector<LeftOut>& annotations() const { return left_out_; }

 private:
  // The lines of one kind that were passed over.
  struct Passed {
    Index count = 0;
    Index first = 0;
  };

  void find_header(const FormOptions& options);
  void find_annotations();
  void read_names();
  bool next_line();
  void take_first_line();
  bool passes_over(std::span<const Field> fields);
  bool is_note(const SampleLine& line) const;
  bool repeats_header(std::span<const Field> fields) const;
  void fit(std::span<const Field> fields);
  void pass(Passed& passed) const;
  std::string cross_word() const;

  Records& records_;
  std::string source_;
  bool transposed_;
  Outline outline_;  // its grid has a row for each sample
  std::vector<std::string> header_;
  bool has_header_ = true;
  bool names_rows_ = false;
  Index annotations_ = 0;  // columns between the names and the samples, if it is transposed
  std::size_t closing_annotations_ = 0;  // and those after the samples
  std::vector<LeftOut> left_out_;        // both
  std::vector<Index> lines_;             // of each feature, if it is transposed
  std::vector<std::string> notes_;

  Index line_ = 0;
  std::span<const Field> cells_;
  std::vector<Field> padded_;
  Index held_blanks_ = 0;  // in one column, they are missing cells if a row follows
  bool holds_row_ = false;
  Index last_blank_ = -1;
  Passed empty_, comments_, repeats_, footer_;
};

}  // namespace latentsweep::host
