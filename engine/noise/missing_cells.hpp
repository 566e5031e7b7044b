// Tables in which NaN marks a missing cell. On a complete table these change no bit.
#pragma once

#include <vector>

#include "engine/numerics/matrix.hpp"
#include "kernels/gplvm.hpp"

namespace latentsweep::engine {

Index count_missing(std::span<const double> cells);

// A complete table whose columns have the means and variances of their observed cells, so that any
// statistic made of those can be taken from it. Every column needs an observed cell.
Matrix with_observed_moments(Matrix x);

// Fills the missing cells of centred data from its leading `count` principal components.
Matrix imputed(Matrix y, Index count);

Matrix with_zeros_for_missing(Matrix y);

// An order of the columns in which those with the same rows observed are neighbours.
std::vector<Index> order_by_pattern(const Matrix& x);

kernels::ObservedCells observed_cells(const Matrix& x);

}  // namespace latentsweep::engine
