// The GPLVM and the probes on a card: every path against the reference, and what the host asks for.
#include <gtest/gtest.h>

#include <cstdlib>

#include "bench/kernels/random_problems.hpp"
#include "engine/core/pacing.hpp"
#include "engine/noise/fit.hpp"
#include "engine/noise/frozen_model.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;

constexpr GplvmShape kSmall{12, 3, 2, 4};

struct Problems {
  Problems(const GplvmShape& shape, const ObservedCells& cells, int count) {
    for (int seed = 1; seed <= count; ++seed) {
      RandomGplvm& one = data.emplace_back(shape, cells, seed);
      one.jitter = 0.01;
      for (Index q = 0; q < shape.latents; ++q) {  // or Ψ2 underflows in many dimensions
        one.parameters[shape.lengthscale_offset() + q] *= std::sqrt(shape.latents);
      }
    }
  }

  std::vector<GplvmProblem> list() const {
    std::vector<GplvmProblem> problems;
    problems.reserve(data.size());
    for (const RandomGplvm& one : data) problems.push_back(one.problem());
    return problems;
  }

  std::vector<RandomGplvm> data;
};

// Each chunk, the largest tile in shared memory and one beyond it, and more than 32 slabs.
TEST(CudaGplvm, EveryPathHasTheGradientOfTheReferenceOnTheSmallestCard) {
  const emulator::ScopedSetup machine({{{emulator::Architecture::t4}}});
  for (const GplvmShape& shape : {GplvmShape{33, 9, 16, 80},
                                  {35, 2, 11, 81},
                                  {34, 3, 23, 82},
                                  {70, 17, 10, 50},
                                  {8500, 2, 1, 3}}) {
    ObservedCells gaps{{0, 1, shape.columns}, {}};
    for (Index i = 0; i < 2 * shape.rows; ++i) gaps.observed.push_back(i % 9 != 0);
    for (const ObservedCells& cells : {ObservedCells::all(shape), gaps}) {
      const Problems problems(shape, cells, 1);
      const ElboValue ours = open_cuda(0)->gplvm(shape, cells, problems.list())->elbo()[0];
      const ElboValue theirs = open_reference()->gplvm(shape, cells, problems.list())->elbo()[0];
      EXPECT_NEAR(ours.elbo / theirs.elbo, 1, 1e-10) << shape.rows << " rows";
      EXPECT_LT(relative_error(ours.gradient, theirs.gradient), 1e-9) << shape.rows << " rows";
    }
  }
}

class SmallAlgebra : public ::testing::Test {
  void SetUp() override { ::setenv("LATENTSWEEP_SMALL_ALGEBRA", "1", 1); }
  void TearDown() override { ::unsetenv("LATENTSWEEP_SMALL_ALGEBRA"); }
};

// A T4 has room for 51 inducing points.
TEST_F(SmallAlgebra, HasTheGradientOfTheReferenceWithoutALibrary) {
  const emulator::ScopedSetup machine({{{emulator::Architecture::t4}}});
  for (const GplvmShape& shape :
       {GplvmShape{9, 1, 1, 1}, {33, 23, 3, 7}, {40, 5, 10, 51}, {40, 5, 10, 53}}) {
    const ObservedCells cells = random_cells(shape, 1, 3);
    Problems problems(shape, cells, 2);
    problems.data[1].jitter = -10;
    emulator::reset_counts();
    const std::vector<ElboValue> ours = open_cuda(0)->gplvm(shape, cells, problems.list())->elbo();
    const ElboValue theirs = open_reference()->gplvm(shape, cells, problems.list())->elbo()[0];
    EXPECT_NEAR(ours[0].elbo / theirs.elbo, 1, 1e-10) << shape.inducing;
    EXPECT_LT(relative_error(ours[0].gradient, theirs.gradient), 1e-9) << shape.inducing;
    EXPECT_TRUE(std::isnan(ours[1].elbo));
    EXPECT_EQ(emulator::counts().matrices == 0, shape.inducing <= 51);
  }
}

TEST_F(SmallAlgebra, AnEvaluationWithItsStepIsOneLaunch) {
  const emulator::ScopedSetup machine;
  const ObservedCells cells = ObservedCells::all(kSmall);
  Problems problems(kSmall, cells, 3);
  problems.data[0].jitter = -10;
  const auto ours = open_cuda(0)->gplvm(kSmall, cells, problems.list());
  const auto theirs = open_reference()->gplvm(kSmall, cells, problems.list());
  for (const Index evaluations : {3, 7}) {  // the second call has a slot fewer
    emulator::reset_counts();
    ours->optimise(evaluations, 100);
    theirs->optimise(evaluations, 100);
    EXPECT_EQ(emulator::counts().launches, evaluations);
  }
  EXPECT_LT(relative_error(ours->parameters(2), theirs->parameters(2)), 1e-8);
}

// It runs until the history is full, when a step takes the most dot products.
TEST(CudaGplvm, AStepSplitBetweenBlocksFollowsTheReference) {
  constexpr GplvmShape kLong{1030, 2, 16, 2};
  const ObservedCells cells = ObservedCells::all(kLong);
  Problems problems(kLong, cells, 2);
  problems.data[0].jitter = -10;
  const auto ours = open_cuda(0)->gplvm(kLong, cells, problems.list());
  const auto theirs = open_reference()->gplvm(kLong, cells, problems.list());
  const std::vector<LbfgsState> states = ours->optimise(16, 12);
  const LbfgsState expected = theirs->optimise(16, 12)[1];
  EXPECT_EQ(states[0].status, LbfgsStatus::failed);
  EXPECT_GT(expected.pairs, kLbfgsHistory);
  EXPECT_EQ(states[1].status, expected.status);
  EXPECT_EQ(states[1].evaluations, expected.evaluations);
  EXPECT_LT(relative_error(ours->parameters(1), theirs->parameters(1)), 1e-8);
}

