// The cases of the checks, as logs and tables name them.
#pragma once

#include <string>

#include "host/selftest/kernel_checks.hpp"

namespace latentsweep::host {

std::string shape_text(const kernels::GplvmShape& shape);  // "437x48x10x50"
std::string case_text(const NetworkCase& which);
std::string case_text(const GplvmCase& which);
std::string case_text(const ProbeCase& which);
std::string case_text(const MixtureCase& which);

}  // namespace latentsweep::host
