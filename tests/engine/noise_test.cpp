#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <iterator>
#include <numbers>

#include <latentsweep/errors.hpp>

#include "engine/noise/fit.hpp"
#include "engine/noise/noise_study.hpp"
#include "engine/noise/preprocessing.hpp"
#include "engine/numerics/arrays.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"
#include "host/report/noise/resolving.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using engine::Matrix;
using engine::NoiseStudy;
using engine::Trial;
using engine::TrialStatus;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Le;
using ::testing::Not;

// Three classes far apart, each with a deviation of `unit` in every column.
Matrix separated(Index rows, Index columns, double unit = 1) {
  const Matrix centres = gaussian(3, columns, 1);
  Matrix x = gaussian(rows, columns, 2);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) x(i, j) = unit * (x(i, j) + 10 * centres(i % 3, j) + 100);
  }
  return x;
}

Trial first_fit(const std::string& options, const Data& table) {
  return run_trials(open_study("noise", options, table), 0, 1)[0];
}

struct NoiseSweep : Finished {
  NoiseSweep(const std::string& options, const std::optional<Data>& data, Index trials = 1)
      : Finished("noise", options, data, trials) {}

  Cells embedding() const { return table("embedding"); }
};

// The columns `latent_1` to `latent_count`.
Matrix latent_columns(const Cells& table, Index count) {
  const auto first = std::ranges::find(table.header, "latent_1") - table.header.begin();
  Matrix x(std::ssize(table.rows), count);
  for (Index i = 0; i < x.rows; ++i) {
    for (Index q = 0; q < count; ++q) x(i, q) = std::get<double>(table.rows[i].at(first + q));
  }
  return x;
}

Data blanked(Data table, double share) {
  engine::RandomStream random({1, 0}, engine::Purpose::split);
  for (double& value : table.values) value = random.uniform() < share ? kMissing : value;
  return table;
}

// Each class favours its own third of the columns, and the rows' totals differ a hundredfold.
Matrix count_table(Index rows, Index columns) {
  Matrix x = gaussian(rows, columns, 3);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      const double level = (i % 3 == j % 3 ? 5 : 3) + 4.6 * i / rows;
      x(i, j) = std::floor(std::exp(level + 0.2 * x(i, j)));
    }
  }
  return x;
}

TEST(NoiseStudy, DefaultsShrinkToFitTheData) {
  const Matrix flat = product(gaussian(12, 3, 1), gaussian(3, 6, 2));
  const Opened opened = open_study("noise", "scale=standard", as_table(flat));
  EXPECT_EQ(opened.as<NoiseStudy>().grid()[0].latents, 3);
  EXPECT_EQ(opened.as<NoiseStudy>().grid()[0].inducing, 6);
  EXPECT_EQ(opened.options.at("sigmas"), (host::Values{0.0, 0.1, 0.25, 0.35, 0.5, 0.75, 1.0}));
  EXPECT_THAT(opened.remarks, Contains(HasSubstr("6 inducing points")));
  EXPECT_THAT(opened.grid.names(), ElementsAre("noise", "sigma"));
  EXPECT_EQ(opened.grid.values(2), (host::Values{"gaussian", 0.25}));
  EXPECT_THAT(opened.study->score_names(),
              AllOf(IsSupersetOf({"elbo", "active_dims", "disagreement", "relevance_3"}),
                    Not(Contains("p_false"))));
  EXPECT_THAT(open_study("noise", "", as_table(gaussian(9, 1))).remarks,
              Contains(HasSubstr("Using 1 latent dimension,")));
  EXPECT_THAT(open_study("noise", "generate=clusters inducing=5,9 iterations=3,4").grid.names(),
              ElementsAre("noise", "sigma", "inducing", "iteration_limit"));
}

