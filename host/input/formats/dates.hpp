// The dates and times that formats store as numbers, in the text of ISO 8601.
#pragma once

#include <optional>
#include <string>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

constexpr Index kNanosecondsInDay = Index{86'400} * 1'000'000'000;

// `12:30:05`, with a fraction where there is one. The hours may pass 23.
std::string time_text(Index nanoseconds);

// `2024-03-01`, or `2024-03-01T12:30:05` past midnight, for a day counted from 1970. Nothing
// outside the years 1 to 9999.
std::optional<std::string> date_text(Index day, Index nanoseconds);

}  // namespace latentsweep::host
