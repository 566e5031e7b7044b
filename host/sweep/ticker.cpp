#include "host/sweep/listener.hpp"

#include <tbb/task_group.h>

#include <atomic>
#include <condition_variable>

namespace latentsweep::host {

std::jthread start_ticker(std::function<void()> tick) {
  return std::jthread([tick = std::move(tick)](const std::stop_token& end) {
    constexpr std::chrono::milliseconds kPeriod{20};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any woken;
    while (!woken.wait_for(lock, end, kPeriod, [&] { return end.stop_requested(); })) tick();
  });
}

bool run_until(const StopRequest& stop, const std::function<void()>& work) {
  tbb::task_group group;
  std::atomic<bool> cancelled = false;
  std::exception_ptr error;
  group.run_and_wait([&] {
    const std::jthread watch = start_ticker([&] {
      if (stop() && !cancelled.exchange(true)) group.cancel();
    });
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  });
  if (cancelled) return false;
  if (error) std::rethrow_exception(error);
  return true;
}

}  // namespace latentsweep::host