TEST(NoiseStudy, RefusesWhatCannotWorkWithTheNumbers) {
  const Matrix x = gaussian(12, 20);
  const auto refused = [](const char* options, const Data& table) {
    return refusal("noise", options, table);
  };
  EXPECT_THAT(refusal("noise", ""), HasSubstr("--generate clusters"));
  EXPECT_THAT(refusal("noise", "generate=clusters latents=13"), ContainsRegex("13, .* 12 columns"));
  EXPECT_THAT(refused("latents=2,12", as_table(x)), ContainsRegex("is 12, .* rank 11"));
  EXPECT_THAT(refused("inducing=13", as_table(x)), ContainsRegex("is 13, .* 12 distinct rows"));
  EXPECT_THAT(refused("sigmas=0,0.5,0.50", as_table(x)),
              HasSubstr("--sigmas: \"0.50\" is in the list twice"));
  EXPECT_THAT(refused("clusters=13", as_table(x)), ContainsRegex("13.* 12 "));
  EXPECT_THAT(refused("top_variable=21", as_table(x)), ContainsRegex("is 21, .* 20 columns"));
  EXPECT_THAT(refusal("noise", "generate=clusters normalize=log1p"), HasSubstr("is generated"));
  EXPECT_THAT(refused("", as_table(x, 1)), HasSubstr("all 12 rows have the label \"0\""));
  EXPECT_THAT(refused("", as_table(x, 12)), HasSubstr("12 different values in 12 rows"));
  EXPECT_THAT(refused("", as_table(gaussian(3, 2))), HasSubstr("at least 4 rows, and it has 3"));
  EXPECT_THAT(refused("", as_table(Matrix(9, 2))), HasSubstr("none of its 2 feature columns"));
  EXPECT_THAT(refused("", as_table(separated(9, 2, 1e200))), HasSubstr("column \"c1\""));
}

TEST(NoiseStudy, RepeatsBitForBit) {
  expect_repeatable("noise", "generate=clusters samples=48 sigmas=0.3 iterations=20");
  expect_repeatable("noise", "iterations=20 scale=robust", as_table(separated(45, 4), 3));
}

TEST(NoiseStudy, ReportsInTheUsersUnits) {
  // A power of two changes no bit of the table that is fitted.
  const std::string model = "latents=2 inducing=3 ";
  const auto plain = first_fit(model + "sigmas=2", as_table(separated(60, 100), 3)).scores;
  const auto large =
      first_fit(model + "sigmas=2097152", as_table(separated(60, 100, 0x1p20), 3)).scores;
  // Three inducing points can fit the three centres, but not the noise around them.
  EXPECT_NEAR(plain.at("noise_variance"), 1 + 2 * 2, 0.4);
  EXPECT_EQ(large.at("noise_variance"), plain.at("noise_variance") * 0x1p40);
  EXPECT_NEAR(large.at("elbo"), plain.at("elbo") - 60 * 100 * std::log(0x1p20), 1e-6);
  EXPECT_EQ(large.at("p_false"), plain.at("p_false"));
}

TEST(NoiseStudy, FitsAwkwardTables) {
  std::vector<Index> repeats(63);
  for (Index i = 0; i < 63; ++i) repeats[i] = i % 9;
  Matrix with_constant = separated(60, 7);
  for (Index i = 0; i < 60; ++i) with_constant(i, 2) = 28;
  EXPECT_THAT(open_study("noise", "", as_table(with_constant)).remarks,
              Contains(HasSubstr("\"c3\" is constant")));

  const std::map<std::string, Matrix> tables = {
      {"duplicate rows", select_rows(separated(9, 6), repeats)},
      {"few rows", separated(12, 6)},
      {"wide", separated(18, 2000)},
      {"constant column", with_constant},
      {"large units", separated(60, 6, 1e12)},
      {"small units", separated(60, 6, 1e-12)}};
  for (const auto& [name, x] : tables) {
    const Trial result = first_fit("sigmas=0", as_table(x, 3));
    ASSERT_NE(result.status, TrialStatus::failed) << name;
    EXPECT_EQ(result.scores.at("p_false"), 0) << name;
  }
}

