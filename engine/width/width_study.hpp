#pragma once

#include "engine/core/study.hpp"
#include "engine/core/user_generator.hpp"

namespace latentsweep::engine {

// Contrastive nonlinear ICA at several network widths (Lyu and Fu, 2022); see docs/width.md.
StudyKind width_kind();

// The size of a generator's example. It cannot follow `samples`, or a wider grid would reuse
// nothing.
inline constexpr Index kWidthExampleRows = 10'000;

// As the kind's `create`, on a user's generator.
std::unique_ptr<Study> width_study(Options options, std::shared_ptr<const UserGenerator> generator);

}  // namespace latentsweep::engine
