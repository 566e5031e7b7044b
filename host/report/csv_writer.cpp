#include "host/report/csv_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

template <class Number>
void append_number(std::string& row, Number number) {
  std::array<char, 32> digits;  // a double takes at most 24
  row.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
}

// A spreadsheet that splits at semicolons or tabs does not see our quotes, so that for it a cell
// starts after each of these.
bool starts_cell(std::string_view text, std::size_t at) {
  return at == 0 || std::string_view(";\t\r\n").find(text[at - 1]) != std::string_view::npos;
}

// It looks past what a spreadsheet may strip, and past apostrophes, so that a text's own
// apostrophe is never taken for the mark.
bool may_be_formula(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  constexpr std::array kSigns = {"=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠"};
  while (!cell.empty() && cell[0] != '\n') {
    if (std::ranges::any_of(kSigns, [cell](const char* sign) { return cell.starts_with(sign); })) {
      return true;
    }
    if (cell.starts_with(kNoBreakSpace)) {
      cell.remove_prefix(kNoBreakSpace.size());
    } else if (static_cast<unsigned char>(cell[0]) <= ' ' || cell[0] == '\'' || cell[0] == '"') {
      cell.remove_prefix(1);
    } else {
      break;
    }
  }
  return false;
}

void append_text(std::string& row, std::string_view text) {
  const std::optional<double> number = to_number(text);
  if (number && std::isfinite(*number)) {
    row += text;
    return;
  }
  // Some readers trim a bare cell, or take it for a comment.
  const bool quoted = text.find_first_of(",;\"\t\r\n") != std::string_view::npos ||
                      trimmed(text) != text || text.starts_with('#');
  if (quoted) row += '"';
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_cell(text, i) && may_be_formula(text.substr(i))) row += '\'';
    row.append(text[i] == '"' ? 2 : 1, text[i]);
  }
  if (quoted) row += '"';
}

}  // namespace

std::string as_given(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const bool mark = cell[i] == '\'' && starts_cell(cell, i) && may_be_formula(cell.substr(i));
    if (!mark) text += cell[i];
  }
  return text;
}

void CsvWriter::add(const engine::Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) append_number(row_, *integer);
  if (const auto* real = std::get_if<double>(&cell)) append_number(row_, *real);
  if (const auto* text = std::get_if<std::string>(&cell)) append_text(row_, *text);
  row_ += ',';
}

void CsvWriter::end_row() {
  if (row_.size() <= 1) row_ = "\"\",";  // most readers skip a blank line
  row_.back() = '\n';
  sink_(row_);
  row_.clear();
}

}  // namespace latentsweep::host
