#include "host/input/table_checks.hpp"

#include <fmt/format.h>

#include <set>

#include "host/input/formats/bytes.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// `a.csv, line 3, column "b": "x"`
std::string first_cell(const Sheet& sheet, const Sightings& seen) {
  return fmt::format("{}, {}: {}", sheet.source(), sheet.place(seen.first_record, seen.position),
                     in_quotes(seen.first_cell));
}

const char* mark_name(char mark) {
  return mark == '.' ? "point" : "comma";
}

struct Magnitudes {
  double largest_whole = 0;  // of those under a thousand
  double largest_fraction = 0;
  Index thousands = 0;
};

// A column without the mark says nothing about it, and is not gone through.
Magnitudes magnitudes_of(const Tally& column, const ColumnView& values) {
  Magnitudes seen;
  for (Index row = 0; column.holds_mark && row < values.rows; ++row) {
    const double size = std::abs(values[row]);
    double& largest = is_whole(size) ? seen.largest_whole : seen.largest_fraction;
    if (size >= 1000) ++seen.thousands;
    if (size < 1000) largest = std::max(largest, size);
  }
  return seen;
}

// Refuses numbers that mix the two marks, or could be read with either. Says how they were read.
void check_decimal_mark(const ScannedTable& table, const Tallies& columns, char mark,
                        std::vector<std::string>& notes) {
  constexpr const char* kChoose =
      "Use --decimal . if the file's decimal mark is the point, and --decimal , if it is the "
      "comma.";
  const Sheet& sheet = table.sheet;
  const std::string& source = sheet.source();
  const char separator = sheet.form().separator;
  const bool given = table.rules.form.decimal.has_value();
  const bool marked = std::ranges::any_of(columns, &Tally::marked);
  if (const Sightings other = sightings_in(columns, &Oddities::other_mark); other.count > 0) {
    throw InputError(
        fmt::format("{} is not a number {} a decimal {}.", first_cell(sheet, other),
                    given ? "with" : "like the file's others, which have", mark_name(mark)),
        given ? kChoose
              : "Write every number with the same decimal mark, or leave the column out with "
                "--drop.");
  }
  double largest_fraction = 0;
  for (const Tally* column : columns) {
    if (marked && column->odd().grouped.count == 0) continue;
    const Sightings grouped = sightings_in({column}, &Oddities::grouped);
    const ColumnView values = table.scan.view(*column);
    const auto [whole, fraction, thousands] = magnitudes_of(*column, values);
    largest_fraction = std::max(largest_fraction, fraction);
    // One 1,234 among numbers like 1.231 is more likely a slip than a thousandfold outlier.
    const bool slip = thousands == grouped.count && fraction > 0 &&
                      std::max(whole, fraction) < 100 && 10 * thousands < values.rows;
    if (!given && grouped.count > 0 && (!marked || slip)) {
      throw InputError(
          fmt::format("{} may be {} or {}.", first_cell(sheet, grouped),
                      numeral(grouped.first_cell, mark).value_or(NAN),
                      numeral(grouped.first_cell, other_mark(mark)).value_or(NAN)),
          marked ? fmt::format("Correct it, or use --decimal {} if its digits are grouped.", mark)
                 : kChoose);
    }
    // 987 beside 1.234, where every fraction in the file has three digits.
    const bool may_be_groups = thousands == 0 && fraction > 1 && whole >= 100 && whole > fraction;
    if (!given && !marked && separator != 0 && separator != ',' && may_be_groups) {
      throw InputError(
          fmt::format(
              "{}, column {}: every {} has three digits after it, so it may group thousands.",
              source, column_title(sheet.header(), column->position), mark_name(mark)),
          kChoose);
    }
  }

  if (mark == ',' && (marked || largest_fraction > 0)) {
    notes.push_back(fmt::format("The numbers of {} have a decimal comma.", source));
  }
  if (!given && !marked && separator != 0 && largest_fraction > 1) {
    notes.push_back(fmt::format(
        "In {}, every {} has three digits after it; if it groups thousands, use --decimal {}.",
        source, mark_name(mark), mark_name(other_mark(mark))));
  }
  for (const auto kind : {&Oddities::grouped, &Oddities::percent}) {
    const std::string cell = sightings_in(columns, kind).first_cell;
    if (cell.empty()) continue;
    notes.push_back(fmt::format("In {}, {} is read as {}.", source, in_quotes(cell),
                                numeral(cell, mark).value_or(NAN)));
  }
}

