// The tuned recipe: its data, splits, starts and scores, and what it recovers.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/width/kept_model.hpp"
#include "engine/width/width_study.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine::recipe_test {
namespace {

using testing::as_table;
using testing::check_property;
using testing::draw_up_to;
using testing::Finished;
using testing::gaussian;
using ::testing::HasSubstr;
using testing::mean_score;
using testing::open_study;
using testing::refusal;
using testing::run_trials;

WidthSettings settings_of(const testing::Opened& opened) {
  return opened.as<WidthStudy>().grid()[0];
}

TrialData data_of(const testing::Opened& opened) {
  return opened.as<WidthStudy>().data().of_trial(settings_of(opened), {1, 0});
}

// Laplace sources in time order, with a spread for each stretch of 200 rows.
Matrix modulated_sources(Index rows, Index columns) {
  RandomStream random({5, 0}, Purpose::training_data);
  Matrix spreads(divide_up(rows, 200), columns);
  for (double& spread : spreads.values) spread = random.uniform(0.1, 3);
  Matrix sources(rows, columns);
  for_each_cell(sources,
                [&](Index i, Index j) { sources(i, j) = spreads(i / 200, j) * random.laplace(); });
  return sources;
}

TEST(Recipes, TheDefaultFollowsTheData) {
  const auto file = [] { return as_table(gaussian(3000, 6)); };
  for (const auto& opened :
       {open_study("width", "", file()), open_study("width", "generate=segments")}) {
    const WidthSettings settings = settings_of(opened);
    EXPECT_EQ(std::tuple(settings.width, settings.depth, settings.head, settings.start,
                         settings.schedule),
              std::tuple(0, 2, kernels::Head::softmax, Start::ica, Schedule::cosine));
  }
  for (const auto& opened :
       {open_study("width", "recipe=paper", file()), open_study("width", "generate=tcl")}) {
    const WidthSettings settings = settings_of(opened);
    EXPECT_EQ(std::tuple(settings.width, settings.depth, settings.head, settings.start,
                         settings.learning_rate),
              std::tuple(4, 3, kernels::Head::phi, Start::random, 0.0005));
    EXPECT_EQ(settings.split, SplitMethod::blocked);
  }
  EXPECT_EQ(settings_of(open_study("width", "", file())).split, SplitMethod::middle);
  EXPECT_EQ(settings_of(open_study("width", "generate=mvcl recipe=tuned")).head,
            kernels::Head::phi);
  EXPECT_THAT(refusal("width", "generate=mvcl head=phi,softmax"), HasSubstr("u is continuous"));
  EXPECT_THAT(refusal("width", "generate=tcl mixing_layers=3"), HasSubstr("--generate segments"));
}

TEST(Recipes, DefaultFramesAndLatentsFitEachOther) {
  check_property(30, [] {
    const Index columns = draw_up_to(9);
    const testing::Opened opened =
        open_study("width", "", as_table(gaussian(25 + draw_up_to(draw_up_to(2000)), columns)));
    RC_ASSERT(settings_of(opened).frames >= 2 * settings_of(opened).latents + 1);
  });
  EXPECT_EQ(settings_of(open_study("width", "", as_table(gaussian(1000, 5)))).latents, 5);
  EXPECT_EQ(settings_of(open_study("width", "latents=8", as_table(gaussian(1000, 9)))).frames, 17);
}

TEST(MiddleSplit, HoldsOutEachFramesMiddleFifthBetweenGaps) {
  const Split split = split_recording({SplitMethod::middle, 200, 2, 152}, {{}, Purpose::split});
  std::vector<Index> training;
  std::vector<Index> held_out;
  for (Index row = 0; row < 200; ++row) {
    if (row % 100 < 38 || row % 100 >= 62) training.push_back(row);
    if (row % 100 >= 40 && row % 100 < 60) held_out.push_back(row);
  }
  EXPECT_EQ(split.training.rows, training);
  EXPECT_EQ(split.held_out.rows, held_out);

  check_property(100, [] {
    SplitPlan plan{SplitMethod::middle, 0, draw_up_to(9)};
    plan.rows = 4 * plan.frames + draw_up_to(900);
    plan.training_rows = draw_up_to(most_training_rows(plan));
    const Split drawn = split_recording(plan, {{}, Purpose::split});
    RC_ASSERT(std::ssize(drawn.training.rows) == plan.training_rows);
    for (std::size_t i = 0; i < drawn.training.rows.size(); ++i) {
      const Index row = drawn.training.rows[i];
      RC_ASSERT(row * plan.frames / plan.rows == drawn.training.frames[i]);
      for (const Index other : drawn.held_out.rows)
        RC_ASSERT(50 * std::abs(row - other) > plan.rows / plan.frames);
    }
  });
}

// The only column is the row's number, so each part shows which rows it has.
TEST(Validation, TakesAStretchOfTheTrainingRowsBetweenGaps) {
  Matrix clock(1000, 1);
  std::iota(clock.values.begin(), clock.values.end(), 0);
  const TrialData data = data_of(open_study("width", "frames=2 scale=none", as_table(clock)));
  const auto places = [](const Observations& rows) {
    std::set<Index> found;
    for (const float row : rows.x) found.insert(std::lround(row) % 500);
    return found;
  };
  const std::set<Index> validation = places(data.validation);
  EXPECT_EQ(std::tuple(*validation.begin(), *validation.rbegin(), validation.size()),
            std::tuple(76, 125, 50));
  std::set<Index> expected = places(data.training);
  std::erase_if(expected, [](Index place) { return place >= 66 && place < 136; });
  EXPECT_EQ(places(data.fitted), expected);
  EXPECT_EQ(
      data_of(open_study("width", "frames=2 weight_decay=0", as_table(clock))).validation.rows, 0);
}

TEST(Validation, HeldOutRowsChooseNothing) {
  Matrix x = modulated_sources(2000, 2);
  const auto weights = [&] {
    const auto opened = open_study("width", "frames=10 widths=8 steps=60 restarts=4", as_table(x));
    return kept_encoder(run_trials(opened, 0, 1)[0].arrays()).weights;
  };
  const std::vector<float> first = weights();
  for_each_cell(
      x, [&](Index i, Index j) { x(i, j) *= i % 200 >= 80 && i % 200 < 120 ? -0.1 * (j + 1) : 1; });
  EXPECT_EQ(weights(), first);
}

TEST(Validation, KeepsTheRegularisedStartOnlyWhereTheOtherOverfits) {
  const auto share = [](const std::string& options, const std::optional<testing::Data>& table) {
    const auto opened = open_study("width", "latents=3 frames=10 widths=64 " + options, table);
    return mean_score(run_trials(opened, 0, 3), "regularised");
  };
  EXPECT_EQ(share("generate=segments samples=8000 steps=600", {}), 0);
  EXPECT_EQ(share("", as_table(gaussian(2000, 20))), 1);  // all that it learns is by heart
}

TEST(Starts, IcaPicksTheSourcesThatChangeOverThoseThatAreOnlyHeavyTailed) {
  Matrix sources = modulated_sources(4000, 6);
  RandomStream random({6, 0}, Purpose::noise);
  for_each_cell(sources, [&](Index i, Index j) {
    if (j >= 2) sources(i, j) = std::pow(random.laplace(), 2) * random.normal();
  });
  const Finished study("width",
                       "frames=20 latents=2 widths=0 steps=1 learning_rate=1e-9 scale=none",
                       as_table(product(sources, gaussian(6, 6))), 1);
  const Arrays kept = study.fit().arrays();
  const Matrix h = kept_encoder(kept).apply(product(sources, gaussian(6, 6)), *kernels::open_cpu());
  EXPECT_GT(matched_correlations(std::vector{h, select_columns(sources, indices_below(2))})(0, 1),
            0.97);
}

TEST(Segments, HaveTheBenchmarksSpreadsAndMatrices) {
  const TclSample sample = sample_segments(50, 4, 8000, {{1, 0}, Purpose::segment_scales},
                                           {{1, 0}, Purpose::training_data});
  std::vector<double> deviations;
  for (const std::vector<Index>& block : blocks_of(8000, sample.frames)) {
    Matrix rows = select_rows(sample.sources, block);
    for (const double variance : column_variances(rows)) deviations.push_back(std::sqrt(variance));
    rows = z_scored(rows);
    for (double& value : rows.values) value = std::abs(value);
    EXPECT_NEAR(column_means({rows.rows * 50, 1, rows.values})[0], std::sqrt(0.5),
                0.01);  // 0.80 if normal
  }
  EXPECT_NEAR(quantile(deviations, 0.25), 0.75, 0.25);
  EXPECT_NEAR(quantile(deviations, 1), 3, 0.2);
  for (const Matrix& a : Mixing::draw_deep(40, 3, {{1, 0}, Purpose::mixing}).layers) {
    const std::vector<double> squares = symmetric_spectrum(transposed_product(a, a)).values;
    EXPECT_NEAR(std::log10(squares.front() / squares.back()), 1.8, 0.2);
  }
}

TEST(Scores, MccAbsSeesFoldedAndWholeComponentsAlike) {
  const Matrix sources = gaussian(3000, 3);
  Matrix components(3000, 3);
  for (Index i = 0; i < 3000; ++i) {
    components(i, 0) = 7 + std::pow(sources(i, 2), 3);
    components(i, 1) = -std::pow(sources(i, 0), 2);
    components(i, 2) = std::abs(sources(i, 1));
  }
  const Recovery recovery = score_recovery(components, sources, {{}, Purpose::tie_breaking});
  EXPECT_GT(recovery.mcc_abs, 0.995);
  EXPECT_NEAR(recovery.mcc, 1.0 / 3, 0.04);
  EXPECT_LT(score_recovery(gaussian(3000, 3, 1), sources, {{}, Purpose::tie_breaking}).mcc_abs,
            0.06);
}

TEST(Scores, ComponentsAreRedundantWhereOneFollowsFromTheOthers) {
  const Matrix free = gaussian(500, 3);
  EXPECT_FALSE(are_redundant(free));
  for (const auto& third : std::vector<std::function<double(double, double)>>{
           [](double a, double b) { return 2 * a - b; },
           [](double a, double) { return std::exp(3 * a); }, [](double, double) { return 4.0; }}) {
    Matrix x = free;
    for (Index i = 0; i < x.rows; ++i) x(i, 2) = third(x(i, 0), x(i, 1));
    EXPECT_TRUE(are_redundant(x));
  }
}

TEST(Tuned, RecoversFiveSourcesThatFastIcaDoesNot) {
  const testing::Trials trials =
      run_trials(open_study("width", "generate=segments widths=16"), 0, 4);
  EXPECT_GT(mean_score(trials, "mcc"), 0.94);
  EXPECT_GT(mean_score(trials, "mcc_abs"), 0.95);
  EXPECT_LT(mean_score(trials, "fastica_mcc"), 0.87);
  EXPECT_GT(mean_score(trials, "probe_converged"), 0.8);
  EXPECT_FALSE(trials[0].score(kLogBound));
}

TEST(Tuned, AWideNetworkStillGainsOnAFewThousandRows) {
  const Finished study("width", "generate=segments frames=16 samples=3000 widths=0,64", {}, 4);
  EXPECT_EQ(study.findings.answer.at("width"), AnswerField(Index{64}));
  EXPECT_GT(mean_score(study.results[1], "mcc"), mean_score(study.results[0], "mcc") + 0.05);
}

TEST(Tuned, ProbesFindThatALinearPathUndoesALinearMixture) {
  const testing::Trials trials =
      run_trials(open_study("width", "generate=segments mixing_layers=1 widths=0"), 0, 2);
  EXPECT_GT(mean_score(trials, "mcc"), 0.99);
  EXPECT_EQ(mean_score(trials, "probe_converged"), 1);
  EXPECT_LT(mean_score(trials, "gamma"), 1e-9);
  EXPECT_LT(mean_score(trials, "leakage"), 0.03);
}

TEST(Tuned, AContinuousUKeepsTheScorersEvenAtWidthZero) {
  const auto opened = open_study("width", "generate=mvcl recipe=tuned widths=0,16 steps=600");
  EXPECT_LT(mean_score(run_trials(opened, 0, 1), kTestLoss), 0.62);
  EXPECT_LT(mean_score(run_trials(opened, 1, 1), kTestLoss), 0.6);
}

TEST(Tuned, RepeatsAloneAndTogether) {
  testing::expect_repeatable(
      "width", "generate=segments samples=900 frames=11 widths=8 steps=40 restarts=2");
}

TEST(Tuned, SaysThatALinearMixtureNeedsNoNetwork) {
  const Finished study("width", "generate=segments mixing_layers=1 widths=0,16", {}, 3);
  EXPECT_EQ(study.findings.answer.at("width"), AnswerField(Index{0}));
  EXPECT_THAT(study.findings.conclusion[0], HasSubstr("A linear unmixing is enough"));
}

TEST(Tuned, AdvisesNoWidthOnWhiteNoise) {
  for (const auto& [rows, split] : {std::pair(150, "middle"), {3000, "middle"}, {3000, "none"}}) {
    const Finished study("width", std::string("widths=0,8 steps=300 split=") + split,
                         as_table(gaussian(rows, 4)), 3);
    EXPECT_EQ(study.findings.answer.at("width"), AnswerField());
    EXPECT_THAT(study.findings.conclusion, ::testing::ElementsAre(HasSubstr("No width can be")));
  }
}

TEST(SlowTuned, ReachesTheMethodsFigures) {
  for (const auto& [latents, median, sizes] : {std::tuple("5", 0.97, 0.95), {"10", 0.94, 0.92}}) {
    const testing::Trials trials = run_trials(
        open_study("width", std::string("generate=segments widths=64 latents=") + latents), 0, 8);
    std::vector<double> mcc;
    for (const Trial& trial : trials) mcc.push_back(trial.scores.at("mcc"));
    EXPECT_GT(quantile(mcc, 0.5), median);
    EXPECT_GT(mean_score(trials, "mcc_abs"), sizes);
  }
}

TEST(Tuned, DoesNotOverfitTheEeg) {
  const auto eeg = testing::shared_table("data/eeg_eye_state.csv", 14);
  if (!eeg) GTEST_SKIP() << "the EEG is not in the shared folder";
  const auto opened = open_study("width", "widths=0,16,64", eeg);
  for (const testing::Trials& trials : testing::run_grid(opened, 5))
    EXPECT_LT(mean_score(trials, kTestLoss), 0.5);
}

}  // namespace
}  // namespace latentsweep::engine::recipe_test
