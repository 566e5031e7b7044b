#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "host/api/boundary.hpp"
#include "host/store/results.hpp"

namespace latentsweep {

using namespace host;

Table Table::from_rows(std::span<const double> values, std::size_t columns) {
  if (columns == 0 || values.size() % columns != 0) {
    throw InputError(fmt::format("{} numbers do not fill rows of {}.", values.size(), columns),
                     "Give the number of columns.");
  }
  Table table;
  table.columns.resize(columns);
  for (Column& column : table.columns) column.numbers.reserve(values.size() / columns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    table.columns[i % columns].numbers.push_back(values[i]);
  }
  return table;
}

const Column& Table::operator[](const std::string& name) const& {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.name == name) return column;
    names.push_back(column.name);
  }
  throw InputError(fmt::format("the table has no column {}.", in_quotes(name)),
                   suggestion(name, names, fmt::format("Its columns are {}.", listed(names))));
}

const StudyResult& Result::study(const std::string& name) const {
  if (studies.empty()) {
    throw InputError(fmt::format("the sweep has no tables: {} of its {} are stored.",
                                 status.done + status.failed, counted(status.trials, "trial")),
                     "Finish it, or let report write them for the trials that are there.");
  }
  if (name.empty() && studies.size() == 1) return studies[0];
  std::vector<std::string> names;
  for (const StudyResult& one : studies) {
    if (one.name == name) return one;
    names.push_back(one.name);
  }
  throw InputError(
      fmt::format("{} {}.", folder.string(),
                  name.empty() ? "holds several studies" : "has no study " + in_quotes(name)),
      fmt::format("Name one of {}.", listed(names)));
}

Table Result::table(const std::string& name, const std::string& study_name) const {
  const StudyResult& owner = study(study_name);
  if (std::ranges::count(owner.tables, name) == 0) {
    throw InputError(
        fmt::format("study {} has no table {}.", in_quotes(owner.name), in_quotes(name)),
        fmt::format("Its tables are {}.", listed(owner.tables)));
  }
  return guarded([&] {
    for (const WrittenStudy& written : read_written_studies(folder)) {
      if (written.name != owner.name || written.sweep != owner.sweep) continue;
      if (!written.checksums.contains(name))
        return migrate_csv_table(folder / owner.name / (name + ".csv"));
      return read_result_table(result_table_path(folder, owner.name, name),
                               written.checksums.at(name));
    }
    throw InputError(
        fmt::format("another sweep has replaced the tables of {}.", (folder / owner.name).string()),
        fmt::format("This writes them again: latentsweep report {} --sweep {}",
                    shell_word(folder.string()), owner.sweep));
  });
}

SweepError::SweepError(const std::string& what, Result result, std::exception_ptr cause)
    : Error(what), result_(std::make_shared<Result>(std::move(result))), cause_(std::move(cause)) {}

}  // namespace latentsweep
