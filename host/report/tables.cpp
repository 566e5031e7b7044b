#include "host/report/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/csv_writer.hpp"
#include "host/text/numbers.hpp"

namespace latentsweep::host {
namespace {

using engine::Cell;
using engine::TrialStatus;

// Empty where there is no such column.
Cell summary_cell(const StudyResults& study, std::size_t point, const std::string& name) {
  const auto& [header, rows, more_rows] = study.findings.summary_columns;
  const auto column = std::find(header.begin(), header.end(), name);
  return column == header.end() ? Cell() : rows.at(point).at(column - header.begin());
}

// A summary's row starts with the axes and the counts.
std::vector<Cell> summary_header(const StudyResults& study) {
  std::vector<Cell> header(study.axis_names.begin(), study.axis_names.end());
  header.insert(header.end(), {"trials", "failed"});
  return header;
}

std::vector<Cell> summary_start(const PointResults& point) {
  std::vector<Cell> row = point.axes;
  row.emplace_back(std::ssize(point.trials));
  row.emplace_back(failed_trials(point));
  return row;
}

std::string rounded(double value, int digits) {
  const bool is_long = std::abs(value) >= std::pow(10.0, digits) - 0.5 && std::abs(value) < 1e9;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string readable(const std::optional<Estimate>& estimate, const Cell& otherwise) {
  if (!estimate) {
    const auto* const real = std::get_if<double>(&otherwise);
    return real != nullptr ? rounded(*real, 4) : cell_text(otherwise);
  }
  std::string mean = rounded(estimate->mean, 4);
  if (!estimate->spread) return mean;
  return mean + " ± " + rounded(estimate->spread->high - estimate->mean, 2);
}

std::size_t characters(const std::string& text) {
  return std::count_if(text.begin(), text.end(),
                       [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

std::string trial_id(const StudyResults& study, const PointResults& point, Index trial) {
  return trial_id(study.name, point.axes, trial);
}

std::string recommended_id(const StudyResults& study) {
  const std::optional<engine::TrialPlace>& place = study.findings.recommended;
  return place ? trial_id(study, study.points.at(place->point), place->trial) : "";
}

std::vector<std::string> conclusion(const StudyResults& study) {
  if (!study.failure.empty()) return {"There is none: " + study.failure};
  std::vector<std::string> sentences = study.findings.conclusion;
  if (const std::string id = recommended_id(study); !id.empty()) {
    sentences.push_back(fmt::format("The recommended fit is trial {}.", id));
  }
  return sentences;
}

std::optional<double> summary_value(const Summary& summary, std::size_t point,
                                    const std::string& name) {
  if (const auto found = summary.at(point, name)) return found->mean;
  const StudyResults& study = summary.study();
  const std::optional<double> number = to_number(cell_text(summary_cell(study, point, name)));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

void write_table(const engine::CellTable& table, const ByteSink& sink) {
  CsvWriter csv(sink);
  const auto write_row = [&csv](const auto& row) {
    csv.add_each(row);
    csv.end_row();
  };
  write_row(table.header);
  for (const std::vector<Cell>& row : table.rows) write_row(row);
  if (table.more_rows) table.more_rows(write_row);
}

void write_trials(const StudyResults& study, const ByteSink& sink) {
  CsvWriter csv(sink);
  csv.add_each<Cell>({"id", "trial", "seed", "status", "message", "device", "seconds"});
  csv.add_each(study.axis_names);
  csv.add_each(study.score_names);
  csv.end_row();
  for (const PointResults& point : study.points) {
    for (const Trial& trial : point.trials) {
      csv.add(trial_id(study, point, trial.id.trial));
      csv.add(trial.id.trial);
      csv.add(static_cast<std::int64_t>(trial.id.seed));
      csv.add(status_name(trial.result.status));
      csv.add(trial.result.message);
      csv.add(trial.device);
      csv.add(trial.seconds);
      csv.add_each(point.axes);
      for (const std::string& score : study.score_names) {
        const auto found = trial.result.scores.find(score);
        csv.add(found == trial.result.scores.end() ? Cell() : Cell(found->second));
      }
      csv.end_row();
    }
  }
}

void write_summary(const Summary& summary, const ByteSink& sink) {
  const StudyResults& study = summary.study();
  const std::vector<std::string>& more = study.findings.summary_columns.header;
  CsvWriter csv(sink);
  csv.add_each(summary_header(study));
  for (const std::string& score : study.score_names) {
    for (const char* suffix : {"_mean", "_sd", "_low", "_high"}) csv.add(score + suffix);
  }
  csv.add_each(more);
  csv.end_row();
  for (std::size_t i = 0; i < study.points.size(); ++i) {
    csv.add_each(summary_start(study.points[i]));
    for (const std::string& score : study.score_names) {
      const std::optional<Estimate> found = summary.at(i, score);
      csv.add(found ? Cell(found->mean) : Cell());
      const std::optional<Estimate::Spread> spread = found ? found->spread : std::nullopt;
      csv.add_each(spread ? std::vector<Cell>{spread->sd, spread->low, spread->high}
                          : std::vector<Cell>(3));
    }
    for (const std::string& name : more) csv.add(summary_cell(study, i, name));
    csv.end_row();
  }
}

std::string table_csv(const engine::CellTable& table) {
  std::string csv;
  write_table(table, [&csv](std::string_view piece) { csv += piece; });
  return csv;
}

TextRows readable_summary(const Summary& summary, const std::vector<std::string>& scores) {
  const StudyResults& study = summary.study();
  TextRows rows;
  const auto start_row = [&rows](const std::vector<Cell>& cells) {
    std::transform(cells.begin(), cells.end(), std::back_inserter(rows.emplace_back()), cell_text);
  };
  start_row(summary_header(study));
  for (const PointResults& point : study.points) start_row(summary_start(point));

  for (const std::string& score : scores) {
    std::vector<std::string> column = {score};
    bool any = false;
    for (std::size_t i = 0; i < study.points.size(); ++i) {
      column.push_back(readable(summary.at(i, score), summary_cell(study, i, score)));
      any = any || !column.back().empty();
    }
    for (std::size_t i = 0; any && i < rows.size(); ++i) rows[i].push_back(column[i]);
  }
  return rows;
}

std::string aligned(const TextRows& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text.append(widths[i] + 2 - characters(row[i]), ' ') += row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::vector<std::string> trials_with(TrialStatus status, const StudyResults& study, Index most) {
  std::vector<std::string> lines;
  Index count = 0;
  for (const PointResults& point : study.points) {
    for (const Trial& trial : point.trials) {
      const bool plain = status == TrialStatus::ok && trial.result.message.empty();
      if (trial.result.status != status || plain || ++count > most) continue;
      lines.push_back(
          fmt::format("{}: {}", trial_id(study, point, trial.id.trial), trial.result.message));
    }
  }
  if (count > most) {
    lines.push_back(
        fmt::format("and {} in {}/trials.csv", counted(count - most, "more trial"), study.name));
  }
  return lines;
}

}  // namespace latentsweep::host
