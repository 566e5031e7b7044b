// Ψ2 of a tile of rows in split precision; see docs/kernels.md. With P = Ψ1[m]·Ψ1[k], a term is P
// in float64, which makes one matrix product, and the correction P·(2ˣ − 1) in float32.
#if defined(LATENTSWEEP_CPU_SPLIT_TERMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_SPLIT_TERMS_INL
#undef LATENTSWEEP_CPU_SPLIT_TERMS_INL
#else
#define LATENTSWEEP_CPU_SPLIT_TERMS_INL
#endif

#include "kernels/cpu/pair_terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Replaces each x by 2ˣ − 1, within 3e-7 relative. A term is at most 2⁻ˣ, so nothing is lost where
// x is cut off.
template <Index kCount>
HWY_INLINE void exp2m1_each(Vec<float> (&x)[kCount]) {
  // The Chebyshev interpolant of (2ʳ − 1)/r on [−½, ½], highest power first.
  static constexpr float kCoefficients[] = {0.000154531629F, 0.00133908634F, 0.00961808256F,
                                            0.0555035711F,   0.240226508F,   0.693147188F};
  constexpr std::size_t kTerms = std::size(kCoefficients);
  const float* coefficients = kCoefficients;
  asm volatile("" : "+r"(coefficients));
  const Vec<float> rounder = splat(0x1.8p23F + 127);
  const Tag<std::int32_t> bits;
  Vec<float> rounded[kCount];
  Vec<float> slope[kCount];
#pragma GCC unroll 8
  for (Index i = 0; i < kCount; ++i) {
    x[i] = hn::Clamp(x[i], splat(-60.0F), splat(60.0F));
    rounded[i] = x[i] + rounder;
    x[i] -= rounded[i] - rounder;
    slope[i] = splat(coefficients[0]);
  }
#pragma GCC unroll 5
  for (std::size_t k = 1; k < kTerms; ++k) {
#pragma GCC unroll 8
    for (Index i = 0; i < kCount; ++i)
      slope[i] = hn::MulAdd(slope[i], x[i], splat(coefficients[k]));
  }
#pragma GCC unroll 8
  for (Index i = 0; i < kCount; ++i) {
    const Vec<float> whole =
        hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(bits, rounded[i])));
    x[i] = hn::MulAdd(slope[i] * x[i], whole, whole - splat(1.0F));
  }
}

// What one evaluation's tiles share.
struct SplitPairs {
  SplitPairs(const GplvmShape& shape, Index pairs)
      : gaps(pairs, shape.latents),
        slopes(pairs),
        symmetric_slopes(shape.inducing, shape.inducing) {}

  void take_gaps(const InducingPairs& pairs) const {
    std::copy_n(pairs.gaps.data(), pairs.count() * gaps.stride(), gaps.data());
  }

  void take_slopes(const InducingPairs& pairs, const double* by_pair) const {
    std::copy_n(by_pair, pairs.count(), slopes.data());
    for (Index p = 0; p < pairs.count(); ++p) {
      const auto [m, k] = pairs.list[p];
      symmetric_slopes.row(m)[k] = symmetric_slopes.row(k)[m] =
          m == k ? 2 * by_pair[p] : by_pair[p];
    }
  }

  Buffer<float> gaps;
  Buffer<float> slopes;
  Buffer<double> symmetric_slopes;
};

class SplitTile {
 public:
  static constexpr Index kPairsAtOnce = 24;

  // What the first pass leaves for the second.
  struct Terms {
    Terms(const GplvmShape& shape, Index kept_pairs, Index rows)
        : psi1(shape.inducing, odd_lines<float>(rows)),
          r(shape.inducing, psi1.stride()),
          w(shape.latents, psi1.stride()),
          corrections(kept_pairs, psi1.stride()) {}

    Buffer<float> psi1;
    Buffer<float> r;  // u − log₂Ψ1
    Buffer<float> w;
    Buffer<float> corrections;
  };

  SplitTile(const GplvmShape& shape, const InducingPairs& pairs, const SplitPairs& shared,
            bool keeps_terms, Index most_rows)
      : shape_(shape),
        pairs_(pairs),
        shared_(shared),
        keeps_terms_(keeps_terms),
        stride_(odd_lines<float>(most_rows)) {}

