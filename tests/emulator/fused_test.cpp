// The two forms of the fused kernels: their results, and what they ask of the card.
#include <gtest/gtest.h>

#include "bench/kernels/random_problems.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using Models = std::vector<std::vector<float>>;

// Two trials fill the first card, and leave most of the second idle.
enum Form { whole = 1, split = 132 };

constexpr ContrastiveShape kTiny{1, 1, 2, true, 2, 1, Activation::tanh};
constexpr Index kTwoTiles = 65;  // slots, at widths up to 16

emulator::Setup card_for(Form form,
                         emulator::Architecture architecture = emulator::Architecture::h100) {
  emulator::Setup setup = emulator::initial_setup();
  setup.cards = {{.architecture = architecture, .multiprocessors = form}};
  return setup;
}

struct Trials {
  ContrastiveShape shape;
  std::vector<RandomContrastive> data;
  Precision precision = Precision::fp32;

  explicit Trials(const ContrastiveShape& model, std::uint32_t count = 2) : shape(model) {
    for (std::uint32_t k = 0; k < count; ++k) data.emplace_back(shape, 40 + k % 3, k);
  }

  std::unique_ptr<ContrastiveBatch> on(const Backend& backend, Index slots) const {
    std::vector<ContrastiveProblem> problems;
    problems.reserve(data.size());
    for (const RandomContrastive& one : data) problems.push_back(one.problem());
    return backend.contrastive(shape, {slots, 1e-3, precision}, problems);
  }

  Models trained(const Backend& backend, Index slots, const std::vector<Index>& calls) const {
    const auto batch = on(backend, slots);
    for (const Index steps : calls) batch->train(steps);
    Models models;
    for (Index k = 0; k < std::ssize(data); ++k) models.push_back(batch->weights(k));
    return models;
  }

  Models trained(Form form, Index slots, const std::vector<Index>& calls) const {
    const emulator::ScopedSetup card(card_for(form));
    return trained(*open_cuda(0), slots, calls);
  }

  // As a share of how far the expected weights have moved.
  double gap(const Models& actual, const Models& expected) const {
    double difference = 0;
    double movement = 0;
    for (std::size_t k = 0; k < data.size(); ++k) {
      for (std::size_t i = 0; i < expected[k].size(); ++i) {
        difference += std::abs(actual.at(k).at(i) - expected[k][i]);
        movement += std::abs(expected[k][i] - data[k].weights[i]);
      }
    }
    return difference / movement;
  }
};

TEST(Fused, TensorCoresRoundAndBothFormsGiveTheSameBits) {
  for (const ContrastiveShape& shape : {ContrastiveShape{3, 2, 5, true, 31, 3, Activation::tanh},
                                        {2, 1, 2, false, 40, 2, Activation::tanh},
                                        {5, 2, 9, true, 128, 2, Activation::tanh,
                                         EncoderParts::network_and_linear, Head::softmax}}) {
    Trials trials(shape);
    const Models exact = trials.trained(*open_reference(), 67, {2});
    const double unrounded = trials.gap(trials.trained(whole, 67, {2}), exact);
    trials.precision = Precision::tf32;
    const Models models = trials.trained(whole, 67, {2});
    EXPECT_LT(trials.gap(models, exact), 1e-2) << "width " << shape.width;
    EXPECT_GT(trials.gap(models, exact), 3 * unrounded) << "width " << shape.width;
    EXPECT_EQ(trials.trained(split, 67, {2}), models) << "width " << shape.width;
  }
}

TEST(Fused, AutoLeavesThemInFloat32) {
  Trials trials({3, 2, 5, true, 31, 2, Activation::tanh});
  const Models exact = trials.trained(whole, 9, {1});
  trials.precision = Precision::automatic;
  EXPECT_EQ(trials.trained(whole, 9, {1}), exact);
}

TEST(Fused, BothFormsFollowTheReferenceAndGiveTheSameBits) {
  const std::vector<std::pair<ContrastiveShape, Index>> cases{
      {{5, 3, 7, true, 3, 3, Activation::tanh}, 131},
      {{2, 1, 6, false, 7, 2, Activation::leaky_relu}, 65},
      {{9, 6, 70, true, 13, 2, Activation::relu}, 129},
      {{14, 2, 60, true, 31, 4, Activation::tanh}, 67},
      {{3, 2, 5, false, 33, 1, Activation::relu}, 33},
      {{2, 2, 5, true, 64, 3, Activation::leaky_relu}, 65},
      {{5, 5, 9, true, 33, 2, Activation::relu, EncoderParts::network_and_linear, Head::softmax},
       131},
      {{9, 2, 4, true, 0, 2, Activation::relu, EncoderParts::linear, Head::softmax}, 259},
      {{3, 2, 2, false, 7, 1, Activation::tanh, EncoderParts::linear}, 131}};
  for (const auto& [shape, slots] : cases) {
    const Trials trials(shape);
    const Models models = trials.trained(whole, slots, {2});
    EXPECT_LT(trials.gap(models, trials.trained(*open_reference(), slots, {2})), 1e-3)
        << "width " << shape.width;
    EXPECT_EQ(trials.trained(split, slots, {2}), models) << "width " << shape.width;
  }
}

