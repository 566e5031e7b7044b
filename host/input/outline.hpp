// Where a table starts among a file's titles and comments, and how wide it is.
#pragma once

#include <string>
#include <vector>

#include "host/input/sample.hpp"

namespace latentsweep::host {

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
  bool text_first = false;  // whether the first column holds text
  Grid grid = {};           // its top left corner

  // Whether a line that starts like a comment is a row whose name starts with #.
  bool is_row(const SampleLine& line) const;
};

// Throws InputError where the lines leave it open.
Outline find_outline(const std::vector<SampleLine>& lines, const Form& form,
                     const FormOptions& options, const std::string& source);

// What to do about a row with these many fields, in a table of that width.
std::string length_remedy(std::size_t fields, std::size_t width, const Form& form);

}  // namespace latentsweep::host
