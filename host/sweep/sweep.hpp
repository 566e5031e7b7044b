// A sweep from end to end: check all input, run the trials that its folder lacks, write the
// results.
#pragma once

#include <exception>
#include <filesystem>

#include <latentsweep/sweep.hpp>

#include "host/options/request.hpp"
#include "host/sweep/listener.hpp"

namespace latentsweep::host {

// A sweep that a folder has recorded. It needs none of the user's files.
struct StoredSweep {
  std::filesystem::path folder;
  OptionMap options = {};                // of `run_options()`, but not `out`, `trials` or `seed`
  const Generator* generator = nullptr;  // for those of its studies that had one
  ClusterFunction cluster = {};          // the same
};

// Throws InputError for an option that would change the sweep.
StoredSweep stored_sweep(const std::filesystem::path& folder, const OptionMap& options,
                         const Generator* generator = nullptr);

struct SweepOutcome : Result {
  std::exception_ptr error;  // what ended it early
};

// These throw InputError and DeviceError before they train or write anything, and OutputError
// before they train. Later faults are returned instead, and the trials that finished are stored.
SweepOutcome run_sweep(SweepRequest request, Listener& listener);
SweepOutcome resume_sweep(const StoredSweep& stored, Listener& listener);

// Trains nothing: writes the tables and the report from the store, on the CPU.
SweepOutcome report_sweep(const StoredSweep& stored, Listener& listener);

// Checks all input and records the sweep for `resume_sweep`, with its `recompute` and
// `retry_failed`. It opens no device, and under `dry_run` writes nothing.
SweepOutcome record_sweep(SweepRequest request, Listener& listener);

}  // namespace latentsweep::host
