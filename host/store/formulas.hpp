// Where a spreadsheet would take a cell's text for a formula. Our CSV has an apostrophe there.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace latentsweep::host {

// A spreadsheet that splits at semicolons or tabs does not see our quotes, so that for it a cell
// starts after each of these.
inline bool starts_cell(std::string_view text, std::size_t at) {
  return at == 0 || std::string_view(";\t\r\n").find(text[at - 1]) != std::string_view::npos;
}

// It looks past what a spreadsheet may strip, and past apostrophes, so that a text's own
// apostrophe is never taken for the mark.
inline bool may_be_formula(std::string_view cell) {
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

}  // namespace latentsweep::host
