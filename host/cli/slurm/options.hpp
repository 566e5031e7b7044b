// The options that a user passes through to sbatch, and the variables that stand for them.
#pragma once

#include <string>
#include <vector>

#include "host/cli/slurm/process.hpp"

namespace latentsweep::host {

struct SbatchOption {
  std::string name;  // long and in full where it matters here, as `partition` for -p and --part
  std::string value;
  std::vector<std::string> words;  // as they were given
};

// Throws InputError for a word that is no option, and for options that `submit` cannot work with.
// It is for sbatch to judge the rest.
std::vector<SbatchOption> parse_sbatch_options(const std::vector<std::string>& words);

bool asks_for_gpus(const SbatchOption& option);

// Whether it says who pays, or where and how a job may run, and so holds for the report job too.
bool suits_report(const SbatchOption& option);

// Without the SBATCH_ variables that would change what `submit` asks for.
Environment array_environment(Environment environment);
// With only those that suit the report job.
Environment report_environment(Environment environment);

// Removes what names a partition or its nodes. Returns whether there was any.
bool drop_placement(std::vector<SbatchOption>& options, Environment& environment);

}  // namespace latentsweep::host
