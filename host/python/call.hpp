// Calls of the library that release the GIL.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <latentsweep/study.hpp>
#include <mutex>
#include <optional>
#include <vector>

#include "host/python/bindings.hpp"

namespace latentsweep::python {

// Runs work on a thread of its own, while the calling thread waits without the GIL and runs all
// Python code for it: signal handlers, the listener, and what `relay` is given. So Ctrl-C reaches
// even a user's function that is asleep, and no such function has to be thread-safe.
//
// An exception from that code cancels the work, and is raised as itself once the work has ended.
class Call {
 public:
  // `listener` is None, or a `_progress.Display`. `brief` work ends before anyone could interrupt
  // it, so it runs on the calling thread, and must not `relay`.
  explicit Call(nb::handle listener, bool brief = false) : listener_(listener), brief_(brief) {}

  // Returns `work(monitor)`, which must not touch Python objects.
  auto run(auto work) {
    std::optional<decltype(work(Monitor()))> result;
    supervise([&] { result.emplace(work(monitor())); });
    return std::move(result).value();
  }

  // From any thread of the work, without the GIL: has the calling thread run `task`, and waits.
  // Throws Cancelled where the call is.
  void relay(const std::function<void()>& task);

 private:
  void supervise(const std::function<void()>& work);
  void post(std::function<void()> task);  // as `relay`, without waiting
  Monitor monitor();
  void serve();
  void attempt(const std::function<void()>& task);

  nb::handle listener_;
  bool brief_;
  std::exception_ptr raised_;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;  // of what follows
  std::condition_variable wake_;
  std::vector<std::function<void()>> tasks_;
  Progress progress_;
};

auto interruptible(auto work, nb::handle listener = nb::none()) {
  return Call(listener).run(std::move(work));
}

// A function, or a member, that takes no Monitor, to be bound with these types of arguments.
template <class... Arguments>
auto without_gil(auto function) {
  return [function](const Arguments&... arguments) {
    return interruptible([&](const Monitor&) { return std::invoke(function, arguments...); });
  };
}

}  // namespace latentsweep::python
