// Numbers and sizes as people write them, whatever the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// All of `text` as a number, which may be infinite or NaN.
std::optional<double> to_number(std::string_view text);

// All of `text` as a whole number from 0.
std::optional<Index> to_index(std::string_view text);

// "512M", "1.5 GB" or "2GiB" in bytes. Units are powers of 1024, as in Slurm.
std::optional<Index> to_bytes(std::string_view text);

// "1.5 GB"
std::string size_text(Index bytes);

// "1 row", "14,980 rows"
std::string counted(Index count, std::string_view noun);

}  // namespace latentsweep::host
