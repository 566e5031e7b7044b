#include "host/sweep/sweep.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <set>
#include <system_error>

#include "engine/numerics/vectors.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/recorder.hpp"
#include "host/sweep/remainder.hpp"
#include "host/sweep/rounds.hpp"
#include "host/sweep/summary.hpp"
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
    for (const std::vector<engine::Trial>& trials : study.trials) {
      for (const engine::Trial& trial : trials) names.insert(trial.device);
    }
  }
  return fmt::format("Device: {}.", listed({names.begin(), names.end()}));
}

// One process's dealings with one sweep in one folder. Creating it checks the store and writes
// nothing.
class FolderSweep {
 public:
  // `is_new` where the sweep comes from a request, and not from the folder.
  FolderSweep(fs::path folder, PreparedSweep sweep, RunSettings settings, bool is_new)
      : folder_(std::move(folder)),
        sweep_(std::move(sweep)),
        settings_(std::move(settings)),
        shard_(parse_shard(settings_.shard.value_or("0/1"), "")),
        earlier_(is_new && has_store(folder_) ? std::optional(read_plan(folder_)) : std::nullopt),
        // A shard need not read all that the others wrote.
        store_(folder_, shard_.count > 1 ? Segment::Check::index : Segment::Check::every_byte),
        checkpoints_(
            std::make_unique<Checkpoints>(folder_, this_build(), settings_.checkpoint_seconds)),
        is_new_(is_new),
        outputs_(folder_, sweep_.plan.spec) {
    read_written_studies(folder_);
    if (shard_.count > 1) refuse_if_adaptive();
    // A shard is refused nothing: its trials are worth having, whatever becomes of the tables.
    if (shard_.count == 1) check_users_files_stay(sweep_.plan, outputs_);
    for (const PackedTable& table : sweep_.tables) table.check_copy_in(folder_);
    if (settings_.recompute || settings_.retry_failed) {
      const Plan whole = with_all_rounds(sweep_.plan);
      withdrawal_ = withdrawal_of(whole, share_of(whole, shard_), store_, !settings_.recompute);
      if (!withdrawal_.trials.empty()) store_.add(withdrawal_);
    }
    forget_rounds(sweep_.plan);
    advance_rounds(sweep_, store_);
    share_ = share_of(sweep_.plan, shard_);
  }

  const Outputs& outputs() const { return outputs_; }

  SweepOutcome plan(Listener& listener) {
    refuse_if_adaptive();
    const Remainder left = remainder({});
    if (!settings_.dry_run) record();
    announce(left, {}, listener);
    SweepOutcome outcome;
    outcome.folder = fs::weakly_canonical(fs::absolute(folder_));
    outcome.status = status_of(sweep_.plan, store_);
    outcome.trials_to_run = left.trials;
    return outcome;
  }

  SweepOutcome run(Listener& listener) {
    const OpenDevices devices = assign_devices(settings_.device, sweep_.jobs);
    if (sweep_.spec_for) sweep_.plan.spec = sweep_.spec_for(devices.option);
    std::vector<std::string> names;
    for (const auto& device : devices.devices) names.push_back(device->info().name);
    const Remainder left = remainder(names);
    const Index memory = memory_budget(settings_.memory);
    const Scheduler scheduler(sweep_.jobs, devices.devices, memory, left.work);

    std::optional<Recorder> recorder;
    if (!settings_.dry_run) {
      record();
      recorder.emplace(folder_, sweep_.plan, provenance(), store_, *checkpoints_, commit_seconds());
    }
    std::string hardware = fmt::format("{} The host uses {}.", devices.description,
                                       counted(thread_count(settings_.threads), "thread"));
    std::vector<Remark> remarks = {{hardware}};
    if (is_adaptive(sweep_.plan))
      remarks.push_back(
          {"The sweep is adaptive, so counts and times are those of its rounds so far."});
    announce(left, remarks, listener);

    SweepOutcome outcome;
    outcome.trials_to_run = left.trials;
    if (!recorder) {
      outcome.status = status_of(sweep_.plan, store_);
      outcome.estimate =
          estimate_sweep(sweep_.jobs, left.work, devices.devices, memory, listener.stop_request());
      outcome.cancelled = listener.stop();
      return outcome;
    }
    std::vector<std::string> mishaps = train(scheduler, *recorder, listener, outcome);
    recorder.reset();
    try {
      while (!outcome.error && next_round(listener)) {
        const Remainder more = remainder(names);
        outcome.trials_to_run += more.trials;
        Recorder own(folder_, sweep_.plan, provenance(), store_, *checkpoints_, commit_seconds());
        engine::extend(mishaps, train({sweep_.jobs, devices.devices, memory, more.work}, own,
                                      listener, outcome));
      }
    } catch (...) {
      outcome.error = std::current_exception();
    }
    for (const std::string& mishap : mishaps) hardware += ' ' + mishap;
    try {
      finish(*devices.for_float64, hardware, listener.stop_request(), outcome);
    } catch (...) {
      if (!outcome.error) outcome.error = std::current_exception();
    }
    listener.warn(mishaps);
    return outcome;
  }

