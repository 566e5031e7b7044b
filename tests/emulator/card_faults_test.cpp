// Plants faults in the use of streams and graphs, and in the machine itself: its memory, its
// watchdog and its driver.
#include "tests/emulator/planted.hpp"

#include <set>

#include "bench/kernels/random_problems.hpp"
#include "kernels/cuda/bounded_launch.cuh"
#include "kernels/cuda/graph.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::kernels::cuda {
namespace {

using emulator::ScopedSetup;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr LaunchShape kOneWarp{dim3(1), kWarp};

__global__ void add(int* sum, const int* term, int constant) {
  if (threadIdx.x == 0) *sum += (term != nullptr ? *term : 0) + constant;
}

__global__ void count_visit(int* visits, Index first) {
  if (threadIdx.x == 0) ++visits[first + blockIdx.x];
}

TEST(Streams, ResultsArriveOnlyAfterAWait) {
  const Rig rig({});
  const DeviceArray<int> value(rig.stream, std::vector{1});
  int result = 5;
  rig.stream.copy(&result, value.data(), sizeof result, cudaMemcpyDeviceToHost);
  EXPECT_EQ(result, 5);
  rig.stream.synchronise();
  EXPECT_EQ(result, 1);
}

TEST(Streams, AMissingDependencyMakesTheResultDependOnTheSeed) {
  const auto consumed = [](unsigned seed, bool wait) {
    const Rig rig({.seed = seed});
    const Stream producer(rig.stream.card());
    const DeviceArray<int> product(producer, std::vector{0});
    const DeviceArray<int> sum(rig.stream, std::vector{0});
    producer.synchronise();
    launch(producer, add, kOneWarp, product.data(), nullptr, 7);
    if (wait) producer.synchronise();
    launch(rig.stream, add, kOneWarp, sum.data(), product.data(), 0);
    return sum.download()[0];
  };
  std::set<int> sound;
  std::set<int> faulty;
  for (unsigned seed = 0; seed < 32; ++seed) {
    sound.insert(consumed(seed, true));
    faulty.insert(consumed(seed, false));
    EXPECT_EQ(consumed(seed, false), consumed(seed, false));
  }
  EXPECT_THAT(sound, ElementsAre(7));
  EXPECT_THAT(faulty, ElementsAre(0, 7));
}

TEST(Graphs, AStepCounterOnTheHostIsFrozen) {
  const Rig rig({});
  const DeviceArray<int> numbers(rig.stream, {1, 0, 0});
  int* const step_on_card = numbers.data();
  int step = 1;
  const Graph graph(rig.stream, [&] {
    launch(rig.stream, add, kOneWarp, numbers.data() + 1, nullptr, step);
    launch(rig.stream, add, kOneWarp, numbers.data() + 2, step_on_card, 0);
    launch(rig.stream, add, kOneWarp, step_on_card, nullptr, 1);
  });
  EXPECT_THAT(numbers.download(), ElementsAre(1, 0, 0)) << "recording runs nothing";
  for (; step <= 3; ++step) graph.launch();
  EXPECT_THAT(numbers.download(), ElementsAre(4, 1 + 1 + 1, 1 + 2 + 3));
  EXPECT_EQ(emulator::counts().launches, 3);
}

TEST(Graphs, WaitingOrAllocatingWhileRecordingIsRefused) {
  const Rig rig({});
  const auto refused = fails_with("stream is capturing");
  EXPECT_THAT([&] { Graph(rig.stream, [&] { rig.stream.synchronise(); }); }, refused);
  EXPECT_THAT([&] { Graph(rig.stream, [&] { DeviceArray<int>(rig.stream, 1); }); }, refused);
  EXPECT_THAT(DeviceArray<int>(rig.stream, std::vector{2}).download(), ElementsAre(2));
}

TEST(Cards, DoNotShareMemoryAndFailAlone) {
  const Rig rig({.cards = {{}, {}}});
  const DeviceArray<int> first(rig.stream, std::vector{1});
  const Stream other(Card::open(1));
  const DeviceArray<int> second(other, std::vector{2});
  const auto add_to = [](const Stream& stream, int* sum) {
    stream.activate();
    launch(stream, add, kOneWarp, sum, nullptr, 1);
    return stream.download(sum, 1)[0];
  };
  EXPECT_THAT([&] { add_to(other, first.data()); }, fails_with("on another card"));
  emulator::fail_launch(1, 1);
  EXPECT_THAT([&] { add_to(other, second.data()); }, fails_with("too many resources"));
  EXPECT_EQ(add_to(other, second.data()), 3);
  emulator::lose_card(1, 1);
  EXPECT_THAT([&] { add_to(other, second.data()); }, fails_with("cuda:1"));
  EXPECT_THAT([&] { add_to(other, second.data()); }, fails_with("cuda:1"));
  EXPECT_EQ(add_to(rig.stream, first.data()), 2);
}

// Runs work(backend) once for each of its allocations, and lets that one fail.
template <class Work>
void expect_clean_failures(Work work) {
  for (const bool pools : {true, false}) {
    const ScopedSetup machine({.cards = {{.memory_pools = pools}}});
    const auto backend = open_cuda(0);
    const Index free = backend->info().memory_bytes;
    work(*backend);
    const Index allocations = emulator::counts().allocations;
    EXPECT_GT(allocations, 0);
    for (Index nth = 1; nth <= allocations; ++nth) {
      emulator::fail_allocation(0, nth);
      EXPECT_THROW(work(*backend), DeviceMemoryError) << "allocation " << nth;
      EXPECT_EQ(backend->info().memory_bytes, free) << "allocation " << nth;
    }
    EXPECT_NO_THROW(work(*backend));
  }
}

TEST(OutOfMemory, AtAnyAllocationOfTrainingLeaksNothing) {
  for (const Index width : {3, 65}) {
    const ContrastiveShape shape{2, 1, 2, true, width, 1};
    const RandomContrastive data(shape, 5, 1);
    expect_clean_failures([&](const Backend& backend) {
      const auto batch = backend.contrastive(shape, {3, 1e-3}, std::vector{data.problem()});
      batch->train(1);
      batch->evaluate(std::vector{data.pairs()}, Gradient::compute);
    });
  }
}

TEST(OutOfMemory, AtAnyAllocationOfAFitOrAProbeLeaksNothing) {
  const GplvmShape shape{5, 2, 1, 2};
  const ObservedCells cells = ObservedCells::all(shape);
  const RandomGplvm gplvm(shape, cells, 1);
  expect_clean_failures([&](const Backend& backend) {
    backend.gplvm(shape, cells, std::vector{gplvm.problem()})->optimise(1, 1);
  });
  const ProbeShape networks{{2, 3, 1, 2}, {2, 3, 1, 2}, 1};
  const RandomProbe probe(networks, 1);
  expect_clean_failures([&](const Backend& backend) {
    backend.probe(networks, std::vector{0.1}, std::vector{probe.problem()});
  });
}

TEST(OutOfMemory, BeyondTheCardsSizeNamesTheRemedy) {
  const Rig rig({.cards = {{.memory_bytes = 1000}}});
  const DeviceArray<char> most(rig.stream, 999);
  EXPECT_THAT([&] { DeviceArray<char>(rig.stream, 2); }, fails_with("--memory"));
}

TEST(Watchdog, StopsALongLaunchButNotALongCall) {
  const ContrastiveShape shape{1, 1, 2, true, 2, 1};
  const RandomContrastive data(shape, 9, 1);
  const auto longest_block = [&](Index steps, Index watchdog) {
    const ScopedSetup machine({.cards = {{.watchdog_barriers = watchdog}}});
    open_cuda(0)->contrastive(shape, {2, 1e-3}, std::vector{data.problem()})->train(steps);
    return emulator::counts().longest_block;
  };
  const Index limit = longest_block(256, 0);
  EXPECT_EQ(longest_block(300, limit), limit);
  EXPECT_THAT([&] { longest_block(300, limit / 20); }, fails_with("drives no display"));
}

TEST(Watchdog, LongWorkIsCutIntoLaunchesThatRunEachBlockOnce) {
  const Rig rig({});
  const DeviceArray<int> visits(rig.stream, std::vector(7, 0));
  launch_bounded(rig.stream, count_visit, {7, kLaunchOperations / 3, kWarp}, visits.data());
  EXPECT_EQ(visits.download(), std::vector(7, 1));
  EXPECT_EQ(emulator::counts().launches, 3);
}

void expect_no_card(const emulator::Setup& setup, const char* cause, const char* remedy) {
  const ScopedSetup machine(setup);
  const CudaDevices devices = find_cuda_devices();
  EXPECT_THAT(devices.usable, IsEmpty());
  EXPECT_THAT(devices.problem, AllOf(HasSubstr(cause), HasSubstr(remedy)));
  EXPECT_THAT([] { open_cuda(0); }, fails_with(remedy));
}

TEST(Driver, OldOrAbsentOrWithoutCardsNamesTheRemedy) {
  expect_no_card({.driver = emulator::Driver::old}, "driver", "Install an NVIDIA driver");
  expect_no_card({.driver = emulator::Driver::absent}, "driver", "Install an NVIDIA driver");
  expect_no_card({.cards = {}}, "no CUDA-capable device", "CUDA_VISIBLE_DEVICES");
}

TEST(Driver, ACardWithoutCodeIsNamedAndPassedOver) {
  const emulator::CardSetup stranger{.architecture = emulator::Architecture::t4, .has_code = false};
  expect_no_card({.cards = {stranger}}, "compute capability 7.5", "Build again");
  const ScopedSetup machine({.cards = {stranger, {}}});
  const CudaDevices devices = find_cuda_devices();
  ASSERT_EQ(devices.usable.size(), 1);
  EXPECT_EQ(devices.usable[0].ordinal, 1);
}

}  // namespace
}  // namespace latentsweep::kernels::cuda
