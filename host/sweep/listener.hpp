// How work is followed and stopped.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <latentsweep/study.hpp>

#include "host/text/words.hpp"

namespace latentsweep::host {

// Calls `tick`, which must not throw, every few milliseconds until the thread is destroyed.
std::jthread start_ticker(std::function<void()> tick);

// Asked from several threads. Once true, it stays true.
using StopRequest = std::function<bool()>;

// Runs `work` in a oneTBB task group, which is cancelled soon after `stop` says so. Returns false
// if it was: then what `work` made or threw since `stop` turned true means nothing.
bool run_until(const StopRequest& stop, const std::function<void()>& work);

// A user's Monitor as the host calls it: with printable text, and with a stop that never throws and
// never changes its mind.
class Listener {
 public:
  explicit Listener(Monitor monitor = {}) : monitor_(std::move(monitor)) {}

  void starting(std::vector<Remark> remarks) const {
    std::vector<std::string> sentences;
    for (Remark& remark : remarks) {
      for (std::string* text : {&remark.text, &remark.remedy}) *text = printable(*text);
      if (monitor_.remark) monitor_.remark(remark);
      sentences.push_back(remark.sentence());
    }
    if (monitor_.starting) monitor_.starting(sentences);
  }

  void progress(const latentsweep::Progress& now) const {
    if (monitor_.progress) monitor_.progress(now);
  }

  // Passes over empty ones.
  void warn(const std::vector<std::string>& warnings) const {
    for (const std::string& warning : warnings) {
      if (monitor_.warn && !warning.empty()) monitor_.warn(printable(warning));
    }
  }

  bool stop() {
    try {
      if (!stopped_ && monitor_.cancelled && monitor_.cancelled()) stopped_ = true;
    } catch (...) {
      std::call_once(failed_, [this] { error_ = std::current_exception(); });
      stopped_ = true;
    }
    return stopped_;
  }

  StopRequest stop_request() {
    return [this] { return stop(); };
  }
  std::exception_ptr error() const { return error_; }  // that asking for a stop threw

 private:
  Monitor monitor_;
  std::atomic<bool> stopped_ = false;
  std::once_flag failed_;
  std::exception_ptr error_;
};

}  // namespace latentsweep::host
