// The M×M algebra between the two passes over the rows, in the symbols of docs/kernels.md. Each
// Cholesky factor is inverted as it is formed, which turns every solve into a tiled product.
#if defined(LATENTSWEEP_CPU_ELBO_ALGEBRA_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_ELBO_ALGEBRA_INL
#undef LATENTSWEEP_CPU_ELBO_ALGEBRA_INL
#else
#define LATENTSWEEP_CPU_ELBO_ALGEBRA_INL
#endif

#include <cmath>
#include <numbers>

#include "kernels/cpu/products-inl.hpp"
#include "kernels/shared/cancellation.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

class ElboAlgebra {
 public:
  // What the columns of one pattern of missing cells have in common.
  struct Pattern {
    Index columns = 0;
    double rows = 0;
    double y_squared = 0;
    Index hidden_columns = 0;
  };

  struct Likelihood {
    double value = 0;
    double by_psi0 = 0;
    double by_noise_variance = 0;
  };

  ElboAlgebra(Index inducing, Index most_columns)
      : size_(inducing),
        stride_(round_up(inducing, kPanel)),
        wide_stride_(round_up(most_columns, kStep)) {}

  // The caller fills these, and `add_pattern` and `finish` replace each by the gradient by it.
  const Buffer<double>& kmm() const { return kmm_; }
  const Buffer<double>& psi2() const { return psi2_; }
  const Buffer<double>& psi1_y() const { return psi1_y_; }

  // A failed evaluation leaves NaN in the padding of the matrices, so each starts from here.
  void clear() {
    kmm_.clear();
    psi2_.clear();
    whitened_by_kmm_.clear();
  }

  void factorise_kmm() {
    invert_factor(kmm_, 0, l_inverse_);
    transpose(l_inverse_.data(), stride_, size_, size_, l_inverse_transposed_);
  }

  // NaN spreads to the value from a matrix that is not positive definite.
  Likelihood add_pattern(const Pattern& pattern, double psi0, double noise_variance) {
    const double beta = 1 / noise_variance;
    const auto d = static_cast<double>(pattern.columns + pattern.hidden_columns);
    const Index wide = round_up(pattern.columns, kStep);
    const auto apply = [&](Strided<double> left, const Buffer<double>& right, Index columns,
                           const Buffer<double>& out, double scale) HWY_ATTR {
      multiply(size_, columns, size_, left, rows_of(right), rows_of(out), scale);
    };
    for (Index m = 0; m < size_; ++m) {
      std::fill(psi1_y_.row(m) + pattern.columns, psi1_y_.row(m) + wide, 0.0);
    }

    apply(entries_of(l_inverse_), psi2_, stride_, product_, 1);
    apply(entries_of(product_), l_inverse_transposed_, stride_, a_, beta);
    const double log_determinant = invert_factor(a_, 1, r_inverse_);
    const Buffer<double>& c = psi1_y_;
    apply(entries_of(l_inverse_), psi1_y_, wide, h_, 1);
    apply(entries_of(r_inverse_), h_, wide, c, beta);
    const double c_squared = inner(c, c, wide);
    apply(entries_of(r_inverse_).transposed(), c, wide, h_, 1);
    apply(entries_of(l_inverse_).transposed(), h_, wide, psi1_y_, beta);

    // −F = D·B⁻¹ + HHᵀ − D·I
    apply(entries_of(r_inverse_).transposed(), r_inverse_, stride_, minus_f_, d);
    double trace_a = 0;
    for (Index m = 0; m < size_; ++m) {
      minus_f_.row(m)[m] -= d;
      trace_a += a_.row(m)[m];
    }
    add_dots(size_, size_, wide, rows_of(h_), rows_of(h_), entries_of(minus_f_));
    unwhiten(minus_f_, -0.5 * beta, psi2_);
    for (Index i = 0; i < size_ * stride_; i += kStep) {
      add_to(&whitened_by_kmm_[i], hn::MulAdd(splat(d), load(&a_[i]), load(&minus_f_[i])));
    }

    const double cells = pattern.rows * d;
    const double unexplained = beta * (pattern.y_squared + d * psi0);
    return {-0.5 * (cells * std::log(2 * std::numbers::pi * noise_variance) + unexplained +
                    d * (log_determinant - trace_a) - c_squared),
            -0.5 * d * beta,
            0.5 * beta * (unexplained - cells - 2 * c_squared + inner(minus_f_, a_, stride_))};
  }

  void finish() { unwhiten(whitened_by_kmm_, -0.5, kmm_); }

 private:
  static constexpr Index kStep = kLanes<double>;
  static constexpr Index kPanel = kTileVectors * kStep;

  // Sets `inverse` to L⁻¹, where LLᵀ = x + shift·I, and returns log|LLᵀ|. Row i of Lᵀ and row i of
  // L⁻¹ follow from the rows above by the same elimination, on x and on I.
  double invert_factor(const Buffer<double>& x, double shift, Buffer<double>& inverse) {
    inverse.clear();
    const Buffer<double>& upper = product_;
    double log_determinant = 0;
    for (Index i = 0; i < size_; ++i) {
      stop_if_cancelled_every(16, i);
      const Strided<double> column{upper.data() + i, 0, stride_};
      const Index first = i / kPanel * kPanel;
      double* upper_row = upper.row(i);
      multiply(1, stride_ - first, i, column, {upper.data() + first, stride_},
               {upper_row + first, 0});
      const double pivot = x.row(i)[i] + shift - upper_row[i];
      log_determinant += std::log(pivot);
      const double scale = pivot > 0 ? 1 / std::sqrt(pivot) : NAN;
      for (Index j = first; j < stride_; j += kStep) {
        store(upper_row + j, (load(x.row(i) + j) - load(upper_row + j)) * splat(scale));
      }
      multiply(1, first + kPanel, i, column, rows_of(inverse), rows_of(inverse, i), -scale);
      inverse.row(i)[i] = scale;
    }
    return log_determinant;
  }

  // out = scale·L⁻ᵀ x L⁻¹
  void unwhiten(const Buffer<double>& x, double scale, const Buffer<double>& out) {
    multiply(size_, stride_, size_, entries_of(x), rows_of(l_inverse_), rows_of(product_));
    multiply(size_, stride_, size_, entries_of(l_inverse_transposed_), rows_of(product_),
             rows_of(out), scale);
  }

  // Σ xᵢⱼ yᵢⱼ
  double inner(const Buffer<double>& x, const Buffer<double>& y, Index columns) const {
    Vec<double> sum = splat(0.0);
    for (Index m = 0; m < size_; ++m) {
      for (Index j = 0; j < columns; j += kStep)
        sum = hn::MulAdd(load(x.row(m) + j), load(y.row(m) + j), sum);
    }
    return sum_of_lanes(sum);
  }

  Buffer<double> square() const { return {stride_, stride_}; }

  Index size_;
  Index stride_;
  Index wide_stride_;
  Buffer<double> kmm_ = square();
  Buffer<double> psi2_ = square();
  Buffer<double> l_inverse_ = square();
  Buffer<double> l_inverse_transposed_ = square();
  Buffer<double> r_inverse_ = square();
  Buffer<double> a_ = square();
  Buffer<double> minus_f_ = square();
  Buffer<double> whitened_by_kmm_ = square();  // −Σ (F − D·A) over the patterns
  Buffer<double> product_ = square();
  Buffer<double> psi1_y_{size_, wide_stride_};
  Buffer<double> h_{size_, wide_stride_};
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
