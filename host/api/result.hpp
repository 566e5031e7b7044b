// A folder's records, as the public API gives them.
#pragma once

#include <latentsweep/sweep.hpp>

#include "host/store/written_studies.hpp"
#include "host/sweep/status.hpp"

namespace latentsweep::api {

Status public_status(const host::SweepStatus& status);

StudyResult public_study(const host::WrittenStudy& written, const std::string& kind,
                         const std::vector<std::string>& axes);

// Those whose tables lie in the folder: the studies of `sweep` in its order, and then the rest.
std::vector<StudyResult> written_studies(const std::filesystem::path& folder,
                                         const std::string& sweep);

}  // namespace latentsweep::api
