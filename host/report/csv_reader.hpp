// Reads back what `CsvWriter` wrote. Users' files go through host/input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/input/formats/splitter.hpp"

namespace latentsweep::host {

class CsvReader {
 public:
  // `source` is what messages call the text.
  CsvReader(std::string text, std::string source);

  // Moves to the next record; false at the end. Throws InputError.
  bool next();
  void rewind();

  // Valid until the next record.
  const std::vector<std::string_view>& fields() const { return texts_; }
  Index line() const { return line_; }

 private:
  std::string text_;  // and the newline that the splitter needs after it
  std::string source_;
  Splitter splitter_{',', false};
  std::size_t read_ = 0;
  Index line_ = 0;
  Index breaks_ = 1;  // of the record in hand
  std::vector<Field> fields_;
  std::vector<std::string_view> texts_;
};

}  // namespace latentsweep::host