TEST(Fused, AT4TrainsEveryWidthOfTheBenchmark) {
  const emulator::ScopedSetup card(card_for(split, emulator::Architecture::t4));
  for (const Index width : {4, 8, 16, 32, 64}) {
    const Trials trials({2, 2, 5, true, width, 3, Activation::tanh}, 1);
    EXPECT_LT(trials.gap(trials.trained(*open_cuda(0), kTwoTiles, {2}),
                         trials.trained(*open_reference(), kTwoTiles, {2})),
              1e-3)
        << "width " << width;
  }
}

TEST(Fused, ResultsComeBackInBulk) {
  const Trials trials(kTiny, 50);
  const emulator::ScopedSetup card(card_for(whole));
  const auto batch = trials.on(*open_cuda(0), 1);
  std::vector<PairSet> pairs;
  pairs.reserve(trials.data.size());
  for (const RandomContrastive& one : trials.data) pairs.push_back(one.pairs());
  emulator::reset_counts();
  const auto actual = batch->evaluate(pairs, Gradient::compute);
  const auto expected = trials.on(*open_reference(), 1)->evaluate(pairs, Gradient::compute);
  for (Index k = std::ssize(pairs) - 1; k >= 0; --k) {
    EXPECT_EQ(batch->weights(k), trials.data[k].weights);
    EXPECT_LT(relative_error(actual[k].r_negative, expected[k].r_negative), 1e-4);
    EXPECT_LT(relative_error(actual[k].gradient, expected[k].gradient), 1e-4);
  }
  EXPECT_LT(emulator::counts().synchronisations, 20);
  batch->train(1);
  EXPECT_NE(batch->weights(0), trials.data[0].weights);
}

using FusedForm = ::testing::TestWithParam<Form>;

TEST_P(FusedForm, HowStepsAreCutChangesNoBit) {
  const Trials trials(kTiny);
  EXPECT_EQ(trials.trained(GetParam(), kTwoTiles, {35}),
            trials.trained(GetParam(), kTwoTiles, {1, 30, 1, 3}));
}

TEST_P(FusedForm, LaunchesAreFewAndOfBoundedLength) {
  const Trials trials(kTiny);
  const emulator::ScopedSetup card(card_for(GetParam()));
  const auto batch = trials.on(*open_cuda(0), kTwoTiles);
  const auto counted = [&](Index steps) {
    emulator::reset_counts();
    batch->train(steps);
    return emulator::counts();
  };
  const Index one_step = counted(1).longest_block;
  constexpr Index kSteps = 270;
  const emulator::Counts counts = counted(kSteps);
  EXPECT_LT(counts.launches, kSteps / 10);
  EXPECT_EQ(batch->train(0)[1].steps, 1 + kSteps);
  // Which also shows that the card got the form that it should.
  EXPECT_EQ(counts.longest_block > one_step, GetParam() == whole);
  EXPECT_LE(counts.longest_block, 256 * one_step);
}

TEST_P(FusedForm, ADivergedTrialEndsAlone) {
  Trials trials({3, 2, 4, true, 5, 2, Activation::relu}, 3);
  const Models healthy = trials.trained(GetParam(), kTwoTiles, {4});
  trials.data[1].weights.back() = std::numeric_limits<float>::infinity();
  const emulator::ScopedSetup card(card_for(GetParam()));
  const auto batch = trials.on(*open_cuda(0), kTwoTiles);
  const std::vector<TrainingProgress> progress = batch->train(4);
  EXPECT_TRUE(progress[1].diverged);
  EXPECT_EQ(progress[1].steps, 0);
  EXPECT_EQ(batch->weights(1), trials.data[1].weights);
  for (const int k : {0, 2}) {
    EXPECT_FALSE(progress[k].diverged);
    EXPECT_EQ(batch->weights(k), healthy[k]);
  }
}

INSTANTIATE_TEST_SUITE_P(, FusedForm, ::testing::Values(whole, split),
                         [](const auto& form) { return form.param == whole ? "whole" : "split"; });

}  // namespace
}  // namespace latentsweep::testing
