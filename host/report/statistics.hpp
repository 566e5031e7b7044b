#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/numerics/statistics.hpp"
#include "host/report/results.hpp"

namespace latentsweep::host {

using engine::Estimate;
using engine::estimate;

// A study, which must outlive it, with each score's estimate at each grid point, failed trials
// apart. Making one reads every trial, so whatever shows several scores shares one.
class Summary {
 public:
  Summary(const StudyResults& study);  // implicit, for what shows a study once

  const StudyResults& study() const { return study_; }

  // Absent where no trial has the score.
  std::optional<Estimate> at(std::size_t point, const std::string& score) const;

 private:
  const StudyResults& study_;
  std::map<std::string, std::vector<std::optional<Estimate>>> estimates_;  // by point
};

// One score of a grid point's first `most` trials that have it, failed ones apart.
std::vector<double> first_scores(const PointResults& point, const std::string& score,
                                 std::size_t most);

Index failed_trials(const PointResults& point);

}  // namespace latentsweep::host
