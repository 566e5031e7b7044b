#include "host/input/table_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/core/errors.hpp"
#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

// A spreadsheet's totals would pass for a sample, and a far outlying one. A word that recurs, or
// stands higher up, names a class.
void check_no_summary_row(const ScannedTable& table) {
  constexpr Index kFooterLines = 4;
  for (const auto& [word, seen] : table.scan.summaries) {
    if (seen.count > 1 || seen.first_record <= table.scan.last_record - kFooterLines) continue;
    throw InputError(
        fmt::format("{}, {}: the {} {} looks like a summary of the others, not a sample.",
                    table.source, table.sheet.place(seen.first_record),
                    table.sheet.transposed() ? "column" : "row", in_quotes(word)),
        "Remove it, or rename it if it is a sample.");
  }
}

// As pandas writes two levels of names, of which the lower may be numbers.
void check_no_second_header(const ScannedTable& table) {
  if (!table.choice.row_names && !table.sheet.names_rows()) return;
  if (!table.scan.names.contains(0)) return;
  const std::vector<std::string>& names = table.scan.names.at(0);
  if (!table.sheet.has_header() || names.size() < 4 || !names[0].empty() ||
      std::ranges::count(names, "") > 1) {
    return;
  }
  throw InputError(
      fmt::format("{}: the first sample has no name, unlike the others, so it may belong to the "
                  "header.",
                  table.source),
      "Give the table one line of names, or name the sample.");
}

// Below a transposed table, the totals would pass for a feature.
void check_no_summary_feature(const ScannedTable& table) {
  if (!table.sheet.transposed() || table.choice.named || table.features.empty()) return;
  const std::size_t last = table.features.back().tally->position;
  if (!names_a_summary(table.sheet.header()[last])) return;
  throw InputError(fmt::format("{}: the row {} looks like a summary of the others, not a feature.",
                               table.source, column_title(table.sheet.header(), last)),
                   fmt::format("Use --drop {}, or rename it if it is a feature.",
                               shell_word(table.sheet.header()[last])));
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

void check_stray_lines(const ScannedTable& table) {
  check_no_summary_feature(table);
  check_no_summary_row(table);
  check_no_second_header(table);
}

// Totals may have no name, or one in any language. A sample can match them by chance.
void doubt_unnamed_summary(const ScannedTable& table, std::vector<engine::Doubt>& doubts) {
  if (table.sheet.form().header != Form::Header::unknown) return;
  std::vector<ColumnView> columns;
  columns.reserve(table.features.size());
  for (const auto& [tally, values] : table.features) columns.push_back(values);
  const char* const summary = summary_in_last_row(columns);
  if (summary == nullptr) return;
  doubts.push_back({"layout",
                    fmt::format("{}, {}: the last sample is the {} of the others.", table.source,
                                table.sheet.place(table.scan.last_record), summary),
                    "Remove it if it is no sample."});
}

void check_cells(const ScannedTable& table) {
  const NumberColumn* const first = earliest(table.features, &Oddities::unusable);
  if (first == nullptr) return;
  const Sightings& seen = first->tally->odd().unusable;
  const std::string& name = table.sheet.header()[first->tally->position];
  const bool by_name =
      !name.empty() && table.sheet.has_header() && name.find(',') == std::string::npos;
  std::string remedy = "Correct it, or give it to --na if it means missing";
  if (!table.choice.new_rows) {
    remedy += ", or use --drop " +
              (by_name ? shell_word(name) : std::to_string(first->tally->position + 1));
  }
  const bool whole_row = std::ranges::all_of(table.features, [&](const NumberColumn& column) {
    return column.tally->odd().unusable.first_record == seen.first_record;
  });
  if (whole_row && seen.first_record > 1 && !table.sheet.transposed() &&
      table.sheet.form().header == Form::Header::unknown) {
    remedy += fmt::format(
        ". If that {} is the header, use --skip {}; if it holds the labels of the columns, use "
        "--transpose",
        table.sheet.form().line_word, seen.first_record - 1);
  }
  throw InputError(
      fmt::format("{}, {}: {} is not a {}number.", table.source,
                  table.sheet.place(seen.first_record, first->tally->position),
                  in_quotes(seen.first_cell), is_numeral(seen.first_cell) ? "finite " : ""),
      remedy + '.');
}

void settle_undetected(const ScannedTable& table, std::vector<std::string>& notes) {
  const NumberColumn* const first = earliest(table.features, &Oddities::undetected);
  if (first == nullptr) return;
  Index count = 0;
  for (const auto& [tally, values] : table.features) count += tally->odd().undetected.count;
  const Sightings& seen = first->tally->odd().undetected;
  if (!table.rules.undetected) {
    throw InputError(
        fmt::format("{}, {}: {} means below detection, which is not the same as "
                    "missing. The file has {}.",
                    table.source, table.sheet.place(seen.first_record, first->tally->position),
                    in_quotes(seen.first_cell), counted(count, "such cell")),
        "Use --undetected VALUE, often the number of cycles as in --undetected 40, "
        "or --undetected missing.");
  }
  notes.push_back(fmt::format(
      "In {}, {} ({}) is read as {}.", table.source, in_quotes(seen.first_cell),
      counted(count, "cell"),
      std::isnan(*table.rules.undetected) ? "missing" : fmt::to_string(*table.rules.undetected)));
}

Index count_missing(const ScannedTable& table, const std::map<std::size_t, Sightings>& in_texts) {
  Index cells = 0;
  std::pair<Index, std::size_t> first{std::numeric_limits<Index>::max(), 0};  // record, position
  const auto add = [&](std::size_t position, const Sightings& missing) {
    cells += missing.count;
    if (missing.count > 0) first = std::min(first, {missing.first_record, position});
  };
  for (const auto& [position, missing] : in_texts) add(position, missing);
  for (const auto& [tally, values] : table.features) {
    add(tally->position, tally->odd().missing);
    if (std::isnan(table.rules.undetected.value_or(0)))
      add(tally->position, tally->odd().undetected);
  }
  if (cells == 0 || table.rules.allow_missing) return cells;
  throw InputError(
      fmt::format("{} has {}; the first is at {}.", table.source, counted(cells, "missing cell"),
                  table.sheet.place(first.first, first.second)),
      missing_remedy(table));
}

}  // namespace latentsweep::host
