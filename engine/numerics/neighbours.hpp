#pragma once

#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// For each query in turn, the `count` rows of `points` nearest to it in the Euclidean norm, nearest
// first. There are at least that many points.
std::vector<Index> nearest_rows(const Matrix& points, const Matrix& queries, Index count);

// The nearest row to each, itself left out. There are at least two.
std::vector<Index> nearest_other_rows(const Matrix& points);

}  // namespace latentsweep::engine