TEST(NoiseStudy, FitsTheSharedCases) {
  for (const std::string name :
       {"clean", "duplicate_rows", "few_rows", "more_columns_than_rows", "constant_column",
        "large_units", "small_units", "missing_cells"}) {
    const auto table = shared_table("cases/" + name + ".csv", 0);
    if (!table) GTEST_SKIP() << "shared/cases is absent";
    const NoiseSweep sweep("sigmas=0", table);
    EXPECT_EQ(sweep.fit().scores.at("p_false"), 0) << name;
    EXPECT_EQ(std::ssize(sweep.embedding().rows), table->rows) << name;
  }
}

TEST(NoiseStudy, JitterGrowsForATroubledProblemAlone) {
  const Matrix y = normalised(separated(30, 4));
  const kernels::GplvmShape shape{30, 4, 2, 6};
  const std::vector<double> sound =
      starting_parameters(y, shape, {{}, engine::Purpose::inducing_points});
  // Kmm is then a constant so large that a small jitter is lost in rounding.
  std::vector<double> coincident = sound;
  std::fill_n(coincident.begin() + shape.z_offset(), 12, 0);
  coincident[shape.kernel_variance_offset()] = 0x1p36;
  coincident[shape.noise_variance_offset()] = 0x1p36;
  const kernels::GplvmProblem problems[] = {{y.values, sound, 1e-6}, {y.values, coincident, 1e-6}};
  const auto run = [&](std::size_t count) {
    return engine::fit_gplvms(*kernels::open_cpu(), shape, kernels::ObservedCells::all(shape),
                              {problems, count}, {10}, [](double) {});
  };
  const std::vector<engine::GplvmFit> fits = run(2);
  EXPECT_EQ(fits[0].jitter, 1e-6);
  EXPECT_EQ(fits[0].parameters, run(1)[0].parameters);
  EXPECT_GT(fits[1].jitter, 1e-6);
  EXPECT_NE(fits[1].status, TrialStatus::failed);
}

TEST(NoiseStudy, EachKindOfNoiseAddsItsOwnVariance) {
  const NoiseSweep sweep("noise=gaussian,rayleigh,laplace sigmas=0,2 latents=2 inducing=3",
                         as_table(separated(60, 100), 3));
  const double variances[] = {1, 2 - std::numbers::pi / 2, 2};
  for (std::size_t kind = 0; kind < 3; ++kind) {
    EXPECT_EQ(sweep.results[2 * kind][0].scores, sweep.results[0][0].scores);
    const double expected = 1 + 2 * 2 * variances[kind];
    EXPECT_NEAR(sweep.results[2 * kind + 1][0].scores.at("noise_variance"), expected,
                0.08 * expected);
  }
}

TEST(NoiseStudy, RecommendsTheBestFitAtTheLowestLevel) {
  Data table = as_table(separated(45, 5), 3);
  for (Index i = 0; i < table.rows; ++i) table.row_names.push_back("cell" + std::to_string(i));
  const NoiseSweep sweep("sigmas=2,0.5 latents=2", table, 3);
  EXPECT_EQ(sweep.findings.recommended.value().point, 1);
  const auto& scores = sweep.fit().scores;
  for (const Trial& other : sweep.results[1]) {
    EXPECT_GE(scores.at("elbo"), other.scores.at("elbo"));
  }
  EXPECT_EQ(scores.at("relevance_1"), 1);
  EXPECT_LT(scores.at("relevance_2"), 1);
  EXPECT_THAT(sweep.findings.conclusion, Contains(HasSubstr("lowest level, 0.5")));
  const auto [header, rows] = sweep.embedding();
  EXPECT_THAT(header, ElementsAre("name", "latent_1", "latent_2", "cluster", "probability"));
  EXPECT_EQ(rows[44][0], Cell("cell44"));
  for (Index i = 3; i < table.rows; ++i) EXPECT_EQ(rows[i][3], rows[i % 3][3]);
}

