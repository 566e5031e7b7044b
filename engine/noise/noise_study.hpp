#pragma once

#include "engine/core/study.hpp"
#include "engine/core/user_generator.hpp"

namespace latentsweep::engine {

// Clustering by a Bayesian GPLVM at several levels of added noise; see docs/noise.md.
StudyKind noise_kind();

// The size of a generator's example, which is a trial's.
Index noise_example_rows(const Options& options);

// As the kind's `create`, on a user's generator.
std::unique_ptr<Study> noise_study(Options options, std::shared_ptr<const UserGenerator> generator);

}  // namespace latentsweep::engine
