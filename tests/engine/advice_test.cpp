// The advice on width, and the baselines that stand beside it.
#include "engine/width/advice.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/width/baselines.hpp"
#include "host/report/width/findings.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using testing::check_property;
using testing::draw_up_to;
using ::testing::ElementsAre;
using testing::gaussian;
using ::testing::IsEmpty;

// Uniform and Laplace in turn: FastICA must find tails both lighter and heavier than a normal's.
Matrix independent_sources(Index rows, Index columns, Index stream) {
  RandomStream random({1, stream}, Purpose::training_data);
  Matrix sources(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      sources(i, j) = j % 2 == 0 ? random.uniform(-2, 2) : random.laplace();
    }
  }
  return sources;
}

TEST(Baselines, FastIcaUndoesALinearMixtureIntoMoreColumns) {
  const Matrix mixing = gaussian(4, 7);
  const Matrix training = product(independent_sources(4000, 4, 0), mixing);
  const Matrix sources = independent_sources(1000, 4, 1);
  const auto scores =
      Baselines().scores(training, product(sources, mixing), 4, {sources, {}, {}}, {1, 0});
  EXPECT_GT(scores.at("fastica_mcc"), 0.99);
  EXPECT_LT(scores.at("pca_mcc"), 0.9);
  EXPECT_LT(scores.at("raw_mcc"), 0.9);
  EXPECT_GT(scores.at("fastica_mi"), 1 + scores.at("raw_mi"));
}

TEST(Baselines, FastIcaGivesARotationEvenOnGaussianData) {
  check_property(10, [] {
    const Index size = draw_up_to(6);
    Matrix white = orthonormalised(centred(gaussian(100, size, draw_up_to(100))));
    multiply_columns(white, std::vector(size, 10.0));
    const Matrix rotation = fastica_rotation(white, size, {{1, 0}, Purpose::fastica});
    const Spectrum spectrum = symmetric_spectrum(transposed_product(rotation, rotation));
    RC_ASSERT(testing::relative_error(spectrum.values, std::vector(size, 1.0)) < 1e-6);
  });
}

TEST(Baselines, ComponentsAndSourcesMayDifferInNumber) {
  const Matrix three = gaussian(500, 3);
  const Matrix two = select_columns(three, std::vector<Index>{2, 0});
  for (const auto& scores : {score_components("", {}, three, {two, {}, {}}, {}),
                             score_components("", {}, two, {three, {}, {}}, {})}) {
    EXPECT_NEAR(scores.at("mcc"), 1, 1e-12);
    EXPECT_GT(scores.at("mi"), 4);
  }
}

// The label is the sign of the quietest column, which PCA drops.
TEST(Baselines, PcaKeepsTheLargestVariancesAndEveryColumnIsFilled) {
  Matrix x[] = {gaussian(600, 3, 0), gaussian(400, 3, 1)};
  std::vector<std::int32_t> classes[2];
  for (int part = 0; part < 2; ++part) {
    for (Index i = 0; i < x[part].rows; ++i) classes[part].push_back(x[part](i, 0) > -0.5 ? 1 : 0);
    multiply_columns(x[part], std::vector{0.1, 5.0, 3.0});
  }
  const Matrix sources = select_columns(x[1], std::vector<Index>{1, 2});
  const Truth truth{sources, classes[0], classes[1]};
  const Baselines baselines;
  auto scores = baselines.scores(x[0], x[1], 2, truth, {1, 0});
  EXPECT_GT(scores.at("pca_mcc"), 0.99);
  EXPECT_LT(scores.at("raw_svm_error"), 0.03);
  EXPECT_GT(scores.at("pca_svm_error"), 0.25);
  EXPECT_NEAR(scores.at("majority_error"), std::ranges::count(classes[1], 0) / 400.0, 1e-12);
  EXPECT_EQ(baselines.scores(x[0], x[1], 2, truth, {1, 0}), scores);
  EXPECT_NE(baselines.scores(x[0], gaussian(400, 3, 2), 2, truth, {1, 1}), scores);

  scores.merge(score_components("untrained_", x[0], x[1], truth, {1, 0}));
  EXPECT_EQ(scores.size(), baseline_names(true, true).size());
  for (const std::string& name : baseline_names(true, true)) EXPECT_TRUE(scores.contains(name));
}