TEST(NoiseStudy, ItsFiguresShowTheFitsAndTheirClusters) {
  const NoiseSweep sweep("sigmas=0,40 latents=2", as_table(separated(45, 5), 3), 1);
  const auto panels = [&](const char* name) {
    const auto& figures = sweep.findings.figures;
    return figures.at(std::ranges::find(figures, name, &host::Figure::name) - figures.begin())
        .panels;
  };
  const host::Mark second = panels("latent_by_class").at(0).series.at(2).marks.at(0);
  EXPECT_EQ(Cell(second.x), sweep.embedding().rows[1][1]);
  EXPECT_EQ(Cell(second.y), sweep.embedding().rows[1][2]);
  for (const Index level : {0, 1}) {
    const host::Panel classes = panels("latent_by_class").at(level);
    const host::Panel clusters = panels("latent_by_cluster").at(level);
    const host::Shares shares = panels("confusion").at(level).shares;
    double drawn_alike = 0;
    double diagonal = 0;
    for (Index k = 0; k < 3; ++k) {
      for (const host::Mark& mark : classes.series.at(k + 1).marks) {
        drawn_alike += std::ranges::count(clusters.series.at(k + 1).marks, mark.x, &host::Mark::x);
      }
      diagonal += shares.values.at(k * (shares.columns.size() + 1));
    }
    const double right = 1 - mean_score(sweep.results[level], "p_false");
    EXPECT_NEAR(drawn_alike / 45, right, 1e-12);
    EXPECT_NEAR(diagonal / 3, right, 1e-12);
  }
}

TEST(NoiseStudy, WithoutLabelsComparesWithTheNoiseFreeClustering) {
  for (const std::string clusters : {"", " clusters=3"}) {
    const NoiseSweep sweep("sigmas=1,40 latents=2" + clusters, as_table(separated(90, 6)), 2);
    EXPECT_EQ(sweep.opened.options.at("sigmas"), (host::Values{0.0, 1.0, 40.0}));
    EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("fit's 3 clusters")));
    EXPECT_EQ(mean_score(sweep.results[0], "disagreement"), 0);
    EXPECT_EQ(mean_score(sweep.results[1], "disagreement"), 0);
    EXPECT_GT(mean_score(sweep.results[2], "disagreement"), 0.3);
    for (const auto& [name, value] : sweep.fit().scores) {
      EXPECT_THAT(sweep.opened.study->score_names(), Contains(name));
    }
  }
}

TEST(NoiseStudy, TheWeakestClassHasTheHighestRateAtTheBudget) {
  static constexpr Index kClasses = 4;
  static constexpr double kClassRows = 10;
  const NoiseStudy study(
      {{.sigma = 0.4, .max_error = 0.3, .clustering = {engine::Method::full}},
       {.sigma = 0, .max_error = 0.3, .clustering = {engine::Method::full}},
       {.sigma = 0.2, .max_error = 0.3, .clustering = {engine::Method::full}}},
      open_study("noise", "", as_table(gaussian(40, 2), kClasses)).as<NoiseStudy>().data());
  check_property(100, [&] {
    const Index trials = draw_up_to(3);
    std::vector<Trials> results(3);
    std::vector<double> lost(kClasses);  // each class's wrong rows in all trials, at the budget
    double before = 0;                   // the mean rate, at the level before
    for (const Index point : {1, 2, 0}) {
      const Index most = draw_up_to(9);
      std::vector<Index> wrong(kClasses);
      double rates = 0;
      for (Index k = 0; k < trials; ++k) {
        std::vector<Index> clusters = engine::indices_below(40);  // a wrong row stays alone
        double rate = 0.001;  // so that no mean is the limit but for rounding
        for (Index c = 0; c < kClasses; ++c) {
          const Index rows = draw_up_to(most) - 1;
          for (Index i = 1; i < kClassRows - rows; ++i) clusters[c + i * kClasses] = c;
          wrong[c] += rows;
          rate += rows / (kClasses * kClassRows);
        }
        rates += rate;
        results[point].push_back(made_trial(k, {{engine::kElbo, 0}, {"p_false", rate}}));
        results[point].back().kept = {
            {"cluster_index", engine::as_array(clusters)},
            {"cluster_index_pca", engine::as_array(clusters)},
            {"cluster_probability", engine::as_array(std::vector(40, 1.0))}};
      }
      if (before > 0.3) continue;
      const double share =
          point == 1 ? 1 : std::min(1.0, (0.3 - before) / std::max(rates / trials - before, 1e-9));
      for (Index c = 0; c < kClasses; ++c) lost[c] = std::lerp(lost[c], wrong[c], share);
      before = rates / trials;
    }
    const std::optional<Index> weakest = study.answer(results, *kernels::open_cpu()).weakest_class;
    RC_ASSERT(weakest.has_value() == (std::ranges::max(lost) > 0));
    if (weakest) RC_ASSERT(lost.at(*weakest) > std::ranges::max(lost) - 1e-9);
  });
}

