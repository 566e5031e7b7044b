// Random streams, dense algebra, scaling, generators, splits and grids.
#include <numbers>
#include <numeric>
#include <set>

#include "engine/core/grid.hpp"
#include "engine/noise/fit.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/scaling.hpp"
#include "engine/width/generators.hpp"
#include "engine/width/training.hpp"
#include "engine/width/trial_data.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using testing::check_property;
using testing::draw_up_to;
using testing::gaussian;
using testing::relative_error;

// The Kolmogorov–Smirnov statistic times √N; a right distribution exceeds 1.95 once in a thousand.
template <class Draw, class Cdf>
double kolmogorov(Draw draw, Cdf cdf) {
  std::vector<double> values(20000);
  std::generate(values.begin(), values.end(), draw);
  std::sort(values.begin(), values.end());
  std::vector<double> expected;
  std::vector<double> seen;
  for (const double value : values) {
    expected.push_back(cdf(value));
    seen.push_back((seen.size() + 0.5) / values.size());
  }
  return relative_error(seen, expected) * std::sqrt(values.size());
}

std::vector<double> covariance_eigenvalues(const Matrix& x) {
  std::vector<double> values =
      symmetric_spectrum(transposed_product(centred(x), centred(x))).values;
  for (double& value : values) value /= x.rows;
  return values;
}

TEST(RandomStream, DrawsFollowTheirDistributions) {
  RandomStream random({1, 0}, Purpose::noise);
  EXPECT_LT(kolmogorov([&] { return random.uniform(); }, [](double x) { return x; }), 1.95);
  EXPECT_LT(kolmogorov([&] { return random.normal(); },
                       [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }),
            1.95);
  EXPECT_LT(kolmogorov([&] { return random.laplace(); },
                       [](double x) { return x < 0 ? std::exp(x) / 2 : 1 - std::exp(-x) / 2; }),
            1.95);
  std::map<std::vector<Index>, int> orders;
  for (int draw = 0; draw < 6000; ++draw) ++orders[random.permutation(3)];
  EXPECT_EQ(orders.size(), 6U);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 120);
}

TEST(RandomStream, EveryPartOfItsIdentityMatters) {
  std::set<double> firsts;
  for (const std::uint64_t seed : {0ULL, 1ULL, 1ULL << 32}) {
    for (const Index trial : {0, 1}) {
      for (const Purpose purpose : {Purpose::weights, Purpose::training_data}) {
        RandomStream random({seed, trial}, purpose);
        const double branched = random.branch(1).uniform();
        firsts.insert({random.uniform(), random.branch(0).uniform(), branched});
        EXPECT_EQ(random.branch(1).uniform(), branched);
      }
    }
  }
  EXPECT_EQ(firsts.size(), 36U);
}

TEST(PrincipalAxes, FindPlantedOnesInTallWideAndLargeTables) {
  for (const auto& [rows, columns] : {std::pair{60, 7}, {9, 500}, {300, 280}}) {
    const Matrix axes = orthonormalised(gaussian(columns, 4, 1));
    Matrix scores = orthonormalised(gaussian(rows, 4, 2));
    multiply_columns(scores, std::vector<double>{8, 4, 2, 1});
    const Spectrum found = principal_axes(product(scores, transposed(axes)), 6, 1e-12);
    const double n = rows;
    ASSERT_LT(relative_error(found.values, std::vector{64 / n, 16 / n, 4 / n, 1 / n}), 1e-12);
    const Matrix cosines = transposed_product(found.vectors, axes);
    for (Index j = 0; j < 4; ++j) EXPECT_NEAR(std::abs(cosines(j, j)), 1, 1e-10);
  }
}

