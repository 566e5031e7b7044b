// Shows how a file is read.
#pragma once

#include <string>

#include "host/options/binding.hpp"

namespace latentsweep::host {

struct InspectRequest {
  OptionMap options;  // `data`, the input options, and `json`
};

// The text for standard output. Throws InputError, but not for missing cells.
std::string inspect(const InspectRequest& request);

}  // namespace latentsweep::host
