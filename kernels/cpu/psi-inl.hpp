// The two passes over the rows: one sums the Psi statistics, and the other carries the gradient
// back through their terms. Rows lie along the vectors. docs/kernels.md derives both passes.
#if defined(LATENTSWEEP_CPU_PSI_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_PSI_INL
#undef LATENTSWEEP_CPU_PSI_INL
#else
#define LATENTSWEEP_CPU_PSI_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <optional>
#include <vector>

#include "kernels/cpu/split_terms-inl.hpp"
#include "kernels/shared/cancellation.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// The statistics without their factors of the kernel variance, or the ELBO's gradient by them.
struct PsiSums {
  PsiSums(const GplvmShape& shape, Index pairs, Index patterns)
      : psi1_y(shape.inducing, shape.columns), psi2(pairs, patterns) {}

  Buffer<double> psi1_y;  // M × D
  Buffer<double> psi2;    // pairs × patterns
};

// A run of rows, with its own scratch and its own share of every sum.
class PsiSlab {
 public:
  static constexpr Index kTileRows = 128;
  static constexpr Index kTileStride = odd_lines<double>(kTileRows);
  static constexpr Index kPairsAtOnce = 12;  // their terms stay in the first-level cache

  // A problem keeps the first pass's terms for the second where they fit a last-level cache. A
  // larger one computes them again, which is quicker than main memory, and this is then 0.
  static Index kept_bytes(const GplvmShape& shape) {
    constexpr Index kMostBytes = Index{8} << 20;
    const Index numbers = InducingPairs::count_for(shape) + 5 * shape.latents + 2 * shape.inducing;
    const Index bytes =
        divide_up(shape.rows, kTileRows) * numbers * kTileStride * Index{sizeof(double)};
    return bytes <= kMostBytes ? bytes : 0;
  }

  PsiSlab(const GplvmShape& shape, const ObservedCells& cells, std::span<const double> y,
          const InducingPairs& pairs, Index first_row, Index end_row)
      : sums(shape, pairs.count(), cells.patterns()),
        by_gaps(pairs.count(), shape.latents),
        shape_(shape),
        patterns_(cells.patterns()),
        keeps_terms_(kept_bytes(shape) > 0),
        pairs_(pairs),
        z_pulls_(shape.inducing * shape.latents, kStep) {
    for (Index first = first_row; first < end_row; first += kTileRows) {
      stop_if_cancelled();
      const Index rows = std::min(kTileRows, end_row - first);
      if (keeps_terms_ || terms_.empty()) {
        terms_.emplace_back(shape, keeps_terms_ ? pairs.count() : 0);
      }
      Tile& tile = tiles_.emplace_back(Tile{first, rows, round_up(rows, kExpBlock),
                                            tile_buffer(shape.columns), tile_buffer(patterns_)});
      for (Index n = 0; n < rows; ++n) {
        for (Index j = 0; j < shape.columns; ++j)
          tile.y.row(j)[n] = y[(first + n) * shape.columns + j];
        for (Index g = 0; g < patterns_; ++g) {
          tile.observed.row(g)[n] = cells.observed[g * shape.rows + first + n];
        }
      }
    }
  }

  // For the next evaluations, which takes a complete table. Null goes back to float64.
  void split_with(const SplitPairs* shared) {
    if (split_.has_value() == (shared != nullptr)) return;
    split_.reset();
    split_terms_.clear();
    if (shared == nullptr) return;
    split_.emplace(shape_, pairs_, *shared, keeps_terms_, kTileRows);
    for (std::size_t k = 0; k < terms_.size(); ++k)
      split_terms_.emplace_back(shape_, keeps_terms_ ? pairs_.count() : 0, kTileRows);
  }

  // Fills `sums`, and this slab's rows of Ψ1/v where `psi1` is given.
  HWY_NOINLINE void sum_statistics(const double* parameters, double* psi1) {
    sums.psi1_y.clear();
    sums.psi2.clear();
    for (const Tile& tile : tiles_) {
      const Terms& terms = terms_of(tile);
      prepare(tile, parameters);
      add_dots(shape_.inducing, shape_.columns, tile.padded, rows_of(terms.psi1), rows_of(tile.y),
               entries_of(sums.psi1_y));
      if (split_) {
        split_->sum(split_terms_of(tile), rows_of(terms.psi1), tile.padded, sums.psi2.data());
      } else {
        sum_psi2(tile);
      }
      for (Index n = 0; n < tile.rows && psi1 != nullptr; ++n) {
        for (Index m = 0; m < shape_.inducing; ++m) {
          psi1[(tile.first + n) * shape_.inducing + m] = terms.psi1.row(m)[n];
        }
      }
    }
  }

