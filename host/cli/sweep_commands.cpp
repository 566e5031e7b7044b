#include "host/cli/arguments.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

#include "host/api/boundary.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/console.hpp"

namespace latentsweep::host {
namespace {

std::atomic<int> caught_signal = 0;

// The first signal stops the batches, so that the tables are written. A second Ctrl-C ends the
// program at once; a second SIGTERM does not, since schedulers and `timeout` send several. One
// that the parent ignores, as for a background job, stays ignored. SIGUSR1 is the usual
// warning of a job's time limit.
void catch_signals() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action = {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int caught) { caught_signal = caught; };
    action.sa_flags = SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0);
    ::sigaction(number, &action, nullptr);
  }
}

// A sweep that ends early still has results to print, before its error.
struct Ending {
  Result result;
  std::exception_ptr error = {};
};

using Runner = std::function<Result(const Monitor&)>;

Ending ending_of(const Runner& run, const Monitor& monitor) {
  try {
    return {run(monitor)};
  } catch (const SweepError& error) {
    return {error.result(), error.cause()};
  }
}

// With its remarks and progress on standard error.
Ending run_aloud(const RunSettings& settings, const Runner& run) {
  using Clock = std::chrono::steady_clock;
  const bool quiet = settings.quiet;
  ProgressDisplay display(::isatty(STDERR_FILENO) != 0);
  Clock::time_point start;
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };

  Monitor monitor;
  monitor.remark = [&](const Remark& remark) {
    if (!settings.dry_run) catch_signals();
    start = Clock::now();
    if (!quiet || remark.kind == Remark::Kind::warning) print(stderr, remark.sentence() + '\n');
  };
  monitor.progress = [&](const latentsweep::Progress& now) {
    if (!quiet) print_raw(stderr, display.update(now, seconds()));
  };
  monitor.cancelled = [] { return caught_signal != 0; };
  monitor.warn = [&](const std::string& sentence) {
    print_raw(stderr, display.finish());
    print(stderr, "warning: " + sentence + '\n');
  };
  Ending ending = ending_of(run, monitor);
  if (const Result& result = ending.result; !quiet && !result.estimate) {
    print_raw(stderr, display.finish());
    print(stderr, fmt::format("Ran {} of {} in {}.\n", result.trials_run,
                              counted(result.trials_to_run, "trial"), duration_text(seconds())));
  }
  return ending;
}

void print_trials(const std::vector<std::string>& lines, const char* heading) {
  if (!lines.empty()) print(stderr, heading);
  for (const std::string& line : lines) print(stderr, "  " + line + '\n');
}

void print_estimate(const Result& result, const Estimate& estimate) {
  print_result(fmt::format(
      "Trials: {} to run, of {}; {} stored.\nMemory: about {}{}.\nTime: {}.\n",
      result.trials_to_run, result.status.trials, result.status.trials - result.status.left,
      size_text(estimate.host_bytes),
      estimate.gpu_bytes > 0 ? ", and " + size_text(estimate.gpu_bytes) + " on each GPU" : "",
      estimate.seconds
          ? "about " + duration_text(*estimate.seconds) + ", from a short probe"
          : "unknown, since the probe ended before the first trial had begun to train"));
}

std::string command_for(const char* command, const Result& result) {
  return fmt::format("latentsweep {} {} --sweep {}", command, shell_word(result.folder.string()),
                     result.status.sweep);
}

std::string how_to_resume(const RunSettings& settings, const Result& result) {
  const bool redid = settings.recompute || settings.retry_failed;
  return fmt::format("The store holds {} of {}. To resume, run {}: {}{}\n",
                     result.status.trials - result.status.left,
                     counted(result.status.trials, "trial"),
                     redid ? "this" : "the same command again, or this", command_for("run", result),
                     settings.shard ? " --shard " + *settings.shard : "");
}

int run_and_print(const OptionMap& options, const Runner& run) {
  const auto [result, error] = run_aloud(options.as<RunSettings>(), run);
  if (result.estimate) {
    print_estimate(result, *result.estimate);
    return kDone;
  }
  print_results(result);
  if ((error || result.cancelled) && result.status.trials > 0) {
    print(stderr, how_to_resume(options.as<RunSettings>(), result));
  }
  if (error) std::rethrow_exception(error);
  if (result.cancelled) {
    print(stderr, "error: stopped by a signal.\n");
    return kSignalled + caught_signal;
  }
  if (result.studies.empty()) {
    if (result.failed_in_share > 0) {
      print(stderr, fmt::format("This shard has {}; latentsweep status lists them.\n",
                                counted(result.failed_in_share, "failed trial")));
    }
    print(stdout, fmt::format("This shard is done. To join the shards: {}\n",
                              command_for("report", result)));
  }
  return result.failed_in_share > 0 ? kFailedTrials : kDone;
}

}  // namespace

void print_results(const Result& result) {
  if (result.studies.empty()) return;
  for (const StudyResult& study : result.studies) {
    std::string text;
    for (const std::string& sentence : study.conclusion) text += wrapped("  ", sentence);
    if (!text.empty()) print(stdout, fmt::format("\n{}: conclusion\n{}", study.name, text));
  }
  for (const StudyResult& study : result.studies) {
    print(stdout,
          fmt::format("\n{}: means ± half their 95% interval\n{}", study.name, study.summary));
    print_trials(study.not_converged, "Trials that did not converge:\n");
    print_trials(study.failed, "Failed trials, which --retry-failed runs again:\n");
  }
  print(stdout, fmt::format("\nReport: {}\n", (result.folder / "report.html").string()));
}

int sweep_command(const SweepRequest& request) {
  Sweep sweep = sweep_of(request);
  sweep.options.emplace("out", "");
  return run_and_print(request.options, [&](const Monitor& monitor) {
    return latentsweep::run_sweep(sweep, monitor);
  });
}

int resume_command(const StoredSweep& stored) {
  return run_and_print(stored.options, [&](const Monitor& monitor) {
    return resume(stored.folder, public_options(stored.options), monitor);
  });
}

int status_command(const StoredSweep& stored) {
  const OptionTable table = run_options();
  const Status now = read_status(stored.folder, public_options(stored.options, &table));
  print_result(
      !stored.options.get(&RunSettings::json)
          ? now.text
          : fmt::format(
                R"({{"sweep": "{}", "trials": {}, "done": {}, "running": {}, "failed": {}, "left": {}}})"
                "\n",
                now.sweep, now.trials, now.done, now.running, now.failed, now.left));
  return kDone;
}

int report_command(const StoredSweep& stored) {
  const Options options = public_options(stored.options);
  Monitor warning;
  warning.warn = [](const std::string& sentence) { print(stderr, "warning: " + sentence + '\n'); };
  const auto [result, error] = ending_of(
      [&](const Monitor& monitor) { return report(stored.folder, options, monitor); }, warning);
  print_results(result);
  if (result.status.left > 0) {
    print(stderr, fmt::format("warning: {}\n  To run them: {}\n", result.status.missing,
                              command_for("run", result)));
  }
  if (error) std::rethrow_exception(error);
  if (result.studies.empty())
    throw std::runtime_error("no trial has finished, so there is no report.");
  return result.status.failed > 0 ? kFailedTrials : kDone;
}

}  // namespace latentsweep::host
