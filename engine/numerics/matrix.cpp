#include "engine/numerics/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/shared/long_arrays.hpp"

namespace latentsweep::engine {

Matrix normal_matrix(Index rows, Index columns, RandomStream& random) {
  Matrix x(rows, columns);
  for (double& value : x.values) value = random.normal();
  return x;
}

std::vector<Index> indices_below(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<Index> random_rows(Index rows, Index most, RandomStream random) {
  std::vector<Index> chosen = random.permutation(rows);
  chosen.resize(std::min(rows, most));
  return chosen;
}

Matrix transposed(const Matrix& x) {
  Matrix flipped(x.columns, x.rows);
  for_each_cell(x, [&](Index i, Index j) { flipped(j, i) = x(i, j); });
  return flipped;
}

Matrix select_rows(const Matrix& x, std::span<const Index> rows) {
  Matrix chosen(std::ssize(rows), x.columns);
  for_each_cell(chosen, [&](Index i, Index j) { chosen(i, j) = x(rows[i], j); });
  return chosen;
}

Matrix select_columns(const Matrix& x, std::span<const Index> columns) {
  Matrix chosen(x.rows, std::ssize(columns));
  for_each_cell(chosen, [&](Index i, Index j) { chosen(i, j) = x(i, columns[j]); });
  return chosen;
}

std::vector<Index> first_copies(const Matrix& x, Index copies) {
  Index comparisons = 0;
  const auto before = [&](Index a, Index b) {
    kernels::stop_if_cancelled_every(4096, ++comparisons);
    return std::ranges::lexicographical_compare(x.row(a), x.row(b));
  };
  std::vector<Index> order = indices_below(x.rows);
  std::ranges::stable_sort(order, before);
  std::vector<Index> kept;
  for (Index i = 0; i < x.rows; ++i) {
    if (i < copies || before(order[i - copies], order[i])) kept.push_back(order[i]);
  }
  kernels::cancellable_sort(kept, std::less());
  return kept;
}

Index count_distinct_rows(const Matrix& x) {
  return std::ssize(first_copies(x, 1));
}

std::vector<double> column_means(const Matrix& x) {
  std::vector<double> means(x.columns);
  for_each_cell(x, [&](Index i, Index j) { means[j] += x(i, j) - x(0, j); });
  for (Index j = 0; j < x.columns; ++j) means[j] = x(0, j) + means[j] / x.rows;
  return means;
}

std::vector<double> column_variances(const Matrix& x) {
  const std::vector<double> means = column_means(x);
  std::vector<double> variances(x.columns);
  for_each_cell(
      x, [&](Index i, Index j) { variances[j] += (x(i, j) - means[j]) * (x(i, j) - means[j]); });
  for (double& variance : variances) variance /= x.rows;
  return variances;
}

double overall_scale(const Matrix& x) {
  const std::vector<double> variances = column_variances(x);
  return std::sqrt(std::accumulate(variances.begin(), variances.end(), 0.0) / x.columns);
}

void subtract_from_rows(Matrix& x, std::span<const double> offsets) {
  for_each_cell(x, [&](Index i, Index j) { x(i, j) -= offsets[j]; });
}

void multiply_columns(Matrix& x, std::span<const double> factors) {
  for_each_cell(x, [&](Index i, Index j) { x(i, j) *= factors[j]; });
}

std::vector<double> inverse_deviations(std::vector<double> variances) {
  for (double& value : variances) value = value > 0 ? 1 / std::sqrt(value) : 0;
  return variances;
}

Matrix centred(Matrix x) {
  subtract_from_rows(x, column_means(x));
  return x;
}

Matrix normalised(Matrix x) {
  x = centred(std::move(x));
  if (const double scale = overall_scale(x); scale > 0) {
    for (double& value : x.values) value /= scale;
  }
  return x;
}

Matrix z_scored(Matrix x) {
  x = centred(std::move(x));
  multiply_columns(x, inverse_deviations(column_variances(x)));
  return x;
}

double quantile(std::span<double> values, double share) {
  kernels::stop_if_cancelled();
  const double position = share * (std::ssize(values) - 1);
  const auto below = values.begin() + static_cast<Index>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return *below + (position - std::floor(position)) * (above - *below);
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

void add_squared_gaps(std::span<const double> values, double from, std::span<double> squares) {
  for (std::size_t i = 0; i < values.size(); ++i)
    squares[i] += (values[i] - from) * (values[i] - from);
}

}  // namespace latentsweep::engine
