// The kinds of study that host_tests has beside the real ones. `bake` and `roast` have only
// options, and `gain` runs as a test's script says.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/options/study_kind.hpp"

namespace latentsweep::host {

struct OvenSettings {
  enum class Oven { gas, electric };

  std::vector<Index> sizes = {};
  std::vector<double> heat_levels = {0.5, 1};
  Oven oven = Oven::gas;
};

// Trial k at gain g keeps the model g + k.
struct GainSettings {
  enum class Law { linear, square };

  std::vector<std::string> tags = {};
  std::optional<std::string> truth = {};
  double offset = 0;
  Index gain = 10;
  std::optional<std::string> caption = {};
  Law law = Law::linear;  // the last option, which a test may take away or change
};

OptionTable declared(Of<OvenSettings>);
OptionTable declared(Of<GainSettings>);

// What a test makes the gain study do, and what that was last opened with.
struct Script {
  bool broken_summary = false;
  Index failing_trial = 2;
  std::function<void(engine::Snapshots& snapshots)> during_batch = [](engine::Snapshots&) {};
  std::function<void()> during_summary = [] {};
  std::atomic<Index> trials_run = 0;
  Data data = {};
  GainSettings settings = {};
};

// Puts the gain study back as it was first, to follow this script. Returns its entry among
// `study_kinds()`, for a test to change.
StudyKind& fresh_gain_kind(Script& script);

}  // namespace latentsweep::host
