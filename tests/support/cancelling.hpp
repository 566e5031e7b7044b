#pragma once

#include <tbb/task_group.h>

#include <functional>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::testing {

using Cancel = std::function<void()>;

// Runs `work` in a task whose group it can cancel, and says whether it threw Cancelled.
inline bool ends_cancelled(const std::function<void(const Cancel&)>& work) {
  bool cancelled = false;
  tbb::task_group group;
  group.run_and_wait([&] {
    try {
      work([&] { group.cancel(); });
    } catch (const kernels::Cancelled&) {
      cancelled = true;
    }
  });
  return cancelled;
}

// The same, where the group is cancelled just before the work starts.
inline bool stops_at_once(const std::function<void()>& work) {
  return ends_cancelled([&](const Cancel& cancel) {
    cancel();
    work();
  });
}

}  // namespace latentsweep::testing
