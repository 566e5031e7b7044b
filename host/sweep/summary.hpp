// From a store's trials to a sweep's findings, tables and report.
#pragma once

#include <filesystem>
#include <vector>

#include "host/report/results.hpp"
#include "host/store/store.hpp"
#include "host/store/written_studies.hpp"
#include "host/sweep/outputs.hpp"
#include "host/sweep/prepare.hpp"
#include "host/sweep/ticker.hpp"

namespace latentsweep::host {

// A study whose trials cannot be compared, or not before `stop`, has a `failure` and no findings.
SweepResults summarise(const PreparedSweep& sweep, const Store& store,
                       const kernels::Backend& backend, const StopRequest& stop);

// Returns each study's record. Writes and returns nothing where there are no trials, or where
// tables without findings would replace the same ones with them. Throws OutputError, or after
// writing all else, InputError for a user's file that is in the way.
std::vector<WrittenStudy> publish(const std::filesystem::path& folder, const Plan& plan,
                                  Index attempt, const SweepResults& results, Outputs& outputs);

}  // namespace latentsweep::host
