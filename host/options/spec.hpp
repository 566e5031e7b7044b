// Spec files: a sweep's options in TOML.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/options/request.hpp"

namespace latentsweep::host {

// Rises when a spec written now would mean something else to an older program.
inline constexpr Index kSpecFormat = 2;

// Paths in the result are relative to the working directory, and `-` stays. Throws InputError.
SweepRequest read_spec(const std::filesystem::path& path,
                       const std::vector<engine::StudyKind>& kinds);

// A spec of every option that the request holds. Paths are absolute, so it runs from anywhere.
std::string spec_text(const SweepRequest& request, Index format = kSpecFormat);

// Of a spec that we wrote.
bool has_format_1(const std::string& spec);

// For the options that are not given.
void give_format_1_defaults(StudyRequest& study);

// Where the data of a sweep came from, as its spec.toml tells.
enum class DataOrigin { files, standard_input, caller };  // a caller's tables or generator
DataOrigin data_origin(const std::string& spec);

}  // namespace latentsweep::host
