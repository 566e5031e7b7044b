// Thinning against the binomial distribution, and Krylov's axes against a full decomposition.
#include "engine/noise/thinning.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/numerics/krylov.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kSide = 200;
constexpr double kDraws = kSide * kSide;

std::vector<double> kept_in_square(const Thinner& thinner, Index count) {
  std::vector<double> kept;
  kept.reserve(kSide * kSide);
  for (Index cell = 0; cell < kSide * kSide; ++cell)
    kept.push_back(thinner.kept(cell / kSide, cell % kSide, count));
  return kept;
}

TEST(Thinning, WhatACellKeepsIsBinomial) {
  for (const Index count : {1, 3, 7, 64, 65, 1000}) {
    for (const double p : {0.01, 0.3, 0.9}) {
      const std::vector<double> kept = kept_in_square({{1, count}, p}, count);
      std::vector<double> seen(count + 1);
      for (const double k : kept) ++seen.at(static_cast<std::size_t>(k));
      double gap = 0;
      for (Index k = 0; k <= count; ++k) {
        gap += seen[k] / kDraws -
               std::exp(std::lgamma(count + 1) - std::lgamma(k + 1) - std::lgamma(count - k + 1) +
                        k * std::log(p) + (count - k) * std::log1p(-p));
        // By the Dvoretzky-Kiefer-Wolfowitz inequality, true draws pass this once in 100,000.
        ASSERT_LT(std::abs(gap), 2.5 / std::sqrt(kDraws)) << count << " counts at " << p;
      }
    }
  }
}

TEST(Thinning, HugeCountsHaveTheBinomialsMoments) {
  const Matrix kept(kSide * kSide, 1, kept_in_square({{2, 0}, 0.25}, Index{1} << 40));
  EXPECT_NEAR(column_means(kept)[0], 0x1p38, 5 * std::sqrt(0.75 * 0x1p38 / kDraws));
  EXPECT_NEAR(column_variances(kept)[0] / (0.75 * 0x1p38), 1, 5 * std::sqrt(2 / kDraws));
}

TEST(Thinning, CellsAndTrialsAreIndependent) {
  const auto draws = [](Index trial) {
    return z_scored({kSide * kSide, 1, kept_in_square({{3, trial}, 0.5}, 5)}).values;
  };
  const std::vector<double> first = draws(0);
  const double most = 5 * std::sqrt(kDraws);
  EXPECT_LT(std::abs(dot(first, draws(1))), most);
  for (const std::size_t lag : {Index{1}, kSide}) {
    EXPECT_LT(
        std::abs(dot(std::span(first).subspan(lag), std::span(first).first(first.size() - lag))),
        most);
  }
}

TEST(Thinning, ALowerDepthKeepsNoMore) {
  testing::check_property(60, [] {
    const TrialId trial{4, testing::draw_up_to(1000)};
    const double high = testing::draw_up_to(1000) / 1001.0;
    const Thinner deep(trial, high);
    const Thinner shallow(trial, high * testing::draw_up_to(100) / 101);
    for (Index count = 1; count < 100'000; count += 1 + count / 4) {
      RC_ASSERT(shallow.kept(7, count, count) <= deep.kept(7, count, count));
      RC_ASSERT(deep.kept(7, count, count) <= count);
    }
  });
}

Matrix krylov_axes(const Matrix& x, Index count) {
  return leading_axes(
      x.columns, [&](const Matrix& block) { return transposed_product(x, product(x, block)); },
      count, 1e-12);
}

TEST(Krylov, FindsTheLeadingAxesOfNarrowAndOfWideTables) {
  RandomStream random({5, 0}, Purpose::noise);
  for (const Index columns : {9, 37, 400}) {
    Matrix x = normal_matrix(120, columns, random);
    for_each_cell(x, [&](Index i, Index j) { x(i, j) *= j < 5 ? 14 - 2 * j : 1; });
    const Matrix exact = principal_axes(x, 5, 1e-12).vectors;
    const Matrix overlaps = transposed_product(exact, krylov_axes(x, 5));
    for_each_cell(overlaps, [&](Index i, Index j) {
      EXPECT_NEAR(std::abs(overlaps(i, j)), i == j ? 1 : 0, 1e-4) << columns;
    });
  }
}

TEST(Krylov, AxesBeyondTheRankAreZero) {
  RandomStream random({6, 0}, Purpose::noise);
  for (const Index rank : {0, 3, 20}) {
    const Matrix axes =
        krylov_axes(rank == 0 ? Matrix(2, 500) : normal_matrix(rank, 500, random), 30);
    const Matrix overlaps = transposed_product(axes, axes);
    for_each_cell(overlaps, [&](Index i, Index j) {
      EXPECT_NEAR(overlaps(i, j), i == j && i < rank ? 1 : 0, 1e-8) << rank;
    });
  }
}

}  // namespace
}  // namespace latentsweep::engine
