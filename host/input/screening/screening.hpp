// What happens to a table between reading and studying it: columns and rows that would mislead a
// study are left out, and what could mean two things stops it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/input/dataset.hpp"

namespace latentsweep::host {

// By the features' names, with the reason for each. Throws InputError where none would be left.
void leave_out(Input& input, const std::map<std::string, std::string>& features);

// The features that run one way within a recording, as `leave_out` takes them.
std::map<std::string, std::string> clocks_in(const engine::Table& table);

// Leaves out the features that were spared, the clocks, and the rows that have no feature.
void screen(Input& input, const engine::Options& options, const engine::StudyKind& kind);

// Those of reading, of any table, and of each of the kinds; none that `options` accept.
std::vector<engine::Doubt> doubts_about(const Input& input, const engine::Options& options,
                                        const std::vector<engine::StudyKind>& kinds);

// The remedy, and how to go on instead.
std::string choices_for(const engine::Doubt& doubt);

// Throws InputError for the first that `options` do not accept.
void stop_at(const std::vector<engine::Doubt>& doubts, const engine::Options& options);

}  // namespace latentsweep::host
