#include "host/sweep/scheduler.hpp"

#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <chrono>
#include <list>
#include <mutex>
#include <numeric>

#include "kernels/shared/packing.hpp"

namespace latentsweep::host {
namespace {

// Of a card's free memory; its libraries allocate too.
constexpr double kUsableDeviceMemory = 0.9;

// Another program may hold the memory for only a moment, so a trial alone gets several tries.
constexpr int kMostLoneFailures = 3;

// Unwinds the other batches once one has thrown.
struct BatchStopped : std::exception {};

}  // namespace

// Each batch is a task, and each batch that ends starts those that now have room. Nothing waits, so
// a thread without a batch is free to help with the parallel loops inside the running ones.
//
// A batch that meets a device's fault goes back to the front of the queue. Out of memory halves the
// point's batches on that device; a single trial gets the device to itself before it is given up
// there. After any other fault the device takes no more work.
class Scheduler::Run {
 public:
  Run(const Scheduler& plan, const ProgressListener& listener, const Hooks& hooks)
      : plan_(plan), listener_(listener), hooks_(hooks), loads_(plan.devices_.size()) {
    for (Point& point : points_) waiting_.push_back({&point, 0, std::ssize(point.trials)});
    outcome_.progress.trials = plan.trials_;
  }

  Outcome finish() {
    {
      const std::lock_guard lock(mutex_);
      start_batches();
    }
    tasks_.wait();
    if (!outcome_.error && !waiting_.empty()) outcome_.error = last_fault_;
    return std::move(outcome_);
  }

 private:
  struct Trials {  // a stretch of one point's
    Point* point = nullptr;
    Index first = 0;
    Index count = 0;
  };

  struct Load {
    Index batches = 0;
    Index bytes = 0;
    bool exclusive = false;  // its batch runs alone
    bool lost = false;
  };

