#include "host/sweep/sweep.hpp"
#include "host/options/given.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <set>

#include "engine/core/errors.hpp"
#include "host/options/spec.hpp"
#include "host/sweep/folder.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/recorder.hpp"
#include "host/sweep/remainder.hpp"
#include "host/sweep/shares.hpp"
#include "host/sweep/summary.hpp"
#include "host/text/files.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr double kCommitSeconds = 1;

// A stopped sweep ends within two seconds. Comparing its trials may take this much of that, and
// only so many that the tables can still be written in the rest.
constexpr std::chrono::milliseconds kTimeToCompare{700};
constexpr Index kMostTrialsToCompare = 20'000;

// For a report, which may come long after the trials.
std::string devices_of(const SweepResults& results) {
  std::set<std::string> names;
  for (const StudyResults& study : results.studies) {
    for (const PointResults& point : study.points) {
      for (const Trial& trial : point.trials) names.insert(trial.device);
    }
  }
  return fmt::format("Device: {}.", listed({names.begin(), names.end()}));
}

// One process's dealings with one sweep in one folder. Creating it checks the store and writes
// nothing.
class FolderSweep {
 public:
  // `is_new` where the sweep comes from a request, and not from the folder.
  FolderSweep(fs::path folder, PreparedSweep sweep, const engine::Options& options, bool is_new)
      : folder_(std::move(folder)),
        sweep_(std::move(sweep)),
        options_(options),
        shard_(parse_shard(options.has("shard") ? options.get<std::string>("shard") : "0/1", "")),
        share_(share_of(sweep_.plan, shard_)),
        earlier_(is_new && has_store(folder_) ? std::optional(read_plan(folder_)) : std::nullopt),
        // A shard need not read all that the others wrote.
        store_(folder_, shard_.count > 1 ? Segment::Check::index : Segment::Check::every_byte),
        checkpoints_(std::make_unique<Checkpoints>(folder_, this_build(), checkpoint_seconds())),
        is_new_(is_new),
        outputs_(folder_, sweep_.plan.spec) {
    read_written_studies(folder_);
    // A shard is refused nothing: its trials are worth having, whatever becomes of the tables.
    if (shard_.count == 1) check_users_files_stay(sweep_.plan, outputs_);
    for (const PackedTable& table : sweep_.tables) table.check_copy_in(folder_);
    if (!options_.is_set("recompute") && !options_.is_set("retry_failed")) return;
    withdrawal_ = withdrawal_of(sweep_.plan, share_, store_, !options_.is_set("recompute"));
    if (!withdrawal_.trials.empty()) store_.add(withdrawal_);
  }

  const Outputs& outputs() const { return outputs_; }

  SweepOutcome plan(const SweepListener& listener) {
    const Remainder left = remainder({});
    if (!options_.is_set("dry_run")) record();
    listener.starting(remarks(left));
    for (const std::string& warning : warnings(left)) listener.warn(warning);
    SweepOutcome outcome;
    outcome.folder = fs::weakly_canonical(fs::absolute(folder_));
    outcome.status = status_of(sweep_.plan, store_);
    outcome.trials_to_run = left.trials;
    return outcome;
  }

