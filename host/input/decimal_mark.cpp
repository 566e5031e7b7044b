#include "host/input/decimal_mark.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/input/columns.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

const char* mark_name(char mark) {
  return mark == '.' ? "point" : "comma";
}

struct Magnitudes {
  double largest_whole = 0;  // of those under a thousand
  double largest_fraction = 0;
  Index thousands = 0;

  // A column without the mark says nothing about it, and is not gone through.
  explicit Magnitudes(const NumberColumn& column) {
    if (!column.tally->holds_mark) return;
    const ColumnView& values = column.values;
    for (Index row = 0; row < values.rows; ++row) {
      const double size = std::abs(values[row]);
      double& largest = size == std::floor(size) ? largest_whole : largest_fraction;
      if (size >= 1000) ++thousands;
      if (size < 1000) largest = std::max(largest, size);
    }
  }
};

// One 1,234 among numbers like 1.231 is more likely a slip than a thousandfold outlier.
bool groups_stand_out(const NumberColumn& column) {
  const Magnitudes seen(column);
  return seen.thousands == column.tally->odd().grouped.count && seen.largest_fraction > 0 &&
         std::max(seen.largest_whole, seen.largest_fraction) < 100 &&
         10 * seen.thousands < column.values.rows;
}

// 987 beside 1.234, where every fraction in the file has three digits.
bool fractions_may_be_groups(const NumberColumn& column) {
  const Magnitudes seen(column);
  return seen.thousands == 0 && seen.largest_fraction > 1 && seen.largest_whole >= 100 &&
         seen.largest_whole > seen.largest_fraction;
}

bool any_marked(const std::vector<NumberColumn>& columns) {
  return std::ranges::any_of(columns,
                             [](const NumberColumn& column) { return column.tally->marked; });
}

}  // namespace

bool shows_other_mark(const std::vector<NumberColumn>& columns) {
  return !any_marked(columns) && earliest(columns, &Oddities::other_mark) != nullptr;
}

std::vector<std::string> check_decimal_mark(const std::vector<NumberColumn>& columns, char mark,
                                            bool given, const Sheet& sheet,
                                            const std::string& source) {
  const auto place = [&](const NumberColumn& column, const Sightings& seen) {
    return fmt::format("{}, {}: {}", source, sheet.place(seen.first_record, column.tally->position),
                       in_quotes(seen.first_cell));
  };
  const char* const choose =
      "Use --decimal . if the file's decimal mark is the point, and --decimal , if it is the "
      "comma.";
  if (const NumberColumn* column = earliest(columns, &Oddities::other_mark)) {
    throw InputError(
        fmt::format("{} is not a number {} a decimal {}.",
                    place(*column, column->tally->odd().other_mark),
                    given ? "with" : "like the file's others, which have", mark_name(mark)),
        given ? choose
              : "Write every number with the same decimal mark, or leave the column out with "
                "--drop.");
  }
  const bool marked = any_marked(columns);
  for (const NumberColumn& column : columns) {
    if (given) break;
    const Sightings& grouped = column.tally->odd().grouped;
    if (grouped.count > 0 && (!marked || groups_stand_out(column))) {
      throw InputError(fmt::format("{} may be {} or {}.", place(column, grouped),
                                   numeral(grouped.first_cell, mark).value_or(NAN),
                                   numeral(grouped.first_cell, other_mark(mark)).value_or(NAN)),
                       marked ? "Correct it, or use --decimal " + std::string(1, mark) +
                                    " if its digits are grouped."
                              : choose);
    }
    const char separator = sheet.form().separator;
    if (!marked && separator != 0 && separator != ',' && fractions_may_be_groups(column)) {
      throw InputError(
          fmt::format(
              "{}, column {}: every {} has three digits after it, so it may group thousands.",
              source, column_title(sheet.header(), column.tally->position), mark_name(mark)),
          choose);
    }
  }

  std::vector<std::string> notes;
  const auto has_fraction = [](const NumberColumn& column) {
    return Magnitudes(column).largest_fraction > 0;
  };
  if (mark == ',' && (marked || std::ranges::any_of(columns, has_fraction))) {
    notes.push_back(fmt::format("The numbers of {} have a decimal comma.", source));
  }
  const auto may_be_groups = [](const NumberColumn& column) {
    return Magnitudes(column).largest_fraction > 1;
  };
  if (!given && !marked && sheet.form().separator != 0 &&
      std::ranges::any_of(columns, may_be_groups)) {
    notes.push_back(fmt::format(
        "In {}, every {} has three digits after it; if it groups thousands, use --decimal {}.",
        source, mark_name(mark), mark_name(other_mark(mark))));
  }
  for (const auto kind : {&Oddities::grouped, &Oddities::percent}) {
    const NumberColumn* column = earliest(columns, kind);
    if (column == nullptr) continue;
    const std::string& cell = (column->tally->odd().*kind).first_cell;
    notes.push_back(fmt::format("In {}, {} is read as {}.", source, in_quotes(cell),
                                numeral(cell, mark).value_or(NAN)));
  }
  return notes;
}

}  // namespace latentsweep::host
