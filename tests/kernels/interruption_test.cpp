// Saving, restoring and cancelling batches.
#include <map>
#include <numeric>

#include "bench/kernels/random_problems.hpp"
#include "kernels/shared/packing.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/cancelling.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using Bytes = std::vector<std::byte>;

constexpr ContrastiveShape kNarrow{3, 2, 5, true, 7, 2, Activation::relu};
constexpr ContrastiveShape kWide{3, 2, 2, false, 131, 2, Activation::tanh};
constexpr ContrastiveShape kPiecewise{2, 2, 2, true, 19, 3, Activation::relu};
constexpr GplvmShape kModel{19, 5, 3, 7};
constexpr TrainingPlan kPlan{37, 1e-2};

TEST(Packing, RestoresNestedValuesAndRefusesEveryOtherLength) {
  const std::vector<std::vector<float>> lists{{1, 2}, {}, {3}};
  const std::map<std::string, double> scores{{"", 1}, {"mi", 2}};
  Bytes bytes = pack(Index{7}, lists, scores);
  Index number = 0;
  std::vector<std::vector<float>> read_lists;
  std::map<std::string, double> read_scores{{"stale", 0}};
  unpack(bytes, number, read_lists, read_scores);
  EXPECT_EQ(number, 7);
  EXPECT_EQ(read_lists, lists);
  EXPECT_EQ(read_scores, scores);

  const std::size_t whole = bytes.size();
  bytes.emplace_back();
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    if (size == whole) continue;
    EXPECT_THROW(unpack(std::span(bytes).first(size), number, read_lists, read_scores),
                 SnapshotMismatch);
  }
  EXPECT_THROW(unpack(pack(std::size_t{1} << 61), read_lists), SnapshotMismatch);
}