  // After `sum_statistics` with the same parameters, writes the ELBO's gradient by this slab's μ
  // and S, and fills the shares below.
  HWY_NOINLINE void carry_back(const double* parameters, const PsiSums& by_sums, double* gradient) {
    by_gaps.clear();
    z_pulls_.clear();
    by_squared_lengthscales.assign(shape_.latents, 0);
    by_log_variance = 0;
    kl = 0;
    for (const Tile& tile : tiles_) {
      if (!keeps_terms_) prepare(tile, parameters);
      if (split_) {
        split_->carry_back(split_terms_of(tile), rows_of(terms_of(tile).psi1), tile.padded,
                           rows_of(by_u_), rows_of(by_w_), by_gaps.data());
      } else {
        carry_back_psi2(tile, by_sums);
      }
      product(shape_.inducing, tile.padded, shape_.columns, entries_of(by_sums.psi1_y),
              rows_of(tile.y), FromZero<double>(),
              [psi1 = rows_of(terms_of(tile).psi1), by_log = rows_of(by_log_psi1_)](
                  Index m, Index n, Doubles sum)
                  LATENTSWEEP_INLINED { store(by_log[m] + n, sum * load(psi1[m] + n)); });
      carry_back_rows(tile, parameters, gradient);
    }
  }

  // After `carry_back`, the sum of the terms of the last tile's row n, each times its gradient.
  double weighed_terms(Index n) const {
    double sum = 0;
    for (Index m = 0; m < shape_.inducing; ++m) {
      sum += by_log_psi1_.row(m)[n] + by_u_.row(m)[n] / 2;  // a pair's term counts for both u
    }
    return sum;
  }

  // The share that comes through u and Ψ1, of entry m·Q + q.
  double by_z(Index entry) const { return sum_of_lanes(load(z_pulls_.row(entry))); }

  PsiSums sums;
  Buffer<double> by_gaps;  // times log₂e
  std::vector<double> by_squared_lengthscales;
  double by_log_variance = 0;
  double kl = 0;

 private:
  using Doubles = Vec<double>;
  static constexpr Index kStep = kLanes<double>;

  // Padding rows have μ = 0, S = 1, y = 0 and are not observed, so they add nothing to any sum.
  struct Tile {
    Index first;
    Index rows;
    Index padded;
    Buffer<double> y;         // D × rows
    Buffer<double> observed;  // patterns × rows
  };

  static Buffer<double> tile_buffer(Index rows) { return {rows, kTileStride}; }

  // What the first pass computes for a tile and the second needs again.
  struct Terms {
    Terms(const GplvmShape& shape, Index kept_pairs)
        : mu(tile_buffer(shape.latents)),
          s(tile_buffer(shape.latents)),
          a(tile_buffer(shape.latents)),
          b(tile_buffer(shape.latents)),
          w(tile_buffer(shape.latents)),
          u(tile_buffer(shape.inducing)),
          psi1(tile_buffer(shape.inducing)),
          psi2(kept_pairs, kTileStride, Unwritten()) {}

    Buffer<double> mu;
    Buffer<double> s;
    Buffer<double> a;     // 1/(ℓ² + S)
    Buffer<double> b;     // 1/(ℓ² + 2S)
    Buffer<double> w;     // times log₂e
    Buffer<double> u;     // times log₂e
    Buffer<double> psi1;  // over v
    Buffer<double> psi2;  // over v²
  };

  const Terms& terms_of(const Tile& tile) const {
    return terms_[keeps_terms_ ? &tile - tiles_.data() : 0];
  }

  const SplitTile::Terms& split_terms_of(const Tile& tile) const {
    return split_terms_[&terms_of(tile) - terms_.data()];
  }

