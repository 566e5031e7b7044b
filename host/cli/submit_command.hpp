#pragma once

#include "host/cli/slurm/submit.hpp"

namespace latentsweep::host {

// Returns the exit status.
int submit_command(const SubmitRequest& request);

}  // namespace latentsweep::host
