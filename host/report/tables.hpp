// A study's results as tables: whole ones for programs, and a short summary for people.
#pragma once

#include <string>
#include <vector>

#include "host/report/statistics.hpp"

namespace latentsweep::host {

using TextRows = std::vector<std::vector<std::string>>;  // the first is the header

// Empty where the study recommends no trial.
std::string recommended_id(const StudyResults& study);

// The study's answer, and then which trial it recommends.
std::vector<std::string> conclusion(const StudyResults& study);

// Both refer to the study.
LongTable trials_table(const StudyResults& study);
Table summary_table(const Summary& summary);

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
