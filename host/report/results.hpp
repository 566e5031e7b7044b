// What a sweep found: all that the tables and the report are written from.
#pragma once

#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/store/trial.hpp"

namespace latentsweep::host {

struct PointResults {
  std::vector<engine::Cell> axes;
  std::vector<Trial> trials;  // the finished ones, in order
};

struct StudyResults {
  std::string name;
  std::string description;
  std::vector<std::string> remarks;
  std::vector<std::string> axis_names;
  std::vector<std::string> score_names;
  std::vector<PointResults> points;  // in grid order
  engine::Findings findings;
  std::string failure = {};  // why there are no findings
  Recipe recipe = {};
};

struct SweepResults {
  std::vector<StudyResults> studies;
  std::string devices;  // a sentence
  Index planned_trials = 0;
  Index finished_trials = 0;
  std::string missing = {};  // a sentence that names the others
};

}  // namespace latentsweep::host
