// Which folder a sweep goes to, and what it may replace there.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/options/request.hpp"
#include "host/store/plan.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

// The files that a sweep leaves beside its store: spec.toml, the report, the tables and the
// figures. Each leaves its checksum in the store first, so any other contents are the user's, and
// stay.

// Every path starts with the folder's. Writing throws OutputError.
class Outputs {
 public:
  // Writes nothing. An edit that comes to `spec`, the sweep's own, loses nothing by being replaced.
  Outputs(std::filesystem::path folder, const std::string& spec);

  // Whether a file lies there that no sweep wrote, or that was changed since.
  bool is_the_users(const std::filesystem::path& path) const;

  // Both leave a user's file as it is. `write` then returns false.
  bool write(const std::filesystem::path& path,
             const std::function<void(const ByteSink&)>& produce);
  void remove(const std::filesystem::path& path) const;

  // Stores what was worked out of a folder that had no checksums, while its plans still show it,
  // and a copy of the files that may have been edited unseen.
  void record_earlier();

  // The report, and the files that this study has had or is sure to have.
  std::vector<std::filesystem::path> files_of(const std::string& study) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path checksums_ = folder_ / "store" / "outputs";
  std::string spec_checksum_;
  std::set<std::string> earlier_;
  std::set<std::filesystem::path> unproven_;
};

// From `out`, or else the first of results, results-2 and so on that is free or holds part of the
// plan. Throws InputError for a folder that holds other files and no sweep.
std::filesystem::path choose_folder(const std::optional<std::string>& out, const Plan& plan);

// Those among the folders that it may choose.
std::vector<std::filesystem::path> folders_with_stores(const std::optional<std::string>& out);

// Takes a folder that was free, or else the next that is, against other sweeps that start at once.
std::filesystem::path claim_folder(std::filesystem::path folder, const Plan& plan);

// Both throw InputError, for a file that the plan's results would replace.
void check_inputs_stay(const SweepRequest& request, const Outputs& outputs);
void check_users_files_stay(const Plan& plan, const Outputs& outputs);
InputError in_the_way(const std::filesystem::path& file);

// What killed writers left of their files, once no writer can still be at them.
void remove_old_drafts(const std::filesystem::path& folder, const Plan& plan);

}  // namespace latentsweep::host