TEST(Baselines, AreDrawnBesideTheirScore) {
  const testing::Finished sweep("width", "widths=2 steps=1", testing::as_table(gaussian(100, 2), 2),
                                1);
  const auto& curves = sweep.findings.curves;
  const auto knn = std::ranges::find(curves, "knn_error", &Curve::score);
  ASSERT_NE(knn, curves.end());
  EXPECT_EQ(knn->references.size(), 5U);
  for (const auto& line : knn->references) EXPECT_TRUE(sweep.fit().scores.contains(line.first));
}

TEST(Advice, AgreementIgnoresOrderSignAndMonotoneMaps) {
  const Matrix a = gaussian(2000, 2);
  Matrix b = select_columns(a, std::vector<Index>{1, 0});
  for (double& value : b.values) value = std::exp(-value);
  const std::vector<double> agreement = seed_agreement(std::vector{a, b, gaussian(2000, 2, 1)});
  EXPECT_LT(testing::relative_error(agreement, std::vector{1.0, 1.0, -1.0}), 0.1);
  EXPECT_TRUE(seed_agreement(std::vector{a}).empty());
}

TEST(Advice, AgreementIsTheJackknifeOfTheMeanOverPairs) {
  const Matrix shared = gaussian(300, 2);
  std::vector<Matrix> fits;
  for (Index k = 1; k <= 5; ++k) {
    Matrix& fit = fits.emplace_back(gaussian(300, 2, k));
    for (std::size_t i = 0; i < fit.values.size(); ++i) fit.values[i] += k * shared.values[i];
  }
  const auto over_pairs = [](const std::vector<Matrix>& some) {
    std::vector<double> pairs;
    for (std::size_t a = 0; a < some.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        pairs.push_back(score_components("", {}, some[a], {some[b], {}, {}}, {}).at("mcc"));
      }
    }
    return std::accumulate(pairs.begin(), pairs.end(), 0.0) / pairs.size();
  };
  const std::vector<double> agreement = seed_agreement(fits);
  for (Index k = 0; k < 5; ++k) {
    std::vector<Matrix> others = fits;
    others.erase(others.begin() + k);
    EXPECT_NEAR(agreement.at(k), 5 * over_pairs(fits) - 4 * over_pairs(others), 1e-12);
  }
  fits.resize(2);
  ASSERT_EQ(seed_agreement(fits).size(), 1U);
  EXPECT_NEAR(seed_agreement(fits)[0], over_pairs(fits), 1e-12);
}

// Widths 4, 8, 16, …, each at depths 3, 4, …. A point has its trials' losses in thousandths.
struct Losses {
  std::vector<WidthSettings> grid;
  std::vector<testing::Trials> results;

  explicit Losses(const std::vector<std::vector<double>>& losses, Index depths = 1) {
    for (Index point = 0; point < std::ssize(losses); ++point) {
      grid.push_back({.width = Index{4} << point / depths, .depth = 3 + point % depths});
      testing::Trials& trials = results.emplace_back();
      for (const double loss : losses[point]) {
        trials.push_back(testing::made_trial(std::ssize(trials), {{kTestLoss, loss / 1000}}));
      }
    }
  }

  void set(const std::string& score, const std::vector<double>& by_point) {
    for (std::size_t point = 0; point < results.size(); ++point) {
      for (Trial& trial : results[point]) trial.scores[score] = by_point[point];
    }
  }

  Index held_out_rows = 5000;
  std::function<bool(TrialPlace)> is_redundant = [](TrialPlace) { return false; };

  std::optional<Advice> advised() {
    return advise_width(grid, results, held_out_rows, is_redundant);
  }
  Advice advice() { return advised().value(); }
  Index width() { return grid.at(advice().fit.point).width; }

  host::Findings presented(const std::string& split = "blocked") {
    std::string options = "recipe=paper split=" + split +
                          " depth=3:" + std::to_string(grid.back().depth) + ":1 widths=4";
    for (Index next = 8; next <= grid.back().width; next *= 2)
      options += ',' + std::to_string(next);
    const testing::Opened opened =
        testing::open_study("width", options, testing::as_table(gaussian(100, 2)));
    host::Findings findings;
    host::add_advice(
        {opened.as<WidthStudy>(), opened.grid, results, {advised()}, *kernels::open_cpu()},
        findings);
    return findings;
  }

