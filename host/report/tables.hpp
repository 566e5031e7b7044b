// A study's results as tables: whole ones for programs, and a short summary for people.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/report/results.hpp"

namespace latentsweep::host {

// A study, which must outlive it, with each score's estimate at each grid point, failed trials
// apart. Making one reads every trial, so whatever shows several scores shares one.
class Summary {
 public:
  Summary(const StudyResults& study);  // implicit, for what shows a study once

  const StudyResults& study() const { return study_; }

  // Absent where no trial has the score.
  std::optional<engine::Estimate> at(Index point, const std::string& score) const;

  // Null where the findings add no such column.
  const Column* added_column(const std::string& name) const;

  // A score's mean, or else the number in that column. NaN where there is neither.
  double value(Index point, const std::string& name) const;

 private:
  const StudyResults& study_;
  std::map<std::string, std::vector<std::optional<engine::Estimate>>> estimates_;  // by point
};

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
