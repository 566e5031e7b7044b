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
std::string job_script(const Jobs& jobs, const std::string& preamble, const char* command,
                       const std::string& own_flags, const Words& flags) {
  std::string text = R"(#!/bin/sh
echo "Job $SLURM_JOB_ID starts on $SLURMD_NODENAME at $(date); restarts: ${SLURM_RESTART_COUNT:-0}"
)";
  text += preamble + command_line({"exec", std::filesystem::read_symlink("/proc/self/exe"), command,
                                   jobs.sweep_folder, "--sweep", jobs.sweep});
  text += own_flags;
  for (const std::string& flag : flags) text += ' ' + shell_word(flag);
  // Not every cluster binds a job to its CPUs.
  if (std::ranges::count(flags, "--threads") == 0) {
    text += R"( ${SLURM_CPUS_ON_NODE:+--threads "$SLURM_CPUS_ON_NODE"})";
  }
  return text + '\n';
}

// Sets $device from what Slurm gave the task, however it was asked for. A node may show a task
// cards that it does not hold.
std::string choose_device(const std::string& device) {
  if (device == "cpu") return "device=cpu\n";
  const bool automatic = device == "auto";
  return fmt::format(R"(if [ -n "$SLURM_JOB_GPUS$SLURM_SHARDS_ON_NODE" ]; then
  device={}
else
  {}
fi
)",
                     automatic ? "cuda" : shell_word(device),
                     automatic ? "device=cpu"
                               : "echo 'error: Slurm gave this task no GPU. Submit with "
                                 "--gpus-per-shard 1, or --device cpu.' >&2; exit 1");
}

std::string log_option(const Jobs& jobs, const std::string& log, const std::string& plain_log) {
  // Slurm expands %a and the like in a log's path, unless the path holds a backslash. It then only
  // unescapes, so that all tasks must share one log.
  const std::string folder = jobs.folder.string();
  const bool expands = folder.find('\\') == std::string::npos;
  std::string output = "--output=";
  for (const char c : folder) output.append(c == (expands ? '%' : '\\') ? 2 : 1, c);
  return output + '/' + (expands ? log : plain_log);
}

// As in 0-2,5.
std::string ranges_of(const std::vector<Index>& tasks) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", tasks[first]);
    if (last > first) text += fmt::format("-{}", tasks[last]);
  }
  return text;
}

// Of two options with one name sbatch takes the last, so the user's lie between `defaults` and
// `fixed`.
Words sbatch_command(const Jobs& jobs, const Words& defaults, const Words& fixed,
                     const char* script) {
  Words words = {"sbatch", "--parsable", "--nodes=1", "--requeue", "--open-mode=append"};
  words.insert(words.end(), defaults.begin(), defaults.end());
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
    return option.name.starts_with("cpus-per-") ||
           (option.name == "exclusive" && option.value.empty());
  };
  if (std::ranges::none_of(jobs.options, sets_cpus) &&
      std::getenv("SBATCH_CPUS_PER_GPU") == nullptr) {
    if (jobs.gpus_per_shard)
      words.push_back(fmt::format("--cpus-per-task={}", kCpusPerGpu * *jobs.gpus_per_shard));
    if (jobs.names_gpus()) words.push_back(fmt::format("--cpus-per-gpu={}", kCpusPerGpu));
  }
  // Unlike --gpus, --gres works with each of Slurm's select plug-ins.
  if (jobs.gpus_per_shard) {
    words.push_back(fmt::format("--gres=gpu:{}{}", *jobs.gpus_per_shard, other_resources));
  }
  words.insert(words.end(), fixed.begin(), fixed.end());
  // A last option that lacks its value takes the -- for it, and not the script.
  words.insert(words.end(), {"--", jobs.folder / script});
  return words;
}

}  // namespace

void write_scripts(const Jobs& jobs, const std::string& device, const Words& run_flags) {
  const std::string own_flags =
      fmt::format(R"( --shard "$SLURM_ARRAY_TASK_ID/{}" --device "$device")", jobs.shards);
  write_file(jobs.folder / kShardScript,
             job_script(jobs, choose_device(device), "run", own_flags, run_flags));
  write_file(jobs.folder / kReportScript, job_script(jobs, "", "report", "", {}));
}

Words array_command(const Jobs& jobs) {
  return sbatch_command(jobs,
                        {"--job-name=latentsweep", log_option(jobs, "shard-%a.log", "shards.log"),
                         "--array=" + ranges_of(jobs.tasks)},
                        {}, kShardScript);
}

// The last task to finish writes the report, so this job starts only if a task fails. It asks for
// just what a task does, GPUs too: Slurm may accept any other request and then leave it pending for
// ever, as under a QOS that demands a GPU and lacks DenyOnLimit.
Words report_command(const Jobs& jobs, const JobId& array, bool wait) {
  Jobs unheld = jobs;
  std::erase_if(unheld.options, [](const SbatchOption& option) { return option.name == "hold"; });
  const std::string log = jobs.report_log().filename();
  Words fixed = {"--job-name=latentsweep-report", log_option(jobs, log, log),
                 "--dependency=afternotok:" + array.number, "--kill-on-invalid-dep=yes"};
  // Of a list of clusters, the one that took the array.
  if (!array.cluster.empty()) fixed.push_back("--clusters=" + array.cluster);
  if (wait) fixed.emplace_back("--wait");
  return sbatch_command(unheld, {}, fixed, kReportScript);
}

std::string command_line(const Words& command) {
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

}  // namespace latentsweep::host::slurm
