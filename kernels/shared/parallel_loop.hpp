#pragma once

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::kernels {

// Calls `body` with every index below `count`, on the calling thread's arena, or else throws.
template <class Body>
void parallel_loop(Index count, const Body& body) {
  // Isolated, so that a thread waiting here does not pick up a whole other trial meanwhile.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context;
    tbb::parallel_for(Index{0}, count, body, context);
    // Cancelled from further out, oneTBB skips indices and drops exceptions without a word.
    if (context.is_group_execution_cancelled()) throw Cancelled();
  });
}

}  // namespace latentsweep::kernels
