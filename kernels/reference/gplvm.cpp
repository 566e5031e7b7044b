// The ELBO and its gradient, term by term. The symbols are those of docs/kernels.md. Ψ2 is taken in
// the paper's form here, not in the factored one of the tuned kernels.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/reference/matrix.hpp"
#include "kernels/reference/models.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::kernels::reference {
namespace {

// Names the entries of a flat array of parameters, or of their gradient.
template <class Number>
struct Parameters {
  GplvmShape shape;
  Number* values;

  Number& mu(Index n, Index q) const { return values[n * shape.latents + q]; }
  Number& z(Index m, Index q) const { return values[shape.z_offset() + m * shape.latents + q]; }
  Number& s(Index n, Index q) const { return values[shape.s_offset() + n * shape.latents + q]; }
  Number& lengthscale(Index q) const { return values[shape.lengthscale_offset() + q]; }
  Number& kernel_variance() const { return values[shape.kernel_variance_offset()]; }
  Number& noise_variance() const { return values[shape.noise_variance_offset()]; }
};
using Values = Parameters<const double>;
using Gradients = Parameters<double>;

// exp(−Σ (zₘ − zₖ)² / (divisor · ℓ²))
double separation(const Values& p, Index m, Index k, double divisor) {
  double exponent = 0;
  for (Index q = 0; q < p.shape.latents; ++q) {
    const double scaled = (p.z(m, q) - p.z(k, q)) / p.lengthscale(q);
    exponent -= scaled * scaled / divisor;
  }
  return std::exp(exponent);
}

// Adds `weight` times the gradient of the logarithm of `separation`.
void add_separation_gradient(const Values& p, Index m, Index k, double divisor, double weight,
                             const Gradients& g) {
  for (Index q = 0; q < p.shape.latents; ++q) {
    const double l = p.lengthscale(q);
    const double gap = p.z(m, q) - p.z(k, q);
    const double pull = 2 * weight * gap / (divisor * l * l);
    g.z(m, q) -= pull;
    g.z(k, q) += pull;
    g.lengthscale(q) += pull * gap / l;
  }
}

// E[exp(−½ power Σ (x − c)²/ℓ²)] under q(xₙ), where c is midway between zₘ and zₖ.
double overlap(const Values& p, Index n, Index m, Index k, double power) {
  double exponent = 0;
  double widening = 1;
  for (Index q = 0; q < p.shape.latents; ++q) {
    const double l2 = p.lengthscale(q) * p.lengthscale(q);
    const double gap = p.mu(n, q) - 0.5 * (p.z(m, q) + p.z(k, q));
    exponent -= 0.5 * power * gap * gap / (l2 + power * p.s(n, q));
    widening *= 1 + power * p.s(n, q) / l2;
  }
  return std::exp(exponent) / std::sqrt(widening);
}

// Adds `weight` times the gradient of the logarithm of `overlap`.
void add_overlap_gradient(const Values& p, Index n, Index m, Index k, double power, double weight,
                          const Gradients& g) {
  for (Index q = 0; q < p.shape.latents; ++q) {
    const double l = p.lengthscale(q);
    const double precision = power / (l * l + power * p.s(n, q));
    const double pull = precision * (p.mu(n, q) - 0.5 * (p.z(m, q) + p.z(k, q)));
    g.mu(n, q) -= weight * pull;
    g.z(m, q) += 0.5 * weight * pull;
    g.z(k, q) += 0.5 * weight * pull;
    g.s(n, q) += 0.5 * weight * (pull * pull - precision);
    g.lengthscale(q) += weight * (pull * pull * l / power + precision * p.s(n, q) / l);
  }
}

double psi1_entry(const Values& p, Index n, Index m) {
  return p.kernel_variance() * overlap(p, n, m, m, 1);
}

double psi2_term(const Values& p, Index n, Index m, Index k) {
  return p.kernel_variance() * p.kernel_variance() * separation(p, m, k, 4) *
         overlap(p, n, m, k, 2);
}

class Bound final : public GplvmBound {
 public:
  Bound(const GplvmShape& shape, ObservedCells cells, const GplvmProblem& problem)
      : shape_(shape),
        cells_(std::move(cells)),
        y_(problem.y),
        jitter_(problem.jitter),
        hidden_squares_(problem.hidden_squares) {}

