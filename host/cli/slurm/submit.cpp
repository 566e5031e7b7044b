#include "host/cli/slurm/submit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/cells.hpp"
#include "engine/core/errors.hpp"
#include "host/cli/slurm/jobs.hpp"
#include "host/sweep/status.hpp"
#include "host/sweep/sweep.hpp"
#include "host/text/files.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using engine::InputError;
using engine::OptionType;

constexpr int kFailedTrials = 3;  // as `latentsweep report` ends
constexpr int kSignalled = 128;

// Settles the device, so that no task holds a GPU that it does not use, or uses one that it does
// not hold. Returns a sentence that says which it is.
std::string choose_device(SubmitRequest& request) {
  engine::Options& options = request.sweep.options;
  const auto passed = std::ranges::find_if(request.sbatch_options, asks_for_gpus);
  const bool passes_gpus = passed != request.sbatch_options.end();
  if (passes_gpus && request.gpus_per_shard > 0) {
    throw InputError(
        fmt::format("--gpus-per-shard and sbatch's --{} both ask for GPUs.", passed->name),
        "Give one of them.");
  }
  const bool gpus = passes_gpus || request.gpus_per_shard > 0;
  const std::string device = options.has("device") ? options.get<std::string>("device") : "auto";
  const DeviceChoice::Type type = parse_device(device, "--device").type;
  if (gpus && type == DeviceChoice::Type::cpu) {
    throw InputError("the device is cpu, and the job asks for GPUs.",
                     "Give --device cuda, or ask for no GPU.");
  }
  if (!gpus && type == DeviceChoice::Type::cuda) {
    throw InputError(fmt::format("the device is {}, and the job asks for no GPU.", device),
                     "Add --gpus-per-shard 1, or give --device cpu.");
  }
  if (type == DeviceChoice::Type::automatic) {
    options.set("device", {std::string(gpus ? "cuda" : "cpu")});
  }
  if (!gpus) {
    return "The job will run on CPUs. --gpus-per-shard asks for GPUs, and -- --cpus-per-task=N for "
           "N CPUs a shard.";
  }
  return passes_gpus ? fmt::format("The job will run on the GPUs that --{} asks for.", passed->name)
                     : fmt::format("The job will run on {} a shard.",
                                   counted(request.gpus_per_shard, "GPU"));
}

// What belongs to a process. The rest is in the recorded plan.
std::vector<std::string> run_flags(const engine::Options& options) {
  std::vector<std::string> flags;
  for (const char* key : {"device", "threads", "memory", "checkpoint_seconds"}) {
    if (!options.has(key)) continue;
    flags.push_back(flag_name(key));
    flags.push_back(engine::option_text(options.values(key).front()));
  }
  return flags;
}

// Each submission has its own, so that it never changes the scripts or logs of another.
fs::path job_folder(const fs::path& sweep_folder, bool create) {
  for (int number = 1;; ++number) {
    fs::path folder = sweep_folder / "store" / "jobs" / std::to_string(number);
    std::error_code cause;
    if (create ? fs::create_directories(folder, cause) : !fs::exists(folder, cause)) return folder;
    if (cause) throw OutputError(folder, cause);
  }
}

std::string command_line(const char* program, const std::vector<std::string>& arguments) {
  std::string line = program;
  for (const std::string& word : arguments) line += ' ' + shell_word(word);
  return line;
}

std::string report_command(const Jobs& jobs) {
  return command_line("latentsweep", {"report", jobs.sweep_folder.string(), "--sweep", jobs.sweep});
}

std::string status_command(const Jobs& jobs) {
  return command_line("latentsweep", {"status", jobs.sweep_folder.string()});
}

struct Answer {
  std::optional<JobId> id;
  int status = 0;
  std::string text;  // what sbatch said, each line indented and after a line break
};

