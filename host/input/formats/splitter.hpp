// Cuts a line of delimited text into fields, and tells what separates them.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>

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

inline bool is_break(char c) {
  return c == '\n' || c == '\r';
}

// The number of fields at which these lines hold the most numbers.
template <class Line>
std::size_t usual_length(const std::vector<const Line*>& lines) {
  std::map<std::size_t, Index> weights;
  std::size_t usual = 0;
  for (const Line* line : lines) {
    weights[line->fields] += std::max<Index>(line->numbers, 1);
    if (weights[line->fields] > weights[usual]) usual = line->fields;
  }
  return usual;
}

// From a text's first lines; `whole` says that there are no more. A space stands for any run of
// spaces and tabs.
char find_separator(std::string start, bool whole, const FormOptions& options);

// Any ASCII punctuation or blank that is no part of a number or a quote.
bool can_separate(char c);

// What is left of `1,5;2,5` or `1,5 2,5` between its commas.
bool joins_numbers(std::string_view cell);

// What --delimiter takes: the character, or a name such as "tab".
std::optional<char> separator_called(std::string_view text);

// "commas"
std::string separator_name(char separator);

}  // namespace latentsweep::host
