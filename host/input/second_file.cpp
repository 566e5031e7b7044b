#include "host/input/second_file.hpp"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/input/table_rows.hpp"
#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using engine::Labels;
using engine::SideColumn;
using engine::Table;

// The options that describe a layout are the data's alone.
ReadRules second_file_rules(const ReadRules& data) {
  return {.allow_missing = data.allow_missing,
          .keeps_keys = true,
          .form = {.decimal = data.form.decimal,
                   .sheet = data.form.sheet,
                   .encoding = data.form.encoding,
                   .text_alone = true}};
}

// As R and pandas number rows, also in tables that were joined.
bool only_count(const RowNames& names) {
  Index last = -1;
  return std::ranges::all_of(names.cells, [&](const std::string& cell) {
    const Index before = std::exchange(last, to_index(cell).value_or(-2));
    return last == before + 1 || last == 0 || last == 1;
  });
}

// The row of `theirs` for each of ours; none unless each has exactly one.
std::vector<Index> rows_named(const RowNames& ours, const RowNames& theirs) {
  const bool alike = ours.cells == theirs.cells;
  std::unordered_map<std::string_view, Index> places;
  for (const std::string& name : theirs.cells) {
    if (!places.emplace(name, std::ssize(places)).second && !alike) return {};
  }
  std::vector<Index> rows;
  for (const std::string& name : ours.cells) {
    if (!places.contains(name)) return {};
    rows.push_back(alike ? std::ssize(rows) : places[name]);
  }
  return rows;
}

void reorder(FileTable& file, const std::vector<Index>& rows) {
  const auto pick = [&rows](auto& cells) {
    auto all = std::exchange(cells, {});
    for (std::size_t i = 0; i < rows.size() && !all.empty(); ++i) cells.push_back(all[rows[i]]);
  };
  pick(file.lines);
  for (SideColumn& column : file.table.side.begin()->second) {
    pick(column.numbers);
    pick(column.categories.classes);
    append_classes(column.categories, std::exchange(column.categories, {}));
  }
  file.table.rows = std::ssize(rows);
}

// By name where it can be. An index that only counts the rows is no name, but the same numbers in
// another order show that one of the files was shuffled.
void join_rows(FileTable& data, FileTable& file) {
  std::optional<engine::Doubt> doubt;
  for (const RowNames& ours : data.keys) {
    for (const RowNames& theirs : file.keys) {
      const std::vector<Index> rows = rows_named(ours, theirs);
      const auto is_index = [](const RowNames& names) {
        return !names.titled && only_count(names);
      };
      if (!rows.empty() && !is_index(ours) && !is_index(theirs)) {
        if (ours.cells == theirs.cells) return;
        data.notes.push_back(
            fmt::format("The rows of {} are joined by their names.", file.table.source));
        return reorder(file, rows);
      }
      const auto [mine, other] = std::ranges::mismatch(ours.cells, theirs.cells);
      if (mine == ours.cells.end() || other == theirs.cells.end() || doubt) continue;
      if (rows.empty() && (only_count(ours) || only_count(theirs))) continue;
      doubt = {
          "order",
          fmt::format("{}, {} {}: the row is {}, where the data in {} has {}, and the names do not "
                      "join the two.",
                      file.table.source, file.line_word, file.lines[other - theirs.cells.begin()],
                      in_quotes(*other), data.table.source, in_quotes(*mine)),
          "Give the rows the same names in both, in any order; otherwise they are paired by "
          "position."};
    }
  }
  if (doubt) data.doubts.push_back(*doubt);
}

// The column that holds a row's only 1, or `kMissingClass` where a cell is missing.
std::int32_t hot_column(const FileTable& file, Index row) {
  const std::vector<SideColumn>& columns = file.table.side.at("labels");
  const auto refuse = [&](const std::string& fault) {
    return InputError(
        fmt::format("{}, {} {}: {}.", file.table.source, file.line_word, file.lines[row], fault),
        "Give --labels one column of labels, or a column for each class with one 1 "
        "in each row and 0 elsewhere. If the first column holds row names, leave its "
        "name empty.");
  };
  std::vector<std::int32_t> hot;
  for (std::int32_t i = 0; i < std::ssize(columns); ++i) {
    const Labels& cells = columns[i].categories;
    if (cells.classes[row] == kMissingClass) return kMissingClass;
    const std::string& cell = cells.names[cells.classes[row]];
    const std::optional<double> number =
        numeral(cell, cell.find(',') == std::string::npos ? '.' : ',');
    if (number == 1.0 || lower_case(cell) == "true") {
      hot.push_back(i);
    } else if (number != 0.0 && lower_case(cell) != "false") {
      throw refuse(fmt::format("the labels have {} columns, and {} is neither 0 nor 1",
                               columns.size(), in_quotes(cell)));
    }
  }
  if (hot.size() != 1) throw refuse(fmt::format("the row marks {} classes", hot.size()));
  return hot[0];
}

}  // namespace

FileTable read_second_file(FileTable& data, const std::string& key, const engine::Options& options,
                           const ReadRules& rules, const TableSource& read) {
  const auto path = options.get<std::string>(key);
  const auto choose = [&key](const std::vector<std::string>& header) {
    return choose_all_aside(header, key);
  };
  FileTable file = read(path, choose, second_file_rules(rules));
  join_rows(data, file);
  const Table& table = data.table;
  if (file.table.rows != table.rows) {
    throw InputError(
        fmt::format("{} {} has {}{}, and the data in {} has {}.", engine::flag_name(key),
                    file.table.source, counted(file.table.rows, "row"),
                    file.layout.unnamed_columns > 0 ? " and no header" : " below its header",
                    table.source, counted(table.rows, "row")),
        "Give it a header, then a row for each row of the data, under its name or in the same "
        "order.");
  }
  data.missing_cells += file.missing_cells;
  append(data.notes, file.notes);
  return file;
}

void attach_labels(FileTable& data, const engine::Options& options, const ReadRules& rules,
                   const TableSource& read) {
  const FileTable file = read_second_file(data, "labels", options, rules, read);
  const std::vector<SideColumn>& columns = file.table.side.at("labels");
  data.label = data.label_place = file.table.source;
  if (columns.size() == 1) {
    data.table.labels = columns[0].categories;
    return;
  }
  Labels labels;
  for (const NamedColumn& column : file.layout.side.at("labels")) {
    const bool unnamed = column.name == name_by_position(column.position);
    labels.names.push_back(unnamed ? std::to_string(labels.names.size() + 1) : column.name);
  }
  for (Index row = 0; row < file.table.rows; ++row) labels.classes.push_back(hot_column(file, row));
  append_classes(data.table.labels, labels);
  data.label_place += " (one-hot)";
}

}  // namespace latentsweep::host
