#include "host/api/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/api/boundary.hpp"
#include "host/report/csv_reader.hpp"
#include "host/report/csv_writer.hpp"
#include "host/text/files.hpp"
#include "host/text/numbers.hpp"
#include "host/text/printable.hpp"
#include "host/text/words.hpp"

namespace latentsweep {
namespace {

// These hold text, even where it is empty or looks like a number.
bool is_text_column(std::string_view name) {
  return name == "message" || name == "name" || name == "class" || name == "assigned";
}

// Twice through the text, since only a column's last cell may show that it is text.
Table read_written_table(const std::filesystem::path& path) {
  host::CsvReader csv(host::read_file(path), path.string());
  Table table;
  std::vector<bool> is_text;
  csv.next();
  for (const std::string_view name : csv.fields()) {
    table.columns.push_back({host::as_given(name)});
    is_text.push_back(is_text_column(name));
  }
  while (csv.next()) {
    if (csv.fields().size() != table.columns.size()) {
      throw InputError(fmt::format(
          "{}, line {}: the row has {} fields, and the header {}.\n  latentsweep report writes the "
          "table again.",
          path.string(), csv.line(), csv.fields().size(), table.columns.size()));
    }
    for (std::size_t i = 0; i < is_text.size(); ++i) {
      const std::string_view cell = csv.fields()[i];
      if (is_text[i] || cell.empty()) continue;
      const std::optional<double> number = host::to_number(cell);
      // A double would round so long a seed.
      is_text[i] = !number || (*number >= 0x1p53 && table.columns[i].name == "seed");
    }
  }
  csv.rewind();
  for (csv.next(); csv.next();) {
    for (std::size_t i = 0; i < is_text.size(); ++i) {
      const std::string_view cell = csv.fields()[i];
      if (is_text[i]) {
        table.columns[i].texts.push_back(host::as_given(cell));
      } else {
        table.columns[i].numbers.push_back(host::to_number(cell).value_or(NAN));
      }
    }
  }
  return table;
}

}  // namespace

Status api::public_status(const host::SweepStatus& status) {
  return {status.sweep,  status.trials, status.done,    status.running,
          status.failed, status.left,   status.missing, host::status_text(status)};
}

StudyResult api::public_study(const host::WrittenStudy& written, const std::string& kind,
                              const std::vector<std::string>& axes) {
  StudyResult study{written.name,
                    kind,
                    axes,
                    {"trials", "summary"},
                    written.recommended,
                    written.summary,
                    host::printable(written.notes),
                    host::printable(written.conclusion),
                    host::printable(written.failed),
                    host::printable(written.not_converged),
                    {},
                    written.sweep};
  study.tables.insert(study.tables.end(), written.tables.begin(), written.tables.end());
  for (const engine::Curve& curve : written.curves) {
    study.curves.push_back({curve.axis, curve.score, curve.title, curve.axis_label,
                            curve.score_label, curve.logarithmic_axis, curve.references});
  }
  return study;
}

std::vector<StudyResult> api::written_studies(const std::filesystem::path& folder,
                                              const std::string& sweep) {
  const std::vector<host::WrittenStudy> records = host::read_written_studies(folder);
  std::vector<std::string> sweeps = {sweep};
  for (const host::WrittenStudy& record : records) {
    if (std::ranges::count(sweeps, record.sweep) == 0) sweeps.push_back(record.sweep);
  }
  std::vector<StudyResult> studies;
  for (const std::string& id : sweeps) {
    for (const host::PlannedStudy& planned : host::read_plan(folder, id).studies) {
      const auto record = std::ranges::find(records, planned.name, &host::WrittenStudy::name);
      if (record == records.end() || record->sweep != id) continue;
      studies.push_back(public_study(*record, planned.recipe.kind, planned.axis_names));
    }
  }
  return studies;
}

const StudyResult& Result::study(const std::string& name) const {
  if (studies.empty()) {
    throw InputError(fmt::format(
        "the sweep has no tables: {} of its {} are stored.\n  Finish it, or let report write them "
        "for the trials that are there.",
        status.done + status.failed, host::counted(status.trials, "trial")));
  }
  if (name.empty() && studies.size() == 1) return studies[0];
  std::vector<std::string> names;
  for (const StudyResult& one : studies) {
    if (one.name == name) return one;
    names.push_back(one.name);
  }
  throw InputError(
      fmt::format("{} {}.\n  Name one of {}.", folder.string(),
                  name.empty() ? "holds several studies" : "has no study " + host::in_quotes(name),
                  host::listed(names)));
}

Table Result::table(const std::string& name, const std::string& study_name) const {
  const StudyResult& owner = study(study_name);
  if (std::ranges::count(owner.tables, name) == 0) {
    throw InputError(fmt::format("study {} has no table {}.\n  Its tables are {}.",
                                 host::in_quotes(owner.name), host::in_quotes(name),
                                 host::listed(owner.tables)));
  }
  return api::guarded([&] {
    for (const host::WrittenStudy& written : host::read_written_studies(folder)) {
      if (written.name != owner.name || written.sweep == owner.sweep) continue;
      throw InputError(fmt::format(
          "another sweep has replaced the tables of {}.\n  This writes them again: latentsweep "
          "report {} --sweep {}",
          (folder / owner.name).string(), host::shell_word(folder.string()), owner.sweep));
    }
    return read_written_table(folder / owner.name / (name + ".csv"));
  });
}

SweepError::SweepError(const std::string& what, Result result, std::exception_ptr cause)
    : Error(what), result_(std::make_shared<Result>(std::move(result))), cause_(std::move(cause)) {}

}  // namespace latentsweep
