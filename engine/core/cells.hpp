// Cells and options' values as text.
#pragma once

#include <fmt/format.h>

#include <string>

#include "engine/core/study.hpp"

namespace latentsweep::engine {

// Numbers read back exactly.
inline std::string cell_text(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return fmt::to_string(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::to_string(*real);
  return std::holds_alternative<std::string>(cell) ? std::get<std::string>(cell) : "";
}

// The keys of stored trials are made of this, so it must not change.
inline std::string option_text(const OptionValue& value) {
  return std::visit([](const auto& item) { return fmt::format("{}", item); }, value);
}

}  // namespace latentsweep::engine
