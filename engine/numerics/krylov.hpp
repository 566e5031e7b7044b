// The leading principal axes of a table that is only known by its products.
#pragma once

#include <functional>

#include "engine/numerics/linear_algebra.hpp"
#include "kernels/sparse.hpp"

namespace latentsweep::engine {

inline constexpr Index kKrylovWidth = kernels::kBlockColumns;

// xᵀx times a block of `kKrylovWidth` columns.
using GramProduct = std::function<Matrix(const Matrix& block)>;

// By block Krylov iteration (Musco and Musco, 2015), until the first few variances have settled.
// Later axes are rougher, and all are orthonormal. There are `count` of them, with zeros for those
// whose variance is under `tolerance` times the first's.
Matrix leading_axes(Index columns, const GramProduct& gram, Index count, double tolerance);

}  // namespace latentsweep::engine