  // The device with the fewest batches goes first, so that none idles while another has two.
  void start_batches() {
    std::vector<std::size_t> order(loads_.size());
    do {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](std::size_t k) { return loads_[k].batches; });
    } while (!outcome_.error &&
             std::ranges::any_of(order, [&](std::size_t k) { return start_batch(k); }));
  }

  // Where the longest batch must wait for memory, nothing overtakes it: it would end up last.
  bool start_batch(std::size_t device) {
    const Device& limits = plan_.devices_[device];
    Load& load = loads_[device];
    if (host_.batches == plan_.threads_ || load.batches == limits.slots || load.exclusive ||
        load.lost) {
      return false;
    }
    const auto next = std::ranges::find_if(
        waiting_, [&](const Trials& trials) { return trials.point->fits[device].batch > 0; });
    if (next == waiting_.end()) return false;

    const Fit& allowed = next->point->fits[device];
    const engine::Footprint& trial = allowed.trial;
    const Trials batch{next->point, next->first,
                       divide_up(next->count, divide_up(next->count, allowed.batch))};
    if (host_.bytes + batch.count * trial.host_bytes > plan_.host_bytes_ ||
        load.bytes + batch.count * trial.device_bytes > limits.bytes ||
        (allowed.alone && load.batches > 0)) {
      return false;
    }
    next->first += batch.count;
    next->count -= batch.count;
    if (next->count == 0) waiting_.erase(next);
    change_load(batch, device, +1);
    load.exclusive = allowed.alone;
    tasks_.run([this, batch, device] { run_task(batch, device); });
    return true;
  }

  void change_load(const Trials& batch, std::size_t device, Index sign) {
    const engine::Footprint& trial = batch.point->fits[device].trial;
    outcome_.progress.running_trials += sign * batch.count;
    host_.batches += sign;
    host_.bytes += sign * batch.count * trial.host_bytes;
    loads_[device].batches += sign;
    loads_[device].bytes += sign * batch.count * trial.device_bytes;
  }

  void run_task(const Trials& batch, std::size_t device) {
    double reported = 0;
    std::unique_lock lock(mutex_, std::defer_lock);
    try {
      // Isolated, so that a thread that waits inside this batch starts no other on top of it.
      tbb::this_task_arena::isolate([&] { run_batch(batch, plan_.devices_[device], reported); });
      lock.lock();
    } catch (const kernels::DeviceError& fault) {
      lock.lock();
      last_fault_ = std::current_exception();
      done_cost_ -= reported * batch.point->cost * batch.count;
      waiting_.push_front(batch);
      if (dynamic_cast<const kernels::DeviceMemoryError*>(&fault) != nullptr) {
        ask_less(batch, device);
      } else if (!std::exchange(loads_[device].lost, true)) {
        outcome_.mishaps.push_back("A device failed, and took no more trials: " +
                                   split(fault.what(), '\n')[0]);
      }
    } catch (...) {
      lock.lock();
      if (!outcome_.error) outcome_.error = std::current_exception();
    }
    change_load(batch, device, -1);
    loads_[device].exclusive = false;
    start_batches();
  }

  void ask_less(const Trials& batch, std::size_t device) {
    Fit& allowed = batch.point->fits[device];
    allowed.batch = std::min(allowed.batch, (batch.count + 1) / 2);
    if (loads_[device].exclusive && ++allowed.lone_failures == kMostLoneFailures) allowed.batch = 0;
    allowed.alone = allowed.alone || batch.count == 1;
    const std::string mishap =
        fmt::format("{} ran out of memory, and its batches were made smaller.",
                    plan_.devices_[device].info.name);
    if (std::ranges::count(outcome_.mishaps, mishap) == 0) outcome_.mishaps.push_back(mishap);
  }

  void run_batch(const Trials& batch, const Device& device, double& reported) {
    const Point& point = *batch.point;
    const Job& job = plan_.jobs_[point.job];
    std::vector<engine::TrialId> ids(batch.count);
    for (Index i = 0; i < batch.count; ++i) ids[i] = {job.seed, point.trials[batch.first + i]};

    const auto advance = [&](double done) {
      const std::lock_guard lock(mutex_);
      done_cost_ += (done - reported) * point.cost * batch.count;
      reported = done;
      if (outcome_.error) throw BatchStopped();
      outcome_.progress.done = plan_.cost_ > 0 ? std::clamp(done_cost_ / plan_.cost_, 0.0, 1.0) : 0;
      listener_(outcome_.progress);
    };
    advance(0);

    const auto start = std::chrono::steady_clock::now();
    const std::unique_ptr<engine::Snapshots> snapshots =
        hooks_.snapshots ? hooks_.snapshots(point.job, point.point, ids, device.info.name)
                         : nullptr;
    std::vector<engine::Trial> results;
    try {
      results = job.study->run(point.point, ids, *device.backend, advance, snapshots.get());
    } catch (const kernels::SnapshotMismatch&) {  // as after a rebuild of the CUDA plug-in alone
      results = job.study->run(point.point, ids, *device.backend, advance, nullptr);
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (Index i = 0; i < batch.count; ++i) {
      engine::Trial& trial = results.at(i);
      trial.id = ids[i];
      trial.device = device.info.name;
      trial.seconds = time.count() / batch.count;
      job.put_in_words(trial);
      hooks_.finished(point.job, point.point, std::move(trial));
      const std::lock_guard lock(mutex_);
      ++outcome_.progress.finished_trials;
    }
    advance(1);
  }

  const Scheduler& plan_;
  const ProgressListener& listener_;
  const Hooks& hooks_;
  tbb::task_group tasks_;

  std::mutex mutex_;  // guards all that follows
  std::vector<Point> points_ = plan_.points_;
  std::list<Trials> waiting_;
  Load host_;
  std::vector<Load> loads_;  // by device
  std::exception_ptr last_fault_;
  double done_cost_ = 0;
  Outcome outcome_;
};

Scheduler::Scheduler(std::vector<Job> jobs, const Devices& devices, Index host_bytes,
                     const std::vector<Work>& work)
    : jobs_(std::move(jobs)),
      host_bytes_(host_bytes),
      threads_(std::max<Index>(tbb::this_task_arena::max_concurrency(), std::ssize(devices))) {
  for (const Work& item : work) {
    points_.push_back({item, jobs_[item.job].study->cost(item.point)});
    trials_ += std::ssize(item.trials);
    cost_ += points_.back().cost * std::ssize(item.trials);
  }
  for (const auto& backend : devices) {
    const kernels::DeviceInfo info = backend->info();
    const Index slots = info.concurrent_batches > 0 ? info.concurrent_batches
                                                    : tbb::this_task_arena::max_concurrency();
    devices_.push_back(
        {backend, info, slots, static_cast<Index>(kUsableDeviceMemory * info.memory_bytes)});
  }
  for (Point& point : points_) {
    for (const Device& device : devices_) point.fits.push_back(fit(point, device));
    const Index largest_batch = std::ranges::max(point.fits, {}, &Fit::batch).batch;
    if (largest_batch == 0) refuse(point);
    point.longest = point.cost * largest_batch;
  }
  std::ranges::stable_sort(points_, std::greater(), &Point::longest);
}

