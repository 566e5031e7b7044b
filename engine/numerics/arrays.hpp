// What is kept of a trial: named arrays, which the host stores without knowing what they mean.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "engine/numerics/matrix.hpp"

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

// Writes and reads a trial's kept arrays. They come back from files, so reading checks them.
inline Array as_array(std::vector<double> values) {
  return {{std::ssize(values)}, std::move(values)};
}

template <std::integral T>
Array as_array(const std::vector<T>& indices) {
  return as_array(std::vector<double>(indices.begin(), indices.end()));
}

inline Array as_array(const Matrix& x) {
  return {{x.rows, x.columns}, x.values};
}

// Its text is the name of an array that is absent or has the wrong shape.
struct DamagedModel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require_kept(bool sound, const std::string& name) {
  if (!sound) throw DamagedModel(name);
}

template <class T>
std::vector<T> kept_values(const Arrays& kept, const std::string& name, std::size_t dimensions) {
  require_kept(kept.contains(name), name);
  const Array& array = kept.at(name);
  Array::Values read = array.read();
  require_kept(std::holds_alternative<std::vector<T>>(read) && array.shape.size() == dimensions,
               name);
  auto values = std::get<std::vector<T>>(std::move(read));
  double count = 1;
  for (const Index size : array.shape) {
    require_kept(size >= 0, name);
    count *= size;
  }
  require_kept(count == static_cast<double>(values.size()), name);
  return values;
}

inline Matrix kept_matrix(const Arrays& kept, const std::string& name) {
  std::vector<double> values = kept_values<double>(kept, name, 2);
  return {kept.at(name).shape[0], kept.at(name).shape[1], std::move(values)};
}

}  // namespace latentsweep::engine
