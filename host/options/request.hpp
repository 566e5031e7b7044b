// What a user asks for, whether by flags or in a spec.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <latentsweep/study.hpp>

#include "host/options/table.hpp"

namespace latentsweep::host {

struct StudyRequest {
  const StudyKind* kind = nullptr;
  OptionMap options = {};    // of `study_options(*kind)`
  std::string place = {};    // in a spec, its file and line
  MemoryTables tables = {};  // that some of its options stand for
  const Generator* generator = nullptr;
  ClusterFunction cluster = {};

  std::string name() const { return options.get(&StudySettings::name); }
  // Gives what specs of this format took by default.
  void migrate_from(Index format);
};

struct SweepRequest {
  OptionMap options;  // of `sweep_options()`
  std::vector<StudyRequest> studies;
};

// Puts the options of `sweep_options()` that `flags` holds above all that the request says.
void override_with(SweepRequest& request, const OptionMap& flags);

// Fills in what was not given: a study's shared options from the sweep's, and the rest from the
// table. Throws InputError where options do not go together, two studies share a name, or standard
// input would be read twice.
void complete(SweepRequest& request);

// Rises when a spec written now would mean something else to an older program.
inline constexpr Index kSpecFormat = 2;

// Paths in the result are relative to the working directory, and `-` stays. Throws InputError.
SweepRequest read_spec(const std::filesystem::path& path);

// A spec of every option that the request holds. Paths are absolute, so it runs from anywhere.
std::string spec_text(const SweepRequest& request, Index format = kSpecFormat);

// What stands for a table in memory, in its option and in messages: `<data>`.
inline std::string memory_source(const Option& option) {
  return '<' + option.key + '>';
}

}  // namespace latentsweep::host
