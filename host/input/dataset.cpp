#include "host/input/dataset.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <set>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/input/formats/open.hpp"
#include "host/input/formats/separator.hpp"
#include "host/input/second_file.hpp"
#include "host/input/table_rows.hpp"
#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using engine::InputError;
using engine::OptionRole;
using engine::Table;

std::string missing_rule(const engine::Options& options) {
  return options.has("missing") ? options.get<std::string>("missing") : "error";
}

ReadRules read_rules(const engine::Options& options, const engine::StudyKind& kind) {
  const auto text = [&](const char* key) {
    return options.has(key) ? options.get<std::string>(key) : "";
  };
  ReadRules rules{.allow_missing = missing_rule(options) != "error",
                  .can_model_missing = kind.models_missing_cells,
                  .allow_long_form = engine::accepts(options, "layout"),
                  .form = {.sheet = text("sheet"),
                           .encoding = text("encoding"),
                           .transposed = options.is_set("transpose")}};
  if (options.has("na")) rules.missing_values = options.list<std::string>("na");
  if (options.has("undetected")) rules.undetected = to_number(text("undetected")).value_or(NAN);
  if (options.has("delimiter")) rules.form.separator = separator_called(text("delimiter"));
  if (options.has("decimal")) rules.form.decimal = mark_called(text("decimal"));
  if (options.has("header")) rules.form.header = text("header") == "yes";
  if (options.has("skip")) rules.form.skip = options.get<Index>("skip");
  return rules;
}

std::vector<std::string> keys_given(OptionRole role, const engine::Options& options,
                                    const std::vector<engine::OptionSpec>& declared) {
  std::vector<std::string> keys;
  for (const engine::OptionSpec& option : declared) {
    if (option.role == role && options.has(option.key)) keys.push_back(option.key);
  }
  return keys;
}

// Without their folders where that tells them apart, so that moving the data changes no result.
std::vector<std::string> file_names(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    names.push_back(fs::path(paths[i]).filename());
    for (std::size_t j = 0; j < i; ++j) {
      std::error_code unreadable;  // reading it will say why
      if (paths[i] != paths[j] && !fs::equivalent(paths[i], paths[j], unreadable)) continue;
      throw InputError(fmt::format("{} and {} are the same file.", paths[j], paths[i]),
                       "Give each file once.");
    }
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : paths;
}

void mark_file(Table& table, const std::string& name) {
  name_rows(table);
  table.files = {{name}, std::vector<std::int32_t>(table.rows)};
  for (std::string& row : table.row_names) row.insert(0, name + ':');
}

FileTable read_data_files(const engine::Options& options, const std::vector<std::string>& side_keys,
                          const ReadRules& rules, const TableSource& read) {
  const std::vector<std::string> paths = options.list<std::string>("data");
  const std::vector<std::string> names = file_names(paths);
  FileTable joined;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto choose = [&](const std::vector<std::string>& header) {
      return choose_columns(header, options, side_keys, source_name(paths[i]));
    };
    FileTable file = read(paths[i], choose, rules);
    if (paths.size() > 1) mark_file(file.table, names[i]);
    if (i == 0) {
      joined = std::move(file);
      continue;
    }
    append_rows(joined.table, file.table);
    append(joined.notes, file.notes);
    append(joined.warnings, file.warnings);
    append(joined.doubts, file.doubts);
    joined.spared.merge(file.spared);
    joined.keys.resize(std::min(joined.keys.size(), file.keys.size()));
    for (std::size_t k = 0; k < joined.keys.size(); ++k)
      append(joined.keys[k].cells, file.keys[k].cells);
    joined.missing_cells += file.missing_cells;
    std::set<std::string> known;
    for (const LeftOut& column : joined.left_out) known.insert(column.name);
    for (const LeftOut& column : file.left_out) {
      if (!known.contains(column.name)) joined.left_out.push_back(column);
    }
  }
  if (paths.size() > 1) joined.table.source = listed(paths, 3);
  return joined;
}

std::string row_name(const Table& table, Index row) {
  return table.row_names.empty() ? std::to_string(row + 1) : table.row_names[row];
}

