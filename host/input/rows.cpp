// Drops a table's rows, and joins them with those of other files: below, or beside.
#include <fmt/format.h>

#include <set>
#include <unordered_map>
#include <utility>

#include "host/input/formats/bytes.hpp"
#include "host/input/matrices/matrix_file.hpp"
#include "host/input/table_reader.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Labels;

// Classes are numbered in order of first appearance, so only those that occur in `more` are added.
void append_classes(Labels& labels, const Labels& more) {
  std::unordered_map<std::string, std::int32_t> known;
  for (const std::string& name : labels.names) known.emplace(name, std::ssize(known));
  for (std::int32_t item : more.classes) {
    if (item != kMissingClass) {
      const auto [entry, is_new] = known.try_emplace(more.names[item], std::ssize(known));
      if (is_new) labels.names.push_back(entry->first);
      item = entry->second;
    }
    labels.classes.push_back(item);
  }
}

template <class T>
void pick(std::vector<T>& cells, const std::vector<Index>& rows) {
  const std::vector<T> all = std::exchange(cells, {});
  for (std::size_t i = 0; i < rows.size() && !all.empty(); ++i) cells.push_back(all[rows[i]]);
}

void pick(Labels& labels, const std::vector<Index>& rows) {
  pick(labels.classes, rows);
  append_classes(labels, std::exchange(labels, {}));
}

// The features move in place, so where there are any the rows must ascend.
void pick_rows(Input& input, const std::vector<Index>& rows) {
  Data& table = input.table;
  const Index width = std::ssize(table.columns);
  table.rows = std::ssize(rows);
  if (table.sparse) {
    table.sparse =
        std::make_shared<const engine::SparseMatrix>(select_cells(*table.sparse, rows, {}));
  } else {
    for (Index row = 0; row < table.rows; ++row) {
      for (Index i = 0; i < width; ++i)
        table.values[row * width + i] = table.values[rows[row] * width + i];
    }
    table.values.resize(table.rows * width);
  }
  pick(input.lines, rows);
  pick(table.row_names, rows);
  pick(table.labels, rows);
  pick(table.files, rows);
  for (auto& [key, columns] : table.side) {
    for (SideColumn& column : columns) {
      pick(column.categories, rows);
      pick(column.numbers, rows);
    }
  }
}

