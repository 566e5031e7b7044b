// EM from one start. The E-step has rows along the vectors, and the moments have features there.
#include "kernels/cpu/targets.hpp"

#include "kernels/cpu/mixture_parameters.hpp"
#include "kernels/cpu/models.hpp"
#include "kernels/shared/cancellation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/mixture.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

class Em {
 public:
  explicit Em(const MixtureProblem& problem)
      : shape_(problem.shape), parameters_(problem.shape, problem.ridge) {
    for (Index n = 0; n < shape_.rows; ++n) {
      double* z = features_.row(n);
      z[0] = 1;
      std::copy_n(problem.points.data() + n * shape_.dimensions, shape_.dimensions, z + 1);
      for (Index j = 0; j < size_; ++j) {
        groups_.row(n / kGroup)[j * kGroup + n % kGroup] = z[j];
        if (parameters_.has_variances()) z[size_ + j] = z[j] * z[j];
      }
    }
  }

  MixtureFit run(std::span<const std::int32_t> start) {
    // The scatter of all the rows serves every start that assigns them all.
    const bool assigns_all = std::ranges::find(start, kUnassigned) == start.end();
    const bool keeps_scatter = std::exchange(has_whole_scatter_, assigns_all) && assigns_all;
    parameters_.clear(keeps_scatter);
    for (Index first = 0; first < shape_.rows; first += kTile) {
      shares_.clear();
      for (Index n = 0; n < tile_rows(first); ++n) {
        if (start[first + n] != kUnassigned) shares_.row(start[first + n])[n] = 1;
      }
      add_moments(first);
    }
    if (!keeps_scatter) add_scatter(start, true);
    MixtureFit fit;
    for (int step = 0; step < kMixtureSteps; ++step) {
      parameters_.maximise();
      if (step == 0 && !assigns_all) add_scatter(start, false);
      const double before = std::exchange(fit.log_likelihood, expect());
      if (std::abs(fit.log_likelihood - before) < kMixtureTolerance) break;
    }
    fit.partition = {{clusters_.data(), clusters_.data() + shape_.rows},
                     {probabilities_.data(), probabilities_.data() + shape_.rows}};
    return fit;
  }

 private:
  static constexpr Index kStep = kLanes<double>;
  static constexpr Index kGroup = kExpVectors * kStep;  // rows that are in registers together
  static constexpr Index kTile = 4 * kExpBlock;         // rows whose shares are held together
  static constexpr Index kTileRows = 6;  // of a product, whose leftover rows are slow
  using Group = Vec<double>[kExpVectors];

  Index tile_rows(Index first) const { return std::min(kTile, shape_.rows - first); }

  // sums += Σ share·z zᵀ over a tile. Few of a component's shares are positive, so those rows are
  // gathered first.
  void add_outer_products(Index first, const double* shares, double* sums) const {
    Index chosen[kTile];
    Index count = 0;
    for (Index n = 0; n < tile_rows(first); ++n) {
      chosen[count] = n;
      count += shares[n] > 0 ? 1 : 0;
    }
    if (count == 0) return;
    const Index width = round_up(size_, kStep);
    for (Index m = 0; m < count; ++m) {
      const double* z = features_.row(first + chosen[m]);
      const Vec<double> root = splat(std::sqrt(shares[chosen[m]]));
      for (Index j = 0; j < width; j += kStep) store(gathered_.row(m) + j, root * load(z + j));
    }
    multiply_add(size_, width, count, entries_of(gathered_).transposed(), rows_of(gathered_),
                 {sums, parameters_.stride()});
  }

  void add_moments(Index first) const {
    stop_if_cancelled_every(16 * kTile, first);
    if (!parameters_.has_triangles()) {
      const Rows<double> sums{parameters_.moments(0), parameters_.stride()};
      return product(
          round_up(shape_.components, kTileRows), round_up(parameters_.features(), kStep),
          tile_rows(first), entries_of(shares_), rows_of(features_, first), FromZero<double>(),
          [sums, count = shape_.components](Index k, Index j, Vec<double> sum) LATENTSWEEP_INLINED {
            if (k < count) add_to(sums[k] + j, sum);
          });
    }
    for (Index k = 0; k < shape_.components; ++k) {
      add_outer_products(first, shares_.row(k), parameters_.moments(k));
    }
  }

  // That of the rows which the start assigns, or of the others.
  void add_scatter(std::span<const std::int32_t> start, bool assigned) const {
    if (shape_.covariance != Covariance::tied) return;
    for (Index first = 0; first < shape_.rows; first += kTile) {
      for (Index n = 0; n < tile_rows(first); ++n) {
        shares_[n] = (start[first + n] != kUnassigned) == assigned ? 1 : 0;
      }
      add_outer_products(first, shares_.data(), parameters_.scatter());
    }
  }

  // Row i of L⁻¹z, for a group of rows. The columns of L⁻¹ between 0 and `from` are zero.
  static HWY_INLINE void whiten(const double* inverse, const double* z, Index i, Index from,
                                Group& whitened) {
    const double* weights = inverse + triangle(i);
#pragma GCC unroll 4
    for (Vec<double>& v : whitened) v = splat(weights[0]);
    for (Index j = from; j <= i; ++j) {
#pragma GCC unroll 4
      for (Index v = 0; v < kExpVectors; ++v) {
        whitened[v] = hn::MulAdd(splat(weights[j]), load(z + j * kGroup + v * kStep), whitened[v]);
      }
    }
  }

