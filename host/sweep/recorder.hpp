// Commits a running sweep's trials to its store, several at a time.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>

#include "host/store/running.hpp"
#include "host/store/store.hpp"
#include "host/sweep/listener.hpp"

namespace latentsweep::host {

using Seconds = std::chrono::duration<double>;

// It grows, so that the number of a process's files goes only as the logarithm of its time.
inline Seconds commit_interval(Seconds least, Seconds elapsed) {
  return std::max(least, elapsed / 100);
}

// Safe to use from several threads. Nothing else may use the store until `finish`.
class Recorder {
 public:
  // Commits at most every `commit_interval`, which is `seconds` at first, unless a segment fills.
  // Throws OutputError.
  Recorder(std::filesystem::path folder, const Plan& plan, Provenance provenance, Store& store,
           Checkpoints& checkpoints, double seconds);

  void add(std::size_t study, Index point, const engine::Trial& trial);
  void set_running(Index trials) { running_ = trials; }

  bool failed() const { return failed_; }
  Index committed() const { return committed_; }

  // Commits the rest. Returns the first fault in writing, if any.
  std::exception_ptr finish();

 private:
  using Clock = std::chrono::steady_clock;

  void tick();
  void beat();
  void commit(std::unique_lock<std::mutex> lock);
  void attempt(const std::function<void()>& write);

  const std::filesystem::path folder_;
  const Plan& plan_;
  const Provenance provenance_;
  const Seconds interval_;
  const Clock::time_point start_ = Clock::now();
  Checkpoints& checkpoints_;
  std::atomic<Index> running_ = 0;
  std::atomic<Index> committed_ = 0;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // guards the next four
  Store& store_;
  SegmentDraft draft_;
  Clock::time_point last_commit_ = Clock::now();
  std::exception_ptr error_;

  Heartbeat heartbeat_;  // these three are the ticker's
  Clock::time_point last_beat_;
  Index told_running_ = 0;
  std::jthread ticker_;
};

}  // namespace latentsweep::host
