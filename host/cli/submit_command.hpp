// `latentsweep submit`: a sweep as a Slurm job array, and a job that then writes its report.
#pragma once

#include <latentsweep/sweep.hpp>

#include "host/options/table.hpp"

namespace latentsweep::host {

struct SubmitSettings {
  std::optional<Index> shards;
  std::optional<Index> gpus_per_shard;
  bool wait = false;
  // Of the sweep's options, whether from flags or from its spec, those that belong to a process.
  std::string device = "auto";
  std::optional<Index> threads;
  std::optional<std::string> memory;
  std::optional<double> checkpoint_seconds;
  std::optional<std::string> shard;
  bool dry_run = false;
  bool quiet = false;
};

// Its own, with the scope `study`, and most of `sweep_options()`.
OptionTable submit_options();
SubmitSettings submit_settings(const engine::Options& flags, const engine::Options& sweep);

struct SubmitRequest {
  SubmitSettings settings;  // with `shards`
  Sweep sweep;
  std::vector<std::string> sbatch_words;
};

// Returns the exit status. Throws InputError before it submits anything, and std::runtime_error
// where Slurm refuses a job, or where the jobs that it waited for left the sweep unfinished.
int run_submit(SubmitRequest request);

}  // namespace latentsweep::host
