#include "host/report/csv_reader.hpp"

#include <fmt/format.h>

#include "engine/core/errors.hpp"

namespace latentsweep::host {

CsvReader::CsvReader(std::string text, std::string source)
    : text_(std::move(text) + '\n'), source_(std::move(source)) {}

bool CsvReader::next() {
  const std::string_view rest(text_.data() + read_, text_.size() - 1 - read_);
  if (rest.empty()) return false;
  line_ += breaks_;
  const Splitter::Line cut = splitter_.split(rest, true, fields_);
  if (cut.outcome != Splitter::Outcome::whole) {
    throw engine::InputError(fmt::format("{}, line {}: the row is damaged.", source_, line_),
                             "latentsweep report writes the table again.");
  }
  read_ += cut.bytes;
  breaks_ = cut.breaks;
  texts_.clear();
  for (const Field& field : fields_) texts_.push_back(field.text);
  return true;
}

void CsvReader::rewind() {
  read_ = 0;
  line_ = 0;
  breaks_ = 1;
}

}  // namespace latentsweep::host
