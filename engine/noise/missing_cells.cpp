#include "engine/noise/preprocessing.hpp"

#include <algorithm>

#include "engine/noise/fit.hpp"
#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr int kImputationRounds = 5;

using Pattern = std::vector<bool>;

std::vector<Pattern> column_patterns(const Matrix& x) {
  std::vector<Pattern> patterns(x.columns, Pattern(x.rows));
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) patterns[j][i] = !std::isnan(x(i, j));
  }
  return patterns;
}

}  // namespace

Index count_missing(std::span<const double> cells) {
  return std::ranges::count_if(cells, [](double value) { return std::isnan(value); });
}

// Filling with the mean leaves n/N of a column's variance, which stretching it restores.
Matrix with_observed_moments(Matrix x) {
  std::vector<double> sums(x.columns);
  std::vector<Index> counts(x.columns);
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) {
      if (std::isnan(x(i, j))) continue;
      sums[j] += x(i, j);
      ++counts[j];
    }
  }
  for (Index j = 0; j < x.columns; ++j) {
    if (counts[j] == x.rows) continue;
    kernels::stop_if_cancelled();
    const double mean = sums[j] / counts[j];
    const double stretch = std::sqrt(static_cast<double>(x.rows) / counts[j]);
    for (Index i = 0; i < x.rows; ++i) {
      x(i, j) = std::isnan(x(i, j)) ? mean : mean + stretch * (x(i, j) - mean);
    }
  }
  return x;
}

Matrix imputed(Matrix y, Index count) {
  if (count_missing(y.values) == 0) return y;
  // With as many components as the table has, it would reproduce the zeros that it starts from.
  const Index components = std::clamp<Index>(std::min(y.rows, y.columns) / 2, 1, count);
  Matrix filled = with_zeros_for_missing(y);
  for (int round = 0; round < kImputationRounds; ++round) {
    const Matrix axes = principal_axes(filled, components, kLeastAxisVariance).vectors;
    const Matrix projected = product(product(filled, axes), transposed(axes));
    for (std::size_t cell = 0; cell < y.values.size(); ++cell) {
      if (std::isnan(y.values[cell])) filled.values[cell] = projected.values[cell];
    }
  }
  return centred(std::move(filled));
}

Matrix with_zeros_for_missing(Matrix y) {
  for (double& value : y.values) value = std::isnan(value) ? 0 : value;
  return y;
}

std::vector<Index> order_by_pattern(const Matrix& x) {
  const std::vector<Pattern> patterns = column_patterns(x);
  std::vector<Index> order = indices_below(x.columns);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    kernels::stop_if_cancelled();
    return patterns[a] > patterns[b];
  });
  return order;
}

kernels::ObservedCells observed_cells(const Matrix& x) {
  const std::vector<Pattern> patterns = column_patterns(x);
  kernels::ObservedCells cells;
  for (Index j = 0; j < x.columns; ++j) {
    kernels::stop_if_cancelled();
    if (j > 0 && patterns[j] == patterns[j - 1]) continue;
    cells.first_column.push_back(j);
    cells.observed.insert(cells.observed.end(), patterns[j].begin(), patterns[j].end());
  }
  cells.first_column.push_back(x.columns);
  return cells;
}

}  // namespace latentsweep::engine
