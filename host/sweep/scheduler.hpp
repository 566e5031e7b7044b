// Runs the trials of several studies side by side, on several devices, within a memory budget.
#pragma once

#include <any>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "engine/core/study.hpp"
#include "host/options/grid.hpp"
#include "host/sweep/listener.hpp"

namespace latentsweep::host {

using Devices = std::vector<std::shared_ptr<kernels::Backend>>;

struct Job {
  std::string name;
  std::shared_ptr<const engine::Study> study;
  Grid grid;
  std::uint64_t seed = 0;
  Index trials = 0;  // at each grid point
  std::string (*explain)(const std::any& fault) = nullptr;
  Devices devices = {};  // those of the scheduler's that may run it; empty for all

  // Moves its faults to its message.
  void put_in_words(engine::Trial& trial) const {
    for (const std::any& fault : std::exchange(trial.faults, {})) {
      trial.message += (trial.message.empty() ? "" : " ") + explain(fault);
    }
  }
};

// Trials of one grid point that may share a batch.
struct Work {
  std::size_t job = 0;
  Index point = 0;
  std::vector<Index> trials;
};

struct Progress : latentsweep::Progress {
  Index running_trials = 0;
};

// Called often, from any thread but never from two at once. It may throw, to stop the sweep.
using ProgressListener = std::function<void(const Progress&)>;

class Scheduler {
 public:
  struct Outcome {
    Progress progress;
    // Why trials are missing: the first exception, which stopped all batches, or the fault that
    // left them without a device.
    std::exception_ptr error;
    std::vector<std::string> mishaps;  // sentences on the devices' faults that were worked around
  };

  // Plans for the threads of the caller's oneTBB arena. Running trials hold at most `host_bytes` of
  // the host's memory. Throws InputError where some trial fits on no device.
  Scheduler(std::vector<Job> jobs, const Devices& devices, Index host_bytes,
            const std::vector<Work>& work);

  // Both are called from any thread.
  struct Hooks {
    std::function<void(std::size_t job, Index point, engine::Trial trial)> finished;
    std::function<std::unique_ptr<engine::Snapshots>(std::size_t job, Index point,
                                                     std::span<const engine::TrialId> batch,
                                                     const std::string& device)>
        snapshots = {};
  };

  Outcome run(const ProgressListener& listener, const Hooks& hooks) const;

  // Calls `work`, which is to call `run`, with at least a thread for each device, however few cores
  // there are: a thread that feeds a card mostly sleeps.
  void with_threads(const std::function<void()>& work) const;

  // The most that running trials hold at once: on the host, and on each device.
  engine::Footprint peak() const;

 private:
  struct Device {
    std::shared_ptr<kernels::Backend> backend;
    kernels::DeviceInfo info;
    Index slots = 0;  // for batches at once
    Index bytes = 0;  // of its own memory that batches may hold
  };

  // How one grid point runs on one device.
  struct Fit {
    engine::Footprint trial;  // `device_bytes` counts only memory that the device has of its own
    Index batch = 0;          // the most trials in a batch; 0 where none fits
    bool alone = false;       // these two, and `batch`, change as the device runs out of memory
    int lone_failures = 0;
  };

  struct Point : Work {
    double cost = 0;             // of a trial
    double longest = 0;          // the cost of its largest batch
    std::vector<Fit> fits = {};  // by device
  };

  class Run;

  bool takes(const Device& device, std::size_t job) const;
  Fit fit(const Point& point, const Device& device) const;
  [[noreturn]] void refuse(const Point& point) const;

  std::vector<Job> jobs_;
  Index host_bytes_;
  Index threads_;
  std::vector<Device> devices_;
  std::vector<Point> points_;  // longest first
  Index trials_ = 0;
  double cost_ = 0;  // of them all
};

// For --dry-run. Starts each study's work as the sweep would, and stops it after a moment. Throws
// as `Scheduler`.
Estimate estimate_sweep(const std::vector<Job>& jobs, const std::vector<Work>& work,
                        const Devices& devices, Index memory, const StopRequest& stop);

}  // namespace latentsweep::host
