// A file's table, without the titles, comments and notes around it.
#pragma once

#include "host/input/columns.hpp"
#include "host/input/sample.hpp"

namespace latentsweep::host {

// Where it starts, and how wide it is.
struct Outline {
  Index first_line = 0;
  std::size_t first_fields = 0;
  std::size_t row_fields = 0;  // of most rows
  std::size_t width = 0;       // with the row names, and without separators at the lines' ends
  Index usual_filled = 0;      // as `SampleLine::filled`
  Index titles = 0;            // lines above it that are not blank
  Index units_line = -1;       // below the header, if there is one
  bool short_header = false;
  bool commented_header = false;
  bool mark_alone = false;  // that header's # is a field of its own
  bool text_first = false;  // whether the first column holds text
  Corner grid = {};         // its top left corner

  // Whether a line that starts like a comment is a row whose name starts with #.
  bool is_row(const SampleLine& line) const;
};

// Throws InputError where the lines leave it open.
Outline find_outline(const std::vector<SampleLine>& lines, const Form& form,
                     const FormOptions& options, const std::string& source);

// What to do about a row with these many fields, in a table of that width.
std::string length_remedy(std::size_t fields, std::size_t width, const Form& form);

// Works out from the first lines where the table is, and whether it has a header. Throws InputError
// where they leave that open, and for a row of another length.
class Sheet {
 public:
  Sheet(Records& records, std::string source, const FormOptions& options);

  // An empty first name marks row names. Without a header the names are `column 1` and so on.
  const std::vector<std::string>& header() const { return header_; }
  bool has_header() const { return has_header_; }
  bool transposed() const { return transposed_; }
  const std::string& source() const { return source_; }
  const Form& form() const { return records_.form(); }

  // What the first rows suggest.
  const Corner& grid() const {
    return outline_.grid;
  }  // with the header, and a row for each sample
  std::span<const std::vector<SampleCell>> first_samples() const {
    return std::span(grid()).subspan(has_header_ ? 1 : 0);
  }
  bool names_rows() const { return names_rows_; }  // in the first column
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

    void add(Index line) { first = count++ == 0 ? line : first; }
  };

  // The sentence names the source, and then the others.
  void note(std::string_view sentence, std::string_view first = {}, std::string_view second = {});
  bool starts_with_names(const FormOptions& options);
  void find_header(const FormOptions& options);
  void find_annotations();
  void read_names();
  bool next_line();
  void take_first_line();
  bool passes_over(std::span<const Field> fields);
  bool is_note(const SampleLine& line) const;
  bool repeats_header(std::span<const Field> fields) const;
  void fit(std::span<const Field> fields);
  const char* cross_word() const { return form().line_word == "column" ? "row" : "column"; }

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
