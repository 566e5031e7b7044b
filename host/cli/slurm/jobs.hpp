// A sweep's two Slurm jobs: their scripts, their logs, and what sbatch is told.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/cli/slurm/options.hpp"
#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

struct Jobs {
  std::filesystem::path program;  // this and the folders are absolute
  std::filesystem::path sweep_folder;
  std::string sweep;
  std::filesystem::path folder;  // of the scripts and the logs
  Index shards = 1;
  Index gpus_per_shard = 0;
  std::vector<std::string> run_flags = {};  // for `latentsweep run`
  std::vector<SbatchOption> options;
};

struct JobId {
  std::string number;
  std::string cluster;  // empty without --clusters
};

// Throws OutputError.
void write_scripts(const Jobs& jobs);

std::filesystem::path report_log(const Jobs& jobs);

// What follows `sbatch`.
std::vector<std::string> array_arguments(const Jobs& jobs);
std::vector<std::string> report_arguments(const Jobs& jobs, const std::optional<JobId>& array,
                                          bool wait);

// From the output of `sbatch --parsable`, to which sites' wrappers add lines of their own.
std::optional<JobId> parse_job_id(const std::string& output);

}  // namespace latentsweep::host