Answer ask(const fs::path& sbatch, std::vector<std::string> arguments,
           const Environment& environment) {
  arguments.insert(arguments.begin(), sbatch.string());
  const ProcessResult result = run_process(std::move(arguments), environment);
  Answer answer{parse_job_id(result.output), result.status, ""};
  for (const std::string& line : split(result.errors + (answer.id ? "" : result.output), '\n')) {
    if (!line.empty()) answer.text += "\n  " + line;
  }
  return answer;
}

JobId send_array(const fs::path& sbatch, const Jobs& jobs, const SubmitListener& listener) {
  const Answer answer = ask(sbatch, array_arguments(jobs), array_environment(own_environment()));
  if (answer.id) {
    if (!answer.text.empty())
      listener.warning("sbatch took the job array, and said:" + answer.text);
    return *answer.id;
  }
  // The folder stays: after a time-out Slurm may have the job all the same.
  throw std::runtime_error(
      answer.status == 0
          ? fmt::format("sbatch named no job.{}\n  See with squeue whether the job array is "
                        "queued. Once it has ended, run: {}",
                        answer.text, report_command(jobs))
          : fmt::format("sbatch refused the job array, with status {}.{}\n  Mend the options "
                        "after the --, or lower --shards, and submit again.",
                        answer.status, answer.text));
}

Answer send_report(const fs::path& sbatch, Jobs jobs, const std::optional<JobId>& array, bool wait,
                   const SubmitListener& listener) {
  Environment environment = report_environment(own_environment());
  Answer answer = ask(sbatch, report_arguments(jobs, array, wait), environment);
  if (answer.id) return answer;

  // Many a GPU partition takes no job without a GPU.
  if (answer.status != 0 && drop_placement(jobs.options, environment)) {
    listener.warning(
        "sbatch refused the report job beside the tasks, so it goes to the default "
        "partition." +
        answer.text);
    answer = ask(sbatch, report_arguments(jobs, array, wait), environment);
    if (answer.id) return answer;
  }
  if (!array) {
    throw std::runtime_error(fmt::format("sbatch refused the report job.{}\n  Run: {}", answer.text,
                                         report_command(jobs)));
  }
  throw std::runtime_error(
      fmt::format("sbatch took job array {}, but not its report job.{}\n  The array stays queued. "
                  "Once it has ended, run: {}",
                  array->number, answer.text, report_command(jobs)));
}

// sbatch --wait ends with 0 for a job that was cancelled in the queue, so the store and the log
// have a say. Returns whether trials failed.
bool judge(const Jobs& jobs, const Answer& report, const SubmitListener& listener) {
  // A job that a signal ends gives 1, so this is sbatch's own end.
  if (report.status > kSignalled) {
    throw std::runtime_error(fmt::format(
        "a signal ended sbatch while it waited.\n  The jobs go on. Follow them with: {}",
        status_command(jobs)));
  }
  std::error_code absent;
  const bool report_ran = fs::exists(report_log(jobs), absent);
  if (report_ran) listener.result(read_file(report_log(jobs)));
  const SweepStatus status = sweep_status(jobs.sweep_folder, jobs.sweep);
  const Index unfinished = status.left + status.running;
  if (unfinished > 0) {
    throw std::runtime_error(fmt::format(
        "the jobs left {} of {} unfinished.{}\n  The logs in {} say why. The same command submits "
        "what is left.",
        counted(unfinished, "trial"), unfinished + status.done + status.failed, report.text,
        jobs.folder.string()));
  }
  if (!report_ran || (report.status != 0 && report.status != kFailedTrials)) {
    throw std::runtime_error(
        fmt::format("every trial has run, but the report job {}.{}\n  Run: {}",
                    report_ran ? fmt::format("ended with status {}", report.status) : "did not",
                    report.text, report_command(jobs)));
  }
  return status.failed > 0;
}

