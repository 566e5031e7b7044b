// From what a user asks for, or from a stored plan, to studies that are ready to run. All throw
// InputError.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/options/request.hpp"
#include "host/report/presenter/presenter.hpp"
#include "host/store/data.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

// A sweep goes on as it began. One of format 1 had other defaults, used columns that are left out
// now, and met none of the checks, so a request that repeats it must be told from a new one.

// Of the sweeps of format 1 in the folders that a request may go to.
struct Beginnings {
  std::set<std::string> data_hashes;  // an empty one stands for generated data
  std::set<std::string> point_keys;
};

Beginnings beginnings_for(const std::optional<std::string>& out);

// The option `checksum` is the data's hash, and from format 2 on a checksum of the options that
// read it: a spec whose reading was edited expects another table.
std::string checksum_for(const StudyRequest& study, const std::string& data_hash);
std::optional<std::string> format_1_checksum(const StudyRequest& study);
std::optional<Doubt> doubt_checksum(const StudyRequest& study, const std::string& source,
                                    const std::string& data_hash);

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
                      const ClusterFunction& cluster, Index memory);

const StudyKind& kind_of(const Recipe& recipe);

// An option that is younger than the store has its earlier value, or else its default.
OptionMap stored_options(const Recipe& recipe);

// What a study with these options adds to the reading of its data.
StudyNeeds needs_of(const StudyKind& kind, const OptionMap& options);

// Refuses a study that is past a stated limit or the memory at hand, before it allocates.

// These take a completed request and the memory budget, and throw InputError.
SizeCheck reading_check(Index memory);
SizeCheck reading_check(const StudyRequest& study, Index memory);
// `data` is null where it is generated.
void check_before_opening(const StudyRequest& study, const Data* data, Index memory);

// What the jobs' finished trials take while they are summarised.
Index result_bytes(const std::vector<Job>& jobs);
// Also against the limit on a sweep's trials.
void check_results_fit(const std::vector<Job>& jobs, Index memory);

}  // namespace latentsweep::host
