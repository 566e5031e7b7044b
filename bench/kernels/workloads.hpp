// What `bench` times, and how.
#pragma once

#include <functional>
#include <optional>

#include "bench/kernels/checks.hpp"
#include "kernels/timer.hpp"

namespace latentsweep::bench {

enum class Family {
  step,
  tuned_step,
  continuous_step,
  category_step,
  forward,
  loss,
  backward,
  elbo,
  lbfgs,
  split_lbfgs,
  psi,
  algebra,
  psi_gradient,
  probes,
  mixture
};

struct WorkloadSizes {
  std::vector<Index> widths;  // from 2 for the probes
  std::vector<kernels::GplvmShape> shapes;
  Index batch = 0;
  kernels::Precision precision = kernels::Precision::fp32;
};

// Does the work `repeats` times for each problem of a batch.
using Repeat = std::function<void(Index repeats)>;

// One kernel at one shape. The counts are for one problem's one step or evaluation.
struct Workload {
  std::string name;
  std::optional<kernels::Precision> precision = {};  // absent for float64
  double operations = 0;                             // nominal
  double least_bytes = 0;                            // what it must read and write
  Index device_bytes = 0;
  Index host_bytes = 0;
  std::optional<Index> capacity = {};  // the problems that fill a card, if not its usual number
  // With as many trials as are timed, since that may choose the kernel, but with fewer rows.
  std::function<void(const BackendPair& backends, Index trials)> check;
  std::function<Repeat(Index trials)> start;
  kernels::Part part = kernels::Part::none;  // if only this much of the work counts
};

// `backend` must outlive them.
std::vector<Workload> workloads(Family family, const WorkloadSizes& sizes,
                                const kernels::Backend& backend);

struct Peaks {
  double float32_gflops = 0;
  double float64_gflops = 0;
  double gbytes_per_second = 0;
};

Peaks measure_peaks(kernels::Timer& timer, Index free_bytes, double seconds);

struct Timing {
  double seconds = 0;  // for one problem's one step or evaluation: the samples' median
  double spread = 0;   // their interquartile range, as a share of the median
};

// Checks the work against the reference first, and throws Mismatch.
Timing measure(const Workload& work, Index trials, const kernels::Backend& backend,
               kernels::Timer& timer, double seconds);

}  // namespace latentsweep::bench
