// The commands that run a sweep or write its results: what they print, and their signals. They are
// clients of the public API, and each returns the exit status.
#pragma once

#include "host/sweep/sweep.hpp"

namespace latentsweep::host {

int sweep_command(const SweepRequest& request);
int resume_command(const StoredSweep& stored);
int report_command(const StoredSweep& stored);
int status_command(const StoredSweep& stored);

}  // namespace latentsweep::host
