#include "engine/noise/frozen_model.hpp"

#include <gmock/gmock.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/noise/fit.hpp"
#include "engine/noise/generators.hpp"
#include "engine/noise/noise_study.hpp"
#include "engine/noise/subset_divergence.hpp"
#include "engine/numerics/metrics.hpp"
#include "host/report/noise/findings.hpp"
#include "host/store/damage.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using engine::FrozenGplvm;
using engine::Latents;
using engine::Matrix;
using engine::SubsetDivergence;
using kernels::GplvmShape;
using kernels::ObservedCells;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::StrEq;
using ::testing::ThrowsMessage;

std::vector<Index> range(Index first, Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

Latents place_on_cpu(const FrozenGplvm& model, const Matrix& rows) {
  return place_rows(model, rows, *kernels::open_cpu());
}

// `latent` holds Q means and then Q variances, as does `gradient`.
double row_bound(const FrozenGplvm& model, std::span<const double> row, std::vector<double> latent,
                 std::span<double> gradient) {
  const Matrix rows(1, std::ssize(row), {row.begin(), row.end()});
  kernels::PlacementProblem problem = placement_problem(model, rows);
  problem.iteration_limit = 0;
  const std::span both(latent);
  double bound = 0;
  kernels::open_cpu()->place(
      problem, {both.first(both.size() / 2), both.last(both.size() / 2), {&bound, 1}, gradient});
  return bound;
}

// 120 generated rows fitted to convergence, and 120 more that the fit has not seen.
struct ClusterFit {
  static constexpr GplvmShape kShape{120, 12, 3, 12};

  ClusterFit() {
    const engine::Observed table = engine::generate_clusters(2 * kShape.rows, {1, 0});
    classes = table.labels.classes;
    training = select_rows(table.x, range(0, kShape.rows));
    held_out = select_rows(table.x, range(kShape.rows, kShape.rows));
    const auto backend = kernels::open_cpu();
    const ObservedCells cells = ObservedCells::all(kShape);
    std::vector<double> parameters =
        starting_parameters(training, kShape, {{}, engine::Purpose::inducing_points});
    kernels::GplvmProblem problem{training.values, parameters, engine::kKernelJitter};
    const auto batch = backend->gplvm(kShape, cells, {&problem, 1});
    batch->optimise(10000, 5000);
    parameters = batch->parameters(0);
    problem.parameters = parameters;
    model = engine::freeze(*backend, kShape, cells, {&problem, 1})[0];
  }

  std::vector<std::int32_t> classes;
  Matrix training;
  Matrix held_out;
  FrozenGplvm model;
};

const ClusterFit& cluster_fit() {
  static const ClusterFit fit;
  return fit;
}

// q(U) is optimal, so at any parameters a training row's bound has the collapsed ELBO's gradient.
TEST(Placement, RowGradientMatchesFiniteDifferencesAndTheReferenceElbo) {
  check_property(30, [] {
    const GplvmShape shape{draw_up_to(9), draw_up_to(6), draw_up_to(4), draw_up_to(7)};
    engine::RandomStream random({1, draw_up_to(1000)}, engine::Purpose::noise);
    std::vector<double> parameters = normal_matrix(1, shape.parameter_count(), random).values;
    for (Index i = shape.s_offset(); i < shape.parameter_count(); ++i) {
      parameters[i] = random.uniform(0.2, 1.5);
    }
    Matrix y = normal_matrix(shape.rows, shape.columns, random);
    Matrix rows = y;
    ObservedCells cells{{0}, {}};
    for (Index first = 0; first < shape.columns; first = cells.first_column.back()) {
      cells.first_column.push_back(first + 1 + random.below(shape.columns - first));
      for (Index n = 0; n < shape.rows; ++n) {
        cells.observed.push_back(n == 0 || random.uniform() < 0.6);
        for (Index d = first; cells.observed.back() == 0 && d < cells.first_column.back(); ++d) {
          y(n, d) = 0;
          rows(n, d) = kMissing;
        }
      }
    }
    const kernels::GplvmProblem problem{y.values, parameters, 1e-3};
    const FrozenGplvm model = engine::load_frozen_gplvm(
        keep(engine::freeze(*kernels::open_cpu(), shape, cells, {&problem, 1})[0]));
    const std::vector<double> whole =
        kernels::open_reference()->gplvm(shape, cells, {&problem, 1})->elbo()[0].gradient;
    for (Index n = 0; n < shape.rows; ++n) {
      std::vector<double> latent;
      std::vector<double> expected;
      for (const Index offset : {GplvmShape::mu_offset(), shape.s_offset()}) {
        for (const Index i : range(offset + n * shape.latents, shape.latents)) {
          latent.push_back(parameters[i]);
          expected.push_back(whole[i]);
        }
      }
      std::vector<double> gradient(latent.size());
      std::vector<double> differences;
      for (std::size_t i = 0; i < latent.size(); ++i) {
        const auto moved = [&](double step) {
          std::vector<double> point = latent;
          point[i] += step;
          return row_bound(model, rows.row(n), point, gradient);
        };
        differences.push_back((moved(1e-5) - moved(-1e-5)) / 2e-5);
      }
      row_bound(model, rows.row(n), latent, gradient);
      RC_ASSERT(relative_error(gradient, expected) < 1e-8);
      RC_ASSERT(relative_error(gradient, differences) < 1e-6);
    }
  });
}

TEST(Placement, TrainingRowsStayWhereTheFitLeftThem) {
  const ClusterFit& fit = cluster_fit();
  const Latents placed = place_on_cpu(fit.model, fit.training);
  EXPECT_LT(relative_error(placed.means.values, fit.model.training.means.values), 1e-3);
  // 0.01 nats for the whole table holds each variance too, however small.
  EXPECT_LT(matched_divergence(fit.model.training, placed), 0.01);
}

TEST(Placement, HeldOutRowsLandInTheirClusters) {
  const ClusterFit& fit = cluster_fit();
  Matrix rows = fit.held_out;
  for (Index n = 0; n < rows.rows; n += 2) rows(n, n % 11) = kMissing;
  Matrix known = fit.model.training.means;
  Matrix placed = place_on_cpu(fit.model, rows).means;
  std::vector<double> relevance = fit.model.lengthscales;
  for (double& value : relevance) value = 1 / value;
  multiply_columns(known, relevance);
  multiply_columns(placed, relevance);
  const std::vector<Index> nearest = nearest_rows(known, placed, 1);
  Index wrong = 0;
  for (Index n = 0; n < rows.rows; ++n) {
    wrong += fit.classes[nearest[n]] != fit.classes[known.rows + n];
  }
  EXPECT_LE(wrong, 2);
}

TEST(Placement, FewerCellsGiveLargerVariancesAndNoneGivesThePrior) {
  const ClusterFit& fit = cluster_fit();
  Matrix rows = fit.held_out;
  const Latents complete = place_on_cpu(fit.model, rows);
  for (Index n = 0; n < rows.rows; ++n) std::fill_n(rows.row(n).begin(), n == 0 ? 12 : 8, kMissing);
  const Latents partial = place_on_cpu(fit.model, rows);
  EXPECT_THAT(std::vector(partial.means.row(0).begin(), partial.means.row(0).end()), Each(0.0));
  for (const double variance : partial.variances.row(0)) EXPECT_EQ(variance, 1);
  for (Index n = 0; n < rows.rows; ++n) {
    double growth = 1;
    for (Index q = 0; q < 3; ++q) growth *= partial.variances(n, q) / complete.variances(n, q);
    EXPECT_GT(growth, 1) << n;
  }
}

TEST(Placement, ResultsDependOnNeitherStorageNorThreadsNorOtherRows) {
  const ClusterFit& fit = cluster_fit();
  const Latents all = place_on_cpu(fit.model, fit.held_out);
  const FrozenGplvm loaded = engine::load_frozen_gplvm(keep(fit.model));
  const std::vector<Index> chosen = {77, 3, 3, 118};
  Latents few;
  tbb::task_arena(1).execute(
      [&] { few = place_on_cpu(loaded, select_rows(fit.held_out, chosen)); });
  EXPECT_EQ(few.means.values, select_rows(all.means, chosen).values);
  EXPECT_EQ(few.variances.values, select_rows(all.variances, chosen).values);
  EXPECT_EQ(place_on_cpu(loaded, Matrix(0, 12)).means.rows, 0);
}

TEST(Placement, RefusesDamagedModels) {
  const FrozenGplvm& model = cluster_fit().model;
  const engine::Arrays sound = keep(model);
  for (const auto& entry : sound) {
    const std::string& name = entry.first;
    engine::Arrays kept = sound;
    const auto load = [&] { engine::load_frozen_gplvm(kept); };
    auto& values = std::get<std::vector<double>>(kept[name].values);
    values.back() = kMissing;
    EXPECT_THAT(load, ThrowsMessage<engine::DamagedModel>(StrEq(name)));
    ++kept[name].shape.back();
    values.assign(values.size() / entry.second.shape.back() * kept[name].shape.back(), 1);
    EXPECT_THAT(load, ThrowsMessage<engine::DamagedModel>(StartsWith("gplvm_")));
    kept.erase(name);
    EXPECT_THAT(load, ThrowsMessage<engine::DamagedModel>(StrEq(name)));
  }
  EXPECT_THAT(host::damaged_array(engine::DamagedModel("gplvm_weights")).what(),
              ContainsRegex("gplvm_weights.* wrong shape"));
}

TEST(Placement, FreezesASingularKernelMatrix) {
  const GplvmShape shape{2, 1, 1, 2};
  const std::vector<double> y = {-1, 1};
  const std::vector<double> parameters = {-1, 1, 0.5, 0.5, 0.1, 0.1, 1, 1, 0.1};
  const FrozenGplvm model =
      engine::freeze(*kernels::open_cpu(), shape, ObservedCells::all(shape),
                     std::vector<kernels::GplvmProblem>{{y, parameters, 0}})[0];
  EXPECT_GT(place_on_cpu(engine::load_frozen_gplvm(keep(model)), {1, 1, {1}}).means(0, 0), 0);
}

class PlacementOn : public BackendTest {};

TEST_P(PlacementOn, AgreesWithTheReference) {
  const ClusterFit& fit = cluster_fit();
  Matrix rows = select_rows(fit.held_out, range(0, 5));
  rows(1, 3) = kMissing;
  rows(2, 0) = engine::kLargestPlacedCell;
  const Latents placed = place_rows(fit.model, rows, *backend_);
  const Latents expected = place_rows(fit.model, rows, *kernels::open_reference());
  for (const double mean : placed.means.row(2)) EXPECT_TRUE(std::isfinite(mean));
  const std::vector<Index> usual = {0, 1, 3, 4};
  for (const auto part : {&Latents::means, &Latents::variances}) {
    EXPECT_LT(relative_error(select_rows(placed.*part, usual).values,
                             select_rows(expected.*part, usual).values),
              1e-4);
  }
}

LATENTSWEEP_TEST_ON(PlacementOn, tuned_backend_names());

TEST(SubsetDivergence, MatchesTheClosedForm) {
  // KL(N(1, 2)‖N(3, 4)) = ½ log 2 + ¼, which flipping b's axis must find.
  const Latents a{{1, 1, {1}}, {1, 1, {2}}};
  const Latents b{{1, 1, {-3}}, {1, 1, {4}}};
  EXPECT_NEAR(matched_divergence(a, b), std::numbers::ln2 / 2 + 0.25, 1e-15);
  // One sign serves all rows: (0² + 4²)/2 is less than (10² + 0²)/2.
  const Matrix ones(2, 1, {1, 1});
  EXPECT_EQ(engine::matched_divergence({{2, 1, {5, 2}}, ones}, {{2, 1, {5, -2}}, ones}), 8);
}

TEST(SubsetDivergence, UndoesAnySignedPermutation) {
  check_property(30, [] {
    const Index latents = draw_up_to(8);
    engine::RandomStream random({1, draw_up_to(1000)}, engine::Purpose::noise);
    Latents a{normal_matrix(20, latents, random), Matrix(20, latents)};
    for (double& variance : a.variances.values) variance = random.uniform(0.1, 1);
    const std::vector<Index> order = random.permutation(latents);
    Latents b{select_columns(a.means, order), select_columns(a.variances, order)};
    std::vector<double> signs(latents);
    for (double& sign : signs) sign = random.uniform() < 0.5 ? -1 : 1;
    multiply_columns(b.means, signs);
    RC_ASSERT(matched_divergence(a, b) == 0);
    for (double& variance : b.variances.values) variance *= 2;
    const double expected = 20 * latents * (std::numbers::ln2 - 0.5) / 2;
    RC_ASSERT(std::abs(matched_divergence(a, b) - expected) < 1e-12 * expected);
  });
}

TEST(SubsetDivergence, ControlIsSmallWhereFitsConvergeAndSimulationsAreIndependent) {
  const auto backend = kernels::open_cpu();
  Matrix x = engine::generate_clusters(121, {1, 0}).x;
  const auto two = simulate_subsets({2, 2, 12, 400, 1}, x, *backend);
  ASSERT_EQ(two.size(), 2U);
  for (const SubsetDivergence& simulation : two) {
    EXPECT_GT(simulation.control.value_or(kMissing), 0);
    EXPECT_GT(simulation.disjoint.value_or(kMissing), simulation.control.value_or(kMissing));
  }
  EXPECT_NE(two[0].disjoint, two[1].disjoint);
  for (double& value : x.values) value *= 1024;
  const auto one = simulate_subsets({1, 2, 12, 400, 1}, x, *backend);
  EXPECT_EQ(one.at(0).disjoint, two[0].disjoint);
  EXPECT_EQ(one[0].control, two[0].control);
  // More inducing points than a half has rows.
  EXPECT_TRUE(simulate_subsets({1, 2, 50, 20, 1}, gaussian(9, 3), *backend)[0].disjoint);
}

TEST(SubsetDivergence, SaysWhatTheControlShows) {
  using Simulations = std::vector<SubsetDivergence>;
  const Opened opened = open_study("noise", "generate=clusters sigmas=0");
  const auto& study = opened.as<engine::NoiseStudy>();
  std::vector<Trials> none(1);
  const auto presented = [&](const Simulations& simulations) {
    engine::NoiseAnswer answer = study.answer(none, *kernels::open_cpu());
    answer.subsets = simulations;
    return host::noise_findings({study, opened.grid, none, answer, {}}, {});
  };
  const host::Findings noisy = presented({{100, 90}, {300, 30}, {{}, 5}});
  EXPECT_THAT(noisy.conclusion.back(), ContainsRegex("2 simulations.* 200, .* 60: .* 30%.*out 1 "));
  EXPECT_THAT(noisy.conclusion.back(), Not(HasSubstr("mostly")));
  EXPECT_THAT(presented(Simulations{{100, 60}}).conclusion.back(),
              HasSubstr("mostly optimisation noise"));
  EXPECT_THAT(presented(Simulations(2)).conclusion.back(), HasSubstr("no estimate"));
  EXPECT_THAT(cells_of(noisy.tables.at("subsets")).rows.at(2),
              ElementsAre(Cell(Index{2}), Cell(), Cell(5.0)));
}

TEST(SubsetDivergence, RefusesWhatCannotWorkWithTheNumbers) {
  Matrix x = gaussian(11, 6);
  const auto refused = [&](const char* options) { return refusal("noise", options, as_table(x)); };
  EXPECT_EQ(refused("subset_simulations=1 latents=4"), "");
  EXPECT_THAT(refused("subset_simulations=1 latents=5"),
              ContainsRegex("11 rows of data.csv into halves of 5, .* at least 6"));
  x(2, 3) = kMissing;
  EXPECT_THAT(refused("subset_simulations=1 latents=2"), HasSubstr("data.csv has 1 missing cell"));
  EXPECT_EQ(refused("subset_simulations=0 latents=5"), "");
}

}  // namespace
}  // namespace latentsweep::testing
