// A column that is read as text: the labels, or one set aside.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/core/table.hpp"
#include "host/input/tally.hpp"

namespace latentsweep::host {

constexpr std::int32_t kMissingClass = -1;

class TextColumn {
 public:
  // With `literal`, only an empty cell is missing, and NA is a class.
  explicit TextColumn(bool literal) : literal_(literal) {}

  void add(Index record, const Field& cell);

  // With its numbers, if it holds nothing else. Among those, every spelling of missing counts.
  engine::SideColumn as_side(std::string name, char mark, Sightings& missing) const;
  engine::Labels as_labels(Sightings& missing) const;

 private:
  engine::Labels classes(bool (*is_missing)(std::string_view), Sightings& missing) const;

  bool literal_;
  std::unordered_map<std::string, std::int32_t> known_;
  engine::Labels cells_;
  std::vector<Index> first_records_;  // of each distinct cell
  std::vector<double> stored_;        // its number, where the format stores one
};

}  // namespace latentsweep::host