TEST(Counts, AreNormalisedBeforeTheMostVariableAreChosen) {
  const Data table = as_table(Matrix(4, 3, {1, 0, 3, 20, 20, 40, 1, 0, 3, 2, 2, 4}));
  const Opened opened = open_study("noise", "normalize=library-log top_variable=1", table);
  const double half = std::log(1 + 2500) / 2;
  EXPECT_LT(relative_error(opened.as<NoiseStudy>().data().example.x.values,
                           std::vector{-half, half, -half, half}),
            1e-14);
}

TEST(Counts, AreDoubtedOrRefusedWithThePlace) {
  const auto is_doubted = [](const char* normalize, const Matrix& x) {
    host::OptionMap options;
    if (normalize != nullptr) options["normalize"] = {std::string(normalize)};
    return host::doubt_counts(options, as_table(x)).has_value();
  };
  Matrix x = count_table(12, 6);
  EXPECT_TRUE(is_doubted(nullptr, x));
  EXPECT_FALSE(is_doubted("log1p", x));
  EXPECT_FALSE(is_doubted("library-log", x));
  EXPECT_FALSE(is_doubted(nullptr, separated(12, 6)));
  std::ranges::fill(x.row(4), 0);
  EXPECT_THAT(refusal("noise", "normalize=library-log", as_table(x)),
              HasSubstr("row 5: its counts add up to 0"));
  x(2, 1) = -3;
  EXPECT_THAT(refusal("noise", "normalize=log1p", as_table(x)),
              HasSubstr("row 3, column \"c2\": -3 is negative"));
}

TEST(NewRows, GoThroughTheTrainingRowsSteps) {
  const Matrix x = count_table(60, 12);
  const NoiseSweep sweep("normalize=library-log top_variable=9 scale=standard latents=2 sigmas=0",
                         as_table(x, 3));
  EXPECT_EQ(sweep.fit().scores.at("p_false"), 0);
  const Cells placed = sweep.transform(as_table(x));
  EXPECT_THAT(placed.header, ElementsAre("latent_1", "latent_2", "variance_1", "variance_2"));
  EXPECT_LT(
      relative_error(latent_columns(placed, 2).values, latent_columns(sweep.embedding(), 2).values),
      0.05);

  Matrix deeper = select_rows(x, std::vector<Index>{7});
  for (double& value : deeper.values) value *= 4;
  EXPECT_EQ(sweep.transform(as_table(deeper)).rows.at(0), placed.rows[7]);
  EXPECT_THROW(sweep.transform(as_table(count_table(3, 9))), InputError);
}

TEST(MissingCells, StatisticsAndPatternsFollowTheObservedCells) {
  const Matrix x(3, 3, {1, 5, kMissing, kMissing, 6, 2, 3, 7, 8});
  const Matrix complete = with_observed_moments(x);
  EXPECT_LT(relative_error(column_means(complete), std::vector{2.0, 6.0, 5.0}), 1e-15);
  EXPECT_LT(relative_error(column_variances(complete), std::vector{1.0, 2.0 / 3, 9.0}), 1e-15);
  const Matrix mixed = select_columns(x, std::vector<Index>{0, 1, 2, 0, 1});
  const auto cells = observed_cells(select_columns(mixed, order_by_pattern(mixed)));
  EXPECT_THAT(cells.first_column, ElementsAre(0, 2, 4, 5));
  EXPECT_THAT(cells.observed, ElementsAre(1, 1, 1, 1, 0, 1, 0, 1, 1));
}

