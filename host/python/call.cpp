#include "host/python/call.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <thread>
#include <utility>

namespace latentsweep::python {

void Call::supervise(const std::function<void()>& work) {
  bool ended = false;
  std::packaged_task<void()> job(work);
  const auto whole_job = [&] {
    job();
    post([&] { ended = true; });
  };
  std::thread worker = brief_ ? std::thread() : std::thread(whole_job);
  try {
    if (brief_) {
      PyThreadState* const state = PyEval_SaveThread();
      whole_job();
      PyEval_RestoreThread(state);
    }
    while (!ended) serve();
  } catch (const abi::__forced_unwind&) {
    // Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding it,
    // which would abort the process. Later versions park the thread, as this does.
    cancelled_ = true;
    for (;;) ::pause();
  }
  if (worker.joinable()) worker.join();
  if (raised_) std::rethrow_exception(raised_);
  job.get_future().get();
}

void Call::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void Call::relay(const std::function<void()>& task) {
  const auto done = std::make_shared<std::promise<void>>();
  post([this, &task, done] {
    if (!cancelled_) attempt(task);
    done->set_value();
  });
  done->get_future().wait();
  if (cancelled_) throw Cancelled();
}

// It never waits, so that a busy interpreter does not hold up the training.
Monitor Call::monitor() {
  Monitor monitor;
  if (!brief_) monitor.cancelled = [this] { return cancelled_.load(); };
  if (listener_.is_none()) return monitor;
  monitor.progress = [this](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    progress_ = progress;
  };
  monitor.warn = [this](const std::string& warning) {
    post([this, warning] { listener_.attr("warn")(warning); });
  };
  monitor.remark = [this](Remark remark) {
    // Python marks a warning in its own way.
    const bool warns = std::exchange(remark.kind, Remark::Kind::note) == Remark::Kind::warning;
    post([this, text = remark.sentence(), warns] { listener_.attr("remark")(text, warns); });
  };
  return monitor;
}

void Call::serve() {
  constexpr std::chrono::milliseconds kSignalInterval(50);
  PyThreadState* const state = PyEval_SaveThread();
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, kSignalInterval, [this] { return !tasks_.empty(); });
  const auto tasks = std::exchange(tasks_, {});
  const Progress now = progress_;
  lock.unlock();
  PyEval_RestoreThread(state);

  attempt([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  for (const std::function<void()>& task : tasks) attempt(task);
  if (listener_.is_none() || cancelled_) return;
  attempt([&] { listener_.attr("progress")(now.done, now.finished_trials, now.trials); });
}

void Call::attempt(const std::function<void()>& task) {
  try {
    task();
  } catch (const std::exception&) {
    if (!raised_) raised_ = std::current_exception();
    cancelled_ = true;
  }
}

}  // namespace latentsweep::python
