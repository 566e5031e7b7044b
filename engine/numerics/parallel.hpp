#pragma once

#include <functional>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

// Calls `body` with 0 to count − 1, in any order, over the calling thread's oneTBB arena. While it
// waits, the calling thread takes up no unrelated task, such as another whole batch.
void for_each_index(Index count, const std::function<void(Index)>& body);

}  // namespace latentsweep::engine
