#include "host/sweep/rounds.hpp"

#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

// Returns whether it moved.
bool advance_once(PlannedStudy& planned, const OpenStudy& opened, const Store& store) {
  std::vector<std::vector<engine::Trial>> results = stored_trials(planned, store);
  const engine::Round stored = engine::round_of(results);
  for (Index point = 0; point < std::ssize(stored); ++point) {
    if (stored[point] < planned.trials_at(point)) return false;
  }
  // On the CPU, so that the rounds do not depend on who looks.
  const engine::Round next = opened.next_round(results, *kernels::open_cpu());
  for (std::size_t point = 0; point < next.size(); ++point)
    planned.points[point].trials = next[point];
  return next != stored;
}

void set_adaptive_trials(Plan& plan, const std::function<Index(const PlannedStudy&)>& count) {
  for (PlannedStudy& study : plan.studies) {
    for (PlannedPoint& point : study.points) {
      if (study.adaptive) point.trials = count(study);
    }
  }
}

}  // namespace

std::vector<std::vector<engine::Trial>> stored_trials(const PlannedStudy& planned,
                                                      const Store& store) {
  std::vector<std::vector<engine::Trial>> trials(planned.points.size());
  for (Index point = 0; point < std::ssize(trials); ++point) {
    for (Index trial = 0; trial < planned.trials_at(point); ++trial) {
      const StoredTrial* const stored = store.find(planned.points[point].key, trial);
      if (stored != nullptr) trials[point].push_back(stored->load());
    }
  }
  return trials;
}

bool is_adaptive(const Plan& plan) {
  return std::ranges::any_of(plan.studies, &PlannedStudy::adaptive);
}

void forget_rounds(Plan& plan) {
  set_adaptive_trials(plan, [](const PlannedStudy&) { return 0; });
}

bool advance_rounds(PreparedSweep& sweep, const Store& store) {
  bool moved = false;
  for (std::size_t i = 0; i < sweep.studies.size(); ++i) {
    PlannedStudy& planned = sweep.plan.studies[i];
    while (planned.adaptive && advance_once(planned, sweep.studies[i], store)) moved = true;
  }
  return moved;
}

Plan with_all_rounds(Plan plan) {
  set_adaptive_trials(plan, [](const PlannedStudy& study) {
    return std::min(study.trials * std::ssize(study.points),
                    kMostTrials / std::ssize(study.points));
  });
  return plan;
}

}  // namespace latentsweep::host
