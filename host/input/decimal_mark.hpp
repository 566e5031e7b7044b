// Whether a file's numbers bear out the decimal mark that they were read with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/input/scan.hpp"

namespace latentsweep::host {

// True where they show the other mark, and none shows this one.
bool shows_other_mark(const std::vector<NumberColumn>& columns);

// Returns sentences on how the numbers were read. `given` says that the user chose the mark. Throws
// InputError where they mix the two marks, or could be read with either.
std::vector<std::string> check_decimal_mark(const std::vector<NumberColumn>& columns, char mark,
                                            bool given, const Sheet& sheet,
                                            const std::string& source);

}  // namespace latentsweep::host