OptionTable slurm_options() {
  return {
      {{.key = "shards",
        .type = OptionType::integer,
        .placeholder = "N",
        .help = "The tasks of the job array, each with a share of the trials",
        .minimum = 1}},
      {{.key = "gpus_per_shard",
        .type = OptionType::integer,
        .placeholder = "G",
        .help = "GPUs for each task, which implies --device cuda; without it the tasks use CPUs",
        .minimum = 1}},
      {{.key = "wait",
        .type = OptionType::flag,
        .help =
            "Wait for the report and print its summary; the status is 1 if trials are missing"}},
  };
}

}  // namespace

OptionTable submit_options() {
  OptionTable table = sweep_options();
  std::erase_if(table, [](const Option& option) { return option.key == "shard"; });
  std::ranges::find(table, "dry_run", &Option::key)->help =
      "Write and submit nothing: give the number of trials and the sbatch commands";
  std::ranges::find(table, "threads", &Option::key)->help =
      "The most threads for each task; by default one for each CPU that Slurm gives it";
  const OptionTable own = slurm_options();
  table.insert(table.begin(), own.begin(), own.end());
  return table;
}

bool submit(SubmitRequest request, const fs::path& program, const SubmitListener& listener) {
  const std::string device_remark = choose_device(request);
  const engine::Options& options = request.sweep.options;
  if (options.has("shard")) {
    throw InputError("the spec names a shard, and submit runs them all.",
                     "Remove its key \"shard\".");
  }
  const bool dry_run = options.is_set("dry_run");
  const std::optional<fs::path> sbatch = find_program("sbatch", own_environment());
  if (!sbatch && !dry_run) {
    throw std::runtime_error(
        "sbatch is not on PATH.\n  Submit from a node of a Slurm cluster (try: module load slurm), "
        "or start each share yourself with latentsweep run --shard I/N.");
  }

  const auto tell = [&](const std::vector<std::string>& remarks) {
    for (const std::string& remark : remarks) listener.remark(remark);
  };
  const SweepOutcome plan =
      record_sweep(request.sweep, {.starting = tell, .progress = {}, .warn = listener.warning});
  const Index trials = plan.status.trials;
  const Index left = plan.trials_to_run;
  const Jobs jobs{.program = program,
                  .sweep_folder = plan.folder,
                  .sweep = plan.status.sweep,
                  .folder = job_folder(plan.folder, !dry_run),
                  .shards = std::min(request.shards, trials),
                  .gpus_per_shard = request.gpus_per_shard,
                  .run_flags = run_flags(options),
                  .options = request.sbatch_options};
  if (jobs.shards < request.shards) {
    listener.remark(fmt::format("The sweep has {}, and so {}.", counted(trials, "trial"),
                                counted(jobs.shards, "shard")));
  }
  // With no trial left the tables may still be missing, or be another sweep's.
  const bool needs_array = left > 0;
  listener.remark(needs_array ? device_remark : "No trial is left, so there is only a report job.");
  if (dry_run) {
    std::optional<JobId> array;
    listener.result(fmt::format("{} of {} left to run. Nothing is submitted.\n", left,
                                counted(trials, "trial")));
    if (needs_array) {
      listener.result(command_line("sbatch", array_arguments(jobs)) + '\n');
      array = {"ARRAY", ""};
    }
    listener.result(command_line("sbatch", report_arguments(jobs, array, request.wait)) + '\n');
    return false;
  }

  write_scripts(jobs);
  std::optional<JobId> array;
  if (needs_array) {
    array = send_array(sbatch.value(), jobs, listener);
    listener.result(fmt::format("Job array {}: {} in {}.\n", array->number, counted(left, "trial"),
                                counted(jobs.shards, "shard")));
  }
  listener.remark("Logs: " + jobs.folder.string());
  listener.remark("Progress: " + status_command(jobs));
  if (request.wait) listener.remark("Waiting. Ctrl-C ends the wait, and leaves the jobs running.");
  const Answer report = send_report(sbatch.value(), jobs, array, request.wait, listener);
  if (request.wait) return judge(jobs, report, listener);
  listener.result(fmt::format("Job {} will write {}\n", report.id.value().number,
                              (plan.folder / "report.html").string()));
  return false;
}

}  // namespace latentsweep::host
