// Textbook dense algebra for the reference.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels::reference {

struct Matrix {
  Index rows;
  Index columns;
  std::vector<double> values;

  Matrix(Index row_count, Index column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}

  double& operator()(Index i, Index j) { return values[i * columns + j]; }
  double operator()(Index i, Index j) const { return values[i * columns + j]; }
};

inline Matrix identity(Index size) {
  Matrix out(size, size);
  for (Index i = 0; i < size; ++i) out(i, i) = 1;
  return out;
}

inline Matrix transposed(const Matrix& a) {
  Matrix out(a.columns, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) out(j, i) = a(i, j);
  }
  return out;
}

inline Matrix operator*(double scale, Matrix a) {
  for (double& value : a.values) value *= scale;
  return a;
}

inline Matrix operator+(Matrix a, const Matrix& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values[i];
  return a;
}

inline Matrix operator-(const Matrix& a, const Matrix& b) {
  return a + -1 * b;
}

inline Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix out(a.rows, b.columns);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) {
      for (Index j = 0; j < b.columns; ++j) out(i, j) += a(i, k) * b(k, j);
    }
  }
  return out;
}

// Σ aᵢⱼ bᵢⱼ
inline double inner(const Matrix& a, const Matrix& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) sum += a.values[i] * b.values[i];
  return sum;
}

// The lower factor. NaN spreads through it where `a` is not positive definite.
inline Matrix cholesky(const Matrix& a) {
  Matrix l(a.rows, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double rest = a(i, j);
      for (Index k = 0; k < j; ++k) rest -= l(i, k) * l(j, k);
      l(i, j) = j < i ? rest / l(j, j) : (rest > 0 ? std::sqrt(rest) : NAN);
    }
  }
  return l;
}

// L⁻¹B for a lower triangular L.
inline Matrix solve(const Matrix& l, Matrix b) {
  for (Index i = 0; i < l.rows; ++i) {
    for (Index j = 0; j < b.columns; ++j) {
      for (Index k = 0; k < i; ++k) b(i, j) -= l(i, k) * b(k, j);
      b(i, j) /= l(i, i);
    }
  }
  return b;
}

// L⁻ᵀB for a lower triangular L.
inline Matrix solve_transposed(const Matrix& l, Matrix b) {
  for (Index i = l.rows - 1; i >= 0; --i) {
    for (Index j = 0; j < b.columns; ++j) {
      for (Index k = i + 1; k < l.rows; ++k) b(i, j) -= l(k, i) * b(k, j);
      b(i, j) /= l(i, i);
    }
  }
  return b;
}

}  // namespace latentsweep::kernels::reference
