// What this machine offers a sweep: devices, threads and memory.
#pragma once

#include <string>

#include "engine/core/options.hpp"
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

// A line for each device, and the cause where no GPU is usable.
std::string device_list();

// From `threads`, and never above the cores in the process's affinity mask or its CPU quota.
int thread_count(const engine::Options& options);

// From `memory`, or else from what is free now.
Index memory_budget(const engine::Options& options);

}  // namespace latentsweep::host