  SweepOutcome run(const SweepListener& listener) {
    const OpenDevices devices = assign_devices(options_.get<std::string>("device"), sweep_.jobs);
    if (sweep_.spec_for) sweep_.plan.spec = sweep_.spec_for(devices.option);
    std::vector<std::string> names;
    for (const auto& device : devices.devices) names.push_back(device->info().name);
    const Remainder left = remainder(names);
    const Index memory = memory_budget(given<std::string>(options_, "memory"));
    const Scheduler scheduler(sweep_.jobs, devices.devices, memory, left.work);

    std::optional<Recorder> recorder;
    if (!options_.is_set("dry_run")) {
      record();
      recorder.emplace(folder_, sweep_.plan, provenance(), store_, *checkpoints_,
                       std::min(kCommitSeconds, checkpoint_seconds()));
    }
    std::string hardware =
        fmt::format("{} The host uses {}.", devices.description,
                    counted(thread_count(given<Index>(options_, "threads")), "thread"));
    std::vector<std::string> sentences = remarks(left);
    sentences.push_back(hardware);
    listener.starting(sentences);
    for (const std::string& warning : warnings(left)) listener.warn(warning);

    SweepOutcome outcome;
    outcome.trials_to_run = left.trials;
    if (!recorder) {
      outcome.status = status_of(sweep_.plan, store_);
      outcome.estimate =
          estimate_sweep(sweep_.jobs, left.work, devices.devices, memory, listener.stop);
      outcome.stopped = listener.stop();
      return outcome;
    }
    train(scheduler, *recorder, listener, outcome);
    recorder.reset();
    for (const std::string& mishap : outcome.mishaps) hardware += ' ' + mishap;
    try {
      finish(*devices.for_float64, hardware, listener.stop, outcome);
    } catch (...) {
      if (!outcome.error) outcome.error = std::current_exception();
    }
    return outcome;
  }

  SweepOutcome report(const StopRequest& stop) {
    SweepOutcome outcome;
    finish(*kernels::open_cpu(), "", stop, outcome);
    if (const std::string edit = edited_spec(); !edit.empty()) outcome.mishaps.push_back(edit);
    return outcome;
  }

 private:
  double checkpoint_seconds() const { return options_.get<double>("checkpoint_seconds"); }

  const std::string& key_of(std::size_t study, Index point) const {
    return sweep_.plan.studies[study].points[point].key;
  }

  Provenance provenance() const {
    return {LATENTSWEEP_VERSION,     this_build(), sweep_.plan.id,
            store_.newest_attempt(), shard_.index, shard_.count};
  }

  Remainder remainder(const std::vector<std::string>& devices) const {
    return remainder_of(sweep_.plan, shard_, share_, store_,
                        options_.is_set("recompute") ? nullptr : checkpoints_.get(), devices);
  }

  std::vector<std::string> remarks(const Remainder& left) const {
    std::vector<std::string> sentences;
    for (const PlannedStudy& study : sweep_.plan.studies) {
      const std::string prefix = sweep_.jobs.size() > 1 ? study.name + ": " : "";
      for (const std::string& remark : study.remarks) sentences.push_back(prefix + remark);
    }
    sentences.insert(sentences.end(), left.remarks.begin(), left.remarks.end());
    return sentences;
  }

  std::vector<std::string> warnings(const Remainder& left) const {
    std::vector<std::string> sentences = left.warnings;
    if (earlier_) sentences.push_back(left_behind(*earlier_, sweep_.plan, store_, folder_));
    sentences.push_back(edited_spec());
    std::erase(sentences, "");
    return sentences;
  }

  std::string edited_spec() const {
    const fs::path spec = folder_ / "spec.toml";
    if (!outputs_.is_the_users(spec)) return "";
    if (is_new_)
      return fmt::format("{} was edited, so it is kept, and not written again.", spec.string());
    return fmt::format(
        "{} was edited, and is kept. This goes by the sweep as it was last run. If that was before "
        "the edit: latentsweep run {} --out {}",
        spec.string(), shell_word(spec.string()), shell_word(folder_.string()));
  }

  void claim() {
    if (!is_new_ || earlier_ || options_.has("out")) return;
    const fs::path claimed = claim_folder(folder_, sweep_.plan);
    if (claimed == folder_) return;
    folder_ = claimed;
    store_ = Store(folder_, Segment::Check::index);
    checkpoints_ = std::make_unique<Checkpoints>(folder_, this_build(), checkpoint_seconds());
    outputs_ = Outputs(folder_, sweep_.plan.spec);
  }