  // Fills all of the tile's terms but Ψ2's.
  void prepare(const Tile& tile, const double* parameters) {
    const Terms& terms = terms_of(tile);
    const Index latents = shape_.latents;
    const double* mu = parameters + tile.first * latents;
    const double* s = mu + shape_.s_offset();
    // Each first holds Π(1 + x) − 1, so that one logarithm gives Σ log1p(x).
    double* offset1 = offsets_.row(0);
    double* offset2 = offsets_.row(1);
    offsets_.clear();
    for (Index q = 0; q < latents; ++q) {
      double* tile_mu = terms.mu.row(q);
      double* tile_s = terms.s.row(q);
      for (Index n = 0; n < tile.rows; ++n) {
        tile_mu[n] = mu[n * latents + q];
        tile_s[n] = s[n * latents + q];
      }
      std::fill(tile_mu + tile.rows, tile_mu + tile.padded, 0.0);
      std::fill(tile_s + tile.rows, tile_s + tile.padded, 1.0);
      const double lengthscale = parameters[shape_.lengthscale_offset() + q];
      const Doubles l2 = splat(lengthscale * lengthscale);
      const Doubles inverse_l2 = splat(1.0) / l2;
      for (Index n = 0; n < tile.padded; n += kStep) {
        const Doubles variance = load(tile_s + n);
        const Doubles ratio = variance * inverse_l2;
        const Doubles b = splat(1.0) / (l2 + variance + variance);
        store(terms.a.row(q) + n, splat(1.0) / (l2 + variance));
        store(terms.b.row(q) + n, b);
        store(terms.w.row(q) + n, splat(-0.5 * kLog2E) * ratio * b);
        compound(offset1 + n, ratio);
        compound(offset2 + n, ratio + ratio);
      }
    }
    // With one pattern, a row that is not observed gets a u at which its terms vanish. Neither pass
    // then needs a mask.
    const Doubles vanishing = splat(patterns_ == 1 ? 4096.0 : 0.0);
    for (Index n = 0; n < tile.padded; n += kStep) {
      const Doubles unobserved = splat(1.0) - load(tile.observed.data() + n);
      store(offset1 + n, hn::Log1p(Tag<double>(), load(offset1 + n)));
      store(offset2 + n, hn::MulAdd(splat(0.5), hn::Log1p(Tag<double>(), load(offset2 + n)),
                                    unobserved * vanishing));
    }
    for (Index m = 0; m < shape_.inducing; ++m) {
      row_exponents(tile, parameters + shape_.z_offset() + m * latents, m);
      if (split_) {
        split_point(tile, m);
      } else {
        exp2_in_place(terms.psi1.row(m), tile.padded);
      }
    }
    for (Index q = 0; q < latents && split_; ++q)
      std::copy_n(terms.w.row(q), tile.padded, split_terms_of(tile).w.row(q));
  }

  // From the exponents of inducing point m. Ψ1 is left at 0 in the padding.
  void split_point(const Tile& tile, Index m) const {
    const SplitTile::Terms& split = split_terms_of(tile);
    double* const psi1 = terms_of(tile).psi1.row(m);
    const double* const u = terms_of(tile).u.row(m);
    float* const r = split.r.row(m);
    const hn::Rebind<float, Tag<double>> narrow;
    for (Index n = 0, padded = tile.padded; n < padded; n += kStep)
      hn::StoreU(hn::DemoteTo(narrow, load(u + n) - load(psi1 + n)), narrow, r + n);
    exp2_in_place(psi1, tile.padded);
    std::fill(psi1 + tile.rows, psi1 + tile.padded, 0.0);
    float* const rounded = split.psi1.row(m);
    for (Index n = 0, padded = tile.padded; n < padded; n += kStep)
      hn::StoreU(hn::DemoteTo(narrow, load(psi1 + n)), narrow, rounded + n);
  }

  // 1 + growth is multiplied by 1 + rate. It stops short of overflow, where Ψ1 is under 10⁻¹⁵⁰.
  static HWY_INLINE void compound(double* growth, Doubles rate) {
    const Doubles before = load(growth);
    store(growth, hn::Min(hn::MulAdd(before, rate, before + rate), splat(1e300)));
  }