// No model stands in for a missing label or side cell, so its row goes under either rule.
Input apply_missing_rule(FileTable file, const std::string& rule) {
  const bool modelled = rule == "model";
  const std::vector<bool> complete = complete_rows(file.table, !modelled && file.missing_cells > 0);
  Input input{std::move(file), std::vector<bool>(complete.size(), true)};
  input.keep(complete);
  const Table& table = input.table;
  if (table.rows == 0 && modelled) {
    throw InputError(table.source + ": every row lacks its label or a cell that is set aside.",
                     "Fill them in: --missing model covers only the features.");
  }
  if (table.rows == 0) {
    throw InputError(
        table.source + ": every row has a missing cell, so --missing drop leaves none.",
        "Use --drop to leave out the columns with the most gaps.");
  }
  return input;
}

ColumnChooser as_trained(const ColumnLayout& trained, const std::string& source) {
  return [&trained, &source](const std::vector<std::string>& header) {
    ColumnChoice choice = trained.features.empty() ? choose_columns(header, {}, {}, source)
                                                   : choose_as_trained(header, trained, source);
    choice.new_rows = true;
    return choice;
  };
}

}  // namespace

void Input::keep(const std::vector<bool>& rows) {
  if (std::ranges::count(rows, false) == 0) return;
  const std::vector<std::string> names = all_row_names();
  dropped_names.clear();
  for (std::size_t i = 0, row = 0; i < kept.size(); ++i) {
    kept[i] = kept[i] && rows[row++];
    if (!kept[i]) dropped_names.push_back(names[i]);
  }
  keep_rows(table, rows);
}

std::vector<std::string> Input::all_row_names() const {
  std::vector<std::string> names;
  names.reserve(kept.size());
  Index row = 0;
  auto dropped = dropped_names.begin();
  for (const bool is_kept : kept) names.push_back(is_kept ? row_name(table, row++) : *dropped++);
  return names;
}

Input read_input(const engine::Options& options, const engine::StudyKind& kind,
                 const InputRules& given) {
  const TableSource read = [&](const std::string& path, const ColumnChooser& choose,
                               const ReadRules& rules) {
    const auto table = given.tables.find(path);
    return table != given.tables.end() ? read_memory_table(*table->second, path, choose, rules)
                                       : read_table(path, choose, rules);
  };
  if (options.has("label") && options.has("labels")) {
    throw InputError("both --label and --labels are given.",
                     "Give --label for a column of the data, or --labels for a file.");
  }
  ReadRules rules = read_rules(options, kind);
  rules.allow_missing = rules.allow_missing || given.keep_missing;
  rules.check_size = given.check_size;
  rules.spares = given.spares;
  const std::vector<std::string> second_files = keys_given(OptionRole::file, options, kind.options);
  rules.keeps_keys = options.has("labels") || !second_files.empty();
  FileTable data =
      read_data_files(options, keys_given(OptionRole::columns, options, kind.options), rules, read);
  for (const std::string& key : second_files) {
    data.table.side[key] =
        std::move(read_second_file(data, key, options, rules, read).table.side.at(key));
  }
  if (options.has("labels")) attach_labels(data, options, rules, read);
  if (given.keep_missing && missing_rule(options) == "error") {
    std::vector<bool> all(data.table.rows, true);
    return {std::move(data), std::move(all)};
  }
  return apply_missing_rule(std::move(data), missing_rule(options));
}

Input read_new_rows(const std::string& path, const engine::Options& options,
                    const engine::StudyKind& kind, const ColumnLayout& trained) {
  const std::string source = source_name(path);
  return apply_missing_rule(
      read_table(path, as_trained(trained, source), read_rules(options, kind)),
      missing_rule(options));
}

Input read_new_rows(const latentsweep::Table& table, const std::string& source,
                    const engine::Options& options, const engine::StudyKind& kind,
                    const ColumnLayout& trained) {
  std::vector<std::string> names;
  for (const NamedColumn& feature : trained.features) {
    if (trained.unnamed_columns == 0) names.push_back(feature.name);
  }
  return apply_missing_rule(read_memory_table(table, source, as_trained(trained, source),
                                              read_rules(options, kind), names),
                            missing_rule(options));
}

}  // namespace latentsweep::host