Scheduler::Outcome Scheduler::run(const ProgressListener& listener, const Hooks& hooks) const {
  return Run(*this, listener, hooks).finish();
}

void Scheduler::with_threads(const std::function<void()>& work) const {
  if (threads_ <= tbb::this_task_arena::max_concurrency()) return work();
  // By itself oneTBB starts no more threads than there are cores.
  constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
  const tbb::global_control allowed(
      kLimit, std::max<std::size_t>(threads_, tbb::global_control::active_value(kLimit)));
  tbb::task_arena(static_cast<int>(threads_)).execute(work);
}

engine::Footprint Scheduler::peak() const {
  // Each point counts as on the first device that it fits.
  const auto largest = [&](Index engine::Footprint::*bytes, Index at_once) {
    std::vector<Index> batches;
    for (const Point& point : points_) {
      const Fit& fit = *std::ranges::find_if(point.fits, &Fit::batch);
      const Index count = std::min(at_once, divide_up(std::ssize(point.trials), fit.batch));
      batches.insert(batches.end(), count, fit.batch * (fit.trial.*bytes));
    }
    std::ranges::sort(batches, std::greater());
    batches.resize(std::min(at_once, threads_));
    return std::accumulate(batches.begin(), batches.end(), Index{0});
  };
  Index slots = 0;
  for (const Device& device : devices_) slots += device.slots;
  const Device& first = devices_.front();
  return {std::min(host_bytes_, largest(&engine::Footprint::host_bytes, slots)),
          std::min(first.bytes, largest(&engine::Footprint::device_bytes, first.slots))};
}

bool Scheduler::takes(const Device& device, std::size_t job) const {
  const Devices& allowed = jobs_[job].devices;
  return allowed.empty() || std::ranges::count(allowed, device.backend) > 0;
}

// A batch's size follows from the budgets, never from what happens to be running, so that a GPU
// sees the same batches each time.
Scheduler::Fit Scheduler::fit(const Point& point, const Device& device) const {
  if (!takes(device, point.job)) return {};
  const engine::Study& study = *jobs_[point.job].study;
  engine::Footprint trial = study.footprint(point.point, *device.backend);
  if (device.info.memory_bytes == 0) trial = {trial.host_bytes + trial.device_bytes, 0};
  if (trial.host_bytes > host_bytes_ || trial.device_bytes > device.bytes) return {trial, 0};

  // A batch leaves room for those beside it, and work for the other devices.
  const Index devices =
      std::ranges::count_if(devices_, [&](const Device& one) { return takes(one, point.job); });
  Index batch =
      std::min({std::ssize(point.trials), study.trials_per_batch(point.point, *device.backend),
                divide_up(trials_, devices)});
  // The widest networks alone are most of a sweep, and must not all land on one device.
  if (devices > 1 && point.cost > 0) {
    batch = static_cast<Index>(std::min<double>(batch, cost_ / (2 * devices) / point.cost));
  }
  if (trial.host_bytes > 0) {
    batch = std::min(batch, host_bytes_ / (devices * device.slots) / trial.host_bytes);
  }
  if (trial.device_bytes > 0) {
    batch = std::min(batch, device.bytes / device.slots / trial.device_bytes);
  }
  return {trial, std::max<Index>(batch, 1)};
}

void Scheduler::refuse(const Point& point) const {
  const Job& job = jobs_[point.job];
  std::vector<std::string> axes = job.grid.names();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] += ' ' + option_text(job.grid.values(point.point)[i]);
  }
  const std::string subject = fmt::format("{}: a trial at {} needs", job.name, listed(axes));
  std::size_t first = 0;
  while (!takes(devices_[first], point.job)) ++first;
  const engine::Footprint& trial = point.fits[first].trial;
  if (trial.host_bytes > host_bytes_) {
    throw InputError(fmt::format("{} {} of memory, and the budget is {}.", subject,
                                 size_text(trial.host_bytes), size_text(host_bytes_)),
                     "Raise --memory, or ask for a smaller model or less data.");
  }
  throw InputError(
      fmt::format("{} {} on {}, which has room for {}.", subject, size_text(trial.device_bytes),
                  devices_[first].info.name, size_text(devices_[first].bytes)),
      "Use --device cpu, or ask for a smaller model or less data.");
}

}  // namespace latentsweep::host
