#include "host/cli/submit_command.hpp"

#include <fmt/format.h>

#include <csignal>
#include <system_error>

#include "host/cli/console.hpp"
#include "host/cli/slurm/slurm.hpp"
#include "host/options/table.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

// Settles the device, so that no task holds a GPU that it does not use, or uses one that it does
// not hold. Returns a sentence that says which it is.
std::string settle_device(const SubmitSettings& settings, RunSettings& run,
                          const std::vector<slurm::SbatchOption>& options) {
  const auto passed = std::ranges::find(options, slurm::Use::gpus, &slurm::SbatchOption::use);
  if (passed != options.end() && settings.gpus_per_shard) {
    throw InputError(
        fmt::format("--gpus-per-shard and sbatch's --{} both ask for GPUs.", passed->name),
        "Give one of them.");
  }
  const bool gpus = passed != options.end() || settings.gpus_per_shard;
  if (run.device == "auto") run.device = gpus ? "cuda" : "cpu";
  if (gpus && run.device == "cpu") {
    throw InputError("the device is cpu, and the job asks for GPUs.",
                     "Give --device cuda, or ask for no GPU.");
  }
  if (!gpus && run.device != "cpu") {
    throw InputError(fmt::format("the device is {}, and the job asks for no GPU.", run.device),
                     "Add --gpus-per-shard 1, or give --device cpu.");
  }
  if (settings.gpus_per_shard) {
    return fmt::format("The job will run on {} a shard.", counted(*settings.gpus_per_shard, "GPU"));
  }
  if (gpus) return fmt::format("The job will run on the GPUs that --{} asks for.", passed->name);
  return "The job will run on CPUs. --gpus-per-shard asks for GPUs, and -- --cpus-per-task=N for "
         "N CPUs a shard.";
}

// What belongs to a process. The rest is in the recorded plan.
slurm::Words task_flags(const OptionMap& options, const std::string& device) {
  slurm::Words flags = {flag_name(option_of(&RunSettings::device).key), device};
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

slurm::Reply send_report(slurm::Jobs jobs, const std::optional<slurm::JobId>& array, bool wait) {
  unset_variables(slurm::Use::array);
  slurm::Reply reply = slurm::send(report_command(jobs, array, wait));
  // Many a GPU partition takes no job without a GPU.
  if (!reply.id && reply.status != 0) {
    const auto places = [](const auto& option) { return option.use == slurm::Use::placement; };
    const bool by_variable = unset_variables(slurm::Use::placement);
    if (std::erase_if(jobs.options, places) > 0 || by_variable) {
      warn_of_submission(
          "sbatch refused the report job beside the tasks, so it goes to the default partition." +
          reply.text);
      reply = slurm::send(report_command(jobs, array, wait));
    }
  }
  if (reply.id) return reply;
  if (!array) {
    throw std::runtime_error(fmt::format("sbatch refused the report job.{}\n  Run: {}", reply.text,
                                         how_to_report(jobs)));
  }
  throw std::runtime_error(
      fmt::format("sbatch took job array {}, but not its report job.{}\n  The array stays queued. "
                  "Once it has ended, run: {}",
                  array->number, reply.text, how_to_report(jobs)));
}

// sbatch --wait ends with 0 for a job that was cancelled in the queue, so the store and the log
// have a say. Returns the exit status.
int judge_jobs(const slurm::Jobs& jobs, const slurm::Reply& report) {
  // A job that a signal ends gives 1, so this is sbatch's own end.
  if (report.status > kSignalled) {
    throw std::runtime_error(fmt::format(
        "a signal ended sbatch while it waited.\n  The jobs go on. Follow them with: {}",
        how_to_follow(jobs)));
  }
  std::error_code absent;
  const bool report_ran = fs::exists(jobs.report_log(), absent);
  if (report_ran) print(stdout, read_file(jobs.report_log()));
  const Status status = read_status(jobs.sweep_folder, {{"sweep", jobs.sweep}});
  const Index unfinished = status.left + status.running;
  if (unfinished > 0) {
    throw std::runtime_error(fmt::format(
        "the jobs left {} of {} unfinished.{}\n  The logs in {} say why. The same command submits "
        "what is left.",
        counted(unfinished, "trial"), status.trials, report.text, jobs.folder.string()));
  }
  if (!report_ran || (report.status != 0 && report.status != kFailedTrials)) {
    throw std::runtime_error(
        fmt::format("every trial has run, but the report job {}.{}\n  Run: {}",
                    report_ran ? fmt::format("ended with status {}", report.status) : "did not",
                    report.text, how_to_report(jobs)));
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
              "GPUs for each task, which implies --device cuda; without it the tasks use CPUs", {1})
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
    if (option.key != option_of(&RunSettings::shard).key) table.push_back(option);
  }
  return table;
}

int run_submit(SubmitRequest request) {
  // A closed stream must not come between the array and its report job.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const SubmitSettings& settings = request.settings;
  auto run = request.options.as<RunSettings>();
  const std::vector<slurm::SbatchOption> options = slurm::parse_options(request.sbatch_words);
  const std::string device_remark = settle_device(settings, run, options);
  if (run.shard) {
    throw InputError("the spec names a shard, and submit runs them all.",
                     "Remove its key \"shard\".");
  }
  if (!run.dry_run && !slurm::has_sbatch()) {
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
  const slurm::Jobs jobs{.sweep_folder = plan.folder,
                         .folder = job_folder(plan.folder, !run.dry_run),
                         .sweep = plan.status.sweep,
                         .shards = std::min(settings.shards.value(), trials),
                         .gpus_per_shard = settings.gpus_per_shard,
                         .options = options};
  const std::string shards = counted(jobs.shards, "shard");
  if (jobs.shards < settings.shards) {
    remark(fmt::format("The sweep has {}, and so {}.", counted(trials, "trial"), shards));
  }
  // With no trial left the tables may still be missing, or be another sweep's.
  remark(left > 0 ? device_remark : "No trial is left, so there is only a report job.");
  std::optional<slurm::JobId> array;
  if (run.dry_run) {
    print(stdout, fmt::format("{} of {} left to run. Nothing is submitted.\n", left,
                              counted(trials, "trial")));
    if (left > 0) {
      print(stdout, slurm::command_line(array_command(jobs)) + '\n');
      array = {"ARRAY", ""};
    }
    print(stdout, slurm::command_line(report_command(jobs, array, settings.wait)) + '\n');
    return kDone;
  }

  write_scripts(jobs, task_flags(request.options, run.device));
  // These would change what is asked for.
  for (const slurm::Use use : {slurm::Use::refused, slurm::Use::gpus}) unset_variables(use);
  if (left > 0) {
    array = send_array(jobs);
    print(stdout,
          fmt::format("Job array {}: {} in {}.\n", array->number, counted(left, "trial"), shards));
  }
  remark("Logs: " + jobs.folder.string());
  remark("Progress: " + how_to_follow(jobs));
  if (settings.wait) remark("Waiting. Ctrl-C ends the wait, and leaves the jobs running.");
  const slurm::Reply report = send_report(jobs, array, settings.wait);
  if (settings.wait) return judge_jobs(jobs, report);
  print(stdout, fmt::format("Job {} will write {}\n", report.id.value().number,
                            (plan.folder / "report.html").string()));
  return kDone;
}

}  // namespace latentsweep::host
