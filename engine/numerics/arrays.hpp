// What is kept of a trial: named arrays, which the host stores without knowing what they mean.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

struct Array {
  using Values = std::variant<std::vector<float>, std::vector<double>>;

  std::vector<Index> shape;
  Values values;  // the last index runs fastest
  // Set where the host has moved the values out of memory. So a finished trial's are read with
  // `read`.
  std::function<Values()> fetch = {};

  Values read() const { return fetch ? fetch() : values; }
};

// Names are made of lower-case letters, digits and `_`. They are part of the stored format.
using Arrays = std::map<std::string, Array>;

}  // namespace latentsweep::engine
