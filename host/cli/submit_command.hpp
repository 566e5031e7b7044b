// `latentsweep submit`: a sweep as a Slurm job array, and a job that then writes its report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "host/options/binding.hpp"

namespace latentsweep::host {

struct SubmitSettings {
  std::optional<Index> shards;
  std::optional<Index> gpus_per_shard;
  bool wait = false;
};

// Its own, with the scope `study`, and most of `sweep_options()`.
OptionTable submit_options();

struct SubmitRequest {
  SubmitSettings settings;  // with `shards`
  OptionMap options;        // the sweep's own
  Sweep sweep;
  std::vector<std::string> sbatch_words;
};

// Returns the exit status. Throws InputError before it submits anything, and std::runtime_error
// where Slurm refuses a job, or where the jobs that it waited for left the sweep unfinished.
int run_submit(SubmitRequest request);

OptionTable declared(Of<SubmitSettings>);

}  // namespace latentsweep::host
