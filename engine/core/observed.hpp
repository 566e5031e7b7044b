// The rows that a study is given.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

struct Labels {
  std::vector<std::string> names;     // of the classes, in order of first appearance
  std::vector<std::int32_t> classes;  // an index into `names` for each row; empty without labels
};

struct Observed {
  Matrix x;  // a missing cell is NaN, for a study that takes those
  Labels labels = {};
  // The features that were left out as constant: their places among all, ascending.
  std::vector<Index> constant_columns = {};

  bool labelled() const { return !labels.classes.empty(); }
};

}  // namespace latentsweep::engine
