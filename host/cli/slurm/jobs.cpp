#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "host/cli/slurm/slurm.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host::slurm {
namespace {

constexpr Index kCpusPerGpu = 4;
constexpr const char* kShardScript = "shard.sh";
constexpr const char* kReportScript = "report.sh";

// `exec` lets Slurm's SIGTERM reach the program, and makes its status the job's.
std::string job_script(const Jobs& jobs, const char* command, const std::string& own_flags,
                       const Words& flags) {
  std::string text = R"(#!/bin/sh
echo "Job $SLURM_JOB_ID starts on $SLURMD_NODENAME at $(date); restarts: ${SLURM_RESTART_COUNT:-0}"
)";
  text += command_line({"exec", std::filesystem::read_symlink("/proc/self/exe"), command,
                        jobs.sweep_folder, "--sweep", jobs.sweep});
  text += own_flags;
  for (const std::string& flag : flags) text += ' ' + shell_word(flag);
  // Not every cluster binds a job to its CPUs.
  if (std::ranges::count(flags, "--threads") == 0) {
    text += R"( ${SLURM_CPUS_ON_NODE:+--threads "$SLURM_CPUS_ON_NODE"})";
  }
  return text + '\n';
}

// Of two options with one name sbatch takes the last, so the user's follow these.
Words usual_words(const Jobs& jobs, const std::string& name, const char* log,
                  const char* plain_log) {
  // Slurm expands %a and the like in a log's path, unless the path holds a backslash. It then only
  // unescapes, so that all tasks must share one log.
  const std::string folder = jobs.folder.string();
  const bool expands = folder.find('\\') == std::string::npos;
  std::string output = "--output=";
  for (const char c : folder) output.append(c == (expands ? '%' : '\\') ? 2 : 1, c);
  output += fmt::format("/{}", expands ? log : plain_log);
  return {"sbatch",    "--parsable", "--job-name=" + name,
          "--nodes=1", "--requeue",  "--open-mode=append",
          output};
}

}  // namespace

void write_scripts(const Jobs& jobs, const Words& run_flags) {
  const std::string shard = fmt::format(" --shard \"$SLURM_ARRAY_TASK_ID/{}\"", jobs.shards);
  write_file(jobs.folder / kShardScript, job_script(jobs, "run", shard, run_flags));
  write_file(jobs.folder / kReportScript, job_script(jobs, "report", "", {}));
}

Words array_command(const Jobs& jobs) {
  Words words = usual_words(jobs, "latentsweep", "shard-%a.log", "shards.log");
  words.push_back(fmt::format("--array=0-{}", jobs.shards - 1));
  std::string other_resources;
  for (const SbatchOption& option : jobs.options) {
    if (jobs.gpus_per_shard && option.name == "gres") {
      other_resources = ',' + option.value;
    } else {
      words.insert(words.end(), option.words.begin(), option.words.end());
    }
  }
  // By itself sbatch gives a task one CPU, however many cards it has to feed.
  const auto sets_cpus = [](const SbatchOption& option) {
    return option.name.starts_with("cpus-per-") || option.name == "exclusive";
  };
  if (jobs.gpus_per_shard && std::ranges::none_of(jobs.options, sets_cpus) &&
      std::getenv("SBATCH_CPUS_PER_GPU") == nullptr)
    words.push_back(fmt::format("--cpus-per-task={}", kCpusPerGpu * *jobs.gpus_per_shard));
  // Unlike --gpus, --gres works with each of Slurm's select plug-ins.
  if (jobs.gpus_per_shard) {
    words.push_back(fmt::format("--gres=gpu:{}{}", *jobs.gpus_per_shard, other_resources));
  }
  // A last option that lacks its value takes the -- for it, and not the script.
  words.insert(words.end(), {"--", jobs.folder / kShardScript});
  return words;
}

Words report_command(const Jobs& jobs, const std::optional<JobId>& array, bool wait) {
  const std::string log = jobs.report_log().filename();
  Words words = usual_words(jobs, "latentsweep-report", log.c_str(), log.c_str());
  for (const SbatchOption& option : jobs.options) {
    if (option.use >= Use::both_jobs) std::ranges::copy(option.words, std::back_inserter(words));
  }
  // Of a list of clusters, the one that took the array.
  if (array && !array->cluster.empty()) words.push_back("--clusters=" + array->cluster);
  if (array) words.push_back("--dependency=afterany:" + array->number);
  if (wait) words.emplace_back("--wait");
  words.insert(words.end(), {"--", jobs.folder / kReportScript});
  return words;
}

std::string command_line(const Words& command) {
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

}  // namespace latentsweep::host::slurm
