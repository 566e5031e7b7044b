// What running processes leave in a store, which is no part of its format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/core/study.hpp"

namespace latentsweep::host {

// The saved states of unfinished trials. They only save time: one that is damaged, or that another
// build or device wrote, is passed over, and its trial starts again.

// Safe to use from several threads.
class Checkpoints {
 public:
  // `owner` names the build. A batch saves its trials every `seconds`.
  Checkpoints(const std::filesystem::path& folder, std::string owner, double seconds);

  // The stage at which a trial was saved, on any device.
  std::optional<Index> stage(const std::string& key, Index trial) const;

  // For one batch. Its `save` throws OutputError.
  std::unique_ptr<engine::Snapshots> snapshots(const std::string& key,
                                               std::span<const engine::TrialId> trials,
                                               const std::string& device);

  // Removes those of some trials, whoever saved them.
  void remove_if(const std::function<bool(const std::string& key, Index trial)>& outdated);

 private:
  class Batch;
  using TrialName = std::pair<std::string, Index>;

  std::filesystem::path folder_;
  std::string owner_;
  double seconds_;
  mutable std::mutex mutex_;
  std::map<TrialName, std::set<std::string>> files_;
};

// How running processes tell `status` what they are doing, without a lock.
struct Pulse {
  std::string sweep;
  Index shard = 0;
  Index shards = 1;
  Index trials = 0;  // that it is training
  std::string host = {};
  Index process = 0;
};

// A file that lasts as long as this object.
class Heartbeat {
 public:
  explicit Heartbeat(const std::filesystem::path& folder);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  // Fills in the host and the process. Throws OutputError.
  void beat(const Pulse& pulse) const;

 private:
  std::filesystem::path path_;
};

// Of the processes that seem alive: a killed one counts for a minute, unless it ran on this host.
std::vector<Pulse> living_pulses(const std::filesystem::path& folder);

}  // namespace latentsweep::host
