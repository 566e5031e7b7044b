// The advice on width, and the baselines that stand beside it.
#include "engine/width/advice.hpp"

#include <numeric>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/width/baselines.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using testing::check_property;
using testing::draw_up_to;
using testing::gaussian;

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
    const Matrix rotation = fastica_rotation(white, {{1, 0}, Purpose::fastica});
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
  for (const auto& line : baseline_references("knn_error"))
    EXPECT_TRUE(scores.contains(line.first));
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

// Widths 4, 8, 16, …, each with its trials' losses in thousandths.
struct Sweep {
  std::vector<std::string> axes = {"width", "depth"};
  std::vector<GridPoint> grid;
  std::vector<std::vector<TrialResult>> results;

  explicit Sweep(const std::vector<std::vector<double>>& losses) { add(3, losses); }

  void add(std::int64_t depth, const std::vector<std::vector<double>>& losses) {
    std::int64_t width = 2;
    for (const auto& row : losses) {
      grid.push_back({{width *= 2, depth}});
      auto& trials = results.emplace_back();
      for (const double loss : row) {
        trials.push_back(
            {TrialStatus::ok, "", {{"test_loss", loss / 1000}}, {}, {1, std::ssize(trials)}});
      }
    }
  }

  void set(const std::string& score, const std::vector<double>& by_point) {
    for (std::size_t point = 0; point < results.size(); ++point) {
      for (TrialResult& trial : results[point]) trial.scores[score] = by_point[point];
    }
  }

  Advice advice(bool random_split = false) const {
    return advise_width(axes, grid, results, random_split);
  }

  ::testing::AssertionResult says(const std::string& words, bool random_split = false) const {
    const std::vector<std::string> sentences = advice(random_split).sentences;
    const std::string text = std::accumulate(sentences.begin(), sentences.end(), std::string());
    return ::testing::AssertionResult(text.find(words) != std::string::npos) << text;
  }
};

Sweep plateau() {
  return Sweep({{600, 650, 560, 620, 590},
                {552, 598, 511, 570, 540.5},
                {550, 600, 510, 571, 540},
                {555, 604, 516, 575, 545}});
}

TEST(Advice, TakesTheNarrowestWidthWithinNoiseAndItsBestTrial) {
  Sweep sweep = plateau();
  sweep.set("mi", {9, 0, 0, 0});
  const Advice advice = sweep.advice();
  EXPECT_EQ(advice.width, 8);
  EXPECT_EQ(advice.fit.value().point, 1);
  EXPECT_EQ(advice.fit.value().trial, 2);
  EXPECT_TRUE(sweep.says("Use width 8."));
  // The differences' s.d. is √2.55 thousandths, and t is 2.776 with 4 degrees of freedom.
  EXPECT_TRUE(sweep.says("worse by 0.0001 (95% interval -0.0019 to 0.0021)"));
  EXPECT_TRUE(sweep.says("widths 4, 32 to be worse than 16, but cannot tell width 8 apart"));
  EXPECT_FALSE(sweep.says("edge"));
  EXPECT_FALSE(sweep.says("random split"));
  EXPECT_TRUE(sweep.says("random split", true));
}

TEST(Advice, PairingFindsAGapFarSmallerThanTheSpreadOfTrials) {
  const Sweep sweep({{501, 601.1, 550.9}, {500, 600, 550}});
  EXPECT_EQ(sweep.advice().width, 8);
  EXPECT_TRUE(sweep.says("edge of the grid, so a wider"));
}

TEST(Advice, OneLocalMinimumCountsAgainstAWidth) {
  const Sweep sweep({{550, 550, 590, 550, 550}, {550, 550, 550, 550, 550}});
  EXPECT_EQ(sweep.advice().width, 8);
  EXPECT_TRUE(sweep.says("cannot tell the widths apart"));
}

TEST(Advice, PassesOverAWidthWhoseSeedsAgreeLess) {
  Sweep sweep = plateau();
  sweep.set("agreement", {0.99, 0.845, 0.85, 0.99});
  EXPECT_EQ(sweep.advice().width, 8);
  sweep.set("agreement", {0.99, 0.7, 0.85, 0.99});
  EXPECT_EQ(sweep.advice().width, 16);
  EXPECT_TRUE(sweep.says("At width 8 the loss is as good, but the seeds agree less"));
  EXPECT_TRUE(sweep.says("0.85, so they depend on the start: try more --restarts"));
  for (auto& trials : sweep.results) {
    for (std::size_t k = 1; k < trials.size(); ++k) trials[k].scores.erase("agreement");
  }
  EXPECT_EQ(sweep.advice().width, 8);
}

TEST(Advice, SaysWhenThereIsLittleToGoOn) {
  EXPECT_TRUE(Sweep({{560}, {550}, {555}}).says("One score for each width cannot"));
  EXPECT_EQ(Sweep({{560}, {550}, {555}}).advice().width, 8);
  EXPECT_TRUE(Sweep({{560, 550}}).says("no other width"));
  EXPECT_TRUE(Sweep({{700, 710}, {800, 820}}).says("better than guessing"));
  EXPECT_TRUE(Sweep({{700, 710}, {800, 820}}).says("so a narrower"));
  EXPECT_FALSE(Sweep({{}, {}}).advice().fit);
}

TEST(Advice, AWidthGainsNothingByFailingAHardTrial) {
  Sweep sweep({{502, 512, 0}, {500, 510, 650}, {400}});
  sweep.results[0][2].status = TrialStatus::failed;
  EXPECT_EQ(sweep.advice().width, 8);
  EXPECT_TRUE(sweep.says("first 3 trials, 1 in all failed and 2 did not finish"));
  EXPECT_TRUE(sweep.says("1 of the 3 grid points had too few"));
}

TEST(Advice, FallsBackOnAgreementWithoutAHeldOutLoss) {
  Sweep sweep = plateau();
  for (auto& trials : sweep.results) {
    for (TrialResult& trial : trials) trial.scores.clear();
  }
  sweep.set("train_loss", {0.4, 0.3, 0.2, 0.1});
  EXPECT_TRUE(sweep.says("No width can be recommended"));
  EXPECT_EQ(sweep.advice().fit.value().point, 3);
  sweep.set("agreement", {0.6, 0.7, 0.95, 0.8});
  EXPECT_EQ(sweep.advice().width, 16);
  EXPECT_TRUE(sweep.says("weak evidence"));
}

TEST(Advice, RecommendsTheBestCombinationOfOtherAxes) {
  Sweep sweep({{600, 610}, {560, 571}});
  sweep.add(5, {{550, 560}, {570, 581}});
  EXPECT_EQ(sweep.advice().fit.value().point, 2);
  EXPECT_TRUE(sweep.says("Use width 4, with depth 5."));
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
    const Advice advice = Sweep(plain).advice();
    RC_ASSERT(advice.width == Sweep(shifted).advice().width);
    RC_ASSERT(advice.fit.value().point <= std::ranges::min_element(means) - means.begin());
  });
}

}  // namespace
}  // namespace latentsweep::engine
