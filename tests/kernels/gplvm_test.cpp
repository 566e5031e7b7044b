#include <tbb/task_arena.h>

#include "bench/kernels/random_problems.hpp"
#include "kernels/devices.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;

constexpr GplvmShape kOdd{19, 5, 3, 7};

std::unique_ptr<GplvmBatch> batch_for(const Backend& backend, const GplvmShape& shape,
                                      const ObservedCells& cells,
                                      const std::vector<RandomGplvm>& data) {
  std::vector<GplvmProblem> problems;
  problems.reserve(data.size());
  for (const auto& one : data) problems.push_back(one.problem());
  return backend.gplvm(shape, cells, problems);
}

// The largest error of any block of the gradient, each against its own scale.
double gradient_error(const GplvmShape& shape, std::span<const double> actual,
                      std::span<const double> expected) {
  if (actual.size() != expected.size()) return INFINITY;
  const std::vector<Index> edges{0,
                                 shape.z_offset(),
                                 shape.s_offset(),
                                 shape.lengthscale_offset(),
                                 shape.kernel_variance_offset(),
                                 shape.noise_variance_offset(),
                                 shape.parameter_count()};
  double error = 0;
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    const Index size = edges[i + 1] - edges[i];
    error = std::max(
        error, relative_error(actual.subspan(edges[i], size), expected.subspan(edges[i], size)));
  }
  return error;
}

double error_against_reference(const Backend& backend, const GplvmShape& shape, Index patterns) {
  const ObservedCells cells = random_cells(shape, patterns);
  std::vector<RandomGplvm> data{{shape, cells, 1}, {shape, cells, 2}};
  // Random inducing points may nearly coincide, and this measures the arithmetic, not Kmm.
  data[0].jitter = 0.01;
  data[1].jitter = 0.02;
  const auto actual = batch_for(backend, shape, cells, data);
  const auto expected = batch_for(*open_reference(), shape, cells, data);
  const auto [our_psi, their_psi] = std::pair(actual->psi(), expected->psi());
  const auto [ours, theirs] = std::pair(actual->elbo(), expected->elbo());
  double error = 0;
  for (const int k : {0, 1}) {
    error = std::max({error, relative_error(our_psi[k].psi0, their_psi[k].psi0),
                      relative_error(our_psi[k].psi1, their_psi[k].psi1),
                      relative_error(our_psi[k].psi2, their_psi[k].psi2),
                      relative_error(std::vector{ours[k].elbo}, std::vector{theirs[k].elbo}),
                      relative_error(std::vector{ours[k].kl}, std::vector{theirs[k].kl}),
                      gradient_error(shape, ours[k].gradient, theirs[k].gradient)});
  }
  return error;
}

using Gplvm = BackendTest;

TEST_P(Gplvm, GradientMatchesFiniteDifferences) {
  constexpr GplvmShape kShape{9, 5, 3, 5};
  constexpr double kStep = 1e-5;
  for (const Index patterns : {1, 2, 3}) {
    const ObservedCells cells = random_cells(kShape, patterns, patterns == 2 ? 7 : 0);
    const RandomGplvm base(kShape, cells, 3);
    std::vector<RandomGplvm> moved;
    for (Index i = 0; i < kShape.parameter_count(); ++i) {
      moved.emplace_back(base).parameters[i] += kStep;
      moved.emplace_back(base).parameters[i] -= kStep;
    }
    const auto values = batch_for(*backend_, kShape, cells, moved)->elbo();
    std::vector<double> differences;
    for (std::size_t k = 0; k < values.size(); k += 2) {
      differences.push_back((values[k].elbo - values[k + 1].elbo) / (2 * kStep));
    }
    const auto gradient = batch_for(*backend_, kShape, cells, {base})->elbo()[0].gradient;
    EXPECT_LT(gradient_error(kShape, gradient, differences), 1e-6) << patterns << " patterns";
  }
}

TEST_P(Gplvm, HiddenColumnsAreZerosButForTheirSquares) {
  constexpr GplvmShape kWider{kOdd.rows, kOdd.columns + 6, kOdd.latents, kOdd.inducing};
  const ObservedCells cells = random_cells(kOdd, 1, 6);
  const RandomGplvm narrow(kOdd, cells, 4);
  RandomGplvm padded = narrow;
  padded.hidden_squares = 0;
  for (Index n = kOdd.rows; n > 0; --n)
    padded.y.insert(padded.y.begin() + n * kOdd.columns, 6, 0.0);
  const double whole =
      batch_for(*backend_, kWider, ObservedCells::all(kWider), {padded})->elbo()[0].elbo;
  EXPECT_NEAR(batch_for(*backend_, kOdd, cells, {narrow})->elbo()[0].elbo,
              whole - narrow.hidden_squares / (2 * narrow.parameters[kOdd.noise_variance_offset()]),
              1e-8);
}

