// The lines of an ARFF file, and the words in them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/core/errors.hpp"
#include "host/input/formats/bytes.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// Blanks and comments are passed over. What it returns is valid until the next line.
class ArffWords {
 public:
  ArffWords(Bytes& text, std::string source) : text_(&text), source_(std::move(source)) {}

  // Moves to the next line that holds more than a comment; false at the end.
  bool next_line();
  void restart_line();
  void rewind();

  bool at_line_end();
  bool at(char c);
  // Passes `c` if it comes next.
  bool take(char c);
  // What is in quotes, or else all up to a comment or one of `ends`.
  Field word(std::string_view ends);

  Index line() const { return line_; }
  Index bytes_read() const { return passed_ + static_cast<Index>(next_); }
  double fraction_read() const;

  // Names the file and this line.
  engine::InputError refusal(std::string_view fault, const std::string& remedy) const;

 private:
  std::optional<std::string_view> raw_line();
  std::string_view quoted_word();

  Bytes* text_;
  std::string source_;
  std::string buffer_;
  Index passed_ = 0;      // bytes before the buffer
  std::size_t next_ = 0;  // where the next line starts in it
  bool after_return_ = false;
  Index line_ = 0;
  std::string_view whole_;
  std::string_view rest_;
  std::string unescaped_;
};

}  // namespace latentsweep::host