TEST(MissingCells, TheFitFollowsThatOfTheCompleteTable) {
  const auto table = [](double unit) { return as_table(separated(90, 20, unit), 3); };
  const std::string options = "sigmas=0 latents=2 inducing=6";
  const Data gappy = blanked(table(1), 0.15);
  const NoiseSweep sweep(options, gappy);
  const auto& scores = sweep.fit().scores;
  EXPECT_EQ(scores.at("p_false"), 0);
  EXPECT_NEAR(scores.at("noise_variance"), first_fit(options, table(1)).scores.at("noise_variance"),
              0.1);
  const Index observed = Index{90} * 20 - engine::count_missing(gappy.values);
  EXPECT_NEAR(first_fit(options, blanked(table(0x1p20), 0.15)).scores.at("elbo"),
              scores.at("elbo") - observed * std::log(0x1p20), 1e-6);
  EXPECT_LT(relative_error(latent_columns(sweep.transform(gappy), 2).values,
                           latent_columns(sweep.embedding(), 2).values),
            0.05);
  Data huge = gappy;
  huge.values[24] = -1e200 * sweep.opened.as<NoiseStudy>().data().scale;
  EXPECT_THAT([&] { sweep.transform(huge); },
              ::testing::ThrowsMessage<InputError>(ContainsRegex("row 2 .* -1e.200")));
  expect_repeatable("noise", "sigmas=0.5 iterations=10 scale=standard", gappy);
}

TEST(MissingCells, AnEmptyColumnIsNamedAndAnEmptyRowStaysAtThePrior) {
  Matrix x = separated(30, 5);
  for (Index i = 0; i < x.rows; ++i) x(i, 3) = kMissing;
  std::ranges::fill(x.row(0), kMissing);
  const NoiseSweep sweep("sigmas=0", as_table(x, 3));
  EXPECT_THAT(sweep.opened.remarks, Contains(HasSubstr("\"c4\" is missing in every row")));
  EXPECT_NEAR(latent_columns(sweep.embedding(), 1)(0, 0), 0, 0.01);
  EXPECT_THAT(refusal("noise", "scale=whiten", as_table(x)), HasSubstr("has 4 missing cells"));
}

TEST(MissingCells, TheGradientOnQpcrMatchesFiniteDifferences) {
  const auto table = shared_table("data/guo_qpcr.csv", 0);
  if (!table) GTEST_SKIP() << "shared/data/guo_qpcr.csv is absent";
  const Data gappy = blanked(*table, 0.1);
  const Opened opened = open_study("noise", "", gappy);
  const engine::NoiseData& input = opened.as<NoiseStudy>().data();
  const Matrix& x = input.example.x;
  const kernels::GplvmShape shape{x.rows, x.columns, 10, 50};
  const Matrix y = with_zeros_for_missing(x);
  const std::vector<double> start =
      starting_parameters(imputed(x, 10), shape, {{}, engine::Purpose::inducing_points});
  const auto evaluate = [&](Index coordinate, double step) {
    std::vector<double> parameters = start;
    parameters[coordinate] += step;
    const kernels::GplvmProblem problem{y.values, parameters, engine::kKernelJitter};
    return kernels::open_cpu()->gplvm(shape, input.cells, {&problem, 1})->elbo()[0];
  };
  const std::vector<double> gradient = evaluate(0, 0).gradient;
  const Index blocks[] = {0,
                          shape.z_offset(),
                          shape.s_offset(),
                          shape.lengthscale_offset(),
                          shape.kernel_variance_offset(),
                          shape.noise_variance_offset(),
                          shape.parameter_count()};
  constexpr double kStep = 2e-5;
  for (std::size_t block = 0; block + 1 < std::size(blocks); ++block) {
    std::vector<double> analytic;
    std::vector<double> numeric;
    const Index stride = (blocks[block + 1] - blocks[block]) / 5 + 1;
    for (Index i = blocks[block]; i < blocks[block + 1]; i += stride) {
      analytic.push_back(gradient[i]);
      numeric.push_back((evaluate(i, kStep).elbo - evaluate(i, -kStep).elbo) / (2 * kStep));
    }
    const double error = relative_error(analytic, numeric);
    RecordProperty("error_" + std::to_string(block), ::testing::PrintToString(error));
    EXPECT_LT(error, 1e-5) << "block " << block;
  }
}

