// Uncompressed zip archives, the container of the store's segments.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

using Entries = std::map<std::string, std::string>;  // contents by name, in the archive's order

std::string zipped(const Entries& entries);

// An archive whose first entry is large, and is read in place.
struct OpenArchive {
  Index first_offset = 0;  // in the file
  Index first_size = 0;
  Entries others;
};

// Throws Malformed, and InputError where the file cannot be read.
OpenArchive open_archive(const std::filesystem::path& path);

}  // namespace latentsweep::host