  ::testing::AssertionResult says(const std::string& words, const std::string& split = "blocked") {
    const std::vector<std::string> sentences = presented(split).conclusion;
    const std::string text = std::accumulate(sentences.begin(), sentences.end(), std::string());
    return ::testing::AssertionResult(text.find(words) != std::string::npos) << text;
  }
};

Losses plateau() {
  return Losses({{600, 650, 560, 620, 590},
                 {552, 598, 511, 570, 540.5},
                 {550, 600, 510, 571, 540},
                 {555, 604, 516, 575, 545}});
}

TEST(Advice, TakesTheNarrowestWidthWithinNoiseAndItsBestTrial) {
  Losses sweep = plateau();
  sweep.set("mi", {9, 0, 0, 0});
  const Advice advice = sweep.advice();
  EXPECT_EQ(advice.criterion, Criterion::held_out_loss);
  EXPECT_EQ(advice.fit.point, 1);
  EXPECT_EQ(advice.fit.trial, 2);
  EXPECT_NEAR(advice.score, 0.5543, 1e-12);
  EXPECT_EQ(advice.best_width, 16);
  EXPECT_EQ(advice.best_trials, 5);
  EXPECT_THAT(advice.worse, ElementsAre(4, 32));
  EXPECT_THAT(advice.open, ElementsAre(8));
  EXPECT_EQ(advice.edge, Advice::Edge::none);
  EXPECT_FALSE(advice.near_chance);
  EXPECT_EQ(sweep.presented().answer, (Answer{{"width", Index{8}}}));
  EXPECT_TRUE(sweep.says("Use width 8."));
  // The differences' s.d. is √2.55 thousandths, and t is 2.776 with 4 degrees of freedom.
  EXPECT_NEAR(advice.excess.value().mean, 1e-4, 1e-12);
  EXPECT_NEAR(advice.excess.value().spread.value().high, 1e-4 + 2.776e-3 * std::sqrt(2.55 / 5),
              1e-6);
  EXPECT_TRUE(sweep.says("worse by 0.0001 (95% interval -0.0019 to 0.0021)"));
  EXPECT_TRUE(sweep.says("widths 4, 32 to be worse than 16, but cannot tell width 8 apart"));
  EXPECT_FALSE(sweep.says("edge"));
  EXPECT_FALSE(sweep.says("random split"));
  EXPECT_TRUE(sweep.says("random split", "random"));
}

TEST(Advice, PairingFindsAGapFarSmallerThanTheSpreadOfTrials) {
  Losses sweep({{501, 601.1, 550.9}, {500, 600, 550}});
  EXPECT_EQ(sweep.width(), 8);
  EXPECT_EQ(sweep.advice().edge, Advice::Edge::widest);
  EXPECT_TRUE(sweep.says("edge of the grid, so a wider"));
}

TEST(Advice, OneLocalMinimumCountsAgainstAWidth) {
  Losses sweep({{550, 550, 590, 550, 550}, {550, 550, 550, 550, 550}});
  EXPECT_EQ(sweep.width(), 8);
  EXPECT_THAT(sweep.advice().worse, IsEmpty());
  EXPECT_THAT(sweep.advice().open, ElementsAre(4));
  EXPECT_TRUE(sweep.says("cannot tell the widths apart"));
}

TEST(Advice, PassesOverAWidthWhoseSeedsAgreeLess) {
  Losses sweep = plateau();
  sweep.set("agreement", {0.99, 0.845, 0.85, 0.99});
  EXPECT_EQ(sweep.width(), 8);
  sweep.set("agreement", {0.99, 0.7, 0.85, 0.99});
  EXPECT_EQ(sweep.width(), 16);
  EXPECT_THAT(sweep.advice().unstable, ElementsAre(8));
  EXPECT_NEAR(sweep.advice().agreement.value(), 0.85, 1e-12);
  EXPECT_TRUE(sweep.says("At width 8 the loss is as good, but the seeds agree less"));
  EXPECT_TRUE(sweep.says("0.85, so they depend on the start: try more --restarts"));
  for (auto& trials : sweep.results) {
    for (std::size_t k = 1; k < trials.size(); ++k) trials[k].scores.erase("agreement");
  }
  EXPECT_EQ(sweep.width(), 8);
}