  void measure_tied(const double* z, Index column) const {
    const Rows<double> to{shares_.data() + column, shares_.stride()};
    for (Index k = 0; k < shape_.components; ++k) {
      const double* slopes = parameters_.slopes(k);
      Group sums;
#pragma GCC unroll 4
      for (Vec<double>& v : sums) v = splat(parameters_.offset(k));
      for (Index j = 1; j < size_; ++j) {
#pragma GCC unroll 4
        for (Index v = 0; v < kExpVectors; ++v)
          sums[v] = hn::MulAdd(splat(slopes[j]), load(z + j * kGroup + v * kStep), sums[v]);
      }
#pragma GCC unroll 4
      for (Index v = 0; v < kExpVectors; ++v) store(to[k] + v * kStep, sums[v]);
    }
  }

  // The weighted log densities of a group of rows, into the tile's columns from `column`.
  void measure(const double* z, Index column) const {
    if (shape_.covariance == Covariance::tied) return measure_tied(z, column);
    Group whitened;
    const bool full = parameters_.has_triangles();
    for (Index k = 0; k < shape_.components; ++k) {
      Group squares;
#pragma GCC unroll 4
      for (Vec<double>& v : squares) v = splat(0.0);
      for (Index i = 1; i < size_; ++i) {
        whiten(parameters_.inverse(k), z, i, full ? 1 : i, whitened);
#pragma GCC unroll 4
        for (Index v = 0; v < kExpVectors; ++v) {
          squares[v] = hn::MulAdd(whitened[v], whitened[v], squares[v]);
        }
      }
#pragma GCC unroll 4
      for (Index v = 0; v < kExpVectors; ++v) {
        store(shares_.row(k) + column + v * kStep,
              hn::MulAdd(splat(-0.5), squares[v], splat(parameters_.offset(k))));
      }
    }
  }

  // Turns a group's log densities into responsibilities, and keeps each row's best component.
  void share(Index row, Index column) const {
    Group top;
    Group total;
    for (Index v = 0; v < kExpVectors; ++v) {
      top[v] = load(shares_.data() + column + v * kStep);
      total[v] = splat(0.0);
      Vec<double> best = splat(0.0);
      for (Index k = 1; k < shape_.components; ++k) {
        const Vec<double> density = load(shares_.row(k) + column + v * kStep);
        best = hn::IfThenElse(density > top[v], splat<double>(k), best);
        top[v] = hn::Max(top[v], density);
      }
      store(clusters_.data() + row + v * kStep, best);
      store(tops_.data() + column + v * kStep, top[v]);
    }
    for (Index k = 0; k < shape_.components; ++k) {
      double* shares = shares_.row(k) + column;
      Group powers;
#pragma GCC unroll 4
      for (Index v = 0; v < kExpVectors; ++v) {
        powers[v] = (load(shares + v * kStep) - top[v]) * splat(kLog2E);
      }
      exp2_each(powers);
#pragma GCC unroll 4
      for (Index v = 0; v < kExpVectors; ++v) {
        const auto counts = load(shares + v * kStep) - top[v] > splat(kNegligibleLogDensity);
        powers[v] = hn::IfThenElseZero(counts, powers[v]);
        store(shares + v * kStep, powers[v]);
        total[v] += powers[v];
      }
    }
    for (Index v = 0; v < kExpVectors; ++v) {
      const Vec<double> probability = splat(1.0) / total[v];
      store(probabilities_.data() + row + v * kStep, probability);
      for (Index k = 0; k < shape_.components; ++k) {
        double* shares = shares_.row(k) + column + v * kStep;
        store(shares, load(shares) * probability);
      }
    }
  }

  // Σ top − log probability over a tile. No probability is below 1/components, so a product of
  // so few cannot underflow, and it saves their logarithms.
  double sum_log_densities(Index first) const {
    constexpr Index kFactors = 48;
    const Index rows = tile_rows(first);
    double sum = 0;
    for (Index from = 0; from < rows; from += kFactors) {
      double probability = 1;
      double tops = 0;
      for (Index n = from; n < std::min(rows, from + kFactors); ++n) {
        tops += tops_[n];
        probability *= probabilities_[first + n];
      }
      sum += tops - std::log(probability);
    }
    return sum;
  }

  // The E-step, which also gathers the next M-step's moments. Returns the mean log-likelihood.
  double expect() const {
    double sum = parameters_.shared_term();
    for (Index first = 0; first < shape_.rows; first += kTile) {
      for (Index column = 0; column < tile_rows(first); column += kGroup) {
        measure(groups_.row((first + column) / kGroup), column);
        share(first + column, column);
      }
      sum += sum_log_densities(first);
      add_moments(first);
    }
    return sum / shape_.rows;
  }

  MixtureShape shape_;
  MixtureParameters parameters_;
  bool has_whole_scatter_ = false;
  Index size_ = shape_.dimensions + 1;
  Buffer<double> features_{shape_.rows, parameters_.stride()};
  Buffer<double> groups_{divide_up(shape_.rows, kGroup), size_* kGroup};  // z again, transposed
  Buffer<double> shares_{round_up(shape_.components, kTileRows), odd_lines<double>(kTile)};
  Buffer<double> tops_{kTile};
  Buffer<double> gathered_{kTile, parameters_.stride()};
  Buffer<double> clusters_{round_up(shape_.rows, kGroup)};
  Buffer<double> probabilities_{round_up(shape_.rows, kGroup)};
};

MixtureFitter em_fitter(const MixtureProblem& problem) {
  return std::bind_front(&Em::run, std::make_shared<Em>(problem));
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace latentsweep::kernels::cpu {

HWY_EXPORT(em_fitter);

MixtureFitter mixture_fitter(std::int64_t target, const MixtureProblem& problem) {
  return for_target(HWY_DISPATCH_TABLE(em_fitter), target)(problem);
}

}  // namespace latentsweep::kernels::cpu
#endif
