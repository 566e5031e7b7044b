// Tells a file's format from its first bytes, whatever its name.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// What messages call the file: its path, or "standard input" for `-`.
std::string source_name(const std::string& path);

// Throws InputError, also for a format that we know and do not read.
std::unique_ptr<Records> open_records(const std::string& path, const FormOptions& options);

}  // namespace latentsweep::host
