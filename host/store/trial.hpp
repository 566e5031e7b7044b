// What the store keeps of a trial, and of the study that it belongs to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/cells.hpp"
#include "engine/core/study.hpp"
#include "host/input/layout.hpp"

namespace latentsweep::host {

struct Trial {
  engine::TrialId id;
  engine::TrialResult result;
  std::string device;
  double seconds = 0;  // its share of its batch's time on the clock

  bool failed() const { return result.status == engine::TrialStatus::failed; }
};

// What it takes to use a study's models again.
struct Recipe {
  std::string kind;
  std::map<std::string, std::vector<engine::OptionValue>> options;  // resolved
  ColumnLayout layout;
};

inline std::string status_name(engine::TrialStatus status) {
  if (status == engine::TrialStatus::ok) return "ok";
  return status == engine::TrialStatus::failed ? "failed" : "not_converged";
}

// Made of the trial's own coordinates, so that it stays the same when the grid grows.
inline std::string trial_id(const std::string& study, const std::vector<engine::Cell>& axes,
                            Index trial) {
  std::string id = study;
  for (const engine::Cell& axis : axes) id += '_' + engine::cell_text(axis);
  return id + "_t" + std::to_string(trial);
}

}  // namespace latentsweep::host