  SweepOutcome report(Listener& listener) {
    SweepOutcome outcome;
    finish(*kernels::open_cpu(), "", listener.stop_request(), outcome);
    listener.warn({edited_spec()});
    return outcome;
  }

 private:
  const std::string& key_of(std::size_t study, Index point) const {
    return sweep_.plan.studies[study].points[point].key;
  }

  double commit_seconds() const { return std::min(kCommitSeconds, settings_.checkpoint_seconds); }

  Provenance provenance() const {
    return {LATENTSWEEP_VERSION,     this_build(), sweep_.plan.id,
            store_.newest_attempt(), shard_.index, shard_.count};
  }

  void refuse_if_adaptive() const {
    if (!is_adaptive(sweep_.plan)) return;
    throw InputError(
        "An adaptive sweep chooses each round from the one before, so it cannot be spread over "
        "shards, Slurm jobs or an executor.",
        "Leave --adaptive out, or run it as one process, which may use several GPUs.");
  }

  // Returns whether there is one.
  bool next_round(Listener& listener) {
    bool moved = false;
    if (!is_adaptive(sweep_.plan) || listener.stop() ||
        !run_until(listener.stop_request(), [&] { moved = advance_rounds(sweep_, store_); }) ||
        !moved)
      return false;
    write_plan(folder_, sweep_.plan);
    share_ = share_of(sweep_.plan, shard_);
    return true;
  }

  Remainder remainder(const std::vector<std::string>& devices) const {
    return remainder_of(sweep_.plan, shard_, share_, store_,
                        settings_.recompute ? nullptr : checkpoints_.get(), devices);
  }

  void announce(const Remainder& left, const std::vector<Remark>& last, Listener& listener) const {
    std::vector<Remark> remarks;
    for (const PlannedStudy& study : sweep_.plan.studies) {
      for (const Remark& remark : study.remarks)
        remarks.emplace_back(remark).study = sweep_.jobs.size() > 1 ? study.name : "";
    }
    for (const std::string& text : left.remarks) remarks.push_back({text});
    engine::extend(remarks, last);
    listener.starting(remarks);
    listener.warn(left.warnings);
    listener.warn(
        {earlier_ ? left_behind(*earlier_, sweep_.plan, store_, folder_) : "", edited_spec()});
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
    if (!is_new_ || earlier_ || settings_.out) return;
    const fs::path claimed = claim_folder(folder_, sweep_.plan);
    if (claimed == folder_) return;
    folder_ = claimed;
    store_ = Store(folder_, Segment::Check::index);
    checkpoints_ =
        std::make_unique<Checkpoints>(folder_, this_build(), settings_.checkpoint_seconds);
    outputs_ = Outputs(folder_, sweep_.plan.spec);
  }

