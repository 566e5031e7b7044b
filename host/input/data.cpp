#include "host/input/data.hpp"

#include <fmt/format.h>

namespace latentsweep::host {

std::vector<Recording> find_recordings(const Data& table) {
  static const engine::Labels none;
  const auto side = table.side.find("group");
  const engine::Labels& groups = side == table.side.end() ? none : side->second.at(0).categories;
  const auto at = [](const engine::Labels& labels, Index row) {
    return labels.classes.empty() ? -1 : labels.classes[row];
  };
  std::vector<Recording> recordings;
  std::map<std::pair<std::int32_t, std::int32_t>, std::size_t> numbers;
  for (Index row = 0; row < table.rows; ++row) {
    const std::int32_t file = at(table.files, row);
    const std::int32_t group = at(groups, row);
    const auto [entry, is_new] = numbers.try_emplace({file, group}, recordings.size());
    if (is_new) {
      Recording& added = recordings.emplace_back();
      added.description = file < 0 ? table.source : table.files.names[file];
      if (group >= 0) {
        added.group = groups.names[group];
        added.description += fmt::format(" (group \"{}\")", added.group);
      }
    }
    recordings[entry->second].rows.push_back(row);
  }
  return recordings;
}

}  // namespace latentsweep::host
