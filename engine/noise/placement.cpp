#include "engine/noise/placement.hpp"

#include <fmt/format.h>
#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/core/errors.hpp"
#include "engine/noise/array_view.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/minimise.hpp"
#include "engine/numerics/parallel.hpp"
#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::engine {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::MatrixXd;
using kernels::triangle;

constexpr Index kMostStarts = 4096;  // searching this many costs less than optimising the row
constexpr double kTolerance = 1e-4;  // of the gradient, in nats for each deviation of the start
constexpr Index kIterations = 300;
constexpr double kLeastExponent = -300;  // keeps products clear of the slow denormals
constexpr double kLargestCell = 1e100;   // squares of the gradient stay finite

// What all rows' bounds share. Each column is one latent dimension's, so that loops run over the
// inducing points or their pairs.
struct SharedTerms {
  explicit SharedTerms(const FrozenGplvm& frozen)
      : model(frozen),
        z(Eigen::Map<const ArrayXXd>(frozen.inducing.values.data(), frozen.inducing.columns,
                                     frozen.inducing.rows)
              .transpose()),
        squared_gaps(triangle(z.rows()), z.cols()),
        complete(ArrayXd::Zero(triangle(z.rows()))) {
    for (Index m = 0; m < z.rows(); ++m) {
      for (Index k = 0; k <= m; ++k) {
        for (Index q = 0; q < z.cols(); ++q) {
          squared_gaps(triangle(m) + k, q) = (z(m, q) - z(k, q)) * (z(m, q) - z(k, q));
        }
      }
    }
    add_columns(complete, 1, [](Index /*column*/) { return true; });
  }

  // Adds `factor` times the chosen columns' weights on ψ2/v².
  template <class Chosen>
  void add_columns(ArrayXd& pairs, double factor, Chosen chosen) const {
    ArrayXd sum = ArrayXd::Zero(pairs.size());
    for (Index p = 0; p < model.explained.rows; ++p) {
      double count = 0;
      for (Index d = model.first_column[p]; d < model.first_column[p + 1]; ++d) {
        if (!chosen(d)) continue;
        kernels::stop_if_cancelled();
        ++count;
        const auto w = view(model.weights.row(d));
        for (Index m = 0; m < w.size(); ++m) {
          sum.segment(triangle(m), m + 1) -= w[m] * w.head(m + 1);
        }
      }
      if (count > 0) sum += count * view(model.explained.row(p));
    }
    // A pair off the diagonal stands for its mirror image too.
    for (Index m = 0; m < z.rows(); ++m) sum[triangle(m) + m] /= 2;
    pairs += factor * model.kernel_variance * model.kernel_variance / model.noise_variance * sum;
  }

  const FrozenGplvm& model;
  ArrayXXd z;
  MatrixXd squared_gaps;  // (zₘ − zₖ)²
  ArrayXd complete;       // the weights on ψ2/v² of a row without missing cells
};

// log(ψ1/v) with a spread of 1. With a spread of 2 it is 2u, in the terms of docs/kernels.md.
void kernel_exponents(const SharedTerms& shared, std::span<const double> means,
                      std::span<const double> variances, double spread, ArrayXd& exponents) {
  double offset = 0;
  exponents.setZero(shared.z.rows());
  for (Index q = 0; q < shared.z.cols(); ++q) {
    const double squared = shared.model.lengthscales[q] * shared.model.lengthscales[q];
    exponents -=
        spread / 2 / (squared + spread * variances[q]) * (means[q] - shared.z.col(q)).square();
    offset += std::log1p(spread * variances[q] / squared);
  }
  exponents -= offset / 2;
}

void exponentiate(ArrayXd& values) {
  values = values.max(kLeastExponent).exp();
}

