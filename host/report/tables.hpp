// A study's results as tables: CSV for programs, and a short summary for people.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/cells.hpp"
#include "host/report/statistics.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

using TextRows = std::vector<std::vector<std::string>>;  // the first is the header

using engine::cell_text;

std::string trial_id(const StudyResults& study, const PointResults& point, Index trial);

// Empty where the study recommends no trial.
std::string recommended_id(const StudyResults& study);

// The study's answer, and then which trial it recommends.
std::vector<std::string> conclusion(const StudyResults& study);

// A score's mean at a grid point, or else the number in the summary column of that name.
std::optional<double> summary_value(const Summary& summary, std::size_t point,
                                    const std::string& name);

// Each hands `sink` a row at a time.
void write_table(const engine::CellTable& table, const ByteSink& sink);
void write_trials(const StudyResults& study, const ByteSink& sink);
void write_summary(const Summary& summary, const ByteSink& sink);

std::string table_csv(const engine::CellTable& table);

// A row for each grid point: its axes, its counts, and "mean ± half the 95% interval" of each of
// `scores` that any trial has. A summary column may stand among them.
TextRows readable_summary(const Summary& summary, const std::vector<std::string>& scores);

// In columns, for a terminal.
std::string aligned(const TextRows& rows);

// "ID: why" for each trial of that status, but one that is ok without a message;
// past `most`, one line counts the rest.
std::vector<std::string> trials_with(engine::TrialStatus status, const StudyResults& study,
                                     Index most);

}  // namespace latentsweep::host
