#include "host/report/rows.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "host/store/formulas.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

void append_number(std::string& row, double number) {
  std::array<char, 32> digits;  // a double takes at most 24
  if (!std::isnan(number))
    row.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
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

TableSink csv_writer(ByteSink sink) {
  return [sink = std::move(sink), begun = false](const Table& piece) mutable {
    std::string row;
    const auto write_row = [&](auto append_cell) {
      row.clear();
      for (const Column& column : piece.columns) {
        append_cell(column);
        row += ',';
      }
      if (row.size() <= 1) row = "\"\",";  // most readers skip a blank line
      row.back() = '\n';
      sink(row);
    };
    if (!std::exchange(begun, true))
      write_row([&](const Column& column) { append_text(row, column.name); });
    for (std::size_t i = 0; i < piece.rows(); ++i) {
      write_row([&](const Column& column) {
        column.texts.empty() ? append_number(row, column.numbers.at(i))
                             : append_text(row, column.texts[i]);
      });
    }
  };
}

}  // namespace latentsweep::host
