#include "host/input/column_roles.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

bool is_whole(const ColumnView& column) {
  for (Index row = 0; row < column.rows; ++row) {
    if (!std::isnan(column[row]) && column[row] != std::floor(column[row])) return false;
  }
  return true;
}

bool counts_rows(const ColumnView& column) {
  for (Index row = 0; row < column.rows; ++row) {
    if (column[row] != static_cast<double>(row) + (column[0] == 1 ? 1 : 0)) return false;
  }
  return true;
}

bool rises(const ColumnView& column) {
  for (Index row = 1; row < column.rows; ++row) {
    if (!(column[row] > column[row - 1])) return false;
  }
  return true;
}

// These may also name a measurement: NO is nitric oxide.
bool may_name_ids(const std::vector<std::string>& words) {
  constexpr std::array kWords = {"index",  "idx",     "row",     "rownames", "no",   "nr",
                                 "num",    "number",  "obs",     "sample",   "case", "record",
                                 "serial", "subject", "patient", "unnamed",  "well", "cell"};
  const auto known = [&](const std::string& word) {
    return (word == "0" && words.size() > 1) ||
           std::ranges::count(kWords, word) > 0;  // pandas writes "Unnamed: 0"
  };
  return std::ranges::all_of(words, known);
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  char last = ' ';
  for (const char c : name) {
    const bool upper = c >= 'A' && c <= 'Z';
    const bool in_word =
        upper || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0;
    if (upper && last >= 'a' && last <= 'z') spaced += ' ';
    spaced += in_word ? c : ' ';
    last = c;
  }
  std::vector<std::string> words = split(lower_case(spaced), ' ');
  std::erase(words, "");
  return words;
}

bool is_id_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() &&
         (words.front() == "id" || words.back() == "id" || words.back() == "rowid");
}

const char* role_of_numbers(std::string_view name, const ColumnView& column, bool first) {
  constexpr Index kFewestCounted = 8;
  if (is_id_name(name) && is_whole(column)) return "IDs";
  const std::vector<std::string> words = words_of(name);
  if (!words.empty() &&
      (words.back() == "date" || words.back() == "timestamp" || words.back() == "datetime") &&
      column[0] > 1e4) {  // as 20240131, a spreadsheet's day number, or seconds since 1970
    return "dates";
  }
  if (column.rows >= 3 && may_name_ids(words) && rises(column) && is_whole(column)) return "IDs";
  return first && column.rows >= kFewestCounted && counts_rows(column) ? "IDs" : nullptr;
}

const char* summary_in_last_row(const std::vector<ColumnView>& columns) {
  constexpr Index kFewestRows = 5;
  constexpr double kRounding = 1e-3;  // of the column's range, since a sheet saves what it shows
  bool sums = true;
  bool means = true;
  Index varying = 0;
  for (const ColumnView& column : columns) {
    if (column.rows < kFewestRows) return nullptr;
    double sum = 0;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    Index present = 0;
    for (Index row = 0; row + 1 < column.rows; ++row) {
      if (std::isnan(column[row])) continue;
      sum += column[row];
      least = std::min(least, column[row]);
      most = std::max(most, column[row]);
      ++present;
    }
    if (!(least < most)) continue;
    ++varying;
    const auto is_last = [&](double value) {
      return std::abs(column[column.rows - 1] - value) <= kRounding * (most - least);
    };
    sums = sums && is_last(sum);
    means = means && is_last(sum / present);
    if (!sums && !means) return nullptr;
  }
  return varying < 2 ? nullptr : sums ? "sum" : "mean";
}

}  // namespace latentsweep::host