// The first step is along the gradient, so it shows that.
TEST_P(Gplvm, SplitPrecisionRoundsLittleAndEndsInFloat64) {
  double most_rounding = 0;
  for (const GplvmShape shape : {GplvmShape{150, 5, 3, 7}, GplvmShape{19, 2, 11, 9}}) {
    const ObservedCells cells = ObservedCells::all(shape);
    std::vector<RandomGplvm> data{{shape, cells, 1}};
    data[0].jitter = 0.01;
    for (Index q = 0; q < shape.latents; ++q)
      data[0].parameters[shape.lengthscale_offset() + q] *= std::sqrt(shape.latents);
    data[0].parameters[0] = 60;  // a row whose Ψ1 is beyond float32
    const auto split = batch_for(*backend_, shape, cells, data);
    const auto exact = batch_for(*open_reference(), shape, cells, data);
    LbfgsLimit limit(1);
    limit.rounded = true;
    const double first = exact->optimise(1, 1)[0].value;
    const double error = std::abs(split->optimise(1, limit)[0].value / first - 1);
    EXPECT_LT(error, 1e-6);
    most_rounding = std::max(most_rounding, error);

    const LbfgsState end = split->optimise(30, limit)[0];
    exact->optimise(30, 1);
    EXPECT_EQ(end.status, LbfgsStatus::iteration_limit);
    EXPECT_NEAR(end.value / -split->elbo()[0].elbo, 1, 1e-12);
    const auto moved = [&](std::vector<double> parameters) {
      for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i] -= data[0].parameters[i];
      return parameters;
    };
    EXPECT_LT(gradient_error(shape, moved(split->parameters(0)), moved(exact->parameters(0))),
              1e-4);
  }
  // One value's roundings may cancel by chance.
  EXPECT_EQ(most_rounding > 1e-13, backend_->info().name != "reference");
}

TEST_P(Gplvm, ARowWithNoCellsAddsOnlyItsKl) {
  constexpr GplvmShape kShorter{kOdd.rows - 1, kOdd.columns, kOdd.latents, kOdd.inducing};
  ObservedCells cells = ObservedCells::all(kOdd);
  cells.observed.front() = 0;
  const std::vector<RandomGplvm> masked{{kOdd, cells, 4}};
  std::vector<RandomGplvm> without = masked;
  const auto drop = [](std::vector<double>& values, Index first, Index count) {
    values.erase(values.begin() + first, values.begin() + first + count);
  };
  drop(without[0].y, 0, kOdd.columns);
  drop(without[0].parameters, kOdd.s_offset(), kOdd.latents);
  drop(without[0].parameters, 0, kOdd.latents);
  const ElboValue a = batch_for(*backend_, kOdd, cells, masked)->elbo()[0];
  const ElboValue b =
      batch_for(*backend_, kShorter, ObservedCells::all(kShorter), without)->elbo()[0];
  EXPECT_NEAR(a.elbo + a.kl, b.elbo + b.kl, 1e-9);
  EXPECT_GT(a.kl, b.kl);
}

TEST_P(Gplvm, AFailingProblemEndsAlone) {
  const ObservedCells cells = ObservedCells::all(kOdd);
  std::vector<RandomGplvm> data{{kOdd, cells, 5}, {kOdd, cells, 6}, {kOdd, cells, 7}};
  const auto healthy = batch_for(*backend_, kOdd, cells, data)->optimise(6, 50);
  data[0].jitter = -10;
  data[2].parameters[kOdd.z_offset() + 1] = std::numeric_limits<double>::quiet_NaN();
  const auto batch = batch_for(*backend_, kOdd, cells, data);
  const auto values = batch->elbo();
  const auto states = batch->optimise(6, 50);
  for (const int k : {0, 2}) {
    EXPECT_TRUE(std::isnan(values[k].elbo));
    EXPECT_EQ(states[k].status, LbfgsStatus::failed);
  }
  EXPECT_EQ(states[1].status, LbfgsStatus::running);
  EXPECT_EQ(states[1].value, healthy[1].value);
}

TEST_P(Gplvm, OptimisingRaisesTheElboHoweverItIsCutIntoCalls) {
  const ObservedCells cells = ObservedCells::all(kOdd);
  const std::vector<RandomGplvm> data{{kOdd, cells, 8}};
  const auto whole = batch_for(*backend_, kOdd, cells, data);
  const auto cut = batch_for(*backend_, kOdd, cells, data);
  const double start = whole->elbo()[0].elbo;
  const LbfgsState state = whole->optimise(40, 15)[0];
  for (int call = 0; call < 8; ++call) {
    cut->optimise(5, 15);
    cut->elbo();
  }
  EXPECT_EQ(state.status, LbfgsStatus::iteration_limit);
  EXPECT_EQ(state.iterations, 15);
  EXPECT_GT(-state.value, start + 20);
  EXPECT_NEAR(whole->elbo()[0].elbo, -state.value, 1e-9);
  EXPECT_EQ(whole->parameters(0), cut->parameters(0));
}