TEST(Scaling, WhitensManyColumnsWithinTheirRank) {
  constexpr Index kColumns = 260;
  RandomStream random({}, Purpose::sketch);
  for (const Index copies : {0, 3}) {
    Matrix x = normal_matrix(400, kColumns, random);
    for (Index i = 0; i < x.rows; ++i) {
      for (Index j = 0; j < copies; ++j) x(i, j) = x(i, 10 + j) - 2 * x(i, 20 + j);
    }
    EXPECT_EQ(has_full_rank(x, 1e-7), copies == 0);
    EXPECT_EQ(numerical_rank(x), kColumns - copies);
    const Spectrum white = principal_axes(Scaling(Scale::whiten, x).apply(x), kColumns, 1e-9);
    EXPECT_LT(relative_error(white.values, std::vector(kColumns - copies, 1.0)), 1e-9);
  }
}

TEST(Shared, MakesAValueOnceForEachKeyThatItHasRoomFor) {
  const Shared<int, int> squares(2);
  int made = 0;
  for (const int key : {3, 4, 3, 5, 4, 5}) {
    const auto square = [&] {
      ++made;
      return key * key;
    };
    EXPECT_EQ(squares.get(key, square), key * key);
  }
  EXPECT_EQ(made, 4);
}

TEST(Scaling, UsesTheTrainingRowsAlone) {
  const Matrix training(2, 2, {1, 7, 5, 7});
  const Matrix row(1, 2, {9, 8});
  EXPECT_EQ(Scaling(Scale::none, training).apply(row).values, row.values);
  EXPECT_EQ(Scaling(Scale::center, training).apply(row).values, (std::vector<double>{6, 1}));
  EXPECT_EQ(Scaling(Scale::standard, training).apply(row).values, (std::vector<double>{3, 0}));
  EXPECT_LT(
      relative_error(Scaling(Scale::whiten, training).apply(row).values, std::vector{3.0, 0.0}),
      1e-14);
}

TEST(Scaling, WhitensInAnyUnits) {
  check_property(30, [] {
    const Index columns = *rc::gen::inRange(1, 7);
    const Index stream = *rc::gen::inRange(0, 1000);
    Matrix x = product(gaussian(200, 12, stream), gaussian(12, columns, stream + 1));
    std::vector<double> units(columns);
    for (double& unit : units) unit = std::pow(10, *rc::gen::inRange(-9, 10));
    multiply_columns(x, units);
    for (const Scale method : {Scale::whiten, Scale::robust}) {
      const std::vector<double> variances = covariance_eigenvalues(Scaling(method, x).apply(x));
      RC_ASSERT(relative_error(variances, std::vector<double>(columns, 1)) < 1e-9);
    }
  });
}

TEST(Scaling, DropsTheNullDirectionOfAnAverageReferenceDespiteSpikes) {
  Matrix x = gaussian(4000, 5);
  for (double& value : x.values) value *= 30;
  x(10, 0) = x(20, 3) = 7e7;
  EXPECT_EQ(numerical_rank(x), 5);
  x = transposed(centred(transposed(x)));
  for (double& value : x.values) value = std::round(value * 100) / 100;
  EXPECT_EQ(numerical_rank(x), 4);

  const Matrix white = Scaling(Scale::robust, x).apply(x);
  EXPECT_LT(relative_error(covariance_eigenvalues(white), std::vector{1, 1, 1, 1, 0}), 1e-9);
  for (const double value : white.values) ASSERT_LT(std::abs(value), 7);
}

TEST(Mixing, IsWellConditionedAtAnySize) {
  for (const Index size : {1, 2, 3, 32}) {
    for (Index trial = 0; trial < 10; ++trial) {
      const Mixing mixing = Mixing::draw(size, {{1, trial}, Purpose::mixing});
      for (const Matrix& a : mixing.layers) {
        const std::vector<double> squares = symmetric_spectrum(transposed_product(a, a)).values;
        EXPECT_LE(squares.front(), 25 * squares.back());
      }
    }
  }
  const Mixing known{{Matrix(2, 2, {1, 2, 0, -5}), Matrix(2, 2, {1, 1, 0, 2})}};
  EXPECT_EQ(known.apply(Matrix(1, 2, {1, 1})).values, (std::vector<double>{2, -2}));
}

double tcl_density(double offset, double spread) {
  return std::exp(-std::pow(offset / (2 * spread), 2) / 2 - std::abs(offset) / (0.8 * spread)) /
         spread;
}

