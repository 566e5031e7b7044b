// Tables that have a row for each measurement, as a qPCR instrument writes one for each well.
#pragma once

#include <string>

#include "host/input/sheet.hpp"

namespace latentsweep::host {

// Throws InputError, with the line that makes a row for each sample.
void refuse_long_form(const Sheet& sheet, const std::string& source);

}  // namespace latentsweep::host
