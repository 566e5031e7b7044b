#include "engine/noise/partial_fit.hpp"

#include <iterator>

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

// The rows along the axes, and then along any others that begin with what those leave.
Matrix rows_in_full(const NoisyTable& table, std::span<const Index> rows, Index hidden_columns) {
  Matrix y(std::ssize(rows), table.y.columns + hidden_columns);
  for (Index i = 0; i < y.rows; ++i) {
    std::ranges::copy(table.y.row(rows[i]), y.row(i).begin());
    if (hidden_columns > 0) y(i, table.y.columns) = std::sqrt(table.hidden_squares[rows[i]]);
  }
  return y;
}

void put_rows(const Latents& part, std::span<const Index> rows, Latents& whole) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    std::ranges::copy(part.means.row(i), whole.means.row(rows[i]).begin());
    std::ranges::copy(part.variances.row(i), whole.variances.row(rows[i]).begin());
  }
}

}  // namespace

FittedPart::FittedPart(const NoiseData& data, const NoiseSettings& settings)
    : shape_(data.shape(settings)),
      rows_(random_rows(data.rows(), shape_.rows, {{}, Purpose::fitted_rows})) {
  std::ranges::sort(rows_);
  std::ranges::set_difference(indices_below(data.rows()), rows_, std::back_inserter(others_));
  cells_.first_column = data.cells.first_column;
  cells_.first_column.back() = shape_.columns;
  cells_.hidden_columns = data.columns - shape_.columns;
  for (Index p = 0; p < cells_.patterns(); ++p) {
    for (const Index row : rows_)
      cells_.observed.push_back(data.cells.observed[p * data.rows() + row]);
  }
}

double FittedPart::hidden_squares_of(const NoisyTable& table) const {
  double squares = 0;
  for (const Index row : rows_)
    squares += cells_.hidden_columns > 0 ? table.hidden_squares[row] : 0;
  return squares;
}

double FittedPart::complete(FrozenGplvm& model, const NoisyTable& table,
                            const kernels::Backend& backend) const {
  const Index hidden = cells_.hidden_columns;
  const Matrix weights = model.weights;
  model.weights.rows = model.first_column.back() += hidden;
  model.weights.values.resize(model.weights.rows * weights.columns);
  double added = 0;
  if (!others_.empty()) {
    Latents all{Matrix(table.y.rows, shape_.latents), Matrix(table.y.rows, shape_.latents)};
    put_rows(model.training, rows_, all);
    const Index step = rows_placed_at_once(model.weights.rows);
    for (Index first = 0; first < std::ssize(others_); first += step) {
      const auto rows =
          std::span(others_).subspan(first, std::min(step, std::ssize(others_) - first));
      std::vector<double> bounds(rows.size());
      put_rows(place_rows(model, rows_in_full(table, rows, hidden), backend, bounds), rows, all);
      added += observed_total(bounds);
    }
    model.training = std::move(all);
  }
  if (hidden > 0) model.weights = product(table.axes, weights);
  return added;
}

}  // namespace latentsweep::engine