// Whether nearly every pair of the two columns' values occurs, and only as a few replicates.
bool cross(const Corner& grid, std::size_t one, std::size_t other) {
  std::set<std::string_view> ones;
  std::set<std::string_view> others;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const std::vector<SampleCell>& row : std::span(grid).subspan(1)) {
    pairs.emplace(*ones.emplace(row[one].text).first, *others.emplace(row[other].text).first);
  }
  return std::min(ones.size(), others.size()) >= 3 && pairs.size() >= 24 &&
         grid.size() <= 4 * pairs.size() + 1 && 5 * pairs.size() >= 4 * ones.size() * others.size();
}

// They would pass for a sample, and a far outlying one, or below a transposed table for a feature.
void check_no_totals(const ScannedTable& table) {
  constexpr Index kFooterLines = 4;
  const Sheet& sheet = table.sheet;
  if (sheet.transposed() && !table.choice.named && !table.features.empty()) {
    const std::string& last = sheet.header()[table.features.back()->position];
    if (names_a_summary(last)) {
      throw InputError(
          fmt::format("{}: the row {} looks like a summary of the others, not a feature.",
                      sheet.source(), in_quotes(last)),
          fmt::format("Use --drop {}, or rename it if it is a feature.", shell_word(last)));
    }
  }
  for (const auto& [word, seen] : table.scan.summaries) {
    // A word that recurs, or stands higher up, names a class.
    if (seen.count > 1 || seen.first_record <= table.scan.last_record - kFooterLines) continue;
    throw InputError(
        fmt::format("{}, {}: the {} {} looks like a summary of the others, not a sample.",
                    sheet.source(), sheet.place(seen.first_record),
                    sheet.transposed() ? "column" : "row", in_quotes(word)),
        "Remove it, or rename it if it is a sample.");
  }
}

// As pandas writes two levels of names, of which the lower may be numbers.
void check_no_second_header(const ScannedTable& table) {
  if (!table.choice.row_names && !table.sheet.names_rows()) return;
  if (!table.scan.names.contains(0) || !table.sheet.has_header()) return;
  const std::vector<std::string>& names = table.scan.names.at(0);
  if (names.size() < 4 || !names[0].empty() || std::ranges::count(names, "") > 1) return;
  throw InputError(
      table.sheet.source() +
          ": the first sample has no name, unlike the others, so it may belong to the header.",
      "Give the table one line of names, or name the sample.");
}

