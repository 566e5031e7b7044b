#include "host/input/second_file.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/errors.hpp"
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
          .form = {.decimal = data.form.decimal, .sheet = data.form.sheet, .text_alone = true}};
}

// Names that only one file has prove nothing, and nor do numbers, which R and pandas count from
// different starts. But a name in another row, or all the same names reordered, would mislabel
// rows.
void check_row_order(const Table& data, const FileTable& file) {
  const std::vector<std::string>& ours = data.row_names;
  const std::vector<std::string>& theirs = file.table.row_names;
  const std::set known(ours.begin(), ours.end());
  const bool same_names = known == std::set(theirs.begin(), theirs.end());
  for (std::size_t row = 0; row < ours.size(); ++row) {
    if (ours[row] == theirs[row] || !known.contains(theirs[row])) continue;
    if (!same_names && to_number(theirs[row])) continue;
    throw InputError(fmt::format("{}, {} {}: the row is {}, where the data in {} has {}.",
                                 file.table.source, file.line_word, file.lines[row],
                                 in_quotes(theirs[row]), data.source, in_quotes(ours[row])),
                     "Put its rows in the order of the data.");
  }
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
  const Table& table = data.table;
  if (file.table.rows != table.rows) {
    throw InputError(
        fmt::format("{} {} has {}{}, and the data in {} has {}.", engine::flag_name(key),
                    file.table.source, counted(file.table.rows, "row"),
                    file.layout.unnamed_columns > 0 ? " and no header" : " below its header",
                    table.source, counted(table.rows, "row")),
        "Give it a header, then a row for each row of the data, in the same order.");
  }
  if (!file.table.row_names.empty()) {
    if (data.numbers_rows) name_rows(data.table);
    check_row_order(table, file);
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
