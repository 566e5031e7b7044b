// Writes what people and their programs read: each study's tables and figures, and the report.
#pragma once

#include <filesystem>

#include "host/report/results.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

using FileWriter = std::function<void(const std::filesystem::path& path,
                                      const std::function<void(const ByteSink&)>& produce)>;

// Into a sweep's folder. Returns the report's path.
std::filesystem::path write_results(
    const std::filesystem::path& folder, const SweepResults& results,
    const FileWriter& write = [](const auto& path, const auto& produce) {
      write_file(path, produce);
    });

}  // namespace latentsweep::host
