// A sweep's two Slurm jobs: the options that a user gives them, their scripts, and sbatch.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/options/table.hpp"

namespace latentsweep::host::slurm {

using Words = std::vector<std::string>;

// What becomes of an option of sbatch.
enum class Use {
  refused,
  gpus,  // plainly asks for some; the node has the last word
  passed,
};

struct SbatchOption {
  std::string name;  // long and in full where it matters here, as `hold` for -H and --ho
  Use use = Use::passed;
  Words words;  // as they were given
  std::string value = {};
};

// Throws InputError for a word that is no option, and for options that `submit` cannot work with.
// It is for sbatch to judge the rest.
std::vector<SbatchOption> parse_options(Words words);

// The names in this process's environment that start so.
Words variables_named(std::string_view prefix);

// Takes the SBATCH_ variables that stand for such options out of this process's environment.
void unset_variables(Use use);

struct Jobs {
  std::filesystem::path sweep_folder;  // both are absolute
  std::filesystem::path folder;        // of the scripts and the logs
  std::string sweep;
  Index shards = 1;
  std::vector<Index> tasks;  // the shards to run, rising
  std::optional<Index> gpus_per_shard;
  std::vector<SbatchOption> options;

  bool names_gpus() const { return std::ranges::count(options, Use::gpus, &SbatchOption::use) > 0; }
  std::filesystem::path report_log() const { return folder / "report.log"; }
};

struct JobId {
  std::string number;
  std::string cluster;  // empty without --clusters
};

// The scripts start this very program, and the tasks give it `device` and `run_flags`. With auto
// they use the GPUs that Slurm gives them, if any. Throws OutputError.
void write_scripts(const Jobs& jobs, const std::string& device, const Words& run_flags);

// Each starts with `sbatch`.
Words array_command(const Jobs& jobs);
Words report_command(const Jobs& jobs, const JobId& array, bool wait);

std::string command_line(const Words& command);  // for a shell

struct Reply {
  int status = 0;  // after a signal, 128 and its number
  std::optional<JobId> id = {};
  std::string text = {};  // what else sbatch said, each line indented and after a line break
  std::string output = {};
};

bool on_path(const std::string& program);

// With no shell between. Waits for its end. Throws std::system_error.
Reply send(Words command);

// Unless it has started.
void cancel(const JobId& job);

// Leaves a note in the jobs' folder, for `busy_shards`. Throws OutputError.
void record_array(const Jobs& jobs, const JobId& array);

// The sweep's shards that are queued or running, whichever submission they came from. Throws
// std::runtime_error where squeue fails.
std::vector<Shard> busy_shards(const std::filesystem::path& sweep_folder, const std::string& sweep);

}  // namespace latentsweep::host::slurm
