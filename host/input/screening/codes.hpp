// The check `codes`: numbers such as -99 that stand for a missing cell.
#pragma once

#include <optional>

#include "host/input/dataset.hpp"

namespace latentsweep::host {

// A code is a whole number that recurs, or is all nines, and lies further from the rest of its
// column than the rest spans. 0 is judged against the whole table, since sparse columns are full of
// it.
std::optional<engine::Doubt> doubt_codes(const Input& input, const engine::Options& options);

}  // namespace latentsweep::host
