#pragma once

#include <utility>

#include "engine/core/table.hpp"

namespace latentsweep::engine {

// The rows of each file and group, in order of first appearance.
inline std::vector<std::vector<Index>> rows_by_recording(const Table& table) {
  const auto side = table.side.find("group");
  std::vector<std::vector<Index>> recordings;
  std::map<std::pair<std::int32_t, std::int32_t>, std::size_t> numbers;
  for (Index row = 0; row < table.rows; ++row) {
    const std::pair key(table.files.classes.empty() ? 0 : table.files.classes[row],
                        side == table.side.end() ? 0 : side->second.at(0).categories.classes[row]);
    const auto [entry, is_new] = numbers.try_emplace(key, recordings.size());
    if (is_new) recordings.emplace_back();
    recordings[entry->second].push_back(row);
  }
  return recordings;
}

}  // namespace latentsweep::engine
