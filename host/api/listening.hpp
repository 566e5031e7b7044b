// A user's Monitor as the host's listener.
#pragma once

#include <atomic>
#include <mutex>

#include <latentsweep/study.hpp>

#include "host/sweep/sweep.hpp"
#include "host/text/printable.hpp"

namespace latentsweep::api {

// The host wants every callback set, and a stop that never throws and never changes its mind.
class Listening {
 public:
  explicit Listening(const Monitor& monitor) : monitor_(monitor) {}

  host::SweepListener listener() {
    return {[this](const std::vector<std::string>& remarks) {
              if (monitor_.starting) monitor_.starting(host::printable(remarks));
            },
            [this](const host::Progress& now) {
              if (monitor_.progress) monitor_.progress({now.done, now.finished_trials, now.trials});
            },
            [this] { return stop(); },
            [this](const std::string& warning) {
              if (monitor_.warn) monitor_.warn(host::printable(warning));
            }};
  }

  // Asks the monitor.
  bool stop() {
    try {
      if (!stopped_ && monitor_.cancelled && monitor_.cancelled()) stopped_ = true;
    } catch (...) {
      std::call_once(failed_, [this] { error_ = std::current_exception(); });
      stopped_ = true;
    }
    return stopped_;
  }

  bool stopped() const { return stopped_; }
  std::exception_ptr error() const { return error_; }

 private:
  const Monitor& monitor_;
  std::atomic<bool> stopped_ = false;
  std::once_flag failed_;
  std::exception_ptr error_;
};

}  // namespace latentsweep::api