TEST(NoiseStudy, TellsAnUnfinishedFitFromAFinishedOne) {
  const Data table = as_table(separated(60, 6), 3);
  const Trial cut_short = first_fit("sigmas=0 iterations=5", table);
  EXPECT_EQ(cut_short.status, TrialStatus::not_converged);
  const auto fault = std::any_cast<engine::StillRising>(cut_short.faults.at(0));
  EXPECT_EQ(fault.iterations, 5);
  EXPECT_GT(fault.gain, 0);
  EXPECT_THAT(host::find_kind("noise")->explain(fault), HasSubstr("--iterations"));
  EXPECT_EQ(cut_short.scores.at("iterations"), 5);
  const Trial finished = first_fit("sigmas=0", table);
  EXPECT_EQ(finished.status, TrialStatus::ok);
  EXPECT_GT(finished.scores.at("elbo"), cut_short.scores.at("elbo"));
}

// With no signal left the bound is the likelihood of independent Gaussians.
TEST(NoiseStudy, FlagsAFitThatIsAllNoise) {
  const Opened opened =
      open_study("noise", "sigmas=1000 clustering=full", as_table(separated(60, 6), 3));
  Trials results = run_trials(opened, 0, 1);
  const auto& scores = results[0].scores;
  EXPECT_EQ(scores.at("active_dims"), 0);
  EXPECT_NEAR(scores.at("noise_variance"), 1e6, 2e5);
  EXPECT_NEAR(scores.at("elbo"),
              -180 * (std::log(2 * std::numbers::pi * scores.at("noise_variance")) + 1), 0.5);
  EXPECT_NO_THROW(std::any_cast<engine::AllNoise>(results[0].faults.at(0)));
  EXPECT_THAT(opened.explain(results[0]), HasSubstr("everything as noise"));
  EXPECT_EQ(opened.as<NoiseStudy>().answer({&results, 1}, *kernels::open_cpu()).collapsed_fits, 1);
  const host::Findings findings = opened.findings({&results, 1}, *kernels::open_cpu());
  EXPECT_THAT(findings.notes, Contains(HasSubstr("1 of the fits")));
  EXPECT_THAT(findings.conclusion.at(0), HasSubstr("mean nothing"));
}

TEST(NoiseStudy, WarnsOfAColumnThatHoldsAllTheVariance) {
  Matrix x = separated(30, 4);
  for (Index i = 0; i < x.rows; ++i) x(i, 2) *= 1000;
  const Data table = as_table(x, 3);
  const auto warning =
      Contains(HasSubstr('"' + table.columns[2] + "\" dominates by its scale, with 100% of"));
  EXPECT_THAT(open_study("noise", "sigmas=0 scale=center", table).remarks, warning);
  EXPECT_THAT(open_study("noise", "sigmas=0", table).remarks, Not(warning));
}

TEST(NoiseStudy, GeneratedClustersBlurAsTheNoiseRises) {
  const Opened opened =
      open_study("noise", "generate=clusters samples=150 inducing=20 latents=4 sigmas=0,1");
  EXPECT_LT(mean_score(run_trials(opened, 0, 2), "p_false"), 0.03);
  EXPECT_GT(mean_score(run_trials(opened, 1, 2), "p_false"), 0.1);
}

