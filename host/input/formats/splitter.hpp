// Cuts one line of delimited text into fields.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

class Splitter {
 public:
  enum class Outcome { whole, needs_more, open_quote, too_many_fields };

  struct Line {
    Outcome outcome = Outcome::whole;
    std::size_t bytes = 0;  // with its ending
    Index breaks = 1;       // more where quotes hold some
  };

  // A space stands for any run of spaces and tabs, and a newline makes each line one field.
  // `lenient` also takes single quotes, and comments that leave a quote open.
  explicit Splitter(char separator, bool lenient = true);

  // A newline must stand in memory just past `text`, so that the inner loop needs no other test.
  // `last` says that the file ends with `text`. The fields last until the next call.
  Line split(std::string_view text, bool last, std::vector<Field>& fields);

 private:
  enum class Quote { closed, literal, open, unknown };

  Quote take_quoted(const char*& at, Field& field);
  const char* closing_quote(const char* open, bool backslashes, bool one_line) const;
  std::string_view unescaped(std::string_view text, char quote, bool backslashes);
  const char* past_padding(const char* at) const;
  bool ends_field(const char* at) const;

  char separator_;
  bool lenient_;
  std::array<bool, 256> stops_{};
  std::deque<std::string> unescaped_;

  // Of the line in hand.
  const char* end_ = nullptr;
  bool last_ = false;
  bool comment_ = false;
  Index breaks_ = 0;
};

// The length of the line ending that starts `text`. Python on Windows often writes "\r\r\n".
std::size_t ending_length(std::string_view text);

}  // namespace latentsweep::host
