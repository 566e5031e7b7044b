#include "host/input/long_form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/core/errors.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// Whether nearly every pair of the two columns' values occurs, and only as a few replicates.
bool cross(const Grid& grid, std::size_t one, std::size_t other) {
  std::set<std::string_view> ones;
  std::set<std::string_view> others;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const std::vector<SampleCell>& row : grid | std::views::drop(1)) {
    pairs.emplace(*ones.emplace(row[one].text).first, *others.emplace(row[other].text).first);
  }
  return std::min(ones.size(), others.size()) >= 3 && pairs.size() >= 24 &&
         grid.size() <= 4 * pairs.size() + 1 && 5 * pairs.size() >= 4 * ones.size() * others.size();
}

}  // namespace

void refuse_long_form(const Sheet& sheet, const std::string& source) {
  constexpr std::size_t kMostColumns = 40;
  const Grid& grid = sheet.grid();
  const std::vector<std::string>& header = sheet.header();
  if (!sheet.has_header() || sheet.transposed() || header.size() > kMostColumns) return;
  std::vector<std::size_t> numeric;
  std::size_t value = header.size();
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (!sheet.lacks_numbers(i) && !header[i].empty()) numeric.push_back(i);
    if (std::ranges::count(split("ct cq cp cт", ' '), lower_case(header[i])) > 0) value = i;
  }
  // An instrument adds means and thresholds beside its cycles. Elsewhere one column of values
  // shows.
  if (value == header.size() && (numeric.empty() || numeric.size() > 2)) return;
  const bool cycles = value < header.size();
  for (std::size_t text = 0; text < header.size(); ++text) {
    for (std::size_t key = 0; sheet.lacks_numbers(text) && key < header.size(); ++key) {
      if (!cycles) value = numeric.back() == key ? numeric.front() : numeric.back();
      const bool lone = numeric.size() == (sheet.lacks_numbers(key) ? 1 : 2);
      if (key == value || !(cycles || lone) || !cross(grid, text, key)) continue;
      const std::string first = in_quotes(header[std::min(text, key)]);
      const std::string second = in_quotes(header[std::max(text, key)]);
      throw engine::InputError(
          fmt::format(
              "{} is a long table: it has a row for each {} and {}, as a qPCR export has for "
              "each well, and not a row for each sample.",
              source, first, second),
          fmt::format("With the samples as the index, convert it by pandas.read_csv(path, "
                      "na_values=\"Undetermined\").pivot_table(index={}, columns={}, values={})"
                      ".to_csv(\"wide.csv\"). If its rows are samples, use --accept layout.",
                      first, second, in_quotes(header[value])));
    }
  }
}

}  // namespace latentsweep::host
