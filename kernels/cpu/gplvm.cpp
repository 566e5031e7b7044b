// One problem's ELBO and gradient: a pass over the rows, the M×M algebra, and a pass back. The
// bounds of rows that are being placed take the same passes, without the algebra.
#include "kernels/cpu/targets.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "kernels/cpu/models.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/cpu/timer.hpp"
#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/chunks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gplvm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/elbo_algebra-inl.hpp"
#include "kernels/cpu/psi-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Slabs may run on different cores. Their size follows from the shape alone, and they add up in
// order, so the number of threads changes no bit.
Index rows_per_slab(const GplvmShape& shape) {
  constexpr Index kLeastRows = 512;
  constexpr Index kMostSlabs = 16;
  return std::max(kLeastRows, round_up(divide_up(shape.rows, kMostSlabs), PsiSlab::kTileRows));
}

class Bound final : public GplvmBound {
 public:
  Bound(const GplvmShape& shape, const ObservedCells& cells, const GplvmProblem& problem)
      : shape_(shape),
        jitter_(problem.jitter),
        pairs_(shape),
        algebra_(shape.inducing, shape.columns),
        by_sums_(shape, pairs_.count(), cells.patterns()),
        correlations_(round_up(pairs_.count(), kExpBlock)) {
    for (Index g = 0; g < cells.patterns(); ++g) {
      stop_if_cancelled();
      const Index first = cells.first_column[g];
      ElboAlgebra::Pattern& pattern = patterns_.emplace_back();
      pattern.columns = cells.first_column[g + 1] - first;
      for (Index n = 0; n < shape.rows; ++n) {
        pattern.rows += cells.observed[g * shape.rows + n];
        const double* y = &problem.y[n * shape.columns + first];
        pattern.y_squared += dot_product(y, y, pattern.columns);
      }
    }
    patterns_[0].hidden_columns = cells.hidden_columns;
    patterns_[0].y_squared += problem.hidden_squares;
    for (Index first = 0; first < shape.rows; first += rows_per_slab(shape)) {
      slabs_.emplace_back(shape, cells, problem.y, pairs_, first,
                          std::min(shape.rows, first + rows_per_slab(shape)));
    }
  }

  PsiStatistics psi(const double* parameters) override {
    const double v = parameters[shape_.kernel_variance_offset()];
    PsiStatistics statistics{{}, std::vector<double>(shape_.rows * shape_.inducing), {}};
    use_split(false);
    sum_statistics(parameters, statistics.psi1.data());
    for (double& value : statistics.psi1) value *= v;
    for (Index g = 0; g < std::ssize(patterns_); ++g) {
      statistics.psi0.push_back(v * patterns_[g].rows);
      fill_psi2(g, v);
      for (Index m = 0; m < shape_.inducing; ++m) {
        const double* row = algebra_.psi2().row(m);
        statistics.psi2.insert(statistics.psi2.end(), row, row + shape_.inducing);
      }
    }
    return statistics;
  }

  Value elbo(const double* parameters, double* gradient) override {
    use_split(false);
    return evaluate(parameters, gradient);
  }

  Value split_elbo(const double* parameters, double* gradient) override {
    use_split(patterns_.size() == 1 && patterns_[0].rows == shape_.rows);
    return evaluate(parameters, gradient);
  }

  Value elbo_with_psi(const double* parameters, double* gradient,
                      PsiStatistics& statistics) override {
    statistics = psi(parameters);
    return from_sums(parameters, gradient);
  }

  Value evaluate(const double* parameters, double* gradient) {
    {
      const TimedPart timed(Part::psi);
      sum_statistics(parameters, nullptr);
    }
    return from_sums(parameters, gradient);
  }

  // After `sum_statistics` with the same parameters.
  Value from_sums(const double* parameters, double* gradient) {
    std::fill(gradient + shape_.lengthscale_offset(), gradient + shape_.parameter_count(), 0.0);
    TimedPart timed(Part::algebra);
    algebra_.clear();
    factorise_kmm(parameters);
    Value value{likelihood(parameters, gradient), 0};
    timed.next(Part::psi_gradient);
    if (split_) split_->take_slopes(pairs_, by_sums_.psi2.data());
    parallel_for_each(std::ssize(slabs_),
                      [&](Index k) { slabs_[k].carry_back(parameters, by_sums_, gradient); });
    collect_shared_gradients(parameters, gradient);
    for (const PsiSlab& slab : slabs_) value.kl += slab.kl;
    // The exponential does not pass NaN on, but whatever feeds it one also spoils the gradient.
    value.elbo = std::isfinite(dot(gradient, gradient)) ? value.elbo - value.kl : NAN;
    return value;
  }

