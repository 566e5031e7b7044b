#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "host/report/figures.hpp"

namespace latentsweep::host {

// One page that works offline, in under 5 MB: what does not fit is linked. `drawn` has each of the
// studies, and `spec` is the file that repeats the sweep.
std::string report_html(const SweepResults& results, std::span<const DrawnStudy> drawn,
                        const std::filesystem::path& spec);

}  // namespace latentsweep::host