  PsiStatistics psi(const double* parameters) override {
    const Values p{shape_, parameters};
    PsiStatistics statistics{{}, psi1(p).values, {}};
    for (Index pattern = 0; pattern < cells_.patterns(); ++pattern) {
      const std::vector<Index> rows = observed_rows(pattern);
      const Matrix sums = psi2(p, rows);
      statistics.psi0.push_back(p.kernel_variance() * static_cast<double>(rows.size()));
      statistics.psi2.insert(statistics.psi2.end(), sums.values.begin(), sums.values.end());
    }
    return statistics;
  }

  Value elbo(const double* parameters, double* gradient) override {
    const Values p{shape_, parameters};
    const Gradients g{shape_, gradient};
    std::fill_n(gradient, shape_.parameter_count(), 0.0);
    Value value;
    for (Index n = 0; n < shape_.rows; ++n) {
      for (Index q = 0; q < shape_.latents; ++q) {
        value.kl += 0.5 * (p.mu(n, q) * p.mu(n, q) + p.s(n, q) - std::log(p.s(n, q)) - 1);
        g.mu(n, q) = -p.mu(n, q);
        g.s(n, q) = 0.5 * (1 / p.s(n, q) - 1);
      }
    }
    value.elbo = -value.kl;
    for (Index pattern = 0; pattern < cells_.patterns(); ++pattern) {
      value.elbo += add_pattern(p, pattern, g);
    }
    return value;
  }

  double dot(const double* a, const double* b) const override {
    return std::inner_product(a, a + shape_.parameter_count(), b, 0.0);
  }

  void combine(double* out, double alpha, const double* a, double beta,
               const double* b) const override {
    for (Index i = 0; i < shape_.parameter_count(); ++i) out[i] = alpha * a[i] + beta * b[i];
  }

 private:
  template <class Entry>
  Matrix tabulate(Index rows, Index columns, Entry entry) const {
    Matrix out(rows, columns);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) out(i, j) = entry(i, j);
    }
    return out;
  }

  std::vector<Index> observed_rows(Index pattern) const {
    std::vector<Index> rows;
    for (Index n = 0; n < shape_.rows; ++n) {
      if (cells_.observed[pattern * shape_.rows + n] != 0) rows.push_back(n);
    }
    return rows;
  }

  Matrix psi1(const Values& p) const {
    return tabulate(shape_.rows, shape_.inducing,
                    [&](Index n, Index m) { return psi1_entry(p, n, m); });
  }

  Matrix psi2(const Values& p, const std::vector<Index>& rows) const {
    return tabulate(shape_.inducing, shape_.inducing, [&](Index m, Index k) {
      double sum = 0;
      for (const Index n : rows) sum += psi2_term(p, n, m, k);
      return sum;
    });
  }

  // The likelihood term of one pattern's columns. Adds its gradient to `g`.
  double add_pattern(const Values& p, Index pattern, const Gradients& g) const {
    const std::vector<Index> rows = observed_rows(pattern);
    const Index first = cells_.first_column[pattern];
    const Matrix y = tabulate(shape_.rows, cells_.first_column[pattern + 1] - first,
                              [&](Index n, Index j) { return y_[n * shape_.columns + first + j]; });
    const auto n = static_cast<double>(rows.size());
    const auto d = static_cast<double>(y.columns + (pattern == 0 ? cells_.hidden_columns : 0));
    const double squares = inner(y, y) + (pattern == 0 ? hidden_squares_ : 0);
    const double v = p.kernel_variance();
    const double beta = 1 / p.noise_variance();

    const Matrix eye = identity(shape_.inducing);
    const Matrix kmm = tabulate(shape_.inducing, shape_.inducing,
                                [&](Index m, Index k) { return v * separation(p, m, k, 2); });
    const Matrix l = cholesky(kmm + jitter_ * eye);
    const Matrix a = beta * solve(l, transposed(solve(l, psi2(p, rows))));
    const Matrix r = cholesky(eye + a);
    const Matrix c = beta * solve(r, solve(l, transposed(psi1(p)) * y));
    double log_determinant = 0;
    for (Index m = 0; m < shape_.inducing; ++m) log_determinant += 2 * std::log(r(m, m));

    const Matrix h = solve_transposed(r, c);
    const Matrix f = d * (eye - solve_transposed(r, solve(r, eye))) - h * transposed(h);
    const auto unwhiten = [&](const Matrix& x) {
      return solve_transposed(l, transposed(solve_transposed(l, x)));
    };
    add_kernel_gradients(p, rows, y * transposed(beta * solve_transposed(l, h)),
                         0.5 * beta * unwhiten(f), 0.5 * unwhiten(f - d * a), g);
    g.kernel_variance() -= 0.5 * d * beta * n;
    g.noise_variance() +=
        0.5 * beta * (beta * (squares + d * n * v) - n * d - 2 * inner(c, c) - inner(f, a));

    return -0.5 * (n * d * std::log(2 * std::numbers::pi / beta) + d * log_determinant +
                   beta * squares - inner(c, c) + d * (beta * n * v - inner(a, eye)));
  }

  // The chain rule, from the gradients with respect to Ψ1, Ψ2 and Kmm.
  void add_kernel_gradients(const Values& p, const std::vector<Index>& rows, const Matrix& by_psi1,
                            const Matrix& by_psi2, const Matrix& by_kmm, const Gradients& g) const {
    const double v = p.kernel_variance();
    for (Index m = 0; m < shape_.inducing; ++m) {
      for (const Index n : rows) {
        const double weight = by_psi1(n, m) * psi1_entry(p, n, m);
        add_overlap_gradient(p, n, m, m, 1, weight, g);
        g.kernel_variance() += weight / v;
      }
      for (Index k = 0; k < shape_.inducing; ++k) {
        const double kmm_weight = by_kmm(m, k) * v * separation(p, m, k, 2);
        add_separation_gradient(p, m, k, 2, kmm_weight, g);
        g.kernel_variance() += kmm_weight / v;
        for (const Index n : rows) {
          const double weight = by_psi2(m, k) * psi2_term(p, n, m, k);
          add_separation_gradient(p, m, k, 4, weight, g);
          add_overlap_gradient(p, n, m, k, 2, weight, g);
          g.kernel_variance() += 2 * weight / v;
        }
      }
    }
  }

  GplvmShape shape_;
  ObservedCells cells_;
  std::span<const double> y_;
  double jitter_;
  double hidden_squares_;
};

