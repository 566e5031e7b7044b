// What happens to a table between reading and studying it: columns and rows that would mislead a
// study are left out, and what could mean two things stops it.
#pragma once

#include "host/input/dataset.hpp"

namespace latentsweep::host {

// The features that run one way within a recording, with the reason to leave each out.
std::map<std::string, std::string> clocks_in(const Data& table);

// Of sparse counts: the droplets without a cell, in a matrix that was not filtered.
void leave_out_empty_rows(Input& input, const StudyNeeds& study);

// Leaves out the features that were spared, the clocks, and the rows that have no feature.
void screen(Input& input, const ReadSettings& settings, const StudyNeeds& study);

// A code is a whole number that recurs, or is all nines, and lies further from the rest of its
// column than the rest spans. 0 is judged on the whole table, since sparse columns are full of it.
std::optional<Doubt> doubt_codes(const Input& input, const ReadSettings& settings,
                                 const StudyNeeds& study);

// Those of reading, and of any table; none that is accepted. A study may have its own.
std::vector<Doubt> doubts_about(const Input& input, const ReadSettings& settings,
                                const StudyNeeds& study);

// The remedy, and how to go on instead.
std::string choices_for(const Doubt& doubt);

// Throws InputError for the first that is not accepted.
void stop_at(const std::vector<Doubt>& doubts, const ReadSettings& settings);

}  // namespace latentsweep::host
