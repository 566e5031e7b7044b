// What only the CUDA back end has: its loader, its memory, and the seams between its own paths.
#include <gmock/gmock.h>

#include <fstream>
#include <future>

#include "bench/kernels/random_problems.hpp"
#include "kernels/cuda/loader.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr TrainingPlan kPlan{20, 1e-3};

auto fails_with(const std::string& cause, const std::string& remedy) {
  return ThrowsMessage<DeviceError>(AllOf(HasSubstr(cause), HasSubstr(remedy)));
}

std::vector<float> trained_weights(const Backend& backend, const ContrastiveShape& shape) {
  const RandomContrastive data(shape, 50, 1);
  const auto batch = backend.contrastive(shape, kPlan, std::vector{data.problem()});
  for (int call = 0; call < 3; ++call) batch->train(1);
  return batch->weights(0);
}

// Every column is a pattern of its own.
ObservedCells ragged_cells(const GplvmShape& shape) {
  ObservedCells cells;
  for (Index d = 0; d <= shape.columns; ++d) cells.first_column.push_back(d);
  for (Index i = 0; i < shape.columns * shape.rows; ++i) cells.observed.push_back(i % 7 != 0);
  return cells;
}

TEST(CudaLoader, NamesTheCauseAndTheRemedy) {
  const std::filesystem::path file = ::testing::TempDir() + "latentsweep_not_a_plugin.so";
  std::filesystem::remove(file);
  EXPECT_THAT([&] { cuda::load_plugin(file); }, fails_with("without a CUDA toolkit", "nvcc"));
  std::ofstream(file) << "cut short";
  EXPECT_THAT([&] { cuda::load_plugin(file); }, fails_with("does not load", "./run"));
  std::filesystem::remove(file);
  EXPECT_THAT([] { open_cuda(3); }, fails_with("no cuda:3", "latentsweep devices"));
}

TEST(CudaLoader, FindsTheEmulatedCard) {
  const CudaDevices devices = find_cuda_devices();
  ASSERT_EQ(devices.usable.size(), 1) << devices.problem;
  EXPECT_EQ(devices.usable[0].info.name, "emulated");
}

TEST(CudaMemory, EstimatesAreCloseUpperLimits) {
  const auto backend = open_cuda(0);
  const Index free = backend->info().memory_bytes;
  const auto expect_close = [&](Index estimate) {
    const Index taken = free - backend->info().memory_bytes;
    EXPECT_LE(taken, estimate);
    EXPECT_GT(taken, 0.8 * estimate);
  };
  for (const Index width : {5, 40, 70}) {
    const ContrastiveShape shape{3, 2, 4, width == 40, width, 3};
    const RandomContrastive data(shape, 100, 1);
    const auto batch = backend->contrastive(shape, kPlan, std::vector{data.problem()});
    expect_close(backend->contrastive_bytes(shape, kPlan, 100));
  }
  const GplvmShape shape{60, 9, 5, 11};
  for (const ObservedCells& cells : {ObservedCells::all(shape), ragged_cells(shape)}) {
    const RandomGplvm data(shape, cells, 1);
    const auto batch = backend->gplvm(shape, cells, std::vector{data.problem()});
    expect_close(backend->gplvm_bytes(shape, cells.patterns()));
  }
  EXPECT_EQ(backend->info().memory_bytes, free);
}

TEST(CudaMemory, RunningOutIsAnErrorThatLeaksNothing) {
  const auto backend = open_cuda(0);
  const Index free = backend->info().memory_bytes;
  const ContrastiveShape shape{3, 2, 4, true, 5, 1};
  const RandomContrastive data(shape, 10, 1);
  EXPECT_THAT(
      [&] {
        backend->contrastive(shape, {Index{1} << 30, 1}, std::vector{data.problem()});
      },
      fails_with("emulated (cuda:0), while allocating", "--memory"));
  EXPECT_EQ(backend->info().memory_bytes, free);
}

TEST(CudaBackend, BatchesOnSeveralThreadsDoNotDisturbEachOther) {
  const auto backend = open_cuda(0);
  std::vector<std::pair<ContrastiveShape, std::future<std::vector<float>>>> runs;
  for (const Index width : {6, 20, 64, 66}) {
    const ContrastiveShape shape{3, 2, 4, true, width, 2};
    runs.emplace_back(shape, std::async(std::launch::async,
                                        [&, shape] { return trained_weights(*backend, shape); }));
  }
  for (auto& [shape, run] : runs) EXPECT_EQ(run.get(), trained_weights(*backend, shape));
}

// Each fused width, and a narrow network whose table is too large for shared memory.
TEST(CudaBackend, EveryPathTrainsAsTheReferenceDoes) {
  for (const auto& [width, categories] :
       {std::pair{8, 3}, {13, 19}, {32, 9}, {50, 9}, {6, 16000}, {70, 19}}) {
    const ContrastiveShape shape{3, 2, categories, true, width, 3, Activation::tanh};
    EXPECT_LT(relative_error(trained_weights(*open_cuda(0), shape),
                             trained_weights(*open_reference(), shape)),
              1e-4)
        << "width " << width;
  }
}

TEST(CudaBackend, ACallLongerThanALaunchTakesEveryStep) {
  const ContrastiveShape shape{1, 1, 2, true, 2, 1, Activation::tanh};
  const RandomContrastive data(shape, 9, 1);
  const auto train = [&](const Backend& backend) {
    return backend.contrastive(shape, {2, 1e-3}, std::vector{data.problem()})->train(260).at(0);
  };
  const TrainingProgress progress = train(*open_cuda(0));
  EXPECT_EQ(progress.steps, 260);
  EXPECT_NEAR(progress.loss, train(*open_reference()).loss, 1e-5);
}

void expect_psi2_of_the_reference(const GplvmShape& shape) {
  for (const ObservedCells& cells : {ObservedCells::all(shape), ragged_cells(shape)}) {
    RandomGplvm data(shape, cells, 1);
    for (Index q = 0; q < shape.latents; ++q) {  // or Ψ2 underflows in many dimensions
      data.parameters[shape.lengthscale_offset() + q] *= std::sqrt(shape.latents);
    }
    const auto psi2 = [&](const Backend& backend) {
      return backend.gplvm(shape, cells, std::vector{data.problem()})->psi().at(0).psi2;
    };
    EXPECT_LT(relative_error(psi2(*open_cuda(0)), psi2(*open_reference())), 1e-12);
  }
}

TEST(CudaBackend, SlabsOfRowsAddUp) {
  expect_psi2_of_the_reference({4200, 9, 2, 5});
}

// The emulated card has an H100's shared memory, so it takes more of them than a smaller card does.
TEST(CudaBackend, ManyLatentDimensionsFitInSharedMemory) {
  expect_psi2_of_the_reference({9, 3, 460, 5});
}

}  // namespace
}  // namespace latentsweep::testing