  // The exponents of Ψ1 and u for inducing point m, which lies at z.
  void row_exponents(const Tile& tile, const double* z, Index m) const {
    const Terms& terms = terms_of(tile);
    const double* mu = terms.mu.data();
    const double* a = terms.a.data();
    const double* b = terms.b.data();
    const double* offsets = offsets_.data();
    double* psi1 = terms.psi1.row(m);
    double* u = terms.u.row(m);
    for (Index n = 0, padded = tile.padded, latents = shape_.latents; n < padded;
         n += kExpVectors * kStep) {
      Doubles with_a[kExpVectors];
      Doubles with_b[kExpVectors];
#pragma GCC unroll 4
      for (Index i = 0; i < kExpVectors; ++i) {
        with_a[i] = load(offsets + n + i * kStep);
        with_b[i] = load(offsets + kTileStride + n + i * kStep);
      }
      for (Index q = 0; q < latents; ++q) {
#pragma GCC unroll 4
        for (Index i = 0; i < kExpVectors; ++i) {
          const Index entry = q * kTileStride + n + i * kStep;
          const Doubles gap = load(mu + entry) - splat(z[q]);
          with_a[i] = hn::MulAdd(gap * gap, load(a + entry), with_a[i]);
          with_b[i] = hn::MulAdd(gap * gap, load(b + entry), with_b[i]);
        }
      }
#pragma GCC unroll 4
      for (Index i = 0; i < kExpVectors; ++i) {
        store(psi1 + n + i * kStep, with_a[i] * splat(-0.5 * kLog2E));
        store(u + n + i * kStep, with_b[i] * splat(-0.5 * kLog2E));
      }
    }
  }

  PairBlock block_from(Index first, const Tile& tile) const {
    return {&pairs_.list[first], entries_of(pairs_.gaps, first),
            std::min(kPairsAtOnce, pairs_.count() - first), shape_.latents, tile.padded};
  }

  // Where the terms of Ψ2 lie for the block of pairs from `first`.
  Rows<double> block_terms(Index first, const Tile& tile) const {
    return keeps_terms_ ? rows_of(terms_of(tile).psi2, first) : rows_of(block_);
  }

  void sum_psi2(const Tile& tile) {
    const Terms& terms = terms_of(tile);
    for (Index first = 0; first < pairs_.count(); first += kPairsAtOnce) {
      stop_if_cancelled_every(1024 * kPairsAtOnce, first);
      const PairBlock block = block_from(first, tile);
      const Rows<double> psi2 = block_terms(first, tile);
      double totals[kPairsAtOnce];
      compute_terms(block, rows_of(terms.u), rows_of(terms.w), psi2, totals);
      if (patterns_ == 1) {
        for (Index p = 0; p < block.count; ++p) sums.psi2[first + p] += totals[p];
      } else {
        add_dots(block.count, patterns_, tile.padded, psi2, rows_of(tile.observed),
                 entries_of(sums.psi2, first));
      }
    }
  }

  // Fills the tile's gradients by u and w, and adds to that by the gaps.
  void carry_back_psi2(const Tile& tile, const PsiSums& by_sums) {
    const Terms& terms = terms_of(tile);
    const Rows<double> by_exponents = rows_of(block_);
    by_u_.clear();
    by_w_.clear();
    for (Index first = 0; first < pairs_.count(); first += kPairsAtOnce) {
      stop_if_cancelled_every(1024 * kPairsAtOnce, first);
      const PairBlock block = block_from(first, tile);
      const Rows<double> psi2 = block_terms(first, tile);
      double totals[kPairsAtOnce];
      if (!keeps_terms_) compute_terms(block, rows_of(terms.u), rows_of(terms.w), psi2, totals);
      const Rows<double> next =
          block_terms(std::min(first + kPairsAtOnce, pairs_.count() - block.count), tile);
      if (patterns_ == 1) {
        weigh_terms(block, {by_sums.psi2.row(first), 1}, psi2, next, by_exponents, rows_of(by_u_));
      } else {
        product(block.count, tile.padded, patterns_, entries_of(by_sums.psi2, first),
                rows_of(tile.observed), FromZero<double>(),
                [=](Index p, Index n, Doubles sum)
                    LATENTSWEEP_INLINED { store(by_exponents[p] + n, sum * load(psi2[p] + n)); });
        const double one = 1;
        weigh_terms(block, {&one, 0}, by_exponents, next, by_exponents, rows_of(by_u_));
      }
      multiply_add(shape_.latents, tile.padded, block.count, block.gaps.transposed(), by_exponents,
                   rows_of(by_w_));
      add_dots(block.count, shape_.latents, tile.padded, by_exponents, rows_of(terms.w),
               entries_of(by_gaps, first));
    }
  }

