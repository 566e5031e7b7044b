#include "host/cli/submit_command.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <numeric>
#include <system_error>
#include <thread>

#include "host/cli/arguments.hpp"
#include "host/cli/console.hpp"
#include "host/cli/slurm/slurm.hpp"
#include "host/options/table.hpp"
#include "host/store/results.hpp"
#include "host/sweep/remainder.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

// Refuses what plainly contradicts itself. The rest is decided on the node.
void check_device(const SubmitSettings& settings, const std::string& device,
                  const std::vector<slurm::SbatchOption>& options) {
  const auto passed = std::ranges::find(options, slurm::Use::gpus, &slurm::SbatchOption::use);
  if (passed != options.end() && settings.gpus_per_shard) {
    throw InputError(
        fmt::format("--gpus-per-shard and sbatch's --{} both ask for GPUs.", passed->name),
        "Give one of them.");
  }
  if ((settings.gpus_per_shard || passed != options.end()) && device == "cpu") {
    throw InputError("the device is cpu, and the job asks for GPUs.",
                     "Give --device cuda, or ask for no GPU.");
  }
  if (!settings.gpus_per_shard && options.empty() && device.starts_with("cuda")) {
    throw InputError(fmt::format("the device is {}, and the job asks for no GPU.", device),
                     "Add --gpus-per-shard 1, or give --device cpu.");
  }
}

std::string device_remark(const slurm::Jobs& jobs, const std::string& device) {
  if (jobs.gpus_per_shard)
    return fmt::format("The job will run on {} a shard.", counted(*jobs.gpus_per_shard, "GPU"));
  if (device.starts_with("cuda") || jobs.names_gpus()) {
    return fmt::format("The job will run on the GPUs that Slurm gives it{}.",
                       jobs.names_gpus() ? "" : ", and fail if there are none");
  }
  return fmt::format(
      "The job will run on CPUs{}. --gpus-per-shard asks for GPUs, and -- --cpus-per-task=N for N "
      "CPUs a shard.",
      device == "cpu" ? "" : ", unless Slurm gives it GPUs");
}

