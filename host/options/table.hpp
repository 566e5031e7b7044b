// The one table of options behind flags, spec keys, the help text and spec.toml.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/core/options.hpp"
#include "engine/core/study.hpp"

namespace latentsweep::host {

enum class Scope {
  sweep,   // of the whole run: only at the top of a spec
  shared,  // of a study; at the top of a spec, or given to `run`, of every study
  input,   // of a study that reads a file
  study,
};

struct Option : engine::OptionSpec {
  Scope scope = Scope::study;
  bool path = false;  // in a spec, relative to the spec
  // For a text with a form of its own. Throws InputError, whose message starts with `place`.
  std::function<void(const std::string& text, const std::string& place)> check = {};
};

using OptionTable = std::vector<Option>;

// What every sweep and the top of a spec take.
OptionTable sweep_options();

// What these commands take.
OptionTable run_options();
OptionTable status_options();
OptionTable report_options();

// What a spec's table for this kind of study takes.
OptionTable study_options(const engine::StudyKind& kind);

OptionTable inspect_options(const std::vector<engine::StudyKind>& kinds);

// What `transform` takes, and the part of that which overrides how the sweep read its own file.
OptionTable transform_options();
OptionTable new_rows_options();

// Null where there is none.
const Option* find_option(const OptionTable& table, const std::string& key);

using engine::flag_name;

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
