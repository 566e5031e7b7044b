// What `bench` times. A family of kernels is one entry of the table in workloads.cpp.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/selftest/kernel_checks.hpp"
#include "kernels/timer.hpp"

namespace latentsweep::host {

struct WorkloadSizes {
  std::vector<Index> widths;
  std::vector<kernels::GplvmShape> shapes;
  Index batch = 0;
  kernels::Precision precision = kernels::Precision::fp32;
};

// Does the work `repeats` times for each problem of a batch.
using Repeat = std::function<void(Index repeats)>;

// One kernel at one shape. The counts are for one problem's one step or evaluation.
struct Workload {
  std::string name;
  std::string precision;
  kernels::Arithmetic arithmetic = kernels::Arithmetic::float32;
  double operations = 0;   // nominal
  double least_bytes = 0;  // what it must read and write
  Index device_bytes = 0;
  Index host_bytes = 0;
  std::optional<Index> capacity = {};  // the problems that fill a card, if not its usual number
  // With as many trials as are timed, since that may choose the kernel, but with fewer rows.
  std::function<void(const kernels::Backend& reference, Index trials)> check;
  std::function<Repeat(Index trials)> start;
  kernels::Part part = kernels::Part::none;  // if only this much of the work counts
};

std::vector<std::string> family_names();

// `backend` must outlive them. Throws InputError.
std::vector<Workload> workloads(const std::string& family, const WorkloadSizes& sizes,
                                const kernels::Backend& backend);

}  // namespace latentsweep::host
