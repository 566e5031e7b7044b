// A user's generator, as a kind of study that the host runs like any other.
#pragma once

#include <latentsweep/study.hpp>

#include "engine/core/study.hpp"

namespace latentsweep::api {

// `kind`, but drawing each trial's data from `generator`.
engine::StudyKind with_generator(const engine::StudyKind& kind, const Generator& generator);

}  // namespace latentsweep::api
