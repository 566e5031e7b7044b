// How running processes tell `status` what they are doing, without a lock.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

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