TEST(Advice, SaysWhenThereIsLittleToGoOn) {
  EXPECT_TRUE(Losses({{560}, {550}, {555}}).says("One score for each width cannot"));
  EXPECT_EQ(Losses({{560}, {550}, {555}}).width(), 8);
  EXPECT_TRUE(Losses({{560, 550}}).says("no other width"));
  Losses guessing({{700, 710}, {800, 820}});
  EXPECT_TRUE(guessing.advice().near_chance);
  EXPECT_EQ(guessing.advice().edge, Advice::Edge::narrowest);
  EXPECT_EQ(guessing.presented().answer.at("width"), AnswerField());
  EXPECT_TRUE(guessing.says("better than guessing"));
  EXPECT_FALSE(guessing.says("Use width"));
  Losses empty(std::vector<std::vector<double>>(2));
  EXPECT_FALSE(empty.advised());
  EXPECT_TRUE(empty.says("no trial succeeded"));
}

TEST(Advice, AGainOnGuessingMustBeMoreThanFewRowsGiveByLuck) {
  Losses losses({{670, 670}, {680, 680}});
  losses.grid[0].recipe = Recipe::tuned;
  EXPECT_TRUE(losses.advice().holds());
  losses.held_out_rows = 50;
  EXPECT_FALSE(losses.advice().holds());
}

TEST(Advice, PassesOverFitsThatRepeatComponents) {
  Losses losses({{300, 310}, {400, 410}, {500, 510}});
  losses.is_redundant = [](TrialPlace fit) { return fit.point == 0 || fit.trial == 0; };
  EXPECT_EQ(std::pair(losses.width(), losses.advice().fit.trial), std::pair(Index{8}, Index{1}));
  EXPECT_TRUE(losses.says("At width 4 the best fits repeat components"));
  losses.is_redundant = [](TrialPlace) { return true; };
  EXPECT_EQ(losses.presented().answer.at("width"), AnswerField());
  EXPECT_EQ(losses.width(), 4);  // for `transform`
}

TEST(Advice, LeadsWithTheBestBaselineThatWins) {
  Losses losses({{500, 500}, {400, 400}});
  losses.set("knn_error", {0.1, 0.3});
  losses.set("majority_error", {0.2, 0.2});
  EXPECT_THAT(losses.presented().conclusion[0],
              ::testing::StartsWith("Naming the commonest class beats"));
  losses.set("mcc", {0.9, 0.08});
  losses.set("pca_mcc", {0.5, 0.5});
  losses.set("fastica_mcc", {0.83, 0.83});
  EXPECT_EQ(losses.presented().conclusion[0],
            "FastICA beats the model of width 8: its mcc is 0.830, against 0.080.");
  losses.set("mcc", {0.1, 0.825});
  EXPECT_FALSE(losses.advice().baseline);
}

TEST(Advice, ALinearUnmixingMayLackAHundredthOfTheGain) {
  Losses losses({{402, 302}, {400, 300}});
  EXPECT_EQ(losses.width(), 8);
  losses.grid[0].width = 0;
  EXPECT_EQ(losses.width(), 0);
  losses.set(kTestLoss, {0.41, 0.40});
  EXPECT_EQ(losses.width(), 8);
}

TEST(Advice, AWidthGainsNothingByFailingAHardTrial) {
  Losses sweep({{502, 512, 0}, {500, 510, 650}, {400}});
  sweep.results[0][2].status = TrialStatus::failed;
  EXPECT_EQ(sweep.width(), 8);
  EXPECT_EQ(sweep.advice().points_compared, 2);
  EXPECT_TRUE(sweep.says("first 3 trials, 1 in all failed and 2 did not finish"));
  EXPECT_TRUE(sweep.says("1 of the 3 grid points had too few"));
}

