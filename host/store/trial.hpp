// What the store keeps of the study that a trial belongs to, and what it calls the trial.
#pragma once

#include <string>

#include "engine/core/trial.hpp"
#include "host/input/layout.hpp"
#include "host/options/binding.hpp"

namespace latentsweep::host {

// What it takes to use a study's models again.
struct Recipe {
  std::string kind;
  OptionMap options = {};  // resolved
  ColumnLayout layout = {};
};

inline std::string status_name(engine::TrialStatus status) {
  if (status == engine::TrialStatus::ok) return "ok";
  return status == engine::TrialStatus::failed ? "failed" : "not_converged";
}

// Made of the trial's own coordinates, so that it stays the same when the grid grows.
inline std::string trial_id(const std::string& study, const Values& axes, Index trial) {
  std::string id = study;
  for (const OptionValue& axis : axes) id += '_' + option_text(axis);
  return id + "_t" + std::to_string(trial);
}

}  // namespace latentsweep::host
