// From a store's trials to a sweep's findings, tables and report.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/store/store.hpp"
#include "host/sweep/folder.hpp"
#include "host/sweep/prepare.hpp"

namespace latentsweep::host {

// A study whose trials cannot be compared, or not before `stop`, has a `failure` and no findings.
SweepResults summarise(const PreparedSweep& sweep, const Store& store,
                       const kernels::Backend& backend, const StopRequest& stop);

// Writes and returns nothing where there are no trials, or where tables without findings would
// replace the same ones with them. Throws OutputError, or after writing all else, InputError for a
// user's file that is in the way.
std::vector<StudyResult> publish(const std::filesystem::path& folder, const Plan& plan,
                                 Index attempt, const SweepResults& results, Outputs& outputs);

// Those whose tables lie in the folder: the studies of `sweep` in its order, and then the rest.
std::vector<StudyResult> published_studies(const std::filesystem::path& folder,
                                           const std::string& sweep);

}  // namespace latentsweep::host