  // Adds to each pair's sum. `psi1` is 0 in the padding.
  void sum(const Terms& terms, Rows<double> psi1, Index rows, double* sums) {
    constexpr Index kBand = 4;
    products_.clear();
    for (Index m = 0; m < shape_.inducing; m += kBand) {
      const Index end = std::min(m + kBand, shape_.inducing);
      add_dots(end - m, end, rows, {psi1[m], psi1.stride}, psi1, entries_of(products_, m));
    }
    for (Index first = 0; first < pairs_.count(); first += kPairsAtOnce) {
      stop_if_cancelled_every(1024 * kPairsAtOnce, first);
      float totals[kPairsAtOnce];
      correct(terms, first, rows, totals);
      for (Index p = 0; p < count_from(first); ++p) {
        const auto [m, k] = pairs_.list[first + p];
        sums[first + p] += products_.row(m)[k] + totals[p];
      }
    }
  }

  // Sets the gradients by u and w, and adds to that by the gaps. The first has large parts that
  // cancel, so it is split too. The others only count in proportion to the variances S.
  void carry_back(const Terms& terms, Rows<double> psi1, Index rows, Rows<double> by_u,
                  Rows<double> by_w, double* by_gaps) {
    by_u_.clear();
    by_w_.clear();
    by_gaps_.clear();
    for (Index first = 0; first < pairs_.count(); first += kPairsAtOnce) {
      stop_if_cancelled_every(1024 * kPairsAtOnce, first);
      float totals[kPairsAtOnce];
      if (!keeps_terms_) correct(terms, first, rows, totals);
      weigh(terms, first, rows);
      multiply_add(shape_.latents, rows, count_from(first),
                   entries_of(shared_.gaps, first).transposed(), rows_of(block_), rows_of(by_w_));
      add_dots(count_from(first), shape_.latents, rows, rows_of(block_), rows_of(terms.w),
               entries_of(by_gaps_, first));
    }
    for (Index i = 0; i < pairs_.count() * shape_.latents; ++i) by_gaps[i] += by_gaps_[i];
    for (Index q = 0; q < shape_.latents; ++q) std::copy_n(by_w_.row(q), rows, by_w[q]);
    product(shape_.inducing, rows, shape_.inducing, entries_of(shared_.symmetric_slopes), psi1,
            FromZero<double>(),
            [=, corrected = rows_of(by_u_)](Index m, Index n, Vec<double> sum) LATENTSWEEP_INLINED {
              const auto narrow = hn::LoadU(hn::Rebind<float, Tag<double>>(), corrected[m] + n);
              store(by_u[m] + n,
                    hn::MulAdd(sum, load(psi1[m] + n), hn::PromoteTo(Tag<double>(), narrow)));
            });
  }

 private:
  using Floats = Vec<float>;
  static constexpr Index kStep = kLanes<float>;
  static constexpr Index kAcross = std::min<Index>(4, kExpBlock / kStep);

  Index count_from(Index first) const { return std::min(kPairsAtOnce, pairs_.count() - first); }
  Rows<float> corrections_from(const Terms& terms, Index first) const {
    return keeps_terms_ ? rows_of(terms.corrections, first) : rows_of(block_);
  }

  HWY_NOINLINE void correct(const Terms& terms, Index first, Index rows, float* totals) const {
    constexpr Index kPairs = 12 / kAcross;
    const Rows<float> out = corrections_from(terms, first);
    Index p = 0;
    for (; p + kPairs <= count_from(first); p += kPairs)
      correct_pairs<kPairs>(terms, first + p, rows, {out[p], out.stride}, totals + p);
    for (; p < count_from(first); ++p)
      correct_pairs<1>(terms, first + p, rows, {out[p], out.stride}, totals + p);
  }

