#include "host/input/dataset.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "host/input/formats/bytes.hpp"
#include "host/input/formats/splitter.hpp"
#include "host/input/table_reader.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using Missing = ReadSettings::Missing;

ReadRules read_rules(const ReadSettings& settings, const StudyNeeds& study,
                     const InputRules& given) {
  ReadRules rules{.given = given,
                  .allow_missing = settings.missing != Missing::error || given.keep_missing,
                  .can_model_missing = study.models_missing_cells,
                  .allow_long_form = settings.accepts(Check::layout),
                  .missing_values = settings.na,
                  .form = {.separator = separator_called(settings.delimiter.value_or("")),
                           .decimal = mark_called(settings.decimal.value_or("")),
                           .sheet = settings.sheet.value_or(""),
                           .encoding = settings.encoding.value_or(""),
                           .transposed = settings.transpose,
                           .skip = settings.skip.value_or(0)},
                  .layer = settings.layer.value_or(""),
                  .keeps_sparse = study.takes_sparse};
  if (settings.undetected) rules.undetected = to_number(*settings.undetected).value_or(NAN);
  if (settings.header) rules.form.header = settings.header == ReadSettings::Header::yes;
  return rules;
}

// Without their folders where that tells them apart, so that moving the data changes no result.
std::vector<std::string> file_names(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    names.push_back(std::filesystem::path(paths[i]).filename());
    for (std::size_t j = 0; j < i; ++j) {
      std::error_code unreadable;  // reading it will say why
      if (paths[i] != paths[j] && !std::filesystem::equivalent(paths[i], paths[j], unreadable))
        continue;
      throw InputError(fmt::format("{} and {} are the same file.", paths[j], paths[i]),
                       "Give each file once.");
    }
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : paths;
}

Input read_data_files(const ReadSettings& settings, const StudyNeeds& study,
                      const ReadRules& rules) {
  const std::vector<std::string>& paths = settings.data;
  const std::vector<std::string> names = file_names(paths);
  Input joined;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto choose = [&](const std::vector<std::string>& header) {
      return choose_columns(header, settings, study, source_name(paths[i]));
    };
    Input file = read_table(paths[i], choose, rules);
    if (paths.size() == 1) return file;
    file.table.files = {{names[i]}, std::vector<std::int32_t>(file.table.rows)};
    file.table.row_names = file.all_row_names();
    for (std::string& row : file.table.row_names) row.insert(0, names[i] + ':');
    if (i == 0) {
      joined = std::move(file);
    } else {
      append_file(joined, std::move(file));
    }
  }
  joined.table.source = listed(paths, 3);
  return joined;
}

// No model stands in for a missing label or side cell, so its row goes under either rule.
void apply_missing_rule(Input& input, Missing rule) {
  if (input.missing_cells == 0) return;
  const Data& table = input.table;
  std::vector<bool> complete(table.rows, true);
  for (std::size_t i = 0; rule != Missing::model && i < table.values.size(); ++i) {
    if (std::isnan(table.values[i])) complete[i / table.columns.size()] = false;
  }
  const auto require = [&complete](const engine::Labels& labels) {
    for (std::size_t row = 0; row < labels.classes.size(); ++row) {
      if (labels.classes[row] == kMissingClass) complete[row] = false;
    }
  };
  require(table.labels);
  for (const auto& [key, columns] : table.side) {
    for (const SideColumn& column : columns) require(column.categories);
  }
  input.keep(complete);
  if (table.rows > 0) return;
  if (rule == Missing::model) {
    throw InputError(table.source + ": every row lacks its label or a cell that is set aside.",
                     "Fill them in: --missing model covers only the features.");
  }
  throw InputError(table.source + ": every row has a missing cell, so --missing drop leaves none.",
                   "Use --drop to leave out the columns with the most gaps.");
}

}  // namespace

Input read_input(const ReadSettings& settings, const StudyNeeds& study, const InputRules& given) {
  // With both, the label and the columns that are set aside are the second file's.
  const bool has_metadata = settings.label && settings.labels;
  ReadSettings own = settings;
  StudyNeeds own_needs = study;
  if (has_metadata) {
    own.label.reset();
    own_needs.side_columns.clear();
  }
  ReadRules rules = read_rules(settings, study, given);
  rules.keeps_keys = settings.labels || !study.second_files.empty();
  Input data = read_data_files(own, own_needs, rules);
  if (settings.layer && !data.has_layers) {
    throw InputError(fmt::format("--layer is {}, but {} has no layers.", in_quotes(*settings.layer),
                                 data.table.source),
                     "Leave it out.");
  }
  rules.layer.clear();
  rules.keeps_sparse = false;
  for (const auto& [key, path] : study.second_files) attach_second_file(data, key, path, rules);
  const auto choose = [&](const std::vector<std::string>& header) {
    return choose_columns(header, {.label = settings.label}, study,
                          source_name(settings.labels.value_or("")));
  };
  if (has_metadata) attach_metadata(data, *settings.labels, choose, rules);
  if (settings.labels && !has_metadata) attach_labels(data, *settings.labels, rules);
  if (settings.missing != Missing::error) apply_missing_rule(data, settings.missing);
  return data;
}

Input read_new_rows(const std::string& path, const ReadSettings& settings, const StudyNeeds& study,
                    const ColumnLayout& trained, const MemoryTables& tables) {
  ReadRules rules = read_rules(settings, study, {.tables = tables});
  for (const NamedColumn& feature : trained.features) {
    if (trained.unnamed_columns == 0) rules.stand_ins.push_back(feature.name);
  }
  const auto choose = [&](const std::vector<std::string>& header) {
    ColumnChoice choice = choose_as_trained(header, trained, source_name(path));
    choice.new_rows = true;
    return choice;
  };
  Input rows = read_table(path, choose, rules);
  apply_missing_rule(rows, settings.missing);
  return rows;
}

}  // namespace latentsweep::host
