// Writes what people and their programs read: each study's tables and figures, and the report.
#pragma once

#include <filesystem>

#include "host/report/results.hpp"

namespace latentsweep::host {

// Into a sweep's folder, each file by rename. Returns the report's path. Throws OutputError.
std::filesystem::path write_results(const std::filesystem::path& folder,
                                    const SweepResults& results);

}  // namespace latentsweep::host