  // The data goes first, so that a plan never lacks it.
  void record() {
    claim();
    outputs_.record_earlier();
    for (const PackedTable& table : std::exchange(sweep_.tables, {})) {
      table.write_unless_in(folder_);
    }
    if (is_new_ || is_adaptive(sweep_.plan)) write_plan(folder_, sweep_.plan);
    if (!withdrawal_.trials.empty()) write_withdrawal(folder_, withdrawal_);
    // An earlier sweep's stays for as long as its tables do.
    if (std::error_code error; !fs::exists(folder_ / "spec.toml", error)) {
      outputs_.write(folder_ / "spec.toml", [&](const ByteSink& sink) { sink(sweep_.plan.spec); });
    }
    remove_old_drafts(folder_, sweep_.plan);
    std::set<std::pair<std::string, Index>> afresh;
    for (const Work& item : settings_.recompute ? std::span(share_) : std::span<Work>()) {
      for (const Index trial : item.trials) afresh.emplace(key_of(item.job, item.point), trial);
    }
    checkpoints_->remove_if([&](const std::string& key, Index trial) {
      return afresh.contains({key, trial}) || store_.find(key, trial) != nullptr;
    });
  }

  // Returns the mishaps.
  std::vector<std::string> train(const Scheduler& scheduler, Recorder& recorder, Listener& listener,
                                 SweepOutcome& outcome) {
    const auto stop = [&] { return listener.stop() || recorder.failed(); };
    const Scheduler::Hooks hooks{
        // After a stop, a batch may have been cut short.
        [&](std::size_t job, Index point, const engine::Trial& trial) {
          if (!stop()) recorder.add(job, point, trial);
        },
        [&](std::size_t job, Index point, std::span<const engine::TrialId> trials,
            const std::string& device) {
          return checkpoints_->snapshots(key_of(job, point), trials, device);
        }};
    const auto progress = [&, before = outcome.trials_run](Progress now) {
      recorder.set_running(now.running_trials);
      if (before > 0) now.done = (before + now.done * now.trials) / (before + now.trials);
      now.trials += before;
      now.finished_trials += before;
      listener.progress(now);
    };
    Scheduler::Outcome run;
    bool whole = false;
    scheduler.with_threads(
        [&] { whole = run_until(stop, [&] { run = scheduler.run(progress, hooks); }); });
    outcome.error = recorder.finish();
    if (!outcome.error && whole) outcome.error = run.error;
    outcome.trials_run += recorder.committed();
    return run.mishaps;
  }

  void finish(const kernels::Backend& backend, const std::string& hardware, const StopRequest& stop,
              SweepOutcome& outcome) {
    const Plan& plan = sweep_.plan;
    outcome.folder = fs::canonical(folder_);
    outcome.status.sweep = plan.id;
    outcome.cancelled = stop();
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
      if (outcome.status.left > 0 || outcome.cancelled) return;
      store_ = Store(folder_, Segment::Check::every_byte);
    }

    const bool few = outcome.status.done <= kMostTrialsToCompare;
    std::atomic<Clock::time_point> last_calm = Clock::now();
    SweepResults results = summarise(sweep_, store_, backend, [&] {
      if (stop()) return !few || Clock::now() - last_calm.load() > kTimeToCompare;
      last_calm = Clock::now();
      return false;
    });
    results.devices = hardware.empty() ? devices_of(results) : hardware;
    results.missing = outcome.status.missing;
    outcome.cancelled = stop();
    for (const StudyResults& study : results.studies) {
      if (outcome.error || outcome.cancelled || study.failure.empty()) continue;
      outcome.error = std::make_exception_ptr(std::runtime_error(study.failure));
    }
    if (outcome.status.left > 0 && !outcome.cancelled && !outcome.error) {
      // Others may have finished the sweep meanwhile, and their tables must not give way to these.
      store_.refresh();
      if (status_of(plan, store_).left == 0) {
        results = {};
        outcome.failed_in_share = 0;
        return finish(backend, hardware, stop, outcome);
      }
    }
    outcome.studies = publish(outcome.folder, plan, store_.newest_attempt(), results, outputs_);
  }

  fs::path folder_;
  PreparedSweep sweep_;
  RunSettings settings_;
  Shard shard_;
  std::vector<Work> share_;
  std::optional<Plan> earlier_;  // the folder's latest
  Store store_;
  std::unique_ptr<Checkpoints> checkpoints_;
  bool is_new_;
  Outputs outputs_;
  Withdrawal withdrawal_;
};

