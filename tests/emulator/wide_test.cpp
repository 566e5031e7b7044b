// Wide networks: their rounding on tensor cores, their tiles and their graphs.
#include <cuda_bf16.h>
#include <gmock/gmock.h>

#include <cstdio>
#include <numeric>
#include <thread>

#include "bench/kernels/random_problems.hpp"
#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/control.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using enum Precision;
using ::testing::ElementsAre;

emulator::Setup one_card(emulator::Architecture architecture, int multiprocessors = 2) {
  emulator::Setup setup = emulator::initial_setup();
  setup.cards = {{.architecture = architecture, .multiprocessors = multiprocessors}};
  return setup;
}

class Wide : public ::testing::Test {
  emulator::ScopedSetup machine_{one_card(emulator::Architecture::h100)};
};
using SlowWide = Wide;

constexpr Index kSide = 8;

// The sums of `first` and `second`, eight of each, as a product with a column of ones.
template <class T>
std::vector<float> add_by_product(std::vector<float> first, const std::vector<float>& second,
                                  bool on_tf32) {
  const cuda::Stream stream(cuda::Card::open(0));
  first.insert(first.end(), second.begin(), second.end());
  first.resize(kSide * kSide);
  const cuda::DeviceArray<T> terms(stream, std::vector<T>(first.begin(), first.end()));
  const cuda::DeviceArray<T> ones(stream, std::vector<T>(kSide, T(1.0F)));
  cuda::DeviceArray<T> sums(stream, kSide);
  sums.zero();
  const cuda::Blas blas(stream, 0, on_tf32);
  blas.multiply<T>({kSide, 1, kSide, 1}, {terms.data(), kSide}, {ones.data(), kSide},
                   {sums.data(), kSide});
  const std::vector<T> result = sums.download();
  return {result.begin(), result.end()};
}

TEST_F(Wide, BatchesTakeTurnsWithALibrarysHandle) {
  const cuda::Stream stream(cuda::Card::open(0));
  emulator::reset_counts();
  for (int batch = 0; batch < 3; ++batch) const cuda::Blas blas(stream);
  EXPECT_EQ(emulator::counts().card_wide_synchronisations, 1);
}

TEST_F(Wide, ARecordingThatAnotherThreadSpoilsIsMadeAgain) {
  const cuda::Stream stream(cuda::Card::open(0));
  cuda::DeviceArray<float> array(stream, std::vector{1.0F});
  int recordings = 0;
  const cuda::Graph graph(stream, [&] {
    void* memory = nullptr;
    if (recordings++ == 0) {
      std::thread([&] { cudaMalloc(&memory, 4), cudaFree(memory); }).join();
    }
    array.zero();
  });
  graph.launch();
  EXPECT_EQ(recordings, 2);
  EXPECT_THAT(array.download(), ElementsAre(0));
}

TEST_F(Wide, Tf32RoundsTheFactorsToTenBitsAndNotTheSums) {
  const std::vector<float> first{0x1.004p0F,  0x1.001fp0F, 0x1.002p0F, -0x1.002p0F,
                                 0x1.006p90F, 0x1.fffp0F,  1,          INFINITY};
  const std::vector<float> second{0, 0, 0, 0, 0, 0, 0x1p-23F, 0};
  EXPECT_THAT(add_by_product<float>(first, second, true),
              ElementsAre(0x1.004p0F, 1, 1, -1, 0x1.008p90F, 2, 0x1.000002p0F, INFINITY));
  EXPECT_EQ(add_by_product<float>(first, {}, false), first);
}

TEST_F(Wide, Bfloat16ResultsRoundToTheNearestAndTiesToEven) {
  EXPECT_THAT(add_by_product<__nv_bfloat16>(
                  {1, 1, 1, 0x1.02p0F, -1, 0x1.fep0F, 0x1p90F, INFINITY},
                  {0x1p-7F, 0x1p-8F, 0x1.02p-8F, 0x1p-8F, -0x1p-8F, 0x1p-8F, 0x1.8p82F, 0}, false),
              ElementsAre(0x1.02p0F, 1, 0x1.02p0F, 0x1.04p0F, -1, 2, 0x1.02p90F, INFINITY));
}

TEST_F(Wide, AProductIsRefusedWhereItWouldBeSlow) {
  const cuda::Stream stream(cuda::Card::open(0));
  const cuda::DeviceArray<float> array(stream, 2 * kSide * kSide);
  const auto square = [&](const cuda::Blas& blas, Index side) {
    blas.multiply<float>({side, side, side, 1}, {array.data(), side}, {array.data(), side},
                         {array.data() + kSide * kSide, side});
  };
  const cuda::Blas without_workspace(stream, 0, true);
  const cuda::Blas with_workspace(stream, 1 << 16, true);
  EXPECT_THROW(square(with_workspace, kSide - 1), DeviceError);
  EXPECT_THROW(cuda::Graph(stream, [&] { square(without_workspace, kSide); }), DeviceError);
  EXPECT_NO_THROW(cuda::Graph(stream, [&] { square(with_workspace, kSide); }));
}

