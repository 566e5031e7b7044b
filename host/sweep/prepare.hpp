// From what a user asks for, or from a stored plan, to studies that are ready to run.
#pragma once

#include <filesystem>
#include <vector>

#include "host/options/request.hpp"
#include "host/store/data.hpp"
#include "host/store/plan.hpp"
#include "host/sweep/beginnings.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

struct PreparedSweep {
  Plan plan;
  std::vector<Job> jobs;                  // for each of the plan's studies
  std::vector<std::string> descriptions;  // the same
  std::vector<PackedTable> tables;        // those that the store may lack
  // The text of spec.toml, with this as its device. Empty where the plan was stored.
  std::function<std::string(const std::string& device)> spec_for = {};
};

// Reads and checks all input of a completed request. Throws InputError, as do the others.
PreparedSweep prepare(const SweepRequest& request, const Beginnings& beginnings = {});
PreparedSweep prepare(const std::filesystem::path& folder, Plan plan,
                      const std::vector<engine::StudyKind>& kinds, Index memory);

// `kinds` may hold a kind twice, without and with a generator.
const engine::StudyKind& kind_of(const PlannedStudy& study,
                                 const std::vector<engine::StudyKind>& kinds);

// An option that is younger than the store has its default.
engine::Options stored_options(const Recipe& recipe, const engine::StudyKind& kind);

}  // namespace latentsweep::host
