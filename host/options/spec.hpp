// Spec files: a sweep's options in TOML.
#pragma once

#include <filesystem>
#include <string>

#include "host/options/request.hpp"

namespace latentsweep::host {

// Rises when a spec written now would mean something else to an older program.
inline constexpr Index kSpecFormat = 2;

// Paths in the result are relative to the working directory, and `-` stays. Throws InputError.
SweepRequest read_spec(const std::filesystem::path& path);

// A spec of every option that the request holds. Paths are absolute, so it runs from anywhere.
std::string spec_text(const SweepRequest& request, Index format = kSpecFormat);

// What stands for a table in memory, in its option and in messages: `<data>`.
inline std::string memory_source(const Option& option) {
  return '<' + option.key + '>';
}

}  // namespace latentsweep::host