  // The data goes first, so that a plan never lacks it.
  void record() {
    claim();
    outputs_.record_earlier();
    for (const PackedTable& table : std::exchange(sweep_.tables, {})) {
      table.write_unless_in(folder_);
    }
    if (is_new_) write_plan(folder_, sweep_.plan);
    if (!withdrawal_.trials.empty()) write_withdrawal(folder_, withdrawal_);
    // An earlier sweep's stays for as long as its tables do.
    if (std::error_code error; !fs::exists(folder_ / "spec.toml", error)) {
      outputs_.write(folder_ / "spec.toml", [&](const ByteSink& sink) { sink(sweep_.plan.spec); });
    }
    remove_old_drafts(folder_, sweep_.plan);
    std::set<std::pair<std::string, Index>> afresh;
    for (const Work& item : options_.is_set("recompute") ? std::span(share_) : std::span<Work>()) {
      for (const Index trial : item.trials) afresh.emplace(key_of(item.job, item.point), trial);
    }
    checkpoints_->remove_if([&](const std::string& key, Index trial) {
      return afresh.contains({key, trial}) || store_.find(key, trial) != nullptr;
    });
  }

  void train(const Scheduler& scheduler, Recorder& recorder, const SweepListener& listener,
             SweepOutcome& outcome) {
    const auto stop = [&] { return listener.stop() || recorder.failed(); };
    const Scheduler::Hooks hooks{
        // After a stop, a batch may have been cut short.
        [&](std::size_t job, Index point, const Trial& trial) {
          if (!stop()) recorder.add(job, point, trial);
        },
        [&](std::size_t job, Index point, std::span<const engine::TrialId> trials,
            const std::string& device) {
          return checkpoints_->snapshots(key_of(job, point), trials, device);
        }};
    const auto progress = [&](const Progress& now) {
      recorder.set_running(now.running_trials);
      listener.progress(now);
    };
    Scheduler::Outcome run;
    const bool whole = run_until(stop, [&] { run = scheduler.run(progress, hooks); });
    outcome.error = recorder.finish();
    if (!outcome.error && whole) outcome.error = run.error;
    outcome.trials_run = recorder.committed();
    outcome.mishaps = std::move(run.mishaps);
  }

  void finish(const kernels::Backend& backend, const std::string& hardware, const StopRequest& stop,
              SweepOutcome& outcome) {
    const Plan& plan = sweep_.plan;
    outcome.folder = fs::canonical(folder_);
    outcome.status.sweep = plan.id;
    outcome.stopped = stop();
    store_.refresh();
    outcome.status = status_of(plan, store_);
    for (const Work& item : share_) {
      const std::string& key = key_of(item.job, item.point);
      outcome.failed_in_share += std::ranges::count_if(item.trials, [&](Index trial) {
        const StoredTrial* const stored = store_.find(key, trial);
        return stored != nullptr && stored->failed();
      });
    }
    if (shard_.count > 1) {
      // The last shard to finish writes the tables, and no other: theirs would race with it.
      if (outcome.status.left > 0 || outcome.stopped) return;
      store_ = Store(folder_, Segment::Check::every_byte);
    }

    const bool few = outcome.status.done <= kMostTrialsToCompare;
    std::atomic<Clock::time_point> last_calm = Clock::now();
    outcome.results = summarise(sweep_, store_, backend, [&] {
      if (stop()) return !few || Clock::now() - last_calm.load() > kTimeToCompare;
      last_calm = Clock::now();
      return false;
    });
    outcome.results.devices = hardware.empty() ? devices_of(outcome.results) : hardware;
    outcome.results.missing = outcome.status.missing;
    outcome.stopped = stop();
    for (const StudyResults& study : outcome.results.studies) {
      if (outcome.error || outcome.stopped || study.failure.empty()) continue;
      outcome.error = std::make_exception_ptr(std::runtime_error(study.failure));
    }
    if (outcome.status.left > 0 && !outcome.stopped && !outcome.error) {
      // Others may have finished the sweep meanwhile, and their tables must not give way to these.
      store_.refresh();
      if (status_of(plan, store_).left == 0) {
        outcome.results = {};
        outcome.failed_in_share = 0;
        return finish(backend, hardware, stop, outcome);
      }
    }
    outcome.written =
        publish(outcome.folder, plan, store_.newest_attempt(), outcome.results, outputs_);
  }