// One row's share of the uncollapsed ELBO: a constant, plus weighted sums of ψ1 and ψ2, less the
// KL.
class RowBound {
 public:
  RowBound(const SharedTerms& shared, std::span<const double> row)
      : shared_(shared), single_weights_(ArrayXd::Zero(shared.z.rows())) {
    const FrozenGplvm& model = shared.model;
    const auto missing = [&](Index d) { return std::isnan(row[d]); };
    Index observed = 0;
    for (Index d = 0; d < std::ssize(row); ++d) {
      if (missing(d)) continue;
      ++observed;
      single_weights_ += row[d] * view(model.weights.row(d));
      constant_ -= (row[d] * row[d] + model.kernel_variance) / (2 * model.noise_variance);
    }
    single_weights_ *= model.kernel_variance / model.noise_variance;
    constant_ -= 0.5 * observed * std::log(2 * std::numbers::pi * model.noise_variance);
    if (2 * observed > std::ssize(row)) {
      pair_weights_ = shared.complete;
      shared.add_columns(pair_weights_, -1, missing);
    } else {
      pair_weights_.setZero(shared.complete.size());
      shared.add_columns(pair_weights_, 1, [&](Index d) { return !missing(d); });
    }
  }

  double operator()(std::span<const double> latent, std::span<double> gradient) {
    const Index latents = shared_.z.cols();
    const auto means = latent.first(latents);
    const auto variances = latent.last(latents);
    const auto squared = view(shared_.model.lengthscales).square();
    kernel_exponents(shared_, means, variances, 1, singles_);
    exponentiate(singles_);
    singles_ *= single_weights_;
    kernel_exponents(shared_, means, variances, 2, u_);
    u_ /= 2;
    w_ = -view(variances) / (2 * squared * (squared + 2 * view(variances)));
    sum_pairs();

    const double single_sum = singles_.sum();
    const double by_u_sum = by_u_.sum();
    double value = constant_ + single_sum + by_u_sum / 2;
    for (Index q = 0; q < latents; ++q) {
      const double a = 1 / (squared[q] + variances[q]);
      const double b = 1 / (squared[q] + 2 * variances[q]);
      const auto gap = means[q] - shared_.z.col(q);
      gradient[q] = -((a * singles_ + b * by_u_) * gap).sum() - means[q];
      gradient[latents + q] = ((a * a / 2 * singles_ + b * b * by_u_) * gap.square()).sum() -
                              (a * single_sum + b * by_u_sum + b * b * by_w_[q]) / 2 +
                              (1 / variances[q] - 1) / 2;
      value -= (means[q] * means[q] + variances[q] - std::log(variances[q]) - 1) / 2;
    }
    return value;
  }

 private:
  // The gradients of the weighted sum of ψ2 by u and w, which are most of the cost.
  void sum_pairs() {
    pairs_.resize(pair_weights_.size());
    pairs_.matrix().noalias() = shared_.squared_gaps * w_.matrix();
    for (Index m = 0; m < u_.size(); ++m) {
      pairs_.segment(triangle(m), m + 1) += u_[m] + u_.head(m + 1);
    }
    exponentiate(pairs_);
    pairs_ *= pair_weights_;
    by_u_.setZero(u_.size());
    for (Index m = 0; m < u_.size(); ++m) {
      const auto terms = pairs_.segment(triangle(m), m + 1);
      by_u_.head(m + 1) += terms;
      by_u_[m] += terms.sum();
    }
    by_w_.noalias() = shared_.squared_gaps.transpose() * pairs_.matrix();
  }

  const SharedTerms& shared_;
  double constant_ = 0;
  ArrayXd single_weights_;
  ArrayXd pair_weights_;
  // Workspace.
  ArrayXd singles_, pairs_, u_, w_, by_u_;
  Eigen::VectorXd by_w_;
};

// The training rows from which a new row may start, as the model reconstructs them.
class Starts {
 public:
  explicit Starts(const SharedTerms& shared) {
    const FrozenGplvm& model = shared.model;
    const Latents& training = model.training;
    rows_ = RandomStream({}, Purpose::placement_starts).permutation(training.means.rows);
    rows_.resize(std::min(training.means.rows, kMostStarts));
    Matrix psi1(model.inducing.rows, std::ssize(rows_));
    ArrayXd column;
    for (Index i = 0; i < psi1.columns; ++i) {
      kernels::stop_if_cancelled_every(64, i);
      kernel_exponents(shared, training.means.row(rows_[i]), training.variances.row(rows_[i]), 1,
                       column);
      exponentiate(column);
      for (Index m = 0; m < psi1.rows; ++m) psi1(m, i) = model.kernel_variance * column[m];
    }
    reconstructed_ = product(model.weights, psi1);
  }

