#pragma once

#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// Each row's column in the one-to-one matching with the largest total gain, by the Hungarian
// algorithm. The gains are finite, and there are no more rows than columns.
std::vector<Index> best_assignment(const Matrix& gains);

// That matching's total, for a matrix of any shape.
double best_total(const Matrix& gains);

}  // namespace latentsweep::engine