  double dot(const double* a, const double* b) const override {
    std::array<double, kMostChunks> sums{};
    for_each_chunk(parallel_for_each, shape_.parameter_count(),
                   [&](Index k, Index first, Index end) {
                     sums[k] = dot_product(a + first, b + first, end - first);
                   });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void combine(double* out, double alpha, const double* a, double beta,
               const double* b) const override {
    for_each_chunk(parallel_for_each, shape_.parameter_count(),
                   [&](Index /*k*/, Index first, Index end) {
                     combine_arrays(out + first, alpha, a + first, beta, b + first, end - first);
                   });
  }

 private:
  static constexpr Index kStep = kLanes<double>;

  static void combine_arrays(double* out, double alpha, const double* a, double beta,
                             const double* b, Index size) {
    Index i = 0;
    for (; i + kStep <= size; i += kStep) {
      store(out + i, hn::MulAdd(splat(alpha), load(a + i), splat(beta) * load(b + i)));
    }
    for (; i < size; ++i) out[i] = alpha * a[i] + beta * b[i];
  }

  static double dot_product(const double* a, const double* b, Index size) {
    Vec<double> sums[4] = {splat(0.0), splat(0.0), splat(0.0), splat(0.0)};
    Index i = 0;
    while (i + 4 * kStep <= size) {
      for (Vec<double>& sum : sums) {
        sum = hn::MulAdd(load(a + i), load(b + i), sum);
        i += kStep;
      }
    }
    double total = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < size; ++i) total += a[i] * b[i];
    return total;
  }

  static void add_arrays(double* to, const double* from, Index size) {
    for (Index i = 0; i < size; i += kStep) add_to(to + i, load(from + i));
  }

  void use_split(bool split) {
    if (split && !split_) split_ = std::make_unique<SplitPairs>(shape_, pairs_.count());
    for (PsiSlab& slab : slabs_) slab.split_with(split ? split_.get() : nullptr);
    if (!split) split_.reset();
  }

  // Leaves the totals in the first slab.
  void sum_statistics(const double* parameters, double* psi1) {
    pairs_.measure(parameters + shape_.z_offset());
    if (split_) split_->take_gaps(pairs_);
    parallel_for_each(std::ssize(slabs_),
                      [&](Index k) { slabs_[k].sum_statistics(parameters, psi1); });
    const PsiSums& totals = slabs_[0].sums;
    for (const PsiSlab& slab : std::span(slabs_).subspan(1)) {
      add_arrays(totals.psi1_y.data(), slab.sums.psi1_y.data(), shape_.inducing * shape_.columns);
      add_arrays(totals.psi2.data(), slab.sums.psi2.data(), pairs_.count() * std::ssize(patterns_));
    }
  }

  void fill_psi2(Index pattern, double v) {
    const Buffer<double>& psi2 = algebra_.psi2();
    for (Index p = 0; p < pairs_.count(); ++p) {
      const auto [m, k] = pairs_.list[p];
      psi2.row(m)[k] = psi2.row(k)[m] = v * v * slabs_[0].sums.psi2.row(p)[pattern];
    }
  }

  void factorise_kmm(const double* parameters) {
    for (Index q = 0; q < shape_.latents; ++q) {
      inverse_l2_[q] = std::pow(parameters[shape_.lengthscale_offset() + q], -2);
    }
    for (Index p = 0; p < pairs_.count(); ++p) {
      double distance = 0;
      for (Index q = 0; q < shape_.latents; ++q) distance += pairs_.gaps.row(p)[q] * inverse_l2_[q];
      correlations_[p] = -0.5 * kLog2E * distance;
    }
    std::fill(&correlations_[pairs_.count()], &correlations_[correlations_.stride()], 0.0);
    exp2_in_place(correlations_.data(), correlations_.stride());
    const double v = parameters[shape_.kernel_variance_offset()];
    const Buffer<double>& kmm = algebra_.kmm();
    for (Index p = 0; p < pairs_.count(); ++p) {
      const auto [m, k] = pairs_.list[p];
      kmm.row(m)[k] = kmm.row(k)[m] = v * correlations_[p] + (m == k ? jitter_ : 0);
    }
    algebra_.factorise_kmm();
  }

