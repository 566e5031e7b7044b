// Small things that the standard library lacks.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {

template <class To, class From>
void extend(std::vector<To>& to, const std::vector<From>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Each item's number among the distinct ones, in order of first appearance.
template <class Key>
auto number_by_appearance(Index count, Key key_of) {
  std::map<decltype(key_of(count)), std::int32_t> known;
  std::vector<std::int32_t> numbers(count);
  for (Index i = 0; i < count; ++i) {
    kernels::stop_if_cancelled_every(4096, i);
    numbers[i] = known.try_emplace(key_of(i), std::ssize(known)).first->second;
  }
  return numbers;
}

// These rows of a table with so many columns, or nothing of one that is empty.
template <class T>
std::vector<T> pick(const std::vector<T>& cells, Index columns, std::span<const Index> rows) {
  std::vector<T> picked;
  if (cells.empty()) return picked;
  picked.reserve(rows.size() * columns);
  for (const Index row : rows) {
    for (Index j = 0; j < columns; ++j) picked.push_back(cells[row * columns + j]);
  }
  return picked;
}

}  // namespace latentsweep::engine
