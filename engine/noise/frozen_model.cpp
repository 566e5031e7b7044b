#include "engine/noise/frozen_model.hpp"

#include <algorithm>

#include "engine/numerics/eigen.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::engine {
namespace {

using Eigen::MatrixXd;
using kernels::triangle;

Eigen::Map<const Eigen::ArrayXd> view(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

// Fills in q(U), unless a Cholesky factorisation fails. `projected` is YᵀΨ1.
bool infer_inducing_values(FrozenGplvm& model, std::span<const double> psi2,
                           const Matrix& projected, double jitter) {
  const Index size = model.inducing.rows;
  const MatrixXd identity = MatrixXd::Identity(size, size);
  MatrixXd kmm = jitter * identity;
  for (Index m = 0; m < size; ++m) {
    for (Index k = 0; k <= m; ++k) {
      const auto gap = view(model.inducing.row(m)) - view(model.inducing.row(k));
      kmm(m, k) +=
          model.kernel_variance * std::exp(-(gap / view(model.lengthscales)).square().sum() / 2);
    }
  }
  Eigen::LLT<MatrixXd> factor(kmm);
  if (factor.info() != Eigen::Success) return false;
  const MatrixXd whiten = factor.matrixL().solve(identity);  // L⁻¹
  const MatrixXd prior_precision = whiten.transpose() * whiten;
  for (Index p = 0; p < model.explained.rows; ++p) {
    const Eigen::Map<const MatrixXd> pattern(&psi2[p * size * size], size, size);
    const MatrixXd half = whiten * pattern;
    const MatrixXd b = identity + half * whiten.transpose() / model.noise_variance;
    if (factor.compute(b).info() != Eigen::Success) return false;
    const MatrixXd root = factor.matrixL().solve(whiten);  // R⁻¹L⁻¹
    const MatrixXd posterior = root.transpose() * root;
    for (Index m = 0; m < size; ++m) {
      for (Index k = 0; k <= m; ++k) {
        model.explained(p, triangle(m) + k) = prior_precision(m, k) - posterior(m, k);
      }
    }
    const Index first = model.first_column[p];
    const Index count = model.first_column[p + 1] - first;
    const MatrixXd c = root * Eigen::Map<const MatrixXd>(projected.row(first).data(), size, count);
    Eigen::Map<MatrixXd>(model.weights.row(first).data(), size, count).noalias() =
        root.transpose() * c / model.noise_variance;
  }
  return true;
}

FrozenGplvm frozen_model(kernels::PsiStatistics psi, const kernels::GplvmShape& shape,
                         const kernels::ObservedCells& cells, const kernels::GplvmProblem& fit) {
  const auto block = [&](Index offset, Index rows) {
    const auto values = fit.parameters.subspan(offset, rows * shape.latents);
    return Matrix(rows, shape.latents, {values.begin(), values.end()});
  };
  FrozenGplvm model{
      {block(kernels::GplvmShape::mu_offset(), shape.rows), block(shape.s_offset(), shape.rows)},
      block(shape.z_offset(), shape.inducing),
      block(shape.lengthscale_offset(), 1).values,
      fit.parameters[shape.kernel_variance_offset()],
      fit.parameters[shape.noise_variance_offset()],
      cells.first_column,
      Matrix(shape.columns, shape.inducing),
      Matrix(cells.patterns(), triangle(shape.inducing))};
  const Matrix projected =
      transposed_product({shape.rows, shape.columns, {fit.y.begin(), fit.y.end()}},
                         {shape.rows, shape.inducing, std::move(psi.psi1)});
  // A fit can end where its own factorisation only just succeeds, and this one rounds otherwise.
  double jitter = fit.jitter;
  while (!infer_inducing_values(model, psi.psi2, projected, jitter) && std::isfinite(jitter)) {
    jitter = std::max(2 * jitter, 1e-12);
  }
  return model;
}

constexpr Index kAny = 0;

Matrix finite_matrix(const Arrays& kept, const std::string& name, Index rows, Index columns) {
  Matrix x = kept_matrix(kept, name);
  require_kept(!x.values.empty() && (rows == kAny || x.rows == rows) &&
                   (columns == kAny || x.columns == columns) && view(x.values).allFinite(),
               name);
  return x;
}

std::vector<double> positive_values(const Arrays& kept, const std::string& name, Index size) {
  std::vector<double> values = kept_values<double>(kept, name, 1);
  require_kept(std::ssize(values) == size && view(values).allFinite() && (view(values) > 0).all(),
               name);
  return values;
}

}  // namespace

std::vector<FrozenGplvm> freeze(const kernels::Backend& backend, const kernels::GplvmShape& shape,
                                const kernels::ObservedCells& cells,
                                std::span<const kernels::GplvmProblem> fits) {
  std::vector<Index> places;
  std::vector<kernels::GplvmProblem> present;
  for (Index k = 0; k < std::ssize(fits); ++k) {
    if (fits[k].parameters.empty()) continue;
    places.push_back(k);
    present.push_back(fits[k]);
  }
  std::vector<FrozenGplvm> models(fits.size());
  if (present.empty()) return models;
  std::vector<kernels::PsiStatistics> psi = backend.gplvm(shape, cells, present)->psi();
  for_each_index(std::ssize(present), [&](Index i) {
    models[places[i]] = frozen_model(std::move(psi[i]), shape, cells, present[i]);
  });
  return models;
}

Arrays keep(const FrozenGplvm& model) {
  return {{"gplvm_means", as_array(model.training.means)},
          {"gplvm_variances", as_array(model.training.variances)},
          {"gplvm_inducing", as_array(model.inducing)},
          {"gplvm_lengthscales", as_array(model.lengthscales)},
          {"gplvm_kernel_variance", as_array(std::vector{model.kernel_variance})},
          {"gplvm_noise_variance", as_array(std::vector{model.noise_variance})},
          {"gplvm_first_column",
           as_array(std::vector<double>(model.first_column.begin(), model.first_column.end()))},
          {"gplvm_weights", as_array(model.weights)},
          {"gplvm_explained", as_array(model.explained)}};
}

Embedding load_embedding(const Arrays& kept) {
  Matrix means = finite_matrix(kept, "gplvm_means", kAny, kAny);
  const Index latents = means.columns;
  return {std::move(means), positive_values(kept, "gplvm_lengthscales", latents)};
}

FrozenGplvm load_frozen_gplvm(const Arrays& kept) {
  Embedding embedding = load_embedding(kept);
  const Index rows = embedding.means.rows;
  const Index latents = embedding.means.columns;
  FrozenGplvm model;
  model.training.means = std::move(embedding.means);
  model.lengthscales = std::move(embedding.lengthscales);
  model.training.variances = finite_matrix(kept, "gplvm_variances", rows, latents);
  require_kept((view(model.training.variances.values) > 0).all(), "gplvm_variances");
  model.inducing = finite_matrix(kept, "gplvm_inducing", kAny, latents);
  model.kernel_variance = positive_values(kept, "gplvm_kernel_variance", 1)[0];
  model.noise_variance = positive_values(kept, "gplvm_noise_variance", 1)[0];
  model.weights = finite_matrix(kept, "gplvm_weights", kAny, model.inducing.rows);
  model.explained = finite_matrix(kept, "gplvm_explained", kAny, triangle(model.inducing.rows));
  const std::vector<double> first = kept_values<double>(kept, "gplvm_first_column", 1);
  bool sound = std::ssize(first) == model.explained.rows + 1 && first.front() == 0 &&
               first.back() == model.weights.rows;
  for (Index p = 1; sound && p < std::ssize(first); ++p) {
    sound = first[p] > first[p - 1] && first[p] == std::floor(first[p]);
  }
  require_kept(sound, "gplvm_first_column");
  model.first_column.assign(first.begin(), first.end());
  return model;
}

}  // namespace latentsweep::engine
