#include <tbb/task_arena.h>

#include <numbers>
#include <numeric>

#include "bench/kernels/random_problems.hpp"
#include "kernels/devices.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;

constexpr TrainingPlan kPlan{37, 1e-3};
constexpr ContrastiveShape kNarrow{3, 2, 5, true, 7, 2, Activation::relu};
constexpr ContrastiveShape kWide{3, 2, 2, false, 67, 2, Activation::tanh};
// Few categories and a rectifier: the CPU tabulates the scorers' first two layers.
constexpr ContrastiveShape kPiecewise{2, 2, 2, true, 19, 3, Activation::relu};

constexpr ContrastiveShape kTuned{
    3, 2, 6, true, 7, 2, Activation::tanh, EncoderParts::network_and_linear, Head::softmax};

std::unique_ptr<ContrastiveBatch> batch_for(const Backend& backend, const ContrastiveShape& shape,
                                            const TrainingPlan& plan,
                                            const std::vector<RandomContrastive>& data) {
  std::vector<ContrastiveProblem> problems;
  problems.reserve(data.size());
  for (const auto& one : data) problems.push_back(one.problem());
  return backend.contrastive(shape, plan, problems);
}

std::vector<ContrastiveEvaluation> evaluate(const Backend& backend, const ContrastiveShape& shape,
                                            const std::vector<RandomContrastive>& data,
                                            Gradient gradient, const TrainingPlan& plan = kPlan) {
  std::vector<PairSet> pairs;
  pairs.reserve(data.size());
  for (const auto& one : data) pairs.push_back(one.pairs());
  return batch_for(backend, shape, plan, data)->evaluate(pairs, gradient);
}

// The largest error in anything that evaluating the problems gives.
double error_against_reference(const Backend& backend, const ContrastiveShape& shape,
                               const std::vector<RandomContrastive>& data,
                               const TrainingPlan& plan = kPlan) {
  const auto actual = evaluate(backend, shape, data, Gradient::compute, plan);
  const auto expected = evaluate(*open_reference(), shape, data, Gradient::compute);
  double error = 0;
  for (std::size_t k = 0; k < data.size(); ++k) {
    error =
        std::max({error, relative_error(std::vector{actual[k].loss}, std::vector{expected[k].loss}),
                  relative_error(actual[k].y, expected[k].y),
                  relative_error(actual[k].r_positive, expected[k].r_positive),
                  relative_error(actual[k].r_negative, expected[k].r_negative),
                  relative_error(actual[k].gradient, expected[k].gradient)});
  }
  return error;
}

double error_against_reference(const Backend& backend, const ContrastiveShape& shape, Index rows) {
  return error_against_reference(backend, shape, {{shape, rows, 1}, {shape, rows / 2 + 1, 2}});
}

