// `latentsweep submit`: a sweep as a Slurm job array, and a job that then writes its report.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "host/cli/slurm/options.hpp"
#include "host/options/request.hpp"
#include "host/options/table.hpp"

namespace latentsweep::host {

// Its own, with the scope `study`, and most of `sweep_options()`.
OptionTable submit_options();

struct SubmitRequest {
  SweepRequest sweep;
  Index shards = 1;
  Index gpus_per_shard = 0;
  bool wait = false;
  std::vector<SbatchOption> sbatch_options = {};
};

struct SubmitListener {
  std::function<void(const std::string& line)> remark;   // for those who watch
  std::function<void(const std::string& line)> warning;  // for everyone
  std::function<void(const std::string& text)> result;
};

// The jobs run `program`. Returns whether it waited for them, and trials failed. Throws InputError
// before it submits anything, and std::runtime_error where Slurm refuses a job, or where the jobs
// that it waited for left the sweep unfinished.
bool submit(SubmitRequest request, const std::filesystem::path& program,
            const SubmitListener& listener);

}  // namespace latentsweep::host
