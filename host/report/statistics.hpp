// A study's scores, over the trials of each grid point.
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

}  // namespace latentsweep::host
