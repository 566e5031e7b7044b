// What this machine offers a sweep: devices, threads and memory.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

struct OpenDevices {
  Devices devices;
  std::string option;       // the value of `device` that chooses them again
  std::string description;  // in sentences
  // For work in float64 outside the trials, such as comparing them.
  std::shared_ptr<kernels::Backend> for_float64;
};

// `auto` takes every card, but gives no float64 work to one that is slower at it than the threads
// of the caller's oneTBB arena. Both throw DeviceError where a GPU that was asked for is not
// usable.
OpenDevices open_devices(const std::string& option, kernels::Arithmetic work);
// Also tells each job which of the devices are its own.
OpenDevices assign_devices(const std::string& option, std::vector<Job>& jobs);

// While one lives, this back end is what the process's sweeps get for the CPU. So the self-test can
// sweep on one that no option names. Nothing else may open devices meanwhile.
struct StandIn {
  explicit StandIn(std::shared_ptr<kernels::Backend> backend) { current = std::move(backend); }
  ~StandIn() { current = nullptr; }

  static inline std::shared_ptr<kernels::Backend> current;
};

// A line for each device, and the cause where no GPU is usable.
std::string device_list();

// Never above the cores in the process's affinity mask or its CPU quota. OMP_NUM_THREADS caps
// the default.
int thread_count(std::optional<Index> threads);

// From a size such as "8G", or else from what is free now.
Index memory_budget(const std::optional<std::string>& memory);

Index free_memory();
Index usable_cores();
// Those that so many threads can have to themselves, where two hyperthreads make one.
Index physical_cores(Index threads);

// The next two go by the process's control group and those above it, in version 2 or 1, and are
// absent where none has a limit. `membership` is the text of /proc/self/cgroup, and `mount` is
// /sys/fs/cgroup.

// How much more the process may take: the least that any limit leaves beside what is in use.
std::optional<Index> cgroup_memory_limit(const std::string& membership,
                                         const std::filesystem::path& mount);

// The tightest quota of CPU time, in cores, rounded up.
std::optional<Index> cgroup_cores(const std::string& membership,
                                  const std::filesystem::path& mount);

}  // namespace latentsweep::host
