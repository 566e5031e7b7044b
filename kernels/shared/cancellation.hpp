// Long work ends early, by an exception, once the oneTBB task group that it runs in is cancelled.
#pragma once

#include <stdexcept>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the work was cancelled") {}
};

// Throws Cancelled if the calling task's group is. Outside any task it does nothing.
void stop_if_cancelled();

// For a loop whose turns are too short to ask in each.
inline void stop_if_cancelled_every(Index period, Index turn) {
  if (turn % period == 0) [[unlikely]]
    stop_if_cancelled();
}

}  // namespace latentsweep::kernels