// The ideal r is log p(s|u)/p(s), and for these frames its loss is known to be 0.549.
TEST(Tcl, TheIdealScoreHasTheKnownLoss) {
  const TclDesign design = design_tcl(2, 5);
  const TclSample sample = sample_tcl(design, 50000, {{1, 0}, Purpose::training_data});
  double loss = 0;
  for (Index row = 0; row < sample.sources.rows; ++row) {
    std::vector<double> densities(5, 1);
    for (Index frame = 0; frame < 5; ++frame) {
      for (Index i = 0; i < 2; ++i) {
        densities[frame] *= tcl_density(sample.sources(row, i) - design.locations(frame, i),
                                        design.spreads(frame, i));
      }
    }
    const double marginal = std::accumulate(densities.begin(), densities.end(), 0.0) / 5;
    loss += std::log1p(marginal / densities[sample.frames[row]]) / 2;
    for (const double density : densities) loss += std::log1p(density / marginal) / 10;
  }
  EXPECT_NEAR(loss / sample.sources.rows, 0.549, 0.003);
}

// W holds the first two derivatives of each source's log density, as differences between frames.
TEST(Tcl, FramesVaryEnoughToIdentifyTheSources) {
  for (const auto& [latents, frames] :
       {std::pair{1, 3}, {2, 5}, {2, 8}, {3, 7}, {8, 17}, {8, 40}}) {
    const TclDesign design = design_tcl(latents, frames);
    const Matrix points = sample_tcl(design, 30, {{1, 0}, Purpose::training_data}).sources;
    for (Index row = 0; row < points.rows; ++row) {
      Matrix w(frames, Index{2} * latents);
      for (Index frame = 0; frame < frames; ++frame) {
        for (Index i = 0; i < latents; ++i) {
          const double offset = points(row, i) - design.locations(frame, i);
          const double c = design.spreads(frame, i);
          w(frame, i) = -offset / (4 * c * c) - std::copysign(1 / (0.8 * c), offset);
          w(frame, latents + i) = -1 / (4 * c * c);
        }
      }
      const std::vector<double> squares = covariance_eigenvalues(w);
      ASSERT_GT(squares.back(), 1e-12 * squares.front()) << latents << " " << frames;
    }
  }
}

TEST(Tcl, ASmallerSampleIsTheStartOfALargerOne) {
  WidthSettings settings{.generate = SourceModel::tcl,
                         .samples = 100,
                         .latents = 2,
                         .frames = 5,
                         .scale = Scale::none};
  const TrialData small = WidthData().of_trial(settings, {1, 3});
  settings.samples = 300;
  const TrialData large = WidthData().of_trial(settings, {1, 3});
  EXPECT_TRUE(std::ranges::equal(small.training.x, std::span(large.training.x).first(200)));
  EXPECT_EQ(small.held_out.x, large.held_out.x);
  EXPECT_NE(small.held_out.x[0], small.training.x[0]);
}

TEST(Split, GivesEqualFramesInTimeOrderAndSharesNoRow) {
  check_property(200, [] {
    using enum SplitMethod;
    SplitPlan plan{*rc::gen::element(blocked, random, ordered), 0, *rc::gen::inRange(2, 12), 0};
    plan.rows = 4 * plan.frames + *rc::gen::inRange(0, 900);
    plan.training_rows = most_training_rows(plan) -
                         *rc::gen::inRange<Index>(0, most_training_rows(plan) - plan.frames);
    const auto [training, held_out] = split_recording(plan, {{1, plan.rows}, Purpose::split});
    RC_ASSERT(std::ssize(training.rows) == plan.training_rows && !held_out.rows.empty());
    RC_ASSERT(std::ranges::is_sorted(training.rows) && std::ranges::is_sorted(training.frames));
    for (std::int32_t frame = 0; frame < plan.frames; ++frame) {
      const Index size = std::ranges::count(training.frames, frame);
      RC_ASSERT(std::abs(size * plan.frames - plan.training_rows) < plan.frames);
    }
    RC_ASSERT(held_out.frames.empty() == (plan.method == ordered));
    for (std::size_t i = 0; i < held_out.rows.size(); ++i) {
      const Index row = held_out.rows[i];
      const Index after = std::ranges::upper_bound(training.rows, row) - training.rows.begin();
      const Index before = std::max<Index>(0, after - 1);
      RC_ASSERT(row < plan.rows && training.rows[before] != row);
      if (plan.method == blocked) RC_ASSERT(row - training.rows[before] > 1);
      if (plan.method != ordered) RC_ASSERT(held_out.frames[i] == training.frames[before]);
    }
  });
}