// Where `other` has each of the features of `first`.
std::vector<std::size_t> matching_features(const Data& first, const Data& other) {
  std::set<std::pair<std::string, std::size_t>> unmatched;  // by folded name
  std::set<std::pair<std::string, std::size_t>> as_spelt;
  for (std::size_t i = 0; i < other.columns.size(); ++i) {
    unmatched.emplace(folded_name(other.columns[i]), i);
    as_spelt.emplace(other.columns[i], i);
  }
  const auto differ = [](const Data& with, const std::string& name, const Data& without) {
    return InputError(fmt::format("{} has the feature {}, and {} does not.", with.source,
                                  in_quotes(name), without.source),
                      "Give every file the same columns of numbers, or list those that they "
                      "share with --columns.");
  };
  std::vector<std::size_t> order;
  for (const std::string& name : first.columns) {
    const std::string folded = folded_name(name);
    const auto alike = unmatched.lower_bound({folded, 0});
    if (alike == unmatched.end() || alike->first != folded) throw differ(first, name, other);
    const auto same = as_spelt.lower_bound({name, 0});
    order.push_back((same != as_spelt.end() && same->first == name ? same : alike)->second);
    unmatched.erase({folded, order.back()});
    as_spelt.erase({other.columns[order.back()], order.back()});
  }
  if (!unmatched.empty()) throw differ(other, other.columns[unmatched.begin()->second], first);
  return order;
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

// By name where it can be. An index that only counts the rows is no name, but the same numbers in
// another order show that one of the files was shuffled.
void join_rows(Input& data, Input& file) {
  std::optional<Doubt> doubt;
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
        return pick_rows(file, rows);
      }
      const auto [mine, other] = std::ranges::mismatch(ours.cells, theirs.cells);
      if (mine == ours.cells.end() || other == theirs.cells.end() || doubt) continue;
      if (rows.empty() && (only_count(ours) || only_count(theirs))) continue;
      doubt = {
          Check::order,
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

// A file with fewer rows, as after quality control, leaves the cells of the data's others missing.
bool join_some_rows(Input& data, Input& file) {
  for (const RowNames& ours : data.keys) {
    for (const RowNames& theirs : file.keys) {
      const std::vector<Index> places = rows_named(theirs, ours);
      if (places.empty() || only_count(theirs)) continue;
      std::vector<Index> rows(data.table.rows, file.table.rows);
      for (Index row = 0; row < file.table.rows; ++row) rows[places[row]] = row;
      file.missing_cells += data.table.rows - file.table.rows;
      file.lines.push_back(0);
      file.table.row_names.clear();
      for (auto& [key, columns] : file.table.side) {
        for (SideColumn& column : columns) {
          column.categories.classes.push_back(kMissingClass);
          if (!column.numbers.empty()) column.numbers.push_back(NAN);
        }
      }
      data.notes.push_back(
          fmt::format("The rows of {} are joined by their names.", file.table.source));
      pick_rows(file, rows);
      return true;
    }
  }
  return false;
}

// Of the options that describe a file, those of its layout are the data's alone.
Input read_second_file(Input& data, const std::string& key, const std::string& path,
                       const ReadRules& rules, const ColumnChooser& chooser = {}) {
  const auto choose = [&](const auto& header) {
    return chooser ? chooser(header) : choose_all_aside(header, key);
  };
  const FormOptions form{.decimal = rules.form.decimal,
                         .sheet = rules.form.sheet,
                         .encoding = rules.form.encoding,
                         .text_alone = true};
  Input file = read_table(path, choose,
                          {.given = {rules.given.tables},
                           .allow_missing = rules.allow_missing,
                           .keeps_keys = true,
                           .form = form});
  const bool joined =
      rules.allow_missing && file.table.rows < data.table.rows && join_some_rows(data, file);
  if (!joined) join_rows(data, file);
  const Data& table = data.table;
  if (file.table.rows != table.rows) {
    throw InputError(
        fmt::format("{} {} has {}{}, and the data in {} has {}.", flag_for(key), file.table.source,
                    counted(file.table.rows, "row"),
                    file.layout.unnamed_columns > 0 ? " and no header" : " below its header",
                    table.source, counted(table.rows, "row")),
        "Give it a header, then a row for each row of the data, under its name or in the same "
        "order. With --missing drop, it may name only some of them.");
  }
  data.missing_cells += file.missing_cells;
  append(data.notes, file.notes);
  return file;
}

// The column that holds a row's only 1, or `kMissingClass` where a cell is missing.
std::int32_t hot_column(const Input& file, Index row) {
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

void Input::keep(const std::vector<bool>& rows) {
  if (std::ranges::count(rows, false) == 0) return;
  if (names_before_dropping.empty()) table.row_names = names_before_dropping = all_row_names();
  std::vector<Index> picked;
  for (Index i = 0, row = 0; i < std::ssize(kept); ++i) {
    if (kept[i]) kept[i] = rows[row++];
    if (kept[i]) picked.push_back(row - 1);
  }
  pick_rows(*this, picked);
}

std::vector<std::string> Input::all_row_names() const {
  std::vector<std::string> names =
      names_before_dropping.empty() ? table.row_names : names_before_dropping;
  while (names.size() < kept.size()) names.push_back(std::to_string(names.size() + 1));
  return names;
}

void append_file(Input& input, Input more) {
  Data& table = input.table;
  const std::vector<std::size_t> order = matching_features(table, more.table);
  for (Index row = 0; row < more.table.rows; ++row) {
    for (const std::size_t i : order)
      table.values.push_back(more.table.values[row * order.size() + i]);
  }
  table.rows += more.table.rows;
  append(table.row_names, more.table.row_names);
  append_classes(table.labels, more.table.labels);
  append_classes(table.files, more.table.files);
  for (auto& [key, columns] : table.side) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const SideColumn& other = more.table.side.at(key).at(i);
      append_classes(columns[i].categories, other.categories);
      append(columns[i].numbers, other.numbers);
      if (std::ssize(columns[i].numbers) != table.rows) columns[i].numbers.clear();
    }
  }
  append(input.kept, more.kept);
  append(input.notes, more.notes);
  append(input.warnings, more.warnings);
  append(input.doubts, more.doubts);
  input.spared.merge(more.spared);
  input.missing_cells += more.missing_cells;
  input.keys.resize(std::min(input.keys.size(), more.keys.size()));
  for (std::size_t k = 0; k < input.keys.size(); ++k)
    append(input.keys[k].cells, more.keys[k].cells);
  std::set<std::string> known;
  for (const LeftOut& column : input.left_out) known.insert(column.name);
  for (const LeftOut& column : more.left_out) {
    if (!known.contains(column.name)) input.left_out.push_back(column);
  }
}

void attach_second_file(Input& data, const std::string& key, const std::string& path,
                        const ReadRules& rules) {
  data.table.side[key] = std::move(read_second_file(data, key, path, rules).table.side.at(key));
}

void attach_metadata(Input& data, const std::string& path, const ColumnChooser& choose,
                     const ReadRules& rules) {
  const auto aside = [&](const std::vector<std::string>& header) {
    const ColumnChoice named = choose(header);
    ColumnChoice choice = choose_all_aside(header, "labels");
    choice.side = named.side;
    choice.side["labels"] = {named.label.value_or(0)};
    return choice;
  };
  Input file = read_second_file(data, "labels", path, rules, aside);
  SideColumn labels = std::move(file.table.side.extract("labels").mapped().at(0));
  data.table.labels = std::move(labels.categories);
  data.label = labels.name;
  data.label_place = fmt::format("column {} of {}", in_quotes(labels.name), file.table.source);
  data.table.side.merge(file.table.side);
  file.layout.side.erase("labels");
  data.layout.side.merge(file.layout.side);
}

void attach_labels(Input& data, const std::string& path, const ReadRules& rules) {
  const Input file = read_second_file(data, "labels", path, rules);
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