// What belongs to a process. The rest is in the recorded plan.
slurm::Words task_flags(const OptionMap& options) {
  slurm::Words flags;
  for (const Option& option : {option_of(&RunSettings::threads), option_of(&RunSettings::memory),
                               option_of(&RunSettings::checkpoint_seconds)}) {
    if (options.has(option))
      flags.insert(flags.end(), {flag_name(option.key), option_text(options.at(option.key)[0])});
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

std::string how_to_report(const slurm::Jobs& jobs) {
  return slurm::command_line({"latentsweep", "report", jobs.sweep_folder, "--sweep", jobs.sweep});
}

std::string how_to_follow(const slurm::Jobs& jobs) {
  return slurm::command_line({"latentsweep", "status", jobs.sweep_folder});
}

void warn_of_submission(const std::string& sentence) {
  print(stderr, "warning: " + sentence + '\n');
}

slurm::JobId send_array(const slurm::Jobs& jobs) {
  const slurm::Reply reply = slurm::send(array_command(jobs));
  if (reply.id) {
    if (!reply.text.empty())
      warn_of_submission("sbatch took the job array, and said:" + reply.text);
    return *reply.id;
  }
  // The folder stays: after a time-out Slurm may have the job all the same.
  throw std::runtime_error(
      reply.status == 0
          ? fmt::format("sbatch named no job.{}\n  See with squeue whether the job array is "
                        "queued. Once it has ended, run: {}",
                        reply.text, how_to_report(jobs))
          : fmt::format("sbatch refused the job array, with status {}.{}\n  Mend the options "
                        "after the --, or lower --shards, and submit again.",
                        reply.status, reply.text));
}

std::optional<slurm::JobId> send_report(const slurm::Jobs& jobs, const slurm::JobId& array,
                                        bool wait) {
  const slurm::Reply reply = slurm::send(report_command(jobs, array, wait));
  // A job that a signal ends gives 1, so this is sbatch's own end.
  if (reply.status > kSignalled) {
    throw std::runtime_error(fmt::format(
        "a signal ended sbatch.\n  The jobs go on. Follow them with: {}", how_to_follow(jobs)));
  }
  if (!reply.id) {
    warn_of_submission(fmt::format(
        "sbatch took job array {}, but not its report job.{}\n  The last task writes the report. "
        "If one fails, run: {}",
        array.number, reply.text, how_to_report(jobs)));
  }
  return reply.id;
}

// Those with a trial that is neither stored nor in Slurm's hands already.
std::vector<Index> shards_to_run(const slurm::Jobs& jobs, const RunSettings& run) {
  // A dry run has recorded no plan and withdrawn no trial, and a task that is under way would not
  // go back for a withdrawn one.
  const bool redoes = run.recompute || run.retry_failed;
  if (!run.dry_run || (!redoes && has_store(jobs.sweep_folder) &&
                       std::ranges::count(plan_ids(jobs.sweep_folder), jobs.sweep) > 0)) {
    // In this order, so that a task that ends meanwhile is seen in the store.
    const auto busy =
        redoes ? std::vector<Shard>() : slurm::busy_shards(jobs.sweep_folder, jobs.sweep);
    return unfinished_shards(read_plan(jobs.sweep_folder, jobs.sweep),
                             Store(jobs.sweep_folder, Segment::Check::index), jobs.shards, busy);
  }
  std::vector<Index> all(jobs.shards);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void print_dry_run(const slurm::Jobs& jobs, const Result& plan, bool sbatch_waits) {
  print(stdout, fmt::format("{} of {} left to run. Nothing is submitted.\n", plan.trials_to_run,
                            counted(plan.status.trials, "trial")));
  if (jobs.tasks.empty()) return;
  for (const slurm::Words& command :
       {array_command(jobs), report_command(jobs, {"ARRAY", ""}, sbatch_waits)}) {
    print(stdout, slurm::command_line(command) + '\n');
  }
}

// Gives the jobs their folder and scripts, and sends the array.
slurm::JobId submit_tasks(slurm::Jobs& jobs, const OptionMap& options) {
  const std::string device = options.as<RunSettings>().device;
  jobs.folder = job_folder(jobs.sweep_folder, true);
  write_scripts(jobs, jobs.gpus_per_shard && device == "auto" ? "cuda" : device,
                task_flags(options));
  // These would change what is asked for, and the last two pass from a job to those it submits.
  for (const slurm::Use use : {slurm::Use::refused, slurm::Use::gpus}) unset_variables(use);
  for (const char* name : {"SLURM_JOB_GPUS", "SLURM_SHARDS_ON_NODE"}) ::unsetenv(name);
  slurm::JobId array = send_array(jobs);
  record_array(jobs, array);
  return array;
}

// Asks as rarely as sbatch --wait does, and outlasts a controller that is away for ten minutes.
void wait_for_tasks(const slurm::Jobs& jobs) {
  constexpr int kMostFailures = 24;
  for (int seconds = 1, failures = 0;; seconds = std::min(2 * seconds, 32)) {
    try {
      if (slurm::busy_shards(jobs.sweep_folder, jobs.sweep).empty()) return;
      failures = 0;
    } catch (const std::runtime_error&) {
      if (++failures == kMostFailures) throw;
    }
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
  }
}

// Once no task is left. Writes the report here if no job has. Returns the exit status.
int conclude(const slurm::Jobs& jobs) {
  const Status status = read_status(jobs.sweep_folder, {{"sweep", jobs.sweep}});
  const Index unfinished = status.left + status.running;
  Index reported = 0;
  for (const WrittenStudy& study : read_written_studies(jobs.sweep_folder))
    reported += study.sweep == jobs.sweep && study.compared ? study.trials : 0;
  if (status.trials > unfinished) {
    const bool current = reported == status.trials - unfinished && !jobs.tasks.empty();
    print_results(current ? load(jobs.sweep_folder)
                          : report(jobs.sweep_folder, {{"sweep", jobs.sweep}}));
  }
  if (unfinished > 0) {
    throw std::runtime_error(fmt::format(
        "the jobs left {} of {} unfinished.\n  The logs under {} say why. The same command submits "
        "what is left.",
        counted(unfinished, "trial"), status.trials, jobs.folder.parent_path().string()));
  }
  return status.failed > 0 ? kFailedTrials : kDone;
}

}  // namespace

OptionTable declared(Of<SubmitSettings>) {
  using S = SubmitSettings;
  return {
      declare("shards", &S::shards, "The tasks of the job array, each with a share of the trials",
              {1}),
      declare("gpus_per_shard", &S::gpus_per_shard,
              "GPUs for each task, with four CPUs each; a task uses the GPUs that Slurm gives it",
              {1})
          .shown_as("G"),
      declare("wait", &S::wait,
              "Wait for the report and print its summary; the status is 1 if trials are missing")};
}

OptionTable submit_options() {
  OptionTable table = options_of<SubmitSettings>();
  for (Option option : sweep_options()) {
    if (option.key == option_of(&RunSettings::dry_run).key)
      option.help = "Write and submit nothing: give the number of trials and the sbatch commands";
    if (option.key == option_of(&RunSettings::threads).key)
      option.help =
          "The most threads for each task; by default one for each CPU that Slurm gives it";
    if (option.key == option_of(&StudySettings::adaptive).key)
      option.help = "Refused, since an adaptive sweep runs as one process";
    if (option.key != option_of(&RunSettings::shard).key) table.push_back(option);
  }
  return table;
}

int run_submit(SubmitRequest request) {
  // A closed stream must not come between the array and its report job.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const SubmitSettings& settings = request.settings;
  const auto run = request.options.as<RunSettings>();
  const std::vector<slurm::SbatchOption> options = slurm::parse_options(request.sbatch_words);
  check_device(settings, run.device, options);
  if (run.shard) {
    throw InputError("the spec names a shard, and submit runs them all.",
                     "Remove its key \"shard\".");
  }
  if (!run.dry_run && !slurm::on_path("sbatch")) {
    throw std::runtime_error(
        "sbatch is not on PATH.\n  Submit from a node of a Slurm cluster (try: module load slurm), "
        "or start each share yourself with latentsweep run --shard I/N.");
  }

  const auto remark = [&](const std::string& line) {
    if (!run.quiet) print(stderr, line + '\n');
  };
  request.sweep.options["device"] = run.device;
  request.sweep.options.emplace("out", "");
  const auto starting = [&](const auto& remarks) { std::ranges::for_each(remarks, remark); };
  const Result plan = plan_sweep(request.sweep, {.starting = starting, .warn = warn_of_submission});
  const Index trials = plan.status.trials;
  const Index left = plan.trials_to_run;
  slurm::Jobs jobs{.sweep_folder = plan.folder,
                   .folder = job_folder(plan.folder, false),
                   .sweep = plan.status.sweep,
                   .shards = std::min(settings.shards.value(), trials),
                   .tasks = {},
                   .gpus_per_shard = settings.gpus_per_shard,
                   .options = options};
  if (jobs.shards < settings.shards) {
    remark(fmt::format("The sweep has {}, and so {}.", counted(trials, "trial"),
                       counted(jobs.shards, "shard")));
  }
  const bool sbatch_waits = settings.wait && !slurm::on_path("squeue");
  if (left > 0) jobs.tasks = shards_to_run(jobs, run);
  remark(left == 0 ? "No trial is left, so nothing is submitted."
         : jobs.tasks.empty()
             ? "What is left is already queued or running, so nothing is submitted."
             : device_remark(jobs, run.device));
  if (run.dry_run) {
    print_dry_run(jobs, plan, sbatch_waits);
    return kDone;
  }
  if (left == 0) return conclude(jobs);

  std::optional<slurm::JobId> array;
  if (!jobs.tasks.empty()) {
    array = submit_tasks(jobs, request.options);
    print(stdout,
          fmt::format("Job array {}: {} of {}, with {} left in the sweep.\n", array->number,
                      jobs.tasks.size(), counted(jobs.shards, "shard"), counted(left, "trial")));
    remark("Logs: " + jobs.folder.string());
  }
  remark("Progress: " + how_to_follow(jobs));
  if (settings.wait) remark("Waiting. Ctrl-C ends the wait, and leaves the jobs running.");
  const auto report_job = array ? send_report(jobs, *array, sbatch_waits) : std::nullopt;
  if (!settings.wait) {
    print(stdout, fmt::format("The report will be {}\n", (plan.folder / "report.html").string()));
    return kDone;
  }
  wait_for_tasks(jobs);
  // It might queue for hours for a task's resources, and `conclude` does its work.
  if (report_job) slurm::cancel(*report_job);
  return conclude(jobs);
}

}  // namespace latentsweep::host
