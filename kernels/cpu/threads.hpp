#pragma once

#include <functional>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels::cpu {

// Runs `body` for each index on the calling thread's oneTBB arena. Denormals, which cost several
// times a normal number, are flushed to zero inside `body` and nowhere else.
void parallel_for_each(Index count, const std::function<void(Index)>& body);

}  // namespace latentsweep::kernels::cpu
