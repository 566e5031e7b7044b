#include "host/cli/slurm/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kShardScript = "shard.sh";
constexpr const char* kReportScript = "report.sh";

// `exec` lets Slurm's SIGTERM reach the program, and makes its status the job's.
std::string script(const Jobs& jobs, const char* command, const std::string& own_flags,
                   const std::vector<std::string>& flags) {
  std::string text = R"(#!/bin/sh
echo "Job $SLURM_JOB_ID starts on $SLURMD_NODENAME at $(date); restarts: ${SLURM_RESTART_COUNT:-0}"
)";
  text += fmt::format("exec {} {} {} --sweep {}{}", shell_word(jobs.program.string()), command,
                      shell_word(jobs.sweep_folder.string()), shell_word(jobs.sweep), own_flags);
  for (const std::string& flag : flags) text += ' ' + shell_word(flag);
  // Not every cluster binds a job to its CPUs.
  if (std::ranges::count(flags, "--threads") == 0) {
    text += R"( ${SLURM_CPUS_ON_NODE:+--threads "$SLURM_CPUS_ON_NODE"})";
  }
  return text + '\n';
}

// Slurm expands %a and the like in a log's path, unless the path holds a backslash. It then only
// unescapes, so that all tasks must share one log.
std::string log_option(const Jobs& jobs, const char* pattern, const char* plain_name) {
  const std::string folder = jobs.folder.string();
  const bool expands = folder.find('\\') == std::string::npos;
  std::string option = "--output=";
  for (const char c : folder) option.append(c == (expands ? '%' : '\\') ? 2 : 1, c);
  return option + '/' + (expands ? pattern : plain_name);
}

// Of two options with one name sbatch takes the last, so the user's follow these.
std::vector<std::string> defaults(const std::string& name, const std::string& log) {
  return {"--parsable", "--job-name=" + name, "--nodes=1", "--requeue", "--open-mode=append", log};
}

}  // namespace

void write_scripts(const Jobs& jobs) {
  const std::string shard = fmt::format(" --shard \"$SLURM_ARRAY_TASK_ID/{}\"", jobs.shards);
  write_file(jobs.folder / kShardScript, script(jobs, "run", shard, jobs.run_flags));
  write_file(jobs.folder / kReportScript, script(jobs, "report", "", {}));
}

std::filesystem::path report_log(const Jobs& jobs) {
  return jobs.folder / "report.log";
}

std::vector<std::string> array_arguments(const Jobs& jobs) {
  std::vector<std::string> words =
      defaults("latentsweep", log_option(jobs, "shard-%a.log", "shards.log"));
  words.push_back(fmt::format("--array=0-{}", jobs.shards - 1));
  std::string other_resources;
  for (const SbatchOption& option : jobs.options) {
    if (jobs.gpus_per_shard > 0 && option.name == "gres") {
      other_resources = ',' + option.value;
    } else {
      words.insert(words.end(), option.words.begin(), option.words.end());
    }
  }
  // Unlike --gpus, --gres works with each of Slurm's select plug-ins.
  if (jobs.gpus_per_shard > 0) {
    words.push_back(fmt::format("--gres=gpu:{}{}", jobs.gpus_per_shard, other_resources));
  }
  // A last option that lacks its value takes the -- for it, and not the script.
  words.insert(words.end(), {"--", (jobs.folder / kShardScript).string()});
  return words;
}

std::vector<std::string> report_arguments(const Jobs& jobs, const std::optional<JobId>& array,
                                          bool wait) {
  const std::string log = report_log(jobs).filename().string();
  std::vector<std::string> words =
      defaults("latentsweep-report", log_option(jobs, log.c_str(), log.c_str()));
  for (const SbatchOption& option : jobs.options) {
    if (suits_report(option)) words.insert(words.end(), option.words.begin(), option.words.end());
  }
  // Of a list of clusters, the one that took the array.
  if (array && !array->cluster.empty()) words.push_back("--clusters=" + array->cluster);
  if (array) words.push_back("--dependency=afterany:" + array->number);
  if (wait) words.emplace_back("--wait");
  words.insert(words.end(), {"--", (jobs.folder / kReportScript).string()});
  return words;
}

std::optional<JobId> parse_job_id(const std::string& output) {
  std::optional<JobId> id;
  for (const std::string& line : split(output, '\n')) {
    const std::size_t semicolon = line.find(';');
    const std::string number = line.substr(0, semicolon);
    if (number.empty() || number.find_first_not_of("0123456789") != std::string::npos) continue;
    id = {number, semicolon == std::string::npos ? "" : line.substr(semicolon + 1)};
  }
  return id;
}

}  // namespace latentsweep::host
