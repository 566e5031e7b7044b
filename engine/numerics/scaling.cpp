#include "engine/numerics/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kClippedShare = 0.001;       // at each end
constexpr double kReach = 10;                 // in robust standard deviations
constexpr double kDeviationsPerMad = 1.4826;  // of a normal distribution
// Of the largest variance. A dependence among columns written with four digits stays below it.
constexpr double kRankTolerance = 1e-7;
constexpr double kWhiteningTolerance = 1e-14;
constexpr Index kManyColumns = 256;  // from here on, each eigendecomposition is felt

// Where most of a column lies. The reach is 0 where more than half of it is one value.
struct Bulk {
  double median = 0;
  double reach = 0;
};

std::vector<Bulk> column_bulks(const Matrix& x) {
  Matrix columns = transposed(x);
  std::vector<Bulk> bulks;
  for (Index j = 0; j < x.columns; ++j) {
    const double median = quantile(columns.row(j), 0.5);
    for (double& value : columns.row(j)) value = std::abs(value - median);
    bulks.push_back({median, kReach * kDeviationsPerMad * quantile(columns.row(j), 0.5)});
  }
  return bulks;
}

// The directions in which the rows vary, once each column is multiplied by its factor.
struct Range {
  std::vector<double> factors;
  std::optional<Matrix> basis;  // or else all directions
};

// Clipping cells would break a linear dependence among the columns, and leaving spikes as they are
// would dwarf real directions. Weighting whole rows does neither: a weighted covariance has the
// same null space.
Range find_range(Matrix x, std::span<const Bulk> bulks) {
  std::vector<double> shrinkage(x.rows, 1);
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) {
      x(i, j) -= bulks[j].median;
      if (bulks[j].reach > 0 && std::abs(x(i, j)) * shrinkage[i] > bulks[j].reach) {
        shrinkage[i] = bulks[j].reach / std::abs(x(i, j));
      }
    }
  }
  const double total_weight = dot(shrinkage, shrinkage);
  std::vector<double> means(x.columns);
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const double weight = shrinkage[i] * shrinkage[i] / total_weight;
    for (Index j = 0; j < x.columns; ++j) means[j] += weight * x(i, j);
  }
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) x(i, j) = shrinkage[i] * (x(i, j) - means[j]);
  }
  const std::vector<double> factors = inverse_deviations(column_variances(x));
  multiply_columns(x, factors);
  if (x.columns >= kManyColumns && has_full_rank(x, kRankTolerance)) return {factors, {}};
  return {factors, principal_axes(x, x.columns, kRankTolerance).vectors};
}

}  // namespace

Index numerical_rank(const Matrix& x) {
  const Range range = find_range(x, column_bulks(x));
  return range.basis ? range.basis->columns : x.columns;
}

Scaling::Scaling(Scale method, const Matrix& training) {
  if (method == Scale::none) return;
  if (method == Scale::center || method == Scale::standard) {
    means_ = column_means(training);
    if (method == Scale::standard) factors_ = inverse_deviations(column_variances(training));
    return;
  }
  const std::vector<Bulk> bulks = column_bulks(training);
  if (method == Scale::robust) {
    Matrix columns = transposed(training);
    for (Index j = 0; j < training.columns; ++j) {
      const auto [median, reach] = bulks[j];
      const double low = quantile(columns.row(j), kClippedShare);
      const double high = quantile(columns.row(j), 1 - kClippedShare);
      lower_.push_back(reach > 0 ? std::max(low, median - reach) : low);
      upper_.push_back(reach > 0 ? std::min(high, median + reach) : high);
    }
  }
  means_ = column_means(apply(training));
  const Range range = find_range(training, bulks);
  factors_ = range.factors;

  // ZCA within the range: rotate to the principal axes, scale them, and rotate back.
  const Matrix within = range.basis ? product(apply(training), *range.basis) : apply(training);
  const Spectrum spectrum = principal_axes(within, within.columns, kWhiteningTolerance);
  to_white_ = range.basis ? product(*range.basis, spectrum.vectors) : spectrum.vectors;
  to_columns_ = transposed(to_white_);
  multiply_columns(to_white_, inverse_deviations(spectrum.values));
}

Scaling::Scaling(const Arrays& kept, const std::string& prefix, Index columns)
    : to_white_(kept_matrix(kept, prefix + "to_white")),
      to_columns_(kept_matrix(kept, prefix + "to_columns")) {
  const auto step = [&](const char* name) {
    std::vector<double> values = kept_values<double>(kept, prefix + name, 1);
    require_kept(values.empty() || std::ssize(values) == columns, prefix + name);
    return values;
  };
  lower_ = step("lower");
  upper_ = step("upper");
  means_ = step("means");
  factors_ = step("factors");
  require_kept(lower_.size() == upper_.size(), prefix + "upper");
  require_kept(to_white_.rows == 0 || to_white_.rows == columns, prefix + "to_white");
  require_kept(to_columns_.rows == to_white_.columns && to_columns_.columns == to_white_.rows,
               prefix + "to_columns");
}

void Scaling::keep(Arrays& kept, const std::string& prefix) const {
  kept[prefix + "lower"] = as_array(lower_);
  kept[prefix + "upper"] = as_array(upper_);
  kept[prefix + "means"] = as_array(means_);
  kept[prefix + "factors"] = as_array(factors_);
  kept[prefix + "to_white"] = as_array(to_white_);
  kept[prefix + "to_columns"] = as_array(to_columns_);
}

Matrix Scaling::clip(Matrix x) const {
  for (Index i = 0; i < x.rows && !lower_.empty(); ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) x(i, j) = std::clamp(x(i, j), lower_[j], upper_[j]);
  }
  return x;
}

Matrix Scaling::apply(Matrix x) const {
  x = clip(std::move(x));
  if (!means_.empty()) subtract_from_rows(x, means_);
  if (!factors_.empty()) multiply_columns(x, factors_);
  if (to_white_.rows > 0) return product(product(x, to_white_), to_columns_);
  return x;
}

}  // namespace latentsweep::engine