class WeighedTerms final : public RowBounds {
 public:
  explicit WeighedTerms(const TermWeights& weights) : weights_(weights) {}

  void evaluate(std::span<const Index> rows, std::span<const double> parameters,
                std::span<double> values, std::span<double> gradient) override {
    const GplvmShape& shape = weights_.shape;
    const Values p{shape, parameters.data()};
    const Gradients g{shape, gradient.data()};
    for (const Index n : rows) {
      values[n] = 0;
      for (Index q = 0; q < shape.latents; ++q) {
        values[n] -= prior_divergence(p.mu(n, q), p.s(n, q));
        g.mu(n, q) = -p.mu(n, q);
        g.s(n, q) = 0.5 * (1 / p.s(n, q) - 1);
      }
      const auto add_term = [&](Index m, Index k, double power, double weight) {
        const double term = weight * overlap(p, n, m, k, power);
        values[n] += term;
        add_overlap_gradient(p, n, m, k, power, term, g);
      };
      const double* pairs = &weights_.pairs[weights_.set_of[n] * triangle(shape.inducing)];
      for (Index m = 0; m < shape.inducing; ++m) {
        add_term(m, m, 1, weights_.singles[n * shape.inducing + m]);
        for (Index k = 0; k <= m; ++k) {
          add_term(m, k, 2, pairs[triangle(m) + k] * separation(p, m, k, 4));
        }
      }
    }
  }

 private:
  const TermWeights& weights_;
};

}  // namespace

std::unique_ptr<RowBounds> row_bounds(const TermWeights& weights) {
  return std::make_unique<WeighedTerms>(weights);
}

std::unique_ptr<GplvmBound> gplvm_bound(const GplvmShape& shape, const ObservedCells& cells,
                                        const GplvmProblem& problem) {
  return std::make_unique<Bound>(shape, cells, problem);
}

}  // namespace latentsweep::kernels::reference