  template <Index kPairs>
  HWY_INLINE void correct_pairs(const Terms& terms, Index first, Index rows, Rows<float> out,
                                float* totals) const {
    constexpr Index kAll = kPairs * kAcross;
    constexpr Index kAtOnce = kPairs == 1 ? kAll : kAll / 2;
    const Strided<float> gaps = entries_of(shared_.gaps, first);
    const float* const r = terms.r.data();
    const float* const psi1 = terms.psi1.data();
    const Rows<float> w = rows_of(terms.w);
    Index m[kPairs];
    Index k[kPairs];
    Floats sums[kPairs];
    for (Index p = 0; p < kPairs; ++p) {
      m[p] = pairs_.list[first + p].m * stride_;
      k[p] = pairs_.list[first + p].k * stride_;
      sums[p] = splat(0.0F);
    }
    for (Index n = 0, latents = shape_.latents; n < rows; n += kAcross * kStep) {
      const auto column = [n](Index i) { return n + i % kAcross * kStep; };
      Floats x[kAll];
#pragma GCC unroll 12
      for (Index i = 0; i < kAll; ++i)
        x[i] = load(r + m[i / kAcross] + column(i)) + load(r + k[i / kAcross] + column(i));
      for (Index q = 0; q < latents; ++q) {
#pragma GCC unroll 12
        for (Index i = 0; i < kAll; ++i)
          x[i] = hn::MulAdd(splat(gaps(i / kAcross, q)), load(w[q] + column(i)), x[i]);
      }
#pragma GCC unroll 2
      for (Index start = 0; start < kAll; start += kAtOnce) {
        Floats growths[kAtOnce];
#pragma GCC unroll 6
        for (Index i = 0; i < kAtOnce; ++i) growths[i] = x[start + i];
        exp2m1_each(growths);
#pragma GCC unroll 6
        for (Index i = start; i < start + kAtOnce; ++i) {
          const Floats correction = load(psi1 + m[i / kAcross] + column(i)) *
                                    load(psi1 + k[i / kAcross] + column(i)) * growths[i - start];
          store(out[i / kAcross] + column(i), correction);
          sums[i / kAcross] += correction;
        }
      }
    }
    for (Index p = 0; p < kPairs; ++p) totals[p] = sum_of_lanes(sums[p]);
  }

  // Leaves each whole term times its slope in the block, and adds the corrections' shares to
  // `by_u_`.
  HWY_NOINLINE void weigh(const Terms& terms, Index first, Index rows) const {
    const Rows<float> corrections = corrections_from(terms, first);
    const Rows<float> psi1 = rows_of(terms.psi1);
    const Rows<float> by_u = rows_of(by_u_);
    const Rows<float> weighed = rows_of(block_);
    const float* const slopes = &shared_.slopes[first];
    for (Index begin = 0, end = 0, count = count_from(first); begin < count; begin = end) {
      const auto [m, k] = pairs_.list[first + begin];
      end = std::min(count, begin + m + 1 - k);
      for (Index n = 0; n < rows; n += kAcross * kStep) {
        Floats sums[kAcross];
        Floats own[kAcross];
#pragma GCC unroll 4
        for (Index i = 0; i < kAcross; ++i) {
          sums[i] = splat(0.0F);
          own[i] = load(psi1[m] + n + i * kStep);
        }
        for (Index p = begin, other = k; p < end; ++p, ++other) {
          const Floats slope = splat(slopes[p]);
#pragma GCC unroll 4
          for (Index i = 0; i < kAcross; ++i) {
            const Index at = n + i * kStep;
            const Floats share = slope * load(corrections[p] + at);
            store(weighed[p] + at, hn::MulAdd(slope * own[i], load(psi1[other] + at), share));
            add_to(by_u[other] + at, share);
            sums[i] += share;
          }
        }
#pragma GCC unroll 4
        for (Index i = 0; i < kAcross; ++i) add_to(by_u[m] + n + i * kStep, sums[i]);
      }
    }
  }

  GplvmShape shape_;
  const InducingPairs& pairs_;
  const SplitPairs& shared_;
  bool keeps_terms_;
  Index stride_;
  Buffer<double> products_{shape_.inducing, shape_.inducing};
  Buffer<float> block_{kPairsAtOnce, stride_};
  Buffer<float> by_u_{shape_.inducing, stride_};
  Buffer<float> by_w_{shape_.latents, stride_};
  Buffer<float> by_gaps_{pairs_.count(), shape_.latents};
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
