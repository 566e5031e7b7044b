#pragma once

#include "engine/core/options.hpp"

namespace latentsweep::host {

template <class T>
std::optional<T> given(const engine::Options& options, const std::string& key) {
  return options.has(key) ? std::optional(options.get<T>(key)) : std::nullopt;
}

}  // namespace latentsweep::host