  fs::path folder_;
  PreparedSweep sweep_;
  const engine::Options& options_;
  Shard shard_;
  std::vector<Work> share_;
  std::optional<Plan> earlier_;  // the folder's latest
  Store store_;
  std::unique_ptr<Checkpoints> checkpoints_;
  bool is_new_;
  Outputs outputs_;
  Withdrawal withdrawal_;
};

using Use = std::function<SweepOutcome(FolderSweep&)>;

// Reading the data and checking the store may take long too, so a stop ends them.
SweepOutcome open_and_use(const engine::Options& options, const StopRequest& stop,
                          const std::function<FolderSweep()>& open, const Use& use) {
  return tbb::task_arena(thread_count(given<Index>(options, "threads"))).execute([&] {
    std::optional<FolderSweep> sweep;
    if (run_until(stop, [&] { sweep.emplace(open()); }) && sweep) return use(*sweep);
    SweepOutcome outcome;
    outcome.stopped = true;
    return outcome;
  });
}

SweepOutcome use_request(SweepRequest& request, const StopRequest& stop, const Use& use) {
  complete(request);
  const auto open = [&] {
    PreparedSweep sweep = prepare(request, beginnings_for(request.options));
    const fs::path folder = choose_folder(request.options, sweep.plan);
    FolderSweep opened(folder, std::move(sweep), request.options, true);
    check_inputs_stay(request, opened.outputs());
    return opened;
  };
  return open_and_use(request.options, stop, open, use);
}

SweepOutcome use_stored(const StoredSweep& stored, const std::vector<engine::StudyKind>& kinds,
                        const StopRequest& stop, const Use& use) {
  Plan plan = read_plan(stored.folder, stored.id);
  SweepRequest request{stored.options, {}};
  if (!request.options.has("device")) request.options.set("device", {plan.device});
  complete(request);
  const auto open = [&] {
    return FolderSweep(stored.folder,
                       prepare(stored.folder, std::move(plan), kinds,
                               memory_budget(given<std::string>(request.options, "memory"))),
                       request.options, false);
  };
  return open_and_use(request.options, stop, open, use);
}

std::string how_to_change(const fs::path& folder, const std::string& sweep, std::string_view key) {
  const DataOrigin origin = data_origin(read_plan(folder, sweep).spec);
  if (origin == DataOrigin::caller) {
    return "Its data came from Python or C++, so change it there, in the call that started it.";
  }
  return fmt::format("To change it, {}give the option to latentsweep run {}{}",
                     origin == DataOrigin::standard_input ? "pipe its data in again, and " : "",
                     shell_word((folder / "spec.toml").string()),
                     key == "out" ? "" : " --out " + shell_word(folder.string()));
}

}  // namespace

StoredSweep stored_sweep(const fs::path& folder, const engine::Options& options) {
  const std::string sweep = options.has("sweep") ? options.get<std::string>("sweep") : "";
  for (const char* key : {"out", "trials", "seed"}) {
    if (!options.has(key)) continue;
    throw engine::InputError(
        fmt::format("{}: {} is a sweep's folder, and its sweep goes on as it was recorded.",
                    flag_name(key), folder.string()),
        how_to_change(folder, sweep, key));
  }
  return {folder, sweep, options};
}

SweepOutcome run_sweep(SweepRequest request, const SweepListener& listener) {
  return use_request(request, listener.stop,
                     [&](FolderSweep& sweep) { return sweep.run(listener); });
}

SweepOutcome record_sweep(SweepRequest request, const SweepListener& listener) {
  return use_request(request, listener.stop,
                     [&](FolderSweep& sweep) { return sweep.plan(listener); });
}

SweepOutcome resume_sweep(const StoredSweep& stored, const std::vector<engine::StudyKind>& kinds,
                          const SweepListener& listener) {
  return use_stored(stored, kinds, listener.stop,
                    [&](FolderSweep& sweep) { return sweep.run(listener); });
}

SweepOutcome report_sweep(const StoredSweep& stored, const std::vector<engine::StudyKind>& kinds,
                          const StopRequest& stop) {
  return use_stored(stored, kinds, stop, [&](FolderSweep& sweep) { return sweep.report(stop); });
}

}  // namespace latentsweep::host