TEST(Philox, MatchesThePublishedKnownAnswers) {
  const auto words = [](PhiloxBlock b) { return std::vector{b.a, b.b, b.c, b.d}; };
  EXPECT_EQ(words(philox({0, 0}, {0, 0, 0, 0})),
            words({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(
      words(philox({0xa4093822, 0x299f31d0}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344})),
      words({0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Sampling, RowsAndPartnersAreUniformAndIndependent) {
  constexpr std::int32_t kRows = 7;
  constexpr Index kExpected = 400;
  std::vector<double> counts(Index{kRows} * kRows);
  for (Index step = 0; step < kExpected; ++step) {
    for (Index slot = 0; slot < std::ssize(counts); ++slot) {
      const SampledPair pair = sample_pair({1, 2}, step, slot, kRows, nullptr);
      ++counts.at(pair.row * kRows + pair.partner);
    }
  }
  double chi_square = 0;
  for (const double count : counts) chi_square += std::pow(count - kExpected, 2) / kExpected;
  EXPECT_LT(chi_square, 84.0);  // the 99.9% point at 48 degrees of freedom
}

TEST(Sampling, NoiseIsStandardNormalAndUncorrelated) {
  constexpr Index kSteps = 20'000;
  std::vector<double> means(5);
  for (Index step = 0; step < kSteps; ++step) {
    const auto normal = [&](Index slot, Index pair) {
      const NoiseDraw draw = sample_noise({1, 2}, step, slot, pair);
      return std::sqrt(-2 * std::log(draw.radius)) * std::cos(2 * std::numbers::pi * draw.turn);
    };
    const double z = normal(0, 0);
    const std::vector terms{z, z * z - 1, (z * z * z * z - 3) / 7, z * normal(1, 0),
                            z * normal(0, 1)};
    for (std::size_t k = 0; k < terms.size(); ++k) means[k] += terms[k] / kSteps;
  }
  for (const double mean : means) EXPECT_NEAR(mean, 0, 0.04);  // four standard errors or more
}

using Contrastive = BackendTest;

// A smooth activation, so that no difference straddles a kink.
TEST_P(Contrastive, GradientMatchesFiniteDifferences) {
  for (const ContrastiveShape& shape :
       {ContrastiveShape{3, 3, 5, true, 5, 3, Activation::tanh}, kWide,
        ContrastiveShape{3, 2, 2, false, 5, 2, Activation::tanh, EncoderParts::network_and_linear},
        ContrastiveShape{3, 2, 2, false, 5, 2, Activation::tanh, EncoderParts::linear}}) {
    const RandomContrastive base(shape, 13, 3);
    const std::vector<float> gradient =
        evaluate(*backend_, shape, {base}, Gradient::compute)[0].gradient;
    std::vector<RandomContrastive> moved;
    std::vector<double> expected;
    constexpr float kStep = 0x1p-6F;
    for (std::size_t i = 0; i < gradient.size(); i += gradient.size() / 41) {
      expected.push_back(gradient[i]);
      moved.emplace_back(base).weights[i] += kStep;
      moved.emplace_back(base).weights[i] -= kStep;
    }
    const auto losses = evaluate(*backend_, shape, moved, Gradient::skip);
    std::vector<double> differences;
    for (std::size_t k = 0; k < losses.size(); k += 2) {
      differences.push_back((losses[k].loss - losses[k + 1].loss) / (2 * kStep));
    }
    EXPECT_LT(relative_error(differences, expected), 2e-3) << "width " << shape.width;
    EXPECT_TRUE(losses[0].gradient.empty());
  }
}

// The cross-entropy is the true pairs' mean −r, but for a constant.
TEST_P(Contrastive, TheSoftmaxGradientMatchesFiniteDifferences) {
  constexpr float kStep = 0x1p-8F;
  constexpr Index kRows = 13;
  RandomContrastive base(kTuned, kRows, 3);
  base.divide_into_recordings();
  const ContrastiveEvaluation at = evaluate(*backend_, kTuned, {base}, Gradient::compute)[0];
  for (const float h : at.y)
    ASSERT_GT(std::abs(h), 4 * kStep) << "a difference would straddle the kink of |h|";
  std::vector<RandomContrastive> moved;
  for (std::size_t i = 0; i < at.gradient.size(); ++i) {
    moved.emplace_back(base).weights[i] -= kStep;
    moved.emplace_back(base).weights[i] += kStep;
  }
  const auto values = evaluate(*backend_, kTuned, moved, Gradient::skip);
  const auto sum = [&](std::size_t k) {
    return std::accumulate(values[k].r_positive.begin(), values[k].r_positive.end(), 0.0);
  };
  std::vector<double> differences;
  for (std::size_t k = 0; k < values.size(); k += 2)
    differences.push_back((sum(k) - sum(k + 1)) / (2 * kStep * kRows));
  EXPECT_LT(relative_error(differences, at.gradient), 2e-3);
}

TEST_P(Contrastive, TheSoftmaxStaysFiniteAtHugeLogitsAndEndsAloneAtNaN) {
  std::vector<RandomContrastive> data{{kTuned, 40, 1}, {kTuned, 40, 2}};
  for (float& value : data[0].x) value *= 1e6F;
  data[1].weights.back() = NAN;
  const auto progress = batch_for(*backend_, kTuned, kPlan, data)->train(2);
  EXPECT_FALSE(progress[0].diverged);
  EXPECT_GT(progress[0].loss, 1e3);
  EXPECT_TRUE(progress[1].diverged);
}

TEST_P(Contrastive, TrainingLowersTheLoss) {
  const std::vector<RandomContrastive> data{{kNarrow, 200, 4}};
  const auto batch = batch_for(*backend_, kNarrow, {32, 2e-2}, data);
  EXPECT_GT(batch->train(1)[0].loss, 0.65);
  batch->train(120);
  const TrainingProgress progress = batch->train(30)[0];
  EXPECT_LT(progress.loss, 0.58);
  EXPECT_EQ(progress.steps, 151);
  EXPECT_FALSE(progress.diverged);
}

TEST_P(Contrastive, CallsAndEvaluationsBetweenStepsChangeNothing) {
  for (const ContrastiveShape& shape : {kNarrow, kWide, kPiecewise, kTuned}) {
    const std::vector<RandomContrastive> data{{shape, 50, 5}};
    const PairSet pairs = data[0].pairs();
    const auto whole = batch_for(*backend_, shape, kPlan, data);
    const auto cut = batch_for(*backend_, shape, kPlan, data);
    whole->train(5);
    cut->train(2);
    cut->evaluate({&pairs, 1}, Gradient::compute);
    cut->train(3);
    EXPECT_EQ(whole->weights(0), cut->weights(0));
    EXPECT_NE(whole->weights(0), data[0].weights);
  }
}

TEST_P(Contrastive, ADivergingProblemEndsAlone) {
  for (const ContrastiveShape& shape : {kNarrow, kWide, kPiecewise}) {
    std::vector<RandomContrastive> data{{shape, 50, 6}, {shape, 50, 7}, {shape, 50, 8}};
    const auto healthy = batch_for(*backend_, shape, kPlan, data);
    healthy->train(4);
    data[1].weights.back() = std::numeric_limits<float>::infinity();
    data[2].weights[1] = std::numeric_limits<float>::quiet_NaN();
    const auto batch = batch_for(*backend_, shape, kPlan, data);
    batch->train(2);
    const auto progress = batch->train(2);
    EXPECT_FALSE(progress[0].diverged);
    EXPECT_TRUE(progress[1].diverged);
    EXPECT_TRUE(progress[2].diverged);
    EXPECT_EQ(progress[0].steps, 4);
    EXPECT_EQ(batch->weights(0), healthy->weights(0));
  }
}

LATENTSWEEP_TEST_ON(Contrastive, backend_names());

using TunedContrastive = BackendTest;

TEST_P(TunedContrastive, MatchesTheReferenceAtTheEdgesOfEachPath) {
  const std::vector<std::pair<ContrastiveShape, Index>> cases{
      {{1, 1, 1, false, 1, 1, Activation::tanh}, 1},
      {{2, 2, 5, true, 4, 3, Activation::relu}, 700},
      {{14, 5, 60, true, 32, 3, Activation::relu}, 130},
      {{3, 2, 300, true, 9, 2, Activation::leaky_relu}, 65},
      {{70, 3, 33, false, 64, 2, Activation::leaky_relu}, 33},
      {{2, 2, 17, true, 97, 3, Activation::relu}, 70},
      {{5, 1, 2, false, 270, 2, Activation::tanh}, 9},
      {{2, 1, 3, true, 65, 1, Activation::tanh}, 300},
      {{2, 33, 3, true, 3, 7, Activation::tanh}, 19}};
  for (const auto& [shape, rows] : cases) {
    EXPECT_LT(error_against_reference(*backend_, shape, rows), 1e-4) << "width " << shape.width;
  }
}

TEST_P(TunedContrastive, MatchesTheReferenceWhereProductsGoInPieces) {
  if (GetParam() == "cuda") GTEST_SKIP() << "only the CPU cuts its products";
  EXPECT_LT(error_against_reference(*backend_, {3, 1, 2, false, 388, 2, Activation::tanh}, 45),
            1e-4);
}

TEST_P(TunedContrastive, MatchesTheReferenceAtRandomShapes) {
  check_property(25, [&] {
    const ContrastiveShape shape{draw_up_to(9),
                                 draw_up_to(4),
                                 draw_up_to(20),
                                 draw_up_to(2) == 1,
                                 draw_up_to(80),
                                 draw_up_to(3),
                                 static_cast<Activation>(draw_up_to(3) - 1)};
    RC_ASSERT(error_against_reference(*backend_, shape, 2 + draw_up_to(70)) < 1e-4);
  });
}

TEST_P(TunedContrastive, MatchesTheReferenceWithAnyPartsHeadAndRecordings) {
  check_property(25, [&] {
    const auto head = static_cast<Head>(draw_up_to(2) - 1);
    const ContrastiveShape shape{draw_up_to(9),
                                 draw_up_to(6),
                                 draw_up_to(head == Head::phi ? 9 : 700),
                                 true,
                                 draw_up_to(80),
                                 draw_up_to(3),
                                 Activation::tanh,
                                 static_cast<EncoderParts>(draw_up_to(3) - 1),
                                 head};
    std::vector<RandomContrastive> data{{shape, draw_up_to(head == Head::phi ? 40 : 300), 1},
                                        {shape, 2 + draw_up_to(40), 2}};
    if (head == Head::softmax) data[draw_up_to(2) - 1].divide_into_recordings();
    RC_ASSERT(error_against_reference(*backend_, shape, data) < 1e-4);
  });
}

TEST_P(TunedContrastive, MatchesTheReferenceWithFewCategoriesForTheBatch) {
  const auto error = [&](const ContrastiveShape& shape, Index rows) {
    return error_against_reference(*backend_, shape, {{shape, rows, 1}}, {256, 1e-3});
  };
  EXPECT_LT(error({2, 2, 16, true, 16, 2, Activation::relu}, 300), 1e-4);
  EXPECT_LT(error({2, 1, 1, true, 99, 3, Activation::leaky_relu}, 20), 1e-4);
  check_property(8, [&] {
    const ContrastiveShape shape{2,
                                 draw_up_to(2),
                                 draw_up_to(16),
                                 true,
                                 15 + draw_up_to(40),
                                 1 + draw_up_to(2),
                                 draw_up_to(2) == 1 ? Activation::relu : Activation::leaky_relu};
    RC_ASSERT(error(shape, 2 + draw_up_to(40)) < 1e-4);
  });
}

// With h = 0 and weights of −1, 0 and 1, units ignore h, share their knots and sit exactly on them.
TEST_P(TunedContrastive, MatchesTheReferenceOnTheKnotsOfTheRectifiers) {
  for (const Activation activation : {Activation::relu, Activation::leaky_relu}) {
    ContrastiveShape shape = kPiecewise;
    shape.activation = activation;
    std::vector<RandomContrastive> data{{shape, 40, 3}};
    std::vector<float>& weights = data[0].weights;
    std::fill_n(weights.begin(), shape.scorer_offset(0), 0.0F);
    for (Index latent = 0; latent < shape.latents; ++latent) {
      float* first_layer = &weights[shape.scorer_offset(latent)];
      std::fill_n(first_layer, shape.scorer().weight_offset(1), 0.0F);
      for (Index unit = 0; unit < shape.width; ++unit) {
        first_layer[3 * unit] = static_cast<float>(unit % 3 - 1);
        first_layer[3 * unit + 1] = static_cast<float>(unit / 3 % 3 - 1);
        first_layer[3 * unit + 2] = static_cast<float>(unit / 9 % 3 - 1);
      }
    }
    EXPECT_LT(error_against_reference(*backend_, shape, data), 1e-4);
  }
}

// Adam would blow a rounding error up to a whole step.
TEST_P(TunedContrastive, AUnitThatIsAlwaysOffNeverMoves) {
  std::vector<RandomContrastive> data{{kPiecewise, 50, 4}};
  const MlpShape scorer = kPiecewise.scorer();
  const Index first = kPiecewise.scorer_offset(0);
  for (const Index unit : {0, 1}) {
    data[0].weights[first + unit * scorer.inputs] = unit == 0 ? 1 : -1;
    data[0].weights[first + scorer.bias_offset(0) + unit] = -100;
  }
  const auto batch = batch_for(*backend_, kPiecewise, kPlan, data);
  batch->train(3);
  const std::vector<float> trained = batch->weights(0);
  for (const Index unit : {0, 1}) {
    for (const Index i :
         {unit * scorer.inputs, unit * scorer.inputs + 1, scorer.weight_offset(1) + unit}) {
      EXPECT_EQ(trained[first + i], data[0].weights[first + i]);
    }
  }
}

// Each step's loss shows that the same rows were drawn; the weights' movement shows Adam.
TEST_P(TunedContrastive, TrainingFollowsTheReference) {
  for (const auto& [shape, rows_a_step] :
       {std::pair{kNarrow, Index{301}}, {kNarrow, 1}, {kWide, 37}, {kPiecewise, 270}}) {
    std::vector<RandomContrastive> data{{shape, 61, 9}, {shape, 23, 10}};
    for (std::int32_t row = 0; row < 23; ++row) {
      data[1].partners.push_back(row < 10 ? PartnerRange{0, 10} : PartnerRange{32 - row, 1});
    }
    const auto actual = batch_for(*backend_, shape, {rows_a_step, 1e-3}, data);
    const auto expected = batch_for(*open_reference(), shape, {rows_a_step, 1e-3}, data);
    for (const Index steps : {1, 1, 4}) {
      const auto ours = actual->train(steps);
      const auto theirs = expected->train(steps);
      for (const int k : {0, 1}) EXPECT_NEAR(ours[k].loss, theirs[k].loss, 1e-5);
    }
    for (const int k : {0, 1}) {
      const std::vector<float> ours = actual->weights(k);
      const std::vector<float> theirs = expected->weights(k);
      double gap = 0;
      double movement = 0;
      for (std::size_t i = 0; i < theirs.size(); ++i) {
        gap += std::abs(ours.at(i) - theirs[i]);
        movement += std::abs(theirs[i] - data[k].weights[i]);
      }
      EXPECT_LT(gap, 1e-3 * movement) << "width " << shape.width << ", batch " << rows_a_step;
    }
  }
}

TEST_P(TunedContrastive, TheThreadCountChangesNoBit) {
  const std::vector<RandomContrastive> data{{kWide, 50, 11}, {kWide, 50, 12}};
  const auto trained = [&](int threads) {
    const auto batch = batch_for(*backend_, kWide, kPlan, data);
    tbb::task_arena(threads).execute([&] { batch->train(3); });
    return batch->weights(1);
  };
  EXPECT_EQ(trained(1), trained(2));
}

LATENTSWEEP_TEST_ON(TunedContrastive, tuned_backend_names());

}  // namespace
}  // namespace latentsweep::testing
