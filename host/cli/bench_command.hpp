// `latentsweep bench`: checks each kernel against the reference, and then times it.
#pragma once

#include "bench/kernels/workloads.hpp"
#include "host/options/table.hpp"

namespace latentsweep::host {

struct BenchSettings {
  using enum bench::Family;

  std::string device = "auto";
  std::optional<Index> threads;
  std::vector<bench::Family> kernels = {
      step,         tuned_step, continuous_step, category_step, forward, loss,
      backward,     elbo,       lbfgs,           split_lbfgs,   psi,     algebra,
      psi_gradient, probes,     mixture};
  std::vector<Index> widths = {4, 8, 16, 32, 64, 128, 256, 512};
  Index batch = 256;
  std::vector<std::string> shapes = {"437x48x2x25", "437x48x5x30", "437x48x10x50", "5000x48x10x64"};
  std::optional<Index> trials;
  kernels::Precision precision = kernels::Precision::fp32;
  double seconds = 0.3;
  std::optional<std::string> instruction_set;
  std::optional<std::string> json;
  bool compare = false;
};

OptionTable declared(Of<BenchSettings>);

// Throws InputError, DeviceError, Mismatch and OutputError.
void run_bench(const BenchSettings& settings);

// The same on a device that is already open, with the threads of the caller's oneTBB arena. It
// hands over the table a line at a time.
void run_bench(const BenchSettings& settings, const kernels::Backend& backend,
               const std::function<void(const std::string&)>& show);

struct BenchComparison {  // of two files that --json wrote
  std::string first;
  std::string second;
};

// A table of both files' cases, with the second's speed over the first's. Throws InputError.
std::string compare_records(const BenchComparison& files);

}  // namespace latentsweep::host
