// What a sweep was asked to compute. Every `folder` in host/store is the
// sweep's, and the formats are in docs/store.md. Reading throws InputError for a file that is
// absent, newer or damaged; writing throws OutputError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <latentsweep/study.hpp>

#include "engine/core/trial.hpp"
#include "host/input/data.hpp"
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

struct PlannedPoint {
  Values axes;
  std::string key;  // of all that decides its trials' numbers: data, options and seed
  double cost = 0;
  Index trials = 0;  // in an adaptive study, up to its latest round
};

struct PlannedStudy {
  std::string name;
  Recipe recipe;
  std::vector<Remark> remarks = {};
  std::string data = {};       // the stored table's name; empty for generated data
  std::string data_hash = {};  // of its cells, wherever they were read from
  std::vector<std::string> axis_names = {};
  std::vector<PlannedPoint> points = {};
  std::uint64_t seed = 0;
  Index trials = 0;  // at each point
  bool adaptive = false;

  Index trials_at(Index point) const { return adaptive ? points[point].trials : trials; }
};

struct Plan {
  std::string id = {};  // follows from the studies
  std::vector<PlannedStudy> studies = {};
  std::string spec = {};  // the text of spec.toml
  std::string device;     // as --device
  Index spec_format = 1;

  Index trials() const;
};

// Made of the trial's own coordinates, as in trials.csv.
std::string trial_id(const PlannedStudy& study, Index point, Index trial);

// Whether a file is named as the store names its segments, tables and plans.
bool is_hashed_name(const std::string& name);

bool has_store(const std::filesystem::path& folder);
std::vector<std::string> plan_ids(const std::filesystem::path& folder);

// An empty `id` means the latest.
Plan read_plan(const std::filesystem::path& folder, const std::string& id = "");

// It becomes the latest.
void write_plan(const std::filesystem::path& folder, const Plan& plan);

}  // namespace latentsweep::host
