// Dense algebra off the hot paths, behind plain declarations because Eigen's solvers compile
// slowly.
#pragma once

#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

Matrix product(const Matrix& a, const Matrix& b);
Matrix transposed_product(const Matrix& a, const Matrix& b);  // aᵀb

Matrix inverse(const Matrix& a);  // of a well-conditioned square matrix

// Q of the QR factorisation whose R has no negative diagonal entry. `a` is not wider than tall.
Matrix orthonormalised(const Matrix& a);

struct Spectrum {
  std::vector<double> values;  // largest first
  Matrix vectors;              // one in each column
};

Spectrum symmetric_spectrum(const Matrix& a);

// Whether `principal_axes` would surely keep an axis for each column, in a tenth of its time.
bool has_full_rank(const Matrix& x, double tolerance);

// The leading eigenpairs of xᵀx/N: at most `count`, and only those above `tolerance` times the
// first. Never forms a matrix larger than x. Where both sides of x are long and `count` is small,
// they come from subspace iteration, and nearly equal ones may be mixed.
Spectrum principal_axes(const Matrix& x, Index count, double tolerance);

// Symmetric FastICA with the log cosh contrast (Hyvärinen, 1999). The columns of `white` are
// centred and have the identity as their covariance. Returns the orthonormal `columns` R that make
// white·R most nearly independent, or the last iterate where there is no such thing, as for
// Gaussian data.
Matrix fastica_rotation(const Matrix& white, Index columns, RandomStream random);

}  // namespace latentsweep::engine