std::unique_ptr<ContrastiveBatch> batch_of(const Backend& backend, const ContrastiveShape& shape,
                                           const TrainingPlan& plan,
                                           const RandomContrastive& data) {
  return backend.contrastive(shape, plan, std::vector{data.problem()});
}

// Of two problems of different lengths, end to end.
std::vector<float> gradients(const Backend& backend, const ContrastiveShape& shape, Index rows,
                             Precision precision = fp32, Index slots = 1) {
  const RandomContrastive one(shape, rows, 1);
  const RandomContrastive other(shape, rows / 2 + 1, 2);
  auto results =
      backend
          .contrastive(shape, {slots, 1e-3, precision}, std::vector{one.problem(), other.problem()})
          ->evaluate(std::vector{one.pairs(), other.pairs()}, Gradient::compute);
  std::vector<float>& both = results[0].gradient;
  both.insert(both.end(), results[1].gradient.begin(), results[1].gradient.end());
  return both;
}

double inner(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            std::multiplies<double>());
}

// ‖actual − expected‖ / ‖expected‖
double distance(std::vector<float> actual, const std::vector<float>& expected) {
  std::ranges::transform(actual, expected, actual.begin(), std::minus<>());
  return std::sqrt(inner(actual, actual) / inner(expected, expected));
}

// Half a unit in the last place.
double roundoff(Precision precision) {
  return precision == fp32 ? 0x1p-24 : precision == tf32 ? 0x1p-11 : 0x1p-8;
}

// A smooth activation, so that a gradient's error is a small multiple of the roundoff.
TEST_F(Wide, EachPrecisionShowsInTheGradientAtItsOwnScale) {
  for (const ContrastiveShape& shape : {ContrastiveShape{3, 2, 5, true, 129, 3, Activation::tanh},
                                        {35, 5, 6, false, 132, 2, Activation::tanh},
                                        {1, 1, 1, false, 65, 4, Activation::tanh}}) {
    const std::vector<float> expected = gradients(*open_reference(), shape, 37);
    for (const Precision precision : {fp32, tf32, bf16}) {
      const double error = distance(gradients(*open_cuda(0), shape, 37, precision), expected);
      EXPECT_LT(error, 16 * roundoff(precision)) << "width " << shape.width;
      EXPECT_GT(error, roundoff(precision) / 16) << "width " << shape.width;
    }
  }
}

// More multiprocessors make narrower tiles. 300 slots are two runs of sorted pairs.
TEST_F(SlowWide, EveryTileGivesTheReferencesGradient) {
  for (const ContrastiveShape& shape : {ContrastiveShape{2, 2, 1, true, 65, 1, Activation::tanh},
                                        {2, 1, 3, true, 73, 3, Activation::tanh},
                                        {5, 2, 700, true, 70, 2, Activation::tanh},
                                        {6, 9, 5, false, 66, 1, Activation::tanh},
                                        {41, 1, 2, false, 66, 1, Activation::tanh}}) {
    const std::vector<float> expected = gradients(*open_reference(), shape, 331);
    for (const int multiprocessors : {1, 3, 5, 132}) {
      const emulator::ScopedSetup machine(one_card(emulator::Architecture::h100, multiprocessors));
      EXPECT_LT(relative_error(gradients(*open_cuda(0), shape, 331, fp32, 300), expected), 1e-4)
          << "width " << shape.width << " on " << multiprocessors;
    }
  }
}

TEST_F(Wide, OldCardsAndNarrowNetworksStayInFloat32) {
  for (const auto& [architecture, width, categories] :
       {std::tuple{emulator::Architecture::t4, 70, 3},
        {emulator::Architecture::h100, 16, 3},
        {emulator::Architecture::h100, 6, 8000}}) {
    const emulator::ScopedSetup machine(one_card(architecture));
    const ContrastiveShape shape{3, 2, categories, true, width, 2};
    const std::vector<float> expected = gradients(*open_cuda(0), shape, 9);
    for (const Precision precision : {tf32, bf16}) {
      EXPECT_EQ(gradients(*open_cuda(0), shape, 9, precision), expected) << "width " << width;
    }
  }
}

// The whole call takes one direct step, a long graph and two short ones.
TEST_F(Wide, CuttingStepsIntoCallsChangesNoBit) {
  const ContrastiveShape shape{3, 2, 5, true, 129, 2};
  const RandomContrastive data(shape, 20, 1);
  const auto expected = batch_of(*open_reference(), shape, {7, 1e-3}, data)->train(13).at(0);
  for (const Precision precision : {fp32, tf32, bf16}) {
    const auto backend = open_cuda(0);
    const auto whole = batch_of(*backend, shape, {7, 1e-3, precision}, data);
    const auto cut = batch_of(*backend, shape, {7, 1e-3, precision}, data);
    const TrainingProgress progress = whole->train(13).at(0);
    EXPECT_EQ(progress.steps, 13);
    EXPECT_NEAR(progress.loss, expected.loss, 16 * roundoff(precision));
    for (const Index steps : {1, 9, 3}) {
      cut->evaluate(std::vector{data.pairs()}, Gradient::compute);
      cut->train(steps);
    }
    EXPECT_EQ(whole->weights(0), cut->weights(0));
  }
}

