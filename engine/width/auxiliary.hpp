// Reads the side columns of a user's data. Both functions throw InputError.
#pragma once

#include <string>
#include <vector>

#include "engine/width/dataset.hpp"

namespace latentsweep::engine {

// From --aux or --aux-file, one of which is given. Settles `aux_type`. Several categorical columns
// give their joint categories, numbered in order of first appearance.
Auxiliary read_auxiliary(Options& options, const Table& table,
                         const std::vector<Recording>& recordings,
                         std::vector<std::string>& remarks);

// From --sources; empty without it.
Matrix read_sources(const Options& options, const Table& table);

}  // namespace latentsweep::engine