  Index nearest(std::span<const double> row) const {
    ArrayXd distances = ArrayXd::Zero(reconstructed_.columns);
    for (Index d = 0; d < std::ssize(row); ++d) {
      if (!std::isnan(row[d])) distances += (view(reconstructed_.row(d)) - row[d]).square();
    }
    return rows_[std::min_element(distances.begin(), distances.end()) - distances.begin()];
  }

 private:
  std::vector<Index> rows_;
  Matrix reconstructed_;  // a row for each of the data's columns
};

// Moves `latent` to the bound's maximum. There the curvature is 1/S in μ and about ½ in log S, so
// the search runs over μ/√S and log(S)/√2, with the S of the start.
void maximise(RowBound bound, std::vector<double>& latent) {
  const std::vector<double> start = latent;
  const Index latents = std::ssize(latent) / 2;
  const auto move_to = [&](std::span<const double> point) {
    for (Index q = 0, s = latents; q < latents; ++q, ++s) {
      latent[q] = start[q] + std::sqrt(start[s]) * point[q];
      latent[s] = start[s] * std::exp(std::numbers::sqrt2 * point[s]);
    }
  };
  const auto objective = [&](std::span<const double> point, std::span<double> gradient) {
    move_to(point);
    const double value = bound(latent, gradient);
    for (Index q = 0, s = latents; q < latents; ++q, ++s) {
      gradient[q] *= -std::sqrt(start[s]);
      gradient[s] *= -std::numbers::sqrt2 * latent[s];
    }
    return -value;
  };
  move_to(minimise(objective, 2 * latents, kTolerance, kIterations));
}

void check_rows(const FrozenGplvm& model, const Matrix& rows) {
  if (rows.columns != model.weights.rows) {
    throw InputError(fmt::format("The new rows have {} columns, but the model was fitted on {}.",
                                 rows.columns, model.weights.rows),
                     "Give the columns that the sweep was run on.");
  }
  const auto huge =
      std::ranges::find_if(rows.values, [](double cell) { return std::abs(cell) > kLargestCell; });
  if (huge == rows.values.end()) return;
  throw InputError(fmt::format("New row {} has a cell of {:.3g} times the training data's scale.",
                               (huge - rows.values.begin()) / rows.columns + 1, *huge),
                   "Give the new rows in the units of the training data.");
}

}  // namespace

Latents place_rows(const FrozenGplvm& model, const Matrix& rows) {
  check_rows(model, rows);
  const SharedTerms shared(model);
  const Starts starts(shared);
  const Index latents = model.inducing.columns;
  Latents placed{Matrix(rows.rows, latents), Matrix(rows.rows, latents)};
  for_each_index(rows.rows, [&](Index n) {
    if (view(rows.row(n)).isNaN().all()) {
      std::ranges::fill(placed.variances.row(n), 1);
      return;
    }
    const Index start = starts.nearest(rows.row(n));
    std::vector<double> latent(2 * latents);
    std::ranges::copy(model.training.means.row(start), latent.begin());
    std::ranges::copy(model.training.variances.row(start), latent.begin() + latents);
    maximise({shared, rows.row(n)}, latent);
    std::copy_n(latent.begin(), latents, placed.means.row(n).begin());
    std::copy_n(latent.begin() + latents, latents, placed.variances.row(n).begin());
  });
  return placed;
}

double row_bound(const FrozenGplvm& model, std::span<const double> row,
                 std::span<const double> latent, std::span<double> gradient) {
  const SharedTerms shared(model);
  return RowBound(shared, row)(latent, gradient);
}

}  // namespace latentsweep::engine
