// What a user asks for, whether by flags or in a spec.
#pragma once

#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/input/dataset.hpp"
#include "host/options/table.hpp"

namespace latentsweep::host {

struct StudyRequest {
  engine::StudyKind kind;
  engine::Options options;   // of `study_options(kind)`
  std::string place = {};    // in a spec, its file and line
  MemoryTables tables = {};  // that some of its options stand for
};

struct SweepRequest {
  engine::Options options;  // of `sweep_options()`
  std::vector<StudyRequest> studies;
};

// Puts the options of `sweep_options()` that `flags` holds above all that the request says.
void override_with(SweepRequest& request, const engine::Options& flags);

// Fills in what was not given: a study's shared options from the sweep's, and the rest from the
// table. Throws InputError where options do not go together, two studies share a name, or standard
// input would be read twice.
void complete(SweepRequest& request);

// Gives the option its default, unless it has a value.
void fall_back(const Option& option, engine::Options& options);

}  // namespace latentsweep::host
