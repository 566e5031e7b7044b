// Which folder a sweep goes to, and what it may replace there.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "host/options/request.hpp"
#include "host/store/plan.hpp"
#include "host/sweep/outputs.hpp"

namespace latentsweep::host {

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
