// The engine's tables of numbers, and the statistics of their columns.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/numerics/random.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {

struct Matrix {
  Index rows = 0;
  Index columns = 0;
  std::vector<double> values;  // row by row

  Matrix() = default;
  Matrix(Index row_count, Index column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}
  Matrix(Index row_count, Index column_count, std::vector<double> cells)
      : rows(row_count), columns(column_count), values(std::move(cells)) {}

  double& operator()(Index i, Index j) { return values[i * columns + j]; }
  double operator()(Index i, Index j) const { return values[i * columns + j]; }
  std::span<double> row(Index i) { return std::span(values).subspan(i * columns, columns); }
  std::span<const double> row(Index i) const {
    return std::span(values).subspan(i * columns, columns);
  }
};

// Calls body(i, j) row by row, and can be cancelled.
template <class Body>
void for_each_cell(const Matrix& x, const Body& body) {
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) body(i, j);
  }
}

Matrix normal_matrix(Index rows, Index columns, RandomStream& random);

std::vector<Index> indices_below(Index count);
// Up to `most` distinct ones, in random order.
std::vector<Index> random_rows(Index rows, Index most, RandomStream random);

Matrix transposed(const Matrix& x);
Matrix select_rows(const Matrix& x, std::span<const Index> rows);
Matrix select_columns(const Matrix& x, std::span<const Index> columns);
// The rows, without those that already have so many copies before them.
std::vector<Index> first_copies(const Matrix& x, Index copies);
Index count_distinct_rows(const Matrix& x);

// A constant column's mean is exact, and so its variance is exactly 0. Variances divide by N.
std::vector<double> column_means(const Matrix& x);
std::vector<double> column_variances(const Matrix& x);
// The root of the mean column variance: "the data's scale".
double overall_scale(const Matrix& x);

void subtract_from_rows(Matrix& x, std::span<const double> offsets);
void multiply_columns(Matrix& x, std::span<const double> factors);
// 1/√variance for each, or 0 where the variance is.
std::vector<double> inverse_deviations(std::vector<double> variances);

Matrix centred(Matrix x);
// Centred and divided by the overall scale, unless that is 0.
Matrix normalised(Matrix x);
// Each column to mean 0 and variance 1; a constant one to 0.
Matrix z_scored(Matrix x);

// Interpolates between order statistics, and reorders the values.
double quantile(std::span<double> values, double share);

double dot(std::span<const double> a, std::span<const double> b);
double squared_distance(std::span<const double> a, std::span<const double> b);
void add_squared_gaps(std::span<const double> values, double from, std::span<double> squares);

}  // namespace latentsweep::engine