TEST_F(Wide, Bfloat16FactorsFollowTheFloat32Weights) {
  const ContrastiveShape shape{3, 2, 2, false, 129, 2};
  RandomContrastive data(shape, 20, 1);
  const auto backend = open_cuda(0);
  const auto trained = batch_of(*backend, shape, {7, 1e-2, bf16}, data);
  trained->train(3);
  data.weights = trained->weights(0);
  const auto scores = [&](ContrastiveBatch& batch) {
    return batch.evaluate(std::vector{data.pairs()}, Gradient::skip).at(0).r_positive;
  };
  EXPECT_EQ(scores(*trained), scores(*batch_of(*backend, shape, {7, 1e-2, bf16}, data)));
  const std::vector<__nv_bfloat16> rounded(data.weights.begin(), data.weights.end());
  EXPECT_GT(distance({rounded.begin(), rounded.end()}, data.weights), roundoff(bf16) / 16);
}

TEST_F(Wide, TenStepsAreOneLaunch) {
  const ContrastiveShape shape{2, 2, 5, true, 65, 3};
  const RandomContrastive data(shape, 20, 1);
  const auto backend = open_cuda(0);
  const auto batch = batch_of(*backend, shape, {2, 1e-3}, data);
  const auto count = [&](Index steps) {
    emulator::reset_counts();
    EXPECT_FALSE(batch->train(steps).at(0).diverged);
    return emulator::counts();
  };
  // Each call also looks for weights that are not finite.
  EXPECT_EQ(count(1).launches, 29 + 1);
  const emulator::Counts ten = count(10);
  const emulator::Counts more = count(31);
  EXPECT_EQ(ten.launches, 1 + 1);
  EXPECT_EQ(more.launches, 4 + 1);
  EXPECT_EQ(more.synchronisations, ten.synchronisations);
  EXPECT_EQ(more.allocations, 0);
}

TEST_F(Wide, TheMemoryEstimateKnowsOfBfloat16) {
  const ContrastiveShape shape{2, 2, 5, true, 130, 3};
  const RandomContrastive data(shape, 20, 1);
  const auto backend = open_cuda(0);
  const Index free = backend->info().memory_bytes;
  const auto batch = batch_of(*backend, shape, {256, 1e-3, bf16}, data);
  const Index estimate = backend->contrastive_bytes(shape, {256, 1e-3, bf16}, 20);
  EXPECT_LE(free - backend->info().memory_bytes, estimate);
  EXPECT_LT(estimate, backend->contrastive_bytes(shape, {256, 1e-3}, 20));
}

TEST_F(SlowWide, EveryPrecisionLearnsAsTheReferenceDoes) {
  const ContrastiveShape shape{3, 2, 5, true, 65, 3};
  const RandomContrastive data(shape, 200, 4);
  const auto late_loss = [&](const Backend& backend, Precision precision) {
    const auto batch = batch_of(backend, shape, {32, 2e-3, precision}, data);
    EXPECT_GT(batch->train(1).at(0).loss, 0.65);
    batch->train(60);
    return batch->train(30).at(0).loss;
  };
  const double expected = late_loss(*open_reference(), fp32);
  EXPECT_LT(expected, 0.58);
  for (const Precision precision : {fp32, tf32, automatic}) {
    EXPECT_NEAR(late_loss(*open_cuda(0), precision), expected, 0.01);
  }
}

// Prints the errors of each precision. A rectifier whose input rounds across 0 changes its slope
// outright, so there the error goes as the roundoff's square root.
TEST_F(SlowWide, GradientErrorsAtThePapersShapes) {
  for (const Index width : {128, 256}) {
    for (const Activation activation : {Activation::relu, Activation::tanh}) {
      const ContrastiveShape shape{2, 2, 5, true, width, 3, activation};
      const bool smooth = activation == Activation::tanh;
      const std::vector<float> expected = gradients(*open_reference(), shape, 256);
      std::printf("| %d | %s |", static_cast<int>(width), smooth ? "tanh" : "relu");
      for (const Precision precision : {fp32, tf32, bf16}) {
        const std::vector<float> actual = gradients(*open_cuda(0), shape, 256, precision);
        const double error = distance(actual, expected);
        const double cosine =
            inner(actual, expected) / std::sqrt(inner(actual, actual) * inner(expected, expected));
        std::printf(" %.1e | %.6f |", error, cosine);
        EXPECT_LT(error, smooth ? 16 * roundoff(precision) : 2 * std::sqrt(roundoff(precision)));
      }
      std::printf("\n");
    }
  }
}

}  // namespace
}  // namespace latentsweep::testing