// "sum" or "mean" where the last row holds that of the rows above it in every column; else null.
const char* summary_in_last_row(const ScannedTable& table) {
  constexpr Index kFewestRows = 5;
  constexpr double kRounding = 1e-3;  // of the column's range, since a sheet saves what it shows
  bool sums = true;
  bool means = true;
  Index varying = 0;
  for (const Tally* tally : table.features) {
    const ColumnView column = table.scan.view(*tally);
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

void check_all_are_numbers(const ScannedTable& table) {
  const Sheet& sheet = table.sheet;
  const Sightings seen = sightings_in(table.features, &Oddities::unusable);
  if (seen.count == 0) return;
  std::string remedy = "Correct it, or give it to --na if it means missing";
  if (!table.choice.new_rows) {
    remedy +=
        ", or use --drop " + drop_word({column_name(sheet.header(), seen.position), seen.position});
  }
  const bool whole_row = std::ranges::all_of(table.features, [&](const Tally* column) {
    return column->odd().unusable.first_record == seen.first_record;
  });
  if (whole_row && seen.first_record > 1 && !sheet.transposed() && sheet.form().by_hand()) {
    remedy += fmt::format(
        ". If that {} is the header, use --skip {}; if it holds the labels of the columns, use "
        "--transpose",
        sheet.form().line_word, seen.first_record - 1);
  }
  throw InputError(fmt::format("{} is not a {}number.", first_cell(sheet, seen),
                               is_numeral(seen.first_cell) ? "finite " : ""),
                   remedy + '.');
}

void settle_undetected(const ScannedTable& table, std::vector<std::string>& notes) {
  const Sightings seen = sightings_in(table.features, &Oddities::undetected);
  const std::optional<double> value = table.rules.undetected;
  if (seen.count == 0) return;
  if (!value) {
    throw InputError(
        fmt::format("{} means below detection, which is not the same as missing. The file has {}.",
                    first_cell(table.sheet, seen), counted(seen.count, "such cell")),
        "Use --undetected VALUE, often the number of cycles as in --undetected 40, or --undetected "
        "missing.");
  }
  notes.push_back(fmt::format("In {}, {} ({}) is read as {}.", table.sheet.source(),
                              in_quotes(seen.first_cell), counted(seen.count, "cell"),
                              std::isnan(*value) ? "missing" : fmt::to_string(*value)));
}

std::string missing_remedy(const ScannedTable& table) {
  if (table.choice.side_only) return "Fill them in, or use --missing drop to leave out their rows.";
  const bool model = table.rules.can_model_missing;
  if (table.choice.new_rows) {
    return fmt::format("Fill them in, or use {}--missing drop to leave their rows empty.",
                       model ? "--missing model to place their rows by the other cells, or " : "");
  }
  return fmt::format(
      "Use {}--missing drop to leave out their rows, or --drop to leave out columns.",
      model ? "--missing model to fit the cells that are there, " : "");
}

}  // namespace

void refuse_long_form(const Sheet& sheet) {
  constexpr std::size_t kWidest = 40;
  const Corner& grid = sheet.grid();
  const std::vector<std::string>& header = sheet.header();
  if (!sheet.has_header() || sheet.transposed() || header.size() > kWidest) return;
  std::vector<std::size_t> numeric;
  std::size_t value = header.size();
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (!sheet.lacks_numbers(i) && !header[i].empty()) numeric.push_back(i);
    if (is_one_of(lower_case(header[i]), "ct cq cp cт")) value = i;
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
      throw InputError(
          fmt::format(
              "{} is a long table: it has a row for each {} and {}, as a qPCR export has for "
              "each well, and not a row for each sample.",
              sheet.source(), first, second),
          fmt::format("With the samples as the index, convert it by pandas.read_csv(path, "
                      "na_values=\"Undetermined\").pivot_table(index={}, columns={}, values={})"
                      ".to_csv(\"wide.csv\"). If its rows are samples, use --accept layout.",
                      first, second, in_quotes(header[value])));
    }
  }
}

void check_cells(const ScannedTable& table, const Tallies& numbers, char mark, Input& file) {
  const Sheet& sheet = table.sheet;
  check_no_totals(table);
  check_no_second_header(table);
  check_all_are_numbers(table);
  // Totals may have no name, or one in any language. A sample can match them by chance.
  if (const char* summary = sheet.form().by_hand() ? summary_in_last_row(table) : nullptr) {
    file.doubts.push_back(
        {Check::layout,
         fmt::format("{}, {}: the last sample is the {} of the others.", sheet.source(),
                     sheet.place(table.scan.last_record), summary),
         "Remove it if it is no sample."});
  }
  check_decimal_mark(table, numbers, mark, file.notes);
  settle_undetected(table, file.notes);
}

Index count_missing(const ScannedTable& table, Sightings missing) {
  for (const Tally* column : table.features) {
    missing.merge(column->odd().missing, column->position);
    if (std::isnan(table.rules.undetected.value_or(0)))
      missing.merge(column->odd().undetected, column->position);
  }
  if (missing.count == 0 || table.rules.allow_missing) return missing.count;
  throw InputError(fmt::format("{} has {}; the first is at {}.", table.sheet.source(),
                               counted(missing.count, "missing cell"),
                               table.sheet.place(missing.first_record, missing.position)),
                   missing_remedy(table));
}

}  // namespace latentsweep::host