TEST(Advice, FallsBackOnAgreementWithoutAHeldOutLoss) {
  Losses sweep = plateau();
  for (auto& trials : sweep.results) {
    for (Trial& trial : trials) trial.scores.clear();
  }
  sweep.set("train_loss", {0.4, 0.3, 0.2, 0.1});
  EXPECT_EQ(sweep.advice().criterion, Criterion::training_loss);
  EXPECT_EQ(sweep.presented().answer.at("width"), AnswerField());
  EXPECT_TRUE(sweep.says("No width can be recommended"));
  EXPECT_EQ(sweep.advice().fit.point, 3);
  sweep.set("agreement", {0.6, 0.7, 0.95, 0.8});
  EXPECT_EQ(sweep.width(), 16);
  EXPECT_EQ(sweep.advice().criterion, Criterion::agreement);
  EXPECT_TRUE(sweep.says("weak evidence"));
  for (auto& settings : sweep.grid) settings.start = Start::ica;
  EXPECT_FALSE(sweep.advice().holds());
}

TEST(Advice, RecommendsTheBestCombinationOfOtherAxes) {
  Losses sweep({{600, 610}, {550, 560}, {560, 571}, {570, 581}}, 2);
  EXPECT_EQ(sweep.advice().fit.point, 1);
  EXPECT_EQ(sweep.advice().combinations, 2);
  EXPECT_THAT(sweep.advice().runners_up, ElementsAre(2));
  EXPECT_TRUE(sweep.says("Use width 4, with depth 4."));
  EXPECT_TRUE(sweep.says("8 with depth 3"));
}

TEST(Advice, IgnoresWhatTrialsShareAndNeverExceedsTheBestWidth) {
  check_property(100, [] {
    const Matrix noise = gaussian(draw_up_to(6), draw_up_to(8), draw_up_to(1000));
    std::vector<std::vector<double>> plain(noise.rows);
    std::vector<std::vector<double>> shifted(noise.rows);
    for (Index point = 0; point < noise.rows; ++point) {
      for (Index trial = 0; trial < noise.columns; ++trial) {
        plain[point].push_back(500 + noise(point, trial));
        shifted[point].push_back(plain[point].back() + 20.0 * trial);
      }
    }
    const std::vector<double> means = column_means(transposed(noise));
    const Advice advice = Losses(plain).advice();
    RC_ASSERT(advice.fit.point == Losses(shifted).advice().fit.point);
    RC_ASSERT(advice.fit.point <= std::ranges::min_element(means) - means.begin());
  });
}

TEST(Advice, SortsTheOtherWidthsByAPairedTTestAndFindsTheEdge) {
  // Student's two-sided 95% points, from a table, for 1 to 5 degrees of freedom.
  static constexpr std::array kStudent = {12.7062, 4.3027, 3.1824, 2.7764, 2.5706};
  check_property(200, [] {
    const Index widths = draw_up_to(6);
    const Index trials = draw_up_to(6);
    const Matrix noise = gaussian(widths, trials, draw_up_to(1000));
    std::vector<std::vector<double>> losses(widths);
    for (Index point = 0; point < widths; ++point) {
      const double level = 500.0 + draw_up_to(6);
      for (const double value : noise.row(point)) losses[point].push_back(level + value);
    }
    const auto total = [](const std::vector<double>& row) {
      return std::accumulate(row.begin(), row.end(), 0.0);
    };
    const Index best = std::ranges::min_element(losses, {}, total) - losses.begin();

    std::vector<Index> worse;
    std::vector<Index> open;
    for (Index point = 0; point < widths; ++point) {
      if (point == best) continue;
      const double mean = (total(losses[point]) - total(losses[best])) / trials;
      double squares = 0;
      for (Index k = 0; k < trials; ++k)
        squares += std::pow(losses[point][k] - losses[best][k] - mean, 2);
      const bool apart =
          trials > 1 && mean > kStudent.at(trials - 2) * std::sqrt(squares / (trials - 1) / trials);
      (apart ? worse : open).push_back(Index{4} << point);
    }
    const Advice advice = Losses(losses).advice();
    RC_ASSERT(advice.best_width == (Index{4} << best));
    RC_ASSERT(advice.worse == worse);
    RC_ASSERT(advice.open == open);
    RC_ASSERT((advice.edge == Advice::Edge::narrowest) == (widths > 1 && best == 0));
    RC_ASSERT((advice.edge == Advice::Edge::widest) == (widths > 1 && best == widths - 1));
  });
}

}  // namespace
}  // namespace latentsweep::engine
