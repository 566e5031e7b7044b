// The terms of Ψ2 for a tile of rows, one for each row and each pair of inducing points.
#if defined(LATENTSWEEP_CPU_PAIR_TERMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_PAIR_TERMS_INL
#undef LATENTSWEEP_CPU_PAIR_TERMS_INL
#else
#define LATENTSWEEP_CPU_PAIR_TERMS_INL
#endif

#include <vector>

#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/products-inl.hpp"
#include "kernels/gplvm.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// The pairs k ≤ m of inducing points, in the order of a lower triangle's rows.
struct InducingPairs {
  struct Pair {
    std::int32_t m;
    std::int32_t k;
  };

  explicit InducingPairs(const GplvmShape& shape) : gaps(count_for(shape), shape.latents) {
    for (std::int32_t m = 0; m < shape.inducing; ++m) {
      for (std::int32_t k = 0; k <= m; ++k) list.push_back({m, k});
    }
  }

  static Index count_for(const GplvmShape& shape) {
    return shape.inducing * (shape.inducing + 1) / 2;
  }
  Index count() const { return std::ssize(list); }

  // Sets the gaps from the inducing points.
  void measure(const double* z) const {
    const Index latents = gaps.stride();
    for (Index p = 0; p < count(); ++p) {
      const auto [m, k] = list[p];
      for (Index q = 0; q < latents; ++q) {
        const double gap = z[m * latents + q] - z[k * latents + q];
        gaps.row(p)[q] = gap * gap;
      }
    }
  }

  std::vector<Pair> list;
  Buffer<double> gaps;  // pairs × Q: (zₘ − zₖ)²
};

// A few consecutive pairs, over a tile of `rows` rows: a multiple of kExpBlock.
struct PairBlock {
  const InducingPairs::Pair* pairs;
  Strided<double> gaps;
  Index count;
  Index latents;
  Index rows;
};

// A register tile of exponents goes through the exponential without visiting memory.
template <Index kPairs>
HWY_INLINE void compute_pair_tile(const PairBlock& block, Index first, Rows<double> u,
                                  Rows<double> w, Rows<double> terms, double* totals) {
  constexpr Index kStep = kLanes<double>;
  constexpr Index kAcross = kExpVectors;
  constexpr Index kAtOnce = kPairs == 1 ? kAcross : kPairs * kAcross / 2;
  const Strided<double> gaps = block.gaps.from(first, 0);
  const double* um[kPairs];
  const double* uk[kPairs];
  Vec<double> sums[kPairs];
  for (Index p = 0; p < kPairs; ++p) {
    um[p] = u[block.pairs[first + p].m];
    uk[p] = u[block.pairs[first + p].k];
    sums[p] = splat(0.0);
  }
  for (Index n = 0, rows = block.rows, latents = block.latents; n < rows; n += kAcross * kStep) {
    const auto column = [n](Index i) { return n + i % kAcross * kStep; };
    Vec<double> x[kPairs * kAcross];
#pragma GCC unroll 12
    for (Index i = 0; i < kPairs * kAcross; ++i) {
      x[i] = load(um[i / kAcross] + column(i)) + load(uk[i / kAcross] + column(i));
    }
    for (Index q = 0; q < latents; ++q) {
#pragma GCC unroll 4
      for (Index j = 0; j < kAcross; ++j) {
        const Vec<double> weight = load(w[q] + column(j));
#pragma GCC unroll 3
        for (Index p = 0; p < kPairs; ++p) {
          x[p * kAcross + j] = hn::MulAdd(splat(gaps(p, q)), weight, x[p * kAcross + j]);
        }
      }
    }
#pragma GCC unroll 2
    for (Index start = 0; start < kPairs * kAcross; start += kAtOnce) {
      Vec<double> powers[kAtOnce];
#pragma GCC unroll 6
      for (Index i = 0; i < kAtOnce; ++i) powers[i] = x[start + i];
      exp2_each(powers);
#pragma GCC unroll 6
      for (Index i = start; i < start + kAtOnce; ++i) {
        store(terms[first + i / kAcross] + column(i), powers[i - start]);
        sums[i / kAcross] += powers[i - start];
      }
    }
  }
  for (Index p = 0; p < kPairs; ++p) totals[first + p] = sum_of_lanes(sums[p]);
}

// Sets terms[p][n] = 2^(u[m][n] + u[k][n] + Σ gaps(p, q)·w[q][n]), and totals[p] to their sum.
HWY_NOINLINE inline void compute_terms(const PairBlock& block, Rows<double> u, Rows<double> w,
                                       Rows<double> terms, double* totals) {
  Index p = 0;
  for (; p + 3 <= block.count; p += 3) compute_pair_tile<3>(block, p, u, w, terms, totals);
  for (; p < block.count; ++p) compute_pair_tile<1>(block, p, u, w, terms, totals);
}

// Sets weighed[p] = factors(p, 0)·terms[p], and adds that to both by_u[m] and by_u[k]. `weighed`
// may be `terms`. Meanwhile `next`, a block of the same size, is fetched into the cache.
HWY_NOINLINE inline void weigh_terms(const PairBlock& block, Strided<const double> factors,
                                     Rows<double> terms, Rows<double> next, Rows<double> weighed,
                                     Rows<double> by_u) {
  constexpr Index kStep = kLanes<double>;
  // A run of pairs with the same m keeps its sum in registers.
  for (Index first = 0, end = 0, rows = block.rows; first < block.count; first = end) {
    const auto [m, k] = block.pairs[first];
    end = std::min(block.count, first + m + 1 - k);
    for (Index n = 0; n < rows; n += kExpVectors * kStep) {
      Vec<double> sums[kExpVectors];
#pragma GCC unroll 4
      for (Vec<double>& sum : sums) sum = splat(0.0);
      for (Index p = first; p < end; ++p) {
        const Vec<double> factor = splat(factors(p, 0));
        for (Index i = 0; i < kExpVectors * kStep; i += kPerLine<double>) {
          __builtin_prefetch(next[p] + n + i, 0, 2);
        }
#pragma GCC unroll 4
        for (Index i = 0; i < kExpVectors; ++i) {
          const Vec<double> term = factor * load(terms[p] + n + i * kStep);
          store(weighed[p] + n + i * kStep, term);
          add_to(by_u[k + p - first] + n + i * kStep, term);
          sums[i] += term;
        }
      }
#pragma GCC unroll 4
      for (Index i = 0; i < kExpVectors; ++i) add_to(by_u[m] + n + i * kStep, sums[i]);
    }
  }
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