TEST(Split, BlockedHoldsOutTheLastFifthOfEachFrame) {
  SplitPlan plan{SplitMethod::blocked, 200, 2, 0};
  plan.training_rows = default_training_rows(plan);
  const auto [training, held_out] = split_recording(plan, {{}, Purpose::split});
  ASSERT_EQ(training.rows.size(), 156U);
  ASSERT_EQ(held_out.rows.size(), 40U);
  EXPECT_EQ(training.rows[78], 100);
  EXPECT_EQ(held_out.rows[0], 80);
  EXPECT_EQ(held_out.rows[20], 180);
}

TEST(InitialWeights, FillEachLayersRange) {
  const kernels::ContrastiveShape shape{4, 2, 8, true, 25, 1};
  const std::vector<float> weights = initial_weights(shape, {{1, 0}, Purpose::weights});
  ASSERT_EQ(std::ssize(weights), shape.parameter_count());
  const auto largest = [&](Index first, Index count) {
    const auto [low, high] = std::ranges::minmax(std::span(weights).subspan(first, count));
    return std::max(-low, high);
  };
  EXPECT_NEAR(largest(0, 125), 0.48, 0.02);
  EXPECT_NEAR(largest(125, 52), 0.19, 0.01);
  EXPECT_NEAR(largest(shape.scorer_offset(1), 250), 0.32, 1.0 / 3 - 0.32);
}

TEST(GplvmStart, InducingPointsAreDistinctWhereTheScoresAreNot) {
  Matrix y(12, 2);
  for (Index n = 0; n < 12; ++n) {
    const Index level = n / 2;
    y(n, 0) = n % 2 == 0 ? 100 : -100;
    y(n, 1) = level;
  }
  const kernels::GplvmShape shape{12, 2, 1, 6};
  const std::vector<double> start =
      starting_parameters(normalised(y), shape, {{1, 0}, Purpose::inducing_points});
  for (Index n = 0; n < 12; ++n) EXPECT_NEAR(start[n], y(n, 0) / 100, 1e-12);
  std::vector<double> z(start.begin() + shape.z_offset(), start.begin() + shape.s_offset());
  std::sort(z.begin(), z.end());
  for (Index m = 1; m < 6; ++m) EXPECT_GE(z[m] - z[m - 1], 1e-3);
}

TEST(LinesAlong, JoinJustThePointsThatDifferOnlyOnTheAxis) {
  check_property(100, [] {
    // Part of a grid, in any order.
    std::vector<WidthSettings> grid;
    for (const Index k : random_rows(24, draw_up_to(24), {{1, draw_up_to(1000)}, Purpose::split})) {
      grid.push_back({.width = 1 + k % 4, .steps = 1 + k / 4 % 3, .depth = 1 + k / 12});
    }
    std::vector<std::vector<Index>> expected;
    for (Index point = 0; point < std::ssize(grid); ++point) {
      std::vector<Index> line;
      for (Index width = 1; width <= 4; ++width) {
        WidthSettings wanted = grid[point];
        wanted.width = width;
        const auto found = std::ranges::find(grid, wanted);
        if (found != grid.end()) line.push_back(found - grid.begin());
      }
      if (std::ranges::min(line) == point) expected.push_back(line);
    }
    RC_ASSERT(lines_along(grid, &WidthSettings::width) == expected);
  });
}

}  // namespace
}  // namespace latentsweep::engine
