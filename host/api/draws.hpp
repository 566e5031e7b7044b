// What a user's generator returns, checked and in the engine's types. Both throw InputError.
#pragma once

#include <latentsweep/study.hpp>

#include "engine/core/user_generator.hpp"

namespace latentsweep::api {

engine::Draw checked_draw(const Generator& generator, std::uint64_t seed, Index rows);

engine::Matrix checked_unmixing(const Generator& generator, std::uint64_t seed,
                                std::vector<std::string> columns, const engine::Matrix& x);

}  // namespace latentsweep::api
