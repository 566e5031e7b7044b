#include "host/store/running.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>

#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPulseMagic = "latentsweep-running-1";
constexpr const char* kPulsesFolder = "store/running";

// Long enough for clocks that disagree, and for the caches of a network file system.
constexpr std::chrono::seconds kLongestSilence{60};

std::string this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name[0] != 0 ? name.data() : "localhost";
}

std::optional<Pulse> living_pulse(const fs::path& path) {
  std::ifstream file(path);
  std::string magic;
  Pulse pulse;
  file >> magic >> pulse.sweep >> pulse.shard >> pulse.shards >> pulse.trials >> pulse.process >>
      pulse.host;
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(path, gone);
  if (!file || magic != kPulseMagic || gone ||
      fs::file_time_type::clock::now() - written > kLongestSilence) {
    return std::nullopt;
  }
  const bool dead = pulse.host == this_host() &&
                    ::kill(static_cast<pid_t>(pulse.process), 0) != 0 && errno == ESRCH;
  return dead ? std::nullopt : std::optional(pulse);
}

}  // namespace

Heartbeat::Heartbeat(const fs::path& folder) : path_(folder / kPulsesFolder / unique_word()) {
  // A process that was only slow writes its file again.
  for (const std::string& name : names_in(folder / kPulsesFolder)) {
    const fs::path other = folder / kPulsesFolder / name;
    if (std::error_code ignored; !living_pulse(other)) fs::remove(other, ignored);
  }
}

Heartbeat::~Heartbeat() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void Heartbeat::beat(const Pulse& pulse) const {
  write_file(path_, fmt::format("{} {} {} {} {} {} {}\n", kPulseMagic, pulse.sweep, pulse.shard,
                                pulse.shards, pulse.trials, ::getpid(), this_host()));
}

std::vector<Pulse> living_pulses(const fs::path& folder) {
  std::vector<Pulse> pulses;
  for (const std::string& name : names_in(folder / kPulsesFolder)) {
    if (const auto pulse = living_pulse(folder / kPulsesFolder / name)) pulses.push_back(*pulse);
  }
  return pulses;
}

}  // namespace latentsweep::host