  // The gradient by a pair's entry of a symmetric matrix, which stands for both of its places.
  double by_pair(const Buffer<double>& by_matrix, Index p) const {
    const auto [m, k] = pairs_.list[p];
    return m == k ? by_matrix.row(m)[m] : by_matrix.row(m)[k] + by_matrix.row(k)[m];
  }

  // The ELBO before the KL term. Fills `by_sums_`, and starts the two variances' gradients.
  double likelihood(const double* parameters, double* gradient) {
    const double v = parameters[shape_.kernel_variance_offset()];
    const auto copy_scaled = [&](const double* from, Index count, double* to) {
      for (Index j = 0; j < count; ++j) to[j] = v * from[j];
    };
    double value = 0;
    Index first = 0;
    for (Index g = 0; g < std::ssize(patterns_); first += patterns_[g++].columns) {
      const ElboAlgebra::Pattern& pattern = patterns_[g];
      fill_psi2(g, v);
      for (Index m = 0; m < shape_.inducing; ++m) {
        copy_scaled(slabs_[0].sums.psi1_y.row(m) + first, pattern.columns,
                    algebra_.psi1_y().row(m));
      }
      const ElboAlgebra::Likelihood part = algebra_.add_pattern(
          pattern, v * pattern.rows, parameters[shape_.noise_variance_offset()]);
      value += part.value;
      gradient[shape_.kernel_variance_offset()] += part.by_psi0 * pattern.rows;
      gradient[shape_.noise_variance_offset()] += part.by_noise_variance;
      for (Index m = 0; m < shape_.inducing; ++m) {
        copy_scaled(algebra_.psi1_y().row(m), pattern.columns, by_sums_.psi1_y.row(m) + first);
      }
      for (Index p = 0; p < pairs_.count(); ++p) {
        by_sums_.psi2.row(p)[g] = v * v * by_pair(algebra_.psi2(), p);
      }
    }
    algebra_.finish();
    return value;
  }

  // The gradients by Z, ℓ and v: the slabs' shares, and what comes through Kmm.
  void collect_shared_gradients(const double* parameters, double* gradient) {
    const Index latents = shape_.latents;
    const double v = parameters[shape_.kernel_variance_offset()];
    const double* z = parameters + shape_.z_offset();
    double* by_z = gradient + shape_.z_offset();
    double* by_l2 = gradient + shape_.lengthscale_offset();
    double by_log_v = 0;
    std::fill_n(by_z, shape_.inducing * latents, 0.0);
    const Buffer<double>& by_gaps = slabs_[0].by_gaps;
    for (const PsiSlab& slab : slabs_) {
      if (&slab != slabs_.data())
        add_arrays(by_gaps.data(), slab.by_gaps.data(), pairs_.count() * latents);
      for (Index i = 0; i < shape_.inducing * latents; ++i) by_z[i] += slab.by_z(i);
      for (Index q = 0; q < latents; ++q) by_l2[q] += slab.by_squared_lengthscales[q];
      by_log_v += slab.by_log_variance;
    }
    for (Index p = 0; p < pairs_.count(); ++p) {
      const auto [m, k] = pairs_.list[p];
      const double by_log_kmm = by_pair(algebra_.kmm(), p) * v * correlations_[p];
      by_log_v += by_log_kmm;
      for (Index q = 0; q < latents; ++q) {
        const double gap = z[m * latents + q] - z[k * latents + q];
        const double kmm_pull = by_log_kmm * inverse_l2_[q] * gap;
        const double pull = 2 * std::numbers::ln2 * by_gaps.row(p)[q] * gap - kmm_pull;
        by_z[m * latents + q] += pull;
        by_z[k * latents + q] -= pull;
        by_l2[q] += 0.5 * kmm_pull * gap * inverse_l2_[q];
      }
    }
    for (Index q = 0; q < latents; ++q) by_l2[q] *= 2 * parameters[shape_.lengthscale_offset() + q];
    gradient[shape_.kernel_variance_offset()] += by_log_v / v;
  }

  GplvmShape shape_;
  double jitter_;
  std::vector<ElboAlgebra::Pattern> patterns_;
  InducingPairs pairs_;
  std::unique_ptr<SplitPairs> split_;
  std::vector<PsiSlab> slabs_;
  ElboAlgebra algebra_;
  PsiSums by_sums_;
  Buffer<double> correlations_;  // Kmm/v for each pair, without the jitter
  Buffer<double> inverse_l2_{shape_.latents};
};

