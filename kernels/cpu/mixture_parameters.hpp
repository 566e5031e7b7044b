// The M-step's algebra: from a mixture's moments to what its E-step multiplies rows by.
//
// Each row is extended to z = (1, x). A component's moments Σ r·z zᵀ then hold its mass, mean and
// covariance in one triangle. With that divided by the mass and factored as L Lᵀ, ‖L⁻¹z‖² is 1 plus
// the squared Mahalanobis distance, and det L is the root of the covariance's determinant.
//
// Diagonal and spherical ones need only the first column and diagonal of L⁻¹. A tied mixture's log
// densities are linear in z, but for a square that all components share, and whose sum over the
// rows follows from their scatter.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/buffer.hpp"
#include "kernels/mixture.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::kernels::cpu {

class MixtureParameters {
 public:
  MixtureParameters(const MixtureShape& shape, double ridge) : shape_(shape), ridge_(ridge) {}

  // What a row adds to the moments: z, and then its squares where only variances are needed.
  Index features() const { return has_variances() ? 2 * size_ : size_; }
  bool has_variances() const {
    return shape_.covariance == Covariance::diagonal || shape_.covariance == Covariance::spherical;
  }

  bool has_triangles() const {
    return shape_.covariance == Covariance::full || shape_.covariance == Covariance::pooled;
  }

  // The sums to add to. A triangle has a row for each element of z, and the others have one.
  Index stride() const { return stride_; }
  double* moments(Index component) const { return moments_.row(component * moment_rows_); }
  double* scatter() const { return scatter_.data(); }  // Σ z zᵀ, for a tied mixture

  const double* inverse(Index component) const { return inverses_.row(component); }
  const double* slopes(Index component) const { return inverses_.row(component); }  // if tied
  // The log of the weight and normalising constant.
  double offset(Index component) const { return offsets_[component]; }

  // What a tied mixture's slopes leave out of the log-likelihood: −½ Σ xᵀC⁻¹x.
  double shared_term() const {
    double sum = 0;
    for (Index i = 1; i < size_ && shape_.covariance == Covariance::tied; ++i) {
      const double* weights = shared_inverse_.data() + triangle(i);
      for (Index j = 1; j <= i; ++j)
        sum +=
            weights[j] * std::inner_product(weights + 1, weights + i + 1, scatter_.row(j) + 1, 0.0);
    }
    return -sum / 2;
  }

  void clear(bool but_scatter) {
    moments_.clear();
    if (!but_scatter) scatter_.clear();
  }

  // Turns the components' moments into their parameters, and clears them.
  void maximise() {
    for (Index k = 0; k < shape_.components; ++k) moments(k)[0] += kLeastMass;
    if (shape_.covariance == Covariance::pooled) pool();
    double log_determinant = shape_.covariance == Covariance::tied ? invert_shared() : 0;
    for (Index k = 0; k < shape_.components; ++k) {
      double square = 0;
      if (has_triangles()) {
        log_determinant = invert_factor(moments(k), inverses_.row(k));
      } else if (shape_.covariance == Covariance::tied) {
        square = find_slopes(moments(k), inverses_.row(k));
      } else {
        log_determinant = invert_deviations(moments(k), inverses_.row(k));
      }
      offsets_[k] =
          std::log(moments(k)[0] / shape_.rows) -
          (square + log_determinant + shape_.dimensions * std::log(2 * std::numbers::pi)) / 2;
    }
    moments_.clear();
  }

 private:
  // Changes each component's second moments to those that its pooled covariance would give.
  void pool() const {
    double total = 0;
    for (Index k = 0; k < shape_.components; ++k) total += moments(k)[0];
    for (Index i = 1; i < size_; ++i) {
      for (Index j = 1; j <= i; ++j) {
        const auto scatter_of = [&](const double* sums) {
          return sums[i * stride_ + j] - sums[i * stride_] * sums[j * stride_] / sums[0];
        };
        double tied = 0;
        for (Index k = 0; k < shape_.components; ++k) tied += scatter_of(moments(k));
        tied /= total;
        for (Index k = 0; k < shape_.components; ++k) {
          double* sums = moments(k);
          const double borrowed = kPooledRows / (sums[0] + kPooledRows);
          sums[i * stride_ + j] += borrowed * (sums[0] * tied - scatter_of(sums));
        }
      }
    }
  }