TEST(Packing, ALongRecordIsWholeOrCancelled) {
  std::vector<Index> values(300'001);
  std::iota(values.begin(), values.end(), 1);
  std::vector<Index> read;
  unpack(pack(values), read);
  EXPECT_EQ(read, values);
  EXPECT_TRUE(stops_at_once([&] { pack(values); }));
}

class Interruption : public BackendTest {
 protected:
  // Saves the second of two problems before each step, and resumes it alone. A card may round by
  // the size of the batch, so there it keeps its neighbour.
  void expect_resumable(const ContrastiveShape& shape, const TrainingPlan& plan,
                        const std::vector<RandomContrastive>& data) {
    constexpr Index kSteps = 4;
    const auto problems = problems_of(data, 2);
    const auto batch = backend_->contrastive(shape, plan, problems);
    std::vector<Bytes> saved;
    std::vector<double> losses{0};
    for (Index step = 0; step < kSteps; ++step) {
      saved.push_back(batch->save(1));
      losses.push_back(batch->train(1)[1].loss);
    }
    for (Index step = 0; step < kSteps; ++step) {
      SCOPED_TRACE(step);
      const Index k = GetParam() == "cuda" ? 1 : 0;
      const auto resumed = backend_->contrastive(shape, plan, std::span(problems).last(k + 1));
      // Whatever the batch has derived from other weights must not last.
      resumed->train(1);
      resumed->weights(k);
      resumed->restore(k, saved[step]);
      EXPECT_EQ(resumed->train(0)[k].loss, losses[step]);
      EXPECT_EQ(resumed->train(kSteps - step)[k].steps, kSteps);
      EXPECT_EQ(resumed->weights(k), batch->weights(1));
    }
  }

  void expect_resumable(const ContrastiveShape& shape, const TrainingPlan& plan) {
    expect_resumable(shape, plan, {{shape, 50, 1}, {shape, 60, 2}});
  }

  const ObservedCells cells_ = random_cells(kModel, 2);
  const std::vector<RandomGplvm> tables_{{kModel, cells_, 1}, {kModel, cells_, 2}};
};

TEST_P(Interruption, TrainingGoesOnFromEveryStepBitForBit) {
  expect_resumable(kNarrow, kPlan);
  expect_resumable(kPiecewise, kPlan);
  expect_resumable(kWide, {8, 1e-2});
  expect_resumable(kWide, {8, 1e-2, Precision::bf16});
}

// The CPU sorts a scorer's knots starting from their last order, which no snapshot holds.
TEST_P(Interruption, EqualKnotsRoundAlikeWhateverCameBefore) {
  const std::vector<RandomContrastive> before{{kPiecewise, 50, 1}};
  std::vector<RandomContrastive> tied = before;
  const MlpShape scorer = kPiecewise.scorer();
  for (Index latent = 0; latent < kPiecewise.latents; ++latent) {
    float* layer = &tied[0].weights[kPiecewise.scorer_offset(latent)];
    for (Index i = 0; i < scorer.inputs * scorer.width; ++i)
      layer[i] = i % scorer.inputs == 0 ? 1 : 0;
    std::fill_n(layer + scorer.bias_offset(0), scorer.width, 0.25F);
  }
  const auto fresh = backend_->contrastive(kPiecewise, kPlan, problems_of(tied, 1));
  const auto used = backend_->contrastive(kPiecewise, kPlan, problems_of(before, 1));
  used->restore(0, fresh->save(0));
  const PairSet pairs = tied[0].pairs();
  EXPECT_EQ(used->evaluate({&pairs, 1}, Gradient::compute)[0].gradient,
            fresh->evaluate({&pairs, 1}, Gradient::compute)[0].gradient);
}

TEST_P(Interruption, ADivergedProblemStaysSo) {
  std::vector<RandomContrastive> data{{kNarrow, 50, 1}};
  const auto sound = backend_->contrastive(kNarrow, kPlan, problems_of(data, 2));
  data[0].weights.back() = NAN;
  const auto diverged = backend_->contrastive(kNarrow, kPlan, problems_of(data, 1));
  diverged->train(1);
  sound->restore(0, diverged->save(0));
  const std::vector<TrainingProgress> states = sound->train(2);
  EXPECT_TRUE(states[0].diverged);
  EXPECT_FALSE(states[1].diverged);
  EXPECT_EQ(states[1].steps, 2);
}

TEST_P(Interruption, AFitGoesOnFromEveryEvaluationBitForBit) {
  constexpr Index kIterations = kLbfgsHistory + 3;
  const auto problems = problems_of(tables_, 2);
  const auto batch = backend_->gplvm(kModel, cells_, problems);
  std::vector<Bytes> saved{batch->save(1)};
  LbfgsState last;
  while (last.status == LbfgsStatus::running) {
    last = batch->optimise(1, kIterations)[1];
    saved.push_back(batch->save(1));
  }
  ASSERT_EQ(last.iterations, kIterations);
  const auto resumed = backend_->gplvm(kModel, cells_, {&problems[1], 1});
  for (Index done = 0; done < std::ssize(saved); ++done) {
    SCOPED_TRACE(done);
    resumed->restore(0, saved[done]);
    const LbfgsState state = resumed->optimise(last.evaluations - done, kIterations)[0];
    EXPECT_EQ(state.status, last.status);
    EXPECT_EQ(state.evaluations, last.evaluations);
    EXPECT_EQ(state.value, last.value);
    EXPECT_EQ(state.late_gain, last.late_gain);
    EXPECT_EQ(resumed->parameters(0), batch->parameters(1));
  }
}

TEST_P(Interruption, WhatDoesNotFitIsRefused) {
  const auto expect_refusals = [](auto& batch, const Bytes& of_another_shape) {
    Bytes own = batch.save(0);
    EXPECT_THROW(batch.restore(0, of_another_shape), SnapshotMismatch);
    EXPECT_THROW(batch.restore(0, {}), SnapshotMismatch);
    EXPECT_THROW(batch.restore(0, std::span(own).first(own.size() - 1)), SnapshotMismatch);
    EXPECT_THROW(batch.restore(1, own), std::out_of_range);
    EXPECT_THROW(batch.save(1), std::out_of_range);
    own.emplace_back();
    EXPECT_THROW(batch.restore(0, own), SnapshotMismatch);
  };
  const std::vector<RandomContrastive> narrow{{kNarrow, 50, 1}};
  const std::vector<RandomContrastive> other{{kPiecewise, 50, 1}};
  expect_refusals(*backend_->contrastive(kNarrow, kPlan, problems_of(narrow, 1)),
                  backend_->contrastive(kPiecewise, kPlan, problems_of(other, 1))->save(0));
  constexpr GplvmShape kLarger{19, 5, 3, 8};
  const std::vector<RandomGplvm> larger{{kLarger, cells_, 1}};
  expect_refusals(*backend_->gplvm(kModel, cells_, problems_of(tables_, 1)),
                  backend_->gplvm(kLarger, cells_, problems_of(larger, 1))->save(0));
}

// A batch of one takes no parallel loop, so there the kernels have to notice for themselves.
TEST_P(Interruption, EveryCallThrowsOnceCancelled) {
  const std::vector<RandomContrastive> rows{{kNarrow, 50, 1}};
  constexpr MlpShape kSquare{2, 4, 1, 2, Activation::tanh};
  constexpr ProbeShape kProbe{kSquare, kSquare, 3};
  const std::vector<RandomProbe> probes{{kProbe, 1}};
  const std::vector<RandomMixture> mixtures{{{40, 2, 2, Covariance::full}, 1, 1}};
  const std::vector<double> steps{0.1};
  for (const Index count : {1, 3}) {
    SCOPED_TRACE(count);
    const auto networks = backend_->contrastive(kNarrow, kPlan, problems_of(rows, count));
    const std::vector<PairSet> pairs(count, rows[0].pairs());
    EXPECT_TRUE(stops_at_once([&] { networks->train(5); }));
    EXPECT_EQ(networks->train(0)[0].steps, 0);
    EXPECT_TRUE(stops_at_once([&] { networks->evaluate(pairs, Gradient::skip); }));
    const auto fits = backend_->gplvm(kModel, cells_, problems_of(tables_, count));
    EXPECT_TRUE(stops_at_once([&] { fits->psi(); }));
    EXPECT_TRUE(stops_at_once([&] { fits->elbo(); }));
    EXPECT_TRUE(stops_at_once([&] { fits->optimise(2, 10); }));
    EXPECT_EQ(fits->optimise(0, 10)[0].evaluations, 0);
    EXPECT_TRUE(stops_at_once([&] { backend_->probe(kProbe, steps, problems_of(probes, count)); }));
    EXPECT_TRUE(stops_at_once([&] { backend_->mixtures(problems_of(mixtures, count)); }));
  }
}

LATENTSWEEP_TEST_ON(Interruption, backend_names());

}  // namespace
}  // namespace latentsweep::testing