LATENTSWEEP_TEST_ON(Gplvm, backend_names());

using TunedGplvm = BackendTest;

constexpr GplvmShape kChunked{4201, 3, 4, 3};

TEST_P(TunedGplvm, MatchesTheReferenceAtTheEdgesOfEachTile) {
  const std::vector<std::pair<GplvmShape, Index>> cases{
      {{2, 1, 1, 1}, 1},   {{1100, 3, 2, 5}, 1},  {{129, 70, 10, 17}, 1}, {{33, 2, 5, 67}, 1},
      {{17, 9, 33, 3}, 1}, {{150, 11, 3, 9}, 11}, {{65, 7, 4, 33}, 2}};
  for (const auto& [shape, patterns] : cases) {
    EXPECT_LT(error_against_reference(*backend_, shape, patterns), 1e-8) << shape.rows << " rows";
  }
}

// The CPU keeps the terms of Ψ2 between its passes up to 8 MiB, and this shape has more.
TEST_P(TunedGplvm, MatchesTheReferenceWhereTermsAreComputedTwice) {
  if (GetParam() == "cuda") GTEST_SKIP() << "every other shape tests that on a card";
  for (const Index patterns : {1, 2}) {
    EXPECT_LT(error_against_reference(*backend_, {390, 2, 5, 64}, patterns), 1e-8) << patterns;
  }
}

TEST_P(TunedGplvm, MatchesTheReferenceAtRandomShapes) {
  check_property(15, [&] {
    const GplvmShape shape{4 + draw_up_to(80), 2 + draw_up_to(12), draw_up_to(7), draw_up_to(20)};
    RC_ASSERT(error_against_reference(*backend_, shape, draw_up_to(3)) < 1e-8);
  });
}

TEST_P(TunedGplvm, OptimisingFollowsTheReference) {
  const ObservedCells cells = random_cells(kOdd, 2);
  const std::vector<RandomGplvm> data{{kOdd, cells, 9}, {kOdd, cells, 10}};
  const auto actual = batch_for(*backend_, kOdd, cells, data);
  const auto expected = batch_for(*open_reference(), kOdd, cells, data);
  const auto ours = actual->optimise(16, 100);
  const auto theirs = expected->optimise(16, 100);
  for (const int k : {0, 1}) {
    EXPECT_EQ(ours[k].iterations, theirs[k].iterations);
    EXPECT_NEAR(ours[k].value, theirs[k].value, 1e-6);
    EXPECT_LT(relative_error(actual->parameters(k), expected->parameters(k)), 1e-6);
  }
}

// L-BFGS's vectors are cut into chunks at this length. The reference sums each dot product whole.
TEST_P(TunedGplvm, OptimisingLongVectorsFollowsTheReference) {
  if (GetParam() == "cuda") GTEST_SKIP() << "a card does not cut them";
  const ObservedCells cells = ObservedCells::all(kChunked);
  const std::vector<RandomGplvm> data{{kChunked, cells, 12}};
  const auto actual = batch_for(*backend_, kChunked, cells, data);
  const auto expected = batch_for(*open_reference(), kChunked, cells, data);
  const double start = -expected->elbo()[0].elbo;
  actual->optimise(5, 100);
  const double end = expected->optimise(5, 100)[0].value;
  EXPECT_LT(end, start);
  EXPECT_NEAR(actual->elbo()[0].elbo, -end, 1e-6);
  EXPECT_LT(relative_error(actual->parameters(0), expected->parameters(0)), 1e-6);
}

TEST_P(TunedGplvm, TheThreadCountChangesNoBit) {
  const GplvmShape shape = GetParam() == "cuda" ? GplvmShape{1100, 3, 2, 5} : kChunked;
  const ObservedCells cells = ObservedCells::all(shape);
  const std::vector<RandomGplvm> data{{shape, cells, 11}};
  const auto fitted = [&](int threads) {
    const auto batch = batch_for(*backend_, shape, cells, data);
    tbb::task_arena(threads).execute([&] { batch->optimise(4, 100); });
    return batch->parameters(0);
  };
  EXPECT_EQ(fitted(1), fitted(2));
}

LATENTSWEEP_TEST_ON(TunedGplvm, tuned_backend_names());

}  // namespace
}  // namespace latentsweep::testing
