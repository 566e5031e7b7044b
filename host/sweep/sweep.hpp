// A sweep from end to end: check all input, run the trials that its folder lacks, write the
// results.
#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "host/options/request.hpp"
#include "host/report/results.hpp"
#include "host/store/written_studies.hpp"
#include "host/sweep/scheduler.hpp"
#include "host/sweep/status.hpp"
#include "host/sweep/ticker.hpp"

namespace latentsweep::host {

// A sweep that a folder has recorded. It needs none of the user's files.
struct StoredSweep {
  std::filesystem::path folder;
  std::string id;                // empty for the latest
  engine::Options options = {};  // of `sweep_options()`, but not `out`, `trials` or `seed`
};

// From the options of `run_options()`. Throws InputError for one that would change the sweep.
StoredSweep stored_sweep(const std::filesystem::path& folder, const engine::Options& options);

struct SweepListener {
  // Called once, as training starts, with sentences on what was read and assumed, and the device.
  std::function<void(const std::vector<std::string>& remarks)> starting;
  ProgressListener progress;
  StopRequest stop = [] { return false; };
  std::function<void(const std::string& sentence)> warn = [](const std::string&) {};
};

struct SweepOutcome {
  std::filesystem::path folder;  // absolute
  Index trials_to_run = 0;       // by this call
  Index trials_run = 0;
  bool stopped = false;  // on request
  SweepStatus status;    // of the whole sweep
  // An unfinished sweep's shard and a dry run have no results, and may write no report.
  SweepResults results;
  std::vector<WrittenStudy> written;      // for each of its studies, where the report was written
  std::optional<SweepEstimate> estimate;  // of a dry run
  Index failed_in_share = 0;
  std::exception_ptr error;          // what ended it early
  std::vector<std::string> mishaps;  // of the devices
};

// These throw InputError and DeviceError before they train or write anything, and OutputError
// before they train. Later faults are returned instead, and the trials that finished are stored.
SweepOutcome run_sweep(SweepRequest request, const SweepListener& listener);
SweepOutcome resume_sweep(const StoredSweep& stored, const std::vector<engine::StudyKind>& kinds,
                          const SweepListener& listener);

// Trains nothing: writes the tables and the report from the store, on the CPU.
SweepOutcome report_sweep(
    const StoredSweep& stored, const std::vector<engine::StudyKind>& kinds,
    const StopRequest& stop = [] { return false; });

// Checks all input and records the sweep for `resume_sweep`, with its `recompute` and
// `retry_failed`. It opens no device, and under `dry_run` writes nothing.
SweepOutcome record_sweep(SweepRequest request, const SweepListener& listener);

}  // namespace latentsweep::host
