#include "engine/noise/frozen_model.hpp"

#include <algorithm>
#include <cmath>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kMostRowStarts = 4096;  // searching this many costs less than optimising the row
constexpr Index kPlacementIterations = 300;

// Some of the training rows as the model reconstructs them, one in each column.
Matrix reconstruct(const FrozenGplvm& model, std::span<const Index> rows,
                   const kernels::Backend& backend) {
  // Ψ1 depends on no data, so one column of zeros serves.
  const kernels::GplvmShape shape{std::ssize(rows), 1, model.inducing.columns, model.inducing.rows};
  const std::vector<double> y(shape.rows);
  const std::vector<double> parameters = kernels::gplvm_parameters(
      select_rows(model.training.means, rows).values, model.inducing.values,
      select_rows(model.training.variances, rows).values, model.lengthscales, model.kernel_variance,
      model.noise_variance);
  const kernels::GplvmProblem problem{y, parameters};
  auto psi = backend.gplvm(shape, kernels::ObservedCells::all(shape), {&problem, 1})->psi();
  return product(model.weights, transposed({shape.rows, shape.inducing, std::move(psi[0].psi1)}));
}

Index nearest_column(const Matrix& columns, std::span<const double> row) {
  std::vector<double> squares(columns.columns);
  for (Index d = 0; d < columns.rows; ++d) {
    if (!std::isnan(row[d])) add_squared_gaps(columns.row(d), row[d], squares);
  }
  return std::ranges::min_element(squares) - squares.begin();
}

}  // namespace

kernels::PlacementProblem placement_problem(const FrozenGplvm& model, const Matrix& rows) {
  return {{rows.rows, rows.columns, model.inducing.columns, model.inducing.rows},
          model.inducing.values,
          model.lengthscales,
          model.kernel_variance,
          model.noise_variance,
          model.first_column,
          model.weights.values,
          model.explained.values,
          rows.values,
          kPlacementIterations};
}

Latents place_rows(const FrozenGplvm& model, const Matrix& rows, const kernels::Backend& backend) {
  const std::vector<Index> starts =
      random_rows(model.training.means.rows, kMostRowStarts, {{}, Purpose::placement_starts});
  const Matrix reconstructed = reconstruct(model, starts, backend);
  const Index latents = model.inducing.columns;
  Latents placed{Matrix(rows.rows, latents), Matrix(rows.rows, latents)};
  for_each_index(rows.rows, [&](Index n) {
    if (std::ranges::all_of(rows.row(n), [](double cell) { return std::isnan(cell); })) {
      std::ranges::fill(placed.variances.row(n), 1);  // the prior, which is its bound's maximum
      return;
    }
    const Index start = starts[nearest_column(reconstructed, rows.row(n))];
    std::ranges::copy(model.training.means.row(start), placed.means.row(n).begin());
    std::ranges::copy(model.training.variances.row(start), placed.variances.row(n).begin());
  });
  backend.place(placement_problem(model, rows), {placed.means.values, placed.variances.values});
  return placed;
}

}  // namespace latentsweep::engine
