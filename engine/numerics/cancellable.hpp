// Library routines that never ask whether to stop, made to end with the task group that calls them.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {

// Multiply-adds that take one core about a tenth of a second.
inline constexpr Index kBriefOperations = Index{1} << 28;

template <class T, class Less>
void cancellable_sort(std::vector<T>& values, Less less) {
  Index comparisons = 0;
  std::sort(values.begin(), values.end(), [&](const T& a, const T& b) {
    kernels::stop_if_cancelled_every(4096, ++comparisons);
    return less(a, b);
  });
}

// Returns work(). Unless that is brief, it runs on a thread of its own while the caller sleeps, and
// a cancelled caller leaves it to finish unheeded. So `work` must own all that it touches, and must
// not use oneTBB.
template <class Work>
auto abandonable(double operations, Work work) {
  kernels::stop_if_cancelled();
  if (operations <= kBriefOperations) return work();
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    kernels::stop_if_cancelled();
  }
  return result.get();
}

}  // namespace latentsweep::engine
