// From what a user asks for, or from a stored plan, to studies that are ready to run. All throw
// InputError.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "host/report/presenter/presenter.hpp"
#include "host/store/data.hpp"
#include "host/sweep/beginnings.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

struct PreparedSweep {
  Plan plan;
  std::vector<Job> jobs = {};            // for each of the plan's studies
  std::vector<OpenStudy> studies = {};   // the same
  std::vector<PackedTable> tables = {};  // those that the store may lack
  // The text of spec.toml, with this as its device. Empty where the plan was stored.
  std::function<std::string(const std::string& device)> spec_for = {};
};

// Reads and checks all input of a completed request. See `StudyDraft::single`.
PreparedSweep prepare(const SweepRequest& request, const Beginnings& beginnings = {},
                      bool single = false);
PreparedSweep prepare(const std::filesystem::path& folder, Plan plan, const Generator* generator,
                      Index memory);

const StudyKind& kind_of(const Recipe& recipe);

// An option that is younger than the store has its earlier value, or else its default.
OptionMap stored_options(const Recipe& recipe);

// What a study with these options adds to the reading of its data.
StudyNeeds needs_of(const StudyKind& kind, const OptionMap& options);

}  // namespace latentsweep::host