  // From the gradients by log Ψ1, u and w to those by the parameters, with the KL term's.
  void carry_back_rows(const Tile& tile, const double* parameters, double* gradient) {
    const Terms& terms = terms_of(tile);
    const Index latents = shape_.latents;
    const Index inducing = shape_.inducing;
    const double* z = parameters + shape_.z_offset();
    const Rows<double> by_log_psi1 = rows_of(by_log_psi1_);
    const Rows<double> by_u = rows_of(by_u_);
    double* z_pulls = z_pulls_.data();
    const Doubles zero = splat(0.0);
    const Doubles half = splat(0.5);
    const Doubles one = splat(1.0);
    for (Index n = 0; n < tile.rows; n += kStep) {
      Doubles total1 = zero;
      Doubles total2 = zero;
      for (Index m = 0; m < inducing; ++m) {
        total1 += load(by_log_psi1[m] + n);
        total2 += load(by_u[m] + n);
      }
      by_log_variance += sum_of_lanes(total1 + total2);
      for (Index q = 0; q < latents; ++q) {
        const Doubles mu = load(terms.mu.row(q) + n);
        const Doubles s = load(terms.s.row(q) + n);
        const Doubles a = load(terms.a.row(q) + n);
        const Doubles b = load(terms.b.row(q) + n);
        Doubles by_mu = hn::Neg(mu);
        Doubles spread1 = zero;
        Doubles spread2 = zero;
        for (Index m = 0; m < inducing; ++m) {
          const Doubles gap = mu - splat(z[m * latents + q]);
          const Doubles pull1 = gap * load(by_log_psi1[m] + n);
          const Doubles pull2 = gap * load(by_u[m] + n);
          const Doubles pull = hn::MulAdd(a, pull1, b * pull2);
          spread1 = hn::MulAdd(gap, pull1, spread1);
          spread2 = hn::MulAdd(gap, pull2, spread2);
          by_mu -= pull;
          add_to(z_pulls + (m * latents + q) * kStep, pull);
        }
        const double lengthscale = parameters[shape_.lengthscale_offset() + q];
        const Doubles inverse_l2 = splat(1 / (lengthscale * lengthscale));
        const Doubles by_w = load(by_w_.row(q) + n);
        const Doubles curve2 = b * b * spread2;
        const Doubles flatten = hn::MulAdd(a, total1, b * total2);
        // Fused by hand, since whether the compiler would depends on the rest of the file.
        const Doubles both_curves = hn::MulAdd(a * a, spread1, curve2);
        const Doubles net_curve1 = hn::MulSub(a * a, spread1, flatten);
        const Doubles by_s = curve2 + half * (net_curve1 - b * b * by_w + one / s - one);
        by_squared_lengthscales[q] +=
            0.5 * sum_of_lanes(both_curves +
                               s * inverse_l2 * hn::MulAdd(by_w * b, inverse_l2 + b, flatten));
        kl += 0.5 * sum_of_lanes(hn::MulAdd(mu, mu, s - one) - hn::Log(Tag<double>(), s));

        HWY_ALIGN double lanes[2][kStep];
        store(lanes[0], by_mu);
        store(lanes[1], by_s);
        for (Index i = 0; i < std::min(kStep, tile.rows - n); ++i) {
          const Index entry = (tile.first + n + i) * latents + q;
          gradient[entry] = lanes[0][i];
          gradient[shape_.s_offset() + entry] = lanes[1][i];
        }
      }
    }
  }

  GplvmShape shape_;
  Index patterns_;
  bool keeps_terms_;
  const InducingPairs& pairs_;
  std::vector<Tile> tiles_;
  std::vector<Terms> terms_;  // each tile's if they are kept, and otherwise the current tile's
  std::optional<SplitTile> split_;
  std::vector<SplitTile::Terms> split_terms_;  // as `terms_`
  Buffer<double> z_pulls_;                     // a vector of partial sums for each entry of Z

  // The current tile.
  Buffer<double> by_w_ = tile_buffer(shape_.latents);
  Buffer<double> offsets_ = tile_buffer(2);  // the logarithms in the exponents of Ψ1 and u
  Buffer<double> by_log_psi1_ = tile_buffer(shape_.inducing);
  Buffer<double> by_u_ = tile_buffer(shape_.inducing);
  Buffer<double> block_ =
      tile_buffer(kPairsAtOnce);  // terms of Ψ2, or gradients by their exponents
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