// The slab sees each set of weights on ψ2 as a pattern, in which only that set's rows are observed.
// It sees the weights on ψ1 as M columns of data, whose gradient by Ψ1ᵀY is the identity.
class WeighedTerms final : public RowBounds {
 public:
  explicit WeighedTerms(const TermWeights& weights)
      : shape_{weights.shape.rows, weights.shape.inducing, weights.shape.latents,
               weights.shape.inducing},
        pairs_(shape_),
        sets_(std::ssize(weights.pairs) / pairs_.count()),
        by_sums_(shape_, pairs_.count(), sets_),
        slab_(shape_, as_patterns(weights.set_of), weights.singles, pairs_, 0, shape_.rows) {
    static_assert(kPlacedTogether <= PsiSlab::kTileRows);
    for (Index m = 0; m < shape_.inducing; ++m) by_sums_.psi1_y.row(m)[m] = 1;
    for (Index p = 0; p < pairs_.count(); ++p) {
      for (Index g = 0; g < sets_; ++g) {
        by_sums_.psi2.row(p)[g] = weights.pairs[g * pairs_.count() + p];
      }
    }
  }

  void evaluate(std::span<const Index> rows, std::span<const double> parameters,
                std::span<double> values, std::span<double> gradient) override {
    if (!std::exchange(measured_, true)) pairs_.measure(&parameters[shape_.z_offset()]);
    if (PsiSlab::kept_bytes(shape_) > 0) slab_.sum_statistics(parameters.data(), nullptr);
    slab_.carry_back(parameters.data(), by_sums_, gradient.data());
    for (const Index n : rows) {
      values[n] = slab_.weighed_terms(n);
      for (Index i = n * shape_.latents; i < (n + 1) * shape_.latents; ++i) {
        values[n] -= prior_divergence(parameters[i], parameters[shape_.s_offset() + i]);
      }
    }
  }

 private:
  ObservedCells as_patterns(std::span<const Index> set_of) const {
    ObservedCells cells{std::vector<Index>(sets_ + 1),
                        std::vector<std::uint8_t>(sets_ * shape_.rows)};
    for (Index n = 0; n < shape_.rows; ++n) cells.observed[set_of[n] * shape_.rows + n] = 1;
    return cells;
  }

  GplvmShape shape_;
  InducingPairs pairs_;
  Index sets_;
  PsiSums by_sums_;
  PsiSlab slab_;
  bool measured_ = false;
};

std::unique_ptr<RowBounds> make_row_bounds(const TermWeights& weights) {
  return std::make_unique<WeighedTerms>(weights);
}

std::unique_ptr<GplvmBound> make_bound(const GplvmShape& shape, const ObservedCells& cells,
                                       const GplvmProblem& problem) {
  return std::make_unique<Bound>(shape, cells, problem);
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace latentsweep::kernels::cpu {

HWY_EXPORT(make_bound);
HWY_EXPORT(make_row_bounds);

std::unique_ptr<RowBounds> row_bounds(std::int64_t target, const TermWeights& weights) {
  return for_target(HWY_DISPATCH_TABLE(make_row_bounds), target)(weights);
}

std::unique_ptr<GplvmBound> gplvm_bound(std::int64_t target, const GplvmShape& shape,
                                        const ObservedCells& cells, const GplvmProblem& problem) {
  return for_target(HWY_DISPATCH_TABLE(make_bound), target)(shape, cells, problem);
}

Index gplvm_bound_bytes(const GplvmShape& shape, Index patterns) {
  using Slab = HWY_NAMESPACE::PsiSlab;
  const auto [n, d, q, m] = shape;
  const Index pairs = HWY_NAMESPACE::InducingPairs::count_for(shape);
  const Index side = round_up(m, 32);
  const Index sums = m * d + pairs * (patterns + q + 2);
  const Index slab = sums + m * q * kPerLine<double> +
                     (6 * q + 4 * m + Slab::kPairsAtOnce + 3) * Slab::kTileStride;
  const Index data = divide_up(n, Slab::kTileRows) * (d + patterns + 1) * Slab::kTileStride;
  const Index algebra = 9 * side * side + 2 * m * (d + kPerLine<double>);
  const Index slabs = divide_up(n, HWY_NAMESPACE::rows_per_slab(shape));
  // Split precision holds about half as much again.
  return (data + algebra) * Index{sizeof(double)} +
         ((sums + slabs * slab) * Index{sizeof(double)} + Slab::kept_bytes(shape)) * 3 / 2;
}

}  // namespace latentsweep::kernels::cpu
#endif
