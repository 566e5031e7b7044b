// What all of the module shares: options, tables and errors between the languages, and calls that
// release the GIL. Everything here needs the GIL unless it says otherwise.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <latentsweep/study.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace latentsweep::python {

namespace nb = nanobind;

// UTF-8, in which bytes that are not valid survive the round trip, as in Python's file names.
std::string to_text(nb::handle text);
nb::str from_text(const std::string& text);
nb::list from_texts(const std::vector<std::string>& texts);

// A NumPy array that owns the values.
template <class Number>
nb::object from_numbers(std::vector<Number> values, std::span<const std::size_t> shape) {
  using Values = std::vector<Number>;
  auto kept = std::make_unique<Values>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* p) noexcept { delete static_cast<Values*>(p); });
  Values& owned = *kept.release();
  return nb::cast(nb::ndarray<nb::numpy, Number>(owned.data(), shape.size(), shape.data(), owner));
}

// From what `_options.to_options` returns.
Options to_options(nb::handle options);

// From and to a `_tables.Table`.
Table to_table(nb::handle table);
nb::object from_table(Table table);
std::map<std::string, Table> to_tables(nb::handle tables);  // from a dict of them

// UnknownOption becomes TypeError, InputError ValueError, and any other Error RuntimeError.
void translate_errors();

// Runs work on a thread of its own, while the calling thread waits without the GIL and runs all
// Python code for it: signal handlers, the listener, and what `relay` is given. So Ctrl-C reaches
// even a user's function that is asleep, and no such function has to be thread-safe.
//
// An exception from that code cancels the work, and is raised as itself once the work has ended.
class Call {
 public:
  // None, or an object with the methods of `_progress.Listener`, such as `Display`.
  explicit Call(nb::handle listener) : listener_(listener) {}

  // `work` must not touch Python objects.
  void run(const std::function<void(const Monitor&)>& work);

  // From any thread of the work, without the GIL: has the calling thread run `task`, and waits.
  // Throws Error where the call is cancelled.
  void relay(const std::function<void()>& task);

 private:
  Monitor monitor();
  void serve();
  void attempt(const std::function<void()>& task);

  nb::handle listener_;
  std::exception_ptr raised_;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;  // of what follows
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  Progress progress_;
  bool ended_ = false;
};

// Returns `work(monitor)`, run by a Call.
template <class Work>
auto interruptible(Work work, nb::handle listener = nb::none()) {
  std::optional<std::invoke_result_t<Work, const Monitor&>> result;
  Call(listener).run([&](const Monitor& monitor) { result.emplace(work(monitor)); });
  return std::move(result).value();
}

}  // namespace latentsweep::python
