// Shows how a file is read.
#pragma once

#include <string>

#include "engine/core/options.hpp"

namespace latentsweep::host {

struct InspectRequest {
  engine::Options options;  // `data`, the input options, and `json`
};

// The text for standard output. Throws InputError, but not for missing cells.
std::string inspect(const InspectRequest& request);

}  // namespace latentsweep::host
