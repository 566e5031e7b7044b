// The trials that no longer count.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// Each --recompute and --retry-failed starts a new attempt, and withdraws what earlier ones made of
// some trials. So nothing is removed, and a stopped attempt resumes like any sweep.
struct Withdrawal {
  Index attempt = 0;
  std::map<std::string, std::vector<Index>> trials;  // by key
};

std::filesystem::path withdrawals_path(const std::filesystem::path& folder);
Withdrawal read_withdrawal(const std::filesystem::path& path);
void write_withdrawal(const std::filesystem::path& folder, const Withdrawal& withdrawal);

}  // namespace latentsweep::host