using Use = SweepOutcome (FolderSweep::*)(Listener&);

// Reading the data and checking the store may take long too, so a stop ends them.
SweepOutcome open_and_use(const RunSettings& settings, Listener& listener,
                          const std::function<FolderSweep()>& open, Use use) {
  return tbb::task_arena(thread_count(settings.threads)).execute([&] {
    std::optional<FolderSweep> sweep;
    if (run_until(listener.stop_request(), [&] { sweep.emplace(open()); }) && sweep)
      return (*sweep.*use)(listener);
    SweepOutcome outcome;
    outcome.cancelled = true;
    return outcome;
  });
}

SweepOutcome use_request(SweepRequest& request, Listener& listener, Use use) {
  complete(request);
  const auto settings = request.options.as<RunSettings>();
  const auto open = [&] {
    PreparedSweep sweep = prepare(request, beginnings_for(settings.out));
    const fs::path folder = choose_folder(settings.out, sweep.plan);
    FolderSweep opened(folder, std::move(sweep), settings, true);
    check_inputs_stay(request, opened.outputs());
    return opened;
  };
  return open_and_use(settings, listener, open, use);
}

SweepOutcome use_stored(const StoredSweep& stored, Listener& listener, Use use) {
  auto settings = stored.options.as<RunSettings>();
  Plan plan = read_plan(stored.folder, settings.sweep);
  if (!stored.options.has(&RunSettings::device)) settings.device = plan.device;
  const auto open = [&] {
    return FolderSweep(stored.folder,
                       prepare(stored.folder, std::move(plan), stored.generator, stored.cluster,
                               memory_budget(settings.memory)),
                       settings, false);
  };
  return open_and_use(settings, listener, open, use);
}

std::string how_to_change(const fs::path& folder, const Plan& plan, bool same_folder) {
  bool piped = false;
  bool from_caller = false;
  for (const PlannedStudy& study : plan.studies) {
    const OptionMap& options = study.recipe.options;
    from_caller = from_caller || options.has(&StudySettings::generator) ||
                  options.has(&StudySettings::cluster);
    for (const Option& option : study_options(kind_of(study.recipe))) {
      for (const OptionValue& value :
           option.path&& options.has(option) ? options.at(option.key) : Values()) {
        piped = piped || is_standard_input(option, value);
        from_caller = from_caller || value == OptionValue(memory_source(option));
      }
    }
  }
  if (from_caller)
    return "Its data or a function came from Python or C++, so change it there, in the call that "
           "started it.";
  return fmt::format("To change it, {}give the option to latentsweep run {}{}",
                     piped ? "pipe its data in again, and " : "",
                     shell_word((folder / "spec.toml").string()),
                     same_folder ? " --out " + shell_word(folder.string()) : "");
}

}  // namespace

StoredSweep stored_sweep(const fs::path& folder, const OptionMap& options,
                         const Generator* generator) {
  for (const Option& option :
       {option_of(&RunSettings::out), option_of(&StudySettings::trials),
        option_of(&StudySettings::seed), option_of(&StudySettings::adaptive)}) {
    if (!options.has(option)) continue;
    throw InputError(
        fmt::format("{}: {} is a sweep's folder, and its sweep goes on as it was recorded.",
                    flag_name(option.key), folder.string()),
        how_to_change(folder, read_plan(folder, options.get(&RunSettings::sweep)), !option.path));
  }
  return {folder, options, generator};
}

SweepOutcome run_sweep(SweepRequest request, Listener& listener) {
  return use_request(request, listener, &FolderSweep::run);
}

SweepOutcome record_sweep(SweepRequest request, Listener& listener) {
  return use_request(request, listener, &FolderSweep::plan);
}

SweepOutcome resume_sweep(const StoredSweep& stored, Listener& listener) {
  return use_stored(stored, listener, &FolderSweep::run);
}

SweepOutcome report_sweep(const StoredSweep& stored, Listener& listener) {
  return use_stored(stored, listener, &FolderSweep::report);
}

}  // namespace latentsweep::host
