// The options that are no study's own, and which of them each command takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/options/study_kind.hpp"

namespace latentsweep::host {

struct RunSettings {
  std::optional<std::string> out = {};
  std::string device = "auto";
  std::optional<Index> threads = {};
  std::optional<std::string> memory = {};
  std::optional<std::string> shard = {};
  bool recompute = false;
  bool retry_failed = false;
  double checkpoint_seconds = 30;
  bool dry_run = false;
  bool quiet = false;
  std::string sweep = {};  // empty for a folder's latest
  bool json = false;
};

// What every study has.
struct StudySettings {
  std::string name = {};
  Index trials = 5;
  Index seed = 1;
  bool adaptive = false;
  std::optional<std::string> checksum = {};
  std::optional<std::string> generator = {};  // its checksum, which no user gives
  std::optional<std::string> cluster = {};    // the same for the user's function to cluster
};

struct TransformSettings {
  std::string trial = {};  // empty for the recommended fit
  std::string study = {};  // may be empty where only one is meant
  bool names = false;
  std::string device = "cpu";
};

OptionTable declared(Of<RunSettings>);
OptionTable declared(Of<StudySettings>);
OptionTable declared(Of<TransformSettings>);
OptionTable declared(Of<ReadSettings>);

// What every sweep and the top of a spec take.
OptionTable sweep_options();

// What these commands take.
OptionTable run_options();
OptionTable status_options();
OptionTable report_options();
OptionTable inspect_options();

// What a spec's table for this kind of study takes, and what is recorded of it.
OptionTable study_options(const StudyKind& kind);
OptionTable recorded_options(const StudyKind& kind);

// What `transform` takes, and the part of that which overrides how the sweep read its own file.
OptionTable transform_options();
OptionTable new_rows_options();

struct DeviceChoice {
  enum class Type { automatic, cpu, cuda };
  Type type = Type::automatic;
  std::vector<int> ordinals = {};  // of CUDA cards; empty for all
};

// Throws InputError.
DeviceChoice parse_device(const std::string& text, const std::string& place);

struct Shard {
  Index index = 0;
  Index count = 1;
};

// Throws InputError.
Shard parse_shard(const std::string& text, const std::string& place);

}  // namespace latentsweep::host