class Qpcr : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto table = shared_table("data/guo_qpcr.csv", 0);
    if (!table) GTEST_SKIP() << "shared/data/guo_qpcr.csv is absent";
    study_ = open_study("noise", "sigmas=0,0.3,0.6", table);
  }

  void expect_figures(Index trials) const {
    const auto within = [](double low, double high) { return AllOf(Ge(low), Le(high)); };
    const Trials clean = run_trials(study_, 0, trials);
    EXPECT_LE(mean_score(clean, "p_false"), 0.12);
    EXPECT_LE(mean_score(clean, "p_false_full"), 0.12);
    EXPECT_THAT(mean_score(clean, "noise_variance"), within(0.198, 0.210));
    EXPECT_GE(mean_score(clean, "active_dims"), 9);
    EXPECT_GE(mean_score(clean, "elbo"), -20160);
    const Trials middle = run_trials(study_, 1, trials);
    EXPECT_LE(mean_score(middle, "p_false"), 0.20);
    EXPECT_LE(mean_score(middle, "p_false_full"), 0.20);
    EXPECT_THAT(mean_score(middle, "noise_variance"), within(0.295, 0.335));
    EXPECT_THAT(mean_score(middle, "active_dims"), within(5, 10));
    const Trials noisy = run_trials(study_, 2, trials);
    EXPECT_LE(mean_score(noisy, "p_false"), 0.31);
    // The band is that of the paper's method, and the default may be better.
    EXPECT_THAT(mean_score(noisy, "p_false_full"), within(0.16, 0.31));
    EXPECT_THAT(mean_score(noisy, "noise_variance"), within(0.585, 0.650));
    EXPECT_THAT(mean_score(noisy, "active_dims"), within(2, 5));
  }

 private:
  Opened study_;
};

TEST_F(Qpcr, TwoTrialsAreWithinTheMethodsFigures) {
  expect_figures(2);
}

using SlowQpcr = Qpcr;

TEST_F(SlowQpcr, MeetsTheMethodsFigures) {
  expect_figures(8);
}

// Both files hold numbers between spaces, and the labels are one-hot.
std::optional<Data> oil_table(const std::string& part) {
  const auto numbers = [](const std::string& name) {
    std::ifstream file(shared_file("data/oil_" + name + ".txt"));
    return std::vector<double>(std::istream_iterator<double>(file), {});
  };
  const Matrix x(1000, 12, numbers(part));
  const Matrix labels(1000, 3, numbers(part + "_labels"));
  if (x.values.size() != 12000 || labels.values.size() != 3000) return std::nullopt;
  Data table = as_table(x, 3);
  for (Index i = 0; i < x.rows; ++i) {
    table.labels.classes[i] = static_cast<std::int32_t>(labels(i, 1) + 2 * labels(i, 2));
  }
  return table;
}

TEST(SlowOilFlow, MeetsTheMethodsFigures) {
  const auto training = oil_table("train");
  const auto test = oil_table("test");
  if (!training || !test) GTEST_SKIP() << "shared/data/oil_*.txt is absent";
  const NoiseSweep sweep("sigmas=0", training);
  const auto& scores = sweep.fit().scores;
  const auto over_lengthscales = [&](const Cells& table, Index count) {
    std::vector<double> factors;
    for (Index q = 1; q <= count; ++q) {
      factors.push_back(std::sqrt(scores.at("relevance_" + std::to_string(q))));
    }
    Matrix x = latent_columns(table, count);
    multiply_columns(x, factors);
    return x;
  };
  const Matrix plane = latent_columns(sweep.embedding(), 2);
  const std::vector<Index> pairs = nearest_rows(plane, plane, 2);
  const std::vector<Index> nearest = nearest_rows(over_lengthscales(sweep.embedding(), 10),
                                                  over_lengthscales(sweep.transform(*test), 10), 1);
  const std::vector<std::int32_t>& classes = training->labels.classes;
  int fit_errors = 0;
  int placing_errors = 0;
  for (Index i = 0; i < plane.rows; ++i) {
    fit_errors += classes[pairs[2 * i + 1]] != classes[i] ? 1 : 0;
    placing_errors += classes[nearest[i]] != test->labels.classes[i] ? 1 : 0;
  }
  RecordProperty("figures", ::testing::PrintToString(
                                std::tuple(scores.at("elbo"), fit_errors, placing_errors)));
  EXPECT_GE(scores.at("elbo"), 7500);
  EXPECT_LE(fit_errors, 5);
  EXPECT_LE(placing_errors, 12);
}

}  // namespace
}  // namespace latentsweep::testing
