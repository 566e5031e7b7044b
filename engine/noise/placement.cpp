#include "engine/noise/frozen_model.hpp"

#include <algorithm>
#include <cmath>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kMostRowStarts = 4096;  // searching this many costs less than optimising the row
constexpr Index kPlacementIterations = 300;

// Ψ1 of some of the training rows, one in each column.
Matrix expected_kernels(const FrozenGplvm& model, std::span<const Index> rows,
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
  return transposed({shape.rows, shape.inducing, std::move(psi[0].psi1)});
}

// Finds the training row whose reconstruction, Wψ, is nearest to a row.
class StartSearch {
 public:
  StartSearch(const FrozenGplvm& model, const Matrix& rows, Matrix psi)
      : rows_(rows),
        psi_(std::move(psi)),
        projected_(product(rows, model.weights)),
        squares_(psi_.columns) {
    const Matrix stretched = product(transposed_product(model.weights, model.weights), psi_);
    for_each_cell(psi_, [&](Index m, Index k) { squares_[k] += psi_(m, k) * stretched(m, k); });
    if (std::ranges::any_of(rows.values, [](double cell) { return std::isnan(cell); }))
      reconstructed_ = product(model.weights, psi_);
  }

  // A complete row's distances take the inducing points' count of steps, and not the columns'.
  Index nearest(Index n) const {
    const bool complete = !std::isnan(projected_(n, 0));
    std::vector<double> squares = complete ? squares_ : std::vector<double>(squares_.size());
    for (Index m = 0; complete && m < psi_.rows; ++m) {
      const double weight = 2 * projected_(n, m);
      const std::span<const double> psi = psi_.row(m);
      for (Index k = 0; k < psi_.columns; ++k) squares[k] -= weight * psi[k];
    }
    for (Index d = 0; !complete && d < rows_.columns; ++d) {
      if (!std::isnan(rows_(n, d))) add_squared_gaps(reconstructed_.row(d), rows_(n, d), squares);
    }
    return std::ranges::min_element(squares) - squares.begin();
  }

 private:
  const Matrix& rows_;
  Matrix psi_;
  Matrix projected_;
  std::vector<double> squares_;
  Matrix reconstructed_;
};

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

Latents place_rows(const FrozenGplvm& model, const Matrix& rows, const kernels::Backend& backend,
                   std::span<double> bounds) {
  const std::vector<Index> starts =
      random_rows(model.training.means.rows, kMostRowStarts, {{}, Purpose::placement_starts});
  const StartSearch search(model, rows, expected_kernels(model, starts, backend));
  const Index latents = model.inducing.columns;
  Latents placed{Matrix(rows.rows, latents), Matrix(rows.rows, latents)};
  for_each_index(rows.rows, [&](Index n) {
    if (std::ranges::all_of(rows.row(n), [](double cell) { return std::isnan(cell); })) {
      std::ranges::fill(placed.variances.row(n), 1);  // the prior, which is its bound's maximum
      return;
    }
    const Index start = starts[search.nearest(n)];
    std::ranges::copy(model.training.means.row(start), placed.means.row(n).begin());
    std::ranges::copy(model.training.variances.row(start), placed.variances.row(n).begin());
  });
  backend.place(placement_problem(model, rows),
                {placed.means.values, placed.variances.values, bounds});
  return placed;
}

}  // namespace latentsweep::engine