  // Writes L⁻¹ for these moments, and returns the log of the covariance's determinant.
  double invert_factor(const double* sums, double* inverse) const {
    const double inverse_mass = 1 / sums[0];
    double log_determinant = 0;
    for (Index i = 0; i < size_; ++i) {
      // With the rows above inverted, row i of L is L⁻¹ times that of the matrix.
      const double* given = sums + i * stride_;
      double pivot = given[i] * inverse_mass + (i > 0 ? ridge_ : 0);
      double* out = inverse + triangle(i);
      std::fill_n(out, i, 0);
      for (Index j = 0; j < i; ++j) {
        const double* above = inverse + triangle(j);
        const double factor = inverse_mass * std::inner_product(above, above + j + 1, given, 0.0);
        pivot -= factor * factor;
        for (Index l = 0; l <= j; ++l) out[l] -= factor * above[l];
      }
      out[i] = 1;
      const double scale = 1 / std::sqrt(pivot);
      for (Index j = 0; j <= i; ++j) out[j] *= scale;
      log_determinant += std::log(pivot);
    }
    return log_determinant;
  }

  // The same for a diagonal or spherical covariance.
  double invert_deviations(const double* sums, double* inverse) const {
    const auto mean = [&](Index i) { return sums[i] / sums[0]; };
    const auto variance = [&](Index i) { return mean(size_ + i) - mean(i) * mean(i) + ridge_; };
    double average = 0;
    for (Index i = 1; i < size_; ++i) average += variance(i) / shape_.dimensions;
    double log_determinant = 0;
    for (Index i = 1; i < size_; ++i) {
      const double used = shape_.covariance == Covariance::spherical ? average : variance(i);
      inverse[triangle(i) + i] = 1 / std::sqrt(used);
      inverse[triangle(i)] = -mean(i) / std::sqrt(used);
      log_determinant += std::log(used);
    }
    return log_determinant;
  }

  // The same for a tied covariance: the scatter of all rows, less that of the components' means.
  double invert_shared() const {
    std::vector<double> within(scatter(), scatter() + size_ * stride_);
    for (Index i = 1; i < size_; ++i) within[i * stride_] = 0;
    for (Index k = 0; k < shape_.components; ++k) {
      const double* sums = moments(k);
      for (Index i = 1; i < size_; ++i) {
        const double mean = sums[i] / sums[0];
        for (Index j = 1; j <= i; ++j) within[i * stride_ + j] -= mean * sums[j];
      }
    }
    return invert_factor(within.data(), shared_inverse_.data());
  }

  // Writes the slopes C⁻¹μ after a 0, and returns μᵀC⁻¹μ.
  double find_slopes(const double* sums, double* slopes) const {
    std::fill_n(slopes, size_, 0);
    double square = 0;
    for (Index i = 1; i < size_; ++i) {
      const double* weights = shared_inverse_.data() + triangle(i);
      const double whitened =
          std::inner_product(weights + 1, weights + i + 1, sums + 1, 0.0) / sums[0];
      for (Index j = 1; j <= i; ++j) slopes[j] += whitened * weights[j];
      square += whitened * whitened;
    }
    return square;
  }

  MixtureShape shape_;
  double ridge_;
  Index size_ = shape_.dimensions + 1;  // of z
  Index stride_ = round_up(features(), kPerLine<double>);
  Index moment_rows_ = has_triangles() ? size_ : 1;
  Buffer<double> moments_{shape_.components * moment_rows_, stride_};
  Buffer<double> scatter_{size_, stride_};
  Buffer<double> inverses_{shape_.components, triangle(size_)};
  Buffer<double> shared_inverse_{triangle(size_)};
  Buffer<double> offsets_{shape_.components};
};

}  // namespace latentsweep::kernels::cpu
