// A study's grid is a vector of its settings, with one for each point.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

// The sets of points that differ only along `axis`, in order of first appearance. Each runs upward.
template <class Settings, class Value>
std::vector<std::vector<Index>> lines_along(const std::vector<Settings>& grid,
                                            Value Settings::*axis) {
  std::vector<std::vector<Index>> lines;
  std::map<Settings, std::size_t> numbers;
  for (Index point = 0; point < std::ssize(grid); ++point) {
    Settings rest = grid[point];
    rest.*axis = {};
    const auto [entry, is_new] = numbers.try_emplace(std::move(rest), lines.size());
    (is_new ? lines.emplace_back() : lines[entry->second]).push_back(point);
  }
  for (std::vector<Index>& line : lines) {
    std::ranges::sort(line, {}, [&](Index point) { return grid[point].*axis; });
  }
  return lines;
}

}  // namespace latentsweep::engine