TEST(CudaGplvm, FinishedProblemsCostNothingAndChangeNoBitOfTheOthers) {
  const emulator::ScopedSetup machine;
  const ObservedCells cells{{0, 1, kSmall.columns}, std::vector<std::uint8_t>(2 * kSmall.rows, 1)};
  const auto fit = [&](const std::vector<GplvmProblem>& problems, Index watched) {
    const auto batch = open_cuda(0)->gplvm(kSmall, cells, problems);
    batch->optimise(2, 100);
    emulator::reset_counts();
    batch->optimise(3, 100);
    const emulator::Counts counts = emulator::counts();
    return std::pair(counts, batch->parameters(watched));
  };
  Problems problems(kSmall, cells, 4);
  const auto [crowded, among_running] = fit(problems.list(), 2);
  for (const int k : {0, 1, 3}) problems.data[k].jitter = -10;
  const auto [compacted, among_finished] = fit(problems.list(), 2);
  const auto [alone, by_itself] = fit({problems.data[2].problem()}, 0);
  EXPECT_EQ(among_running, by_itself);
  EXPECT_EQ(among_finished, by_itself);
  EXPECT_GT(alone.blocks * alone.matrices, 0);
  EXPECT_EQ(compacted.blocks, alone.blocks);
  EXPECT_EQ(compacted.matrices, alone.matrices);
  EXPECT_EQ(crowded.blocks, 4 * alone.blocks);
  EXPECT_EQ(crowded.matrices, 4 * alone.matrices);
}

TEST(CudaGplvm, TheHostWaitsLessThanOnceInTenIterations) {
  const emulator::ScopedSetup machine;
  constexpr Index kIterations = 120;
  const ObservedCells cells = ObservedCells::all(kSmall);
  const Problems problems(kSmall, cells, 1);
  Index waits = 0;  // up to the last report, so without those for freeing memory
  const auto fits =
      engine::fit_gplvms(*open_cuda(0), kSmall, cells, problems.list(), {kIterations},
                         [&](double /*done*/) { waits = emulator::counts().synchronisations; });
  ASSERT_EQ(fits[0].status, engine::TrialStatus::ok);
  EXPECT_GT(waits, 0);
  EXPECT_LE(10 * waits, fits[0].iterations);
}

TEST(CudaGplvm, MoreTrialsTakeNoMoreWaitsOrBatches) {
  const ObservedCells cells = ObservedCells::all(kSmall);
  const auto counts_for = [&](int trials) {
    const emulator::ScopedSetup machine;
    const auto backend = open_cuda(0);
    const Problems data(kSmall, cells, trials);
    const std::vector<GplvmProblem> problems = data.list();
    const auto fits =
        engine::fit_gplvms(*backend, kSmall, cells, problems, {1}, [](double /*done*/) {});
    const auto models = engine::freeze(*backend, kSmall, cells, engine::as_fitted(problems, fits));
    EXPECT_EQ(models.back().kernel_variance,
              fits.back().parameters[kSmall.kernel_variance_offset()]);
    return emulator::counts();
  };
  const emulator::Counts one = counts_for(1);
  const emulator::Counts five = counts_for(5);
  EXPECT_EQ(five.synchronisations, one.synchronisations);
  EXPECT_EQ(five.allocations, one.allocations);
}

// A thousand problems, each a millisecond a step on a core, on cards 5 to 500 times as fast.
TEST(Pace, CallsOfACardGrowToAQuarterOfASecondAndStayUnderOne) {
  for (const double step_seconds : {0.2, 0.02, 0.002}) {
    engine::Pace pace(1e-3, 1000, {"card", "", 1 << 30, 1000, 4});
    for (int call = 0; call < 3; ++call) {
      EXPECT_LT(pace.steps() * step_seconds, 1);
      pace.record(pace.steps(), pace.steps() * step_seconds);
    }
    EXPECT_GT(pace.steps() * step_seconds, 0.19);
    pace.record(pace.steps(), 1000);
    EXPECT_EQ(pace.steps(), 1);
  }
}

// A network this large gets so few turns a launch that its searches span several.
TEST(CudaProbes, ASearchResumesInTheNextLaunch) {
  const emulator::ScopedSetup machine;
  const MlpShape inner{2, 800, 2, 2, Activation::tanh};
  const ProbeShape shape{inner, inner, 1};
  Draws draws(3);
  std::vector<double> weights(inner.parameter_count());
  for (double& weight : weights) weight = draws.uniform(-0.1, 0.1);
  std::vector<double> outer(weights.rbegin(), weights.rend());
  const std::vector<double> point{0.3, -0.2};
  const std::vector<double> steps{0.05};
  const std::vector<ProbeProblem> problems{{weights, outer, point}};
  const ProbeResult ours = open_cuda(0)->probe(shape, steps, problems)[0];
  const ProbeResult theirs = open_reference()->probe(shape, steps, problems)[0];
  EXPECT_GT(emulator::counts().launches, 2);
  ASSERT_EQ(theirs.pairs[0].status, ProbeStatus::converged);
  EXPECT_EQ(ours.pairs[0].status, ProbeStatus::converged);
  EXPECT_NEAR(ours.pairs[0].gamma / theirs.pairs[0].gamma, 1, 1e-6);
  EXPECT_NEAR(ours.points[0].leakage, theirs.points[0].leakage, 1e-9);
}

}  // namespace
}  // namespace latentsweep::testing
