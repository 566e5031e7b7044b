// A table of which most cells are 0.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// The other cells, row by row. Within a row their places ascend.
struct SparseMatrix {
  Index columns = 0;
  std::vector<Index> first = {0};  // of each row's cells, and then their number
  std::vector<std::int32_t> places = {};
  std::vector<double> values = {};

  Index rows() const { return std::ssize(first) - 1; }
  Index bytes() const { return 8 * std::ssize(first) + 12 * std::ssize(values); }

  void add(Index place, double value) {
    places.push_back(static_cast<std::int32_t>(place));
    values.push_back(value);
  }
  void end_row() { first.push_back(std::ssize(values)); }

  Matrix dense() const {
    Matrix x(rows(), columns);
    for (Index i = 0; i < x.rows; ++i) {
      kernels::stop_if_cancelled_every(256, i);
      for (Index k = first[i]; k < first[i + 1]; ++k) x(i, places[k]) = values[k];
    }
    return x;
  }
};

inline SparseMatrix without_zeros(const Matrix& x) {
  SparseMatrix sparse{x.columns};
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) {
      if (x(i, j) != 0) sparse.add(j, x(i, j));
    }
    sparse.end_row();
  }
  return sparse;
}

}  // namespace latentsweep::engine
