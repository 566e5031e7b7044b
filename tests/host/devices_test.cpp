// Whole sweeps on emulated cards: two of different memory, which fail on request, and those that
// --device auto chooses between.
#include <tbb/task_arena.h>

#include <set>

#include "bench/kernels/random_problems.hpp"
#include "host/cli/selftest_command.hpp"
#include "host/options/request.hpp"
#include "host/report/presenter/presenter.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/sweep.hpp"
#include "host/text/files.hpp"
#include "kernels/devices.hpp"
#include "tests/emulator/control.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Index kTrials = 12;
constexpr std::int64_t kMegabyte = 1 << 20;

// Width 72 goes through cuBLAS, whose workspace alone is too much for the small card.
constexpr const char* kStudies = R"(
trials = 4
[[width]]
generate = "tcl"
widths = [4, 72]
depth = 1
samples = 100
steps = 3
batch = 8
probe_points = 2
[[noise]]
generate = "clusters"
samples = 18
sigmas = [0.1]
latents = 2
inducing = 4
iterations = 3
clusters = 2
)";

struct CardOutcome : SweepOutcome {
  std::vector<std::string> mishaps = {};
  std::string report = {};  // the page, if there is one
};

CardOutcome sweep(const std::string& device) {
  const auto root = std::make_shared<testing::TemporaryFolder>();
  write_file(*root / "spec.toml", "out = 'out'\ndevice = '" + device + "'" + kStudies);
  std::vector<std::string> warnings;
  Listener listener({.warn = [&](const std::string& warning) { warnings.push_back(warning); }});
  CardOutcome outcome{run_sweep(read_spec(*root / "spec.toml"), listener)};
  outcome.temporary_folder = root;
  outcome.mishaps = warnings;
  if (!outcome.studies.empty()) outcome.report = read_file(outcome.folder / "report.html");
  return outcome;
}

std::vector<double> objectives(const Result& result) {
  std::vector<double> values = result.table("trials", "width")["test_loss"].numbers;
  for (const double elbo : result.table("trials", "noise")["elbo"].numbers) values.push_back(elbo);
  return values;
}

class TwoCards : public ::testing::Test {
 protected:
  static void expect_every_trial(const SweepOutcome& outcome) {
    EXPECT_FALSE(outcome.error);
    const std::vector<double> expected = objectives(sweep("cpu"));
    const std::vector<double> found = objectives(outcome);
    ASSERT_EQ(found.size(), kTrials);
    for (Index i = 0; i < kTrials; ++i) {
      EXPECT_NEAR(found[i], expected.at(i), 1e-4 * std::abs(expected[i]));
    }
  }

  emulator::ScopedSetup machine_{{.cards = {{emulator::Architecture::h100, 1024 * kMegabyte},
                                            {emulator::Architecture::t4, 4 * kMegabyte}}}};
};

TEST_F(TwoCards, ShareASweep) {
  const CardOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_GT(emulator::counts(0).launches, 0);
  EXPECT_GT(emulator::counts(1).launches, 0);
  EXPECT_EQ(emulator::counts(0).spinning_synchronisations, 0);
}

TEST_F(TwoCards, OnlyTheCardAskedForWorks) {
  const CardOutcome outcome = sweep("cuda:0");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.mishaps, IsEmpty());
  EXPECT_EQ(emulator::counts(1).launches, 0);
}

TEST_F(TwoCards, FailedAllocationsCostNoTrial) {
  for (const std::int64_t nth : {1, 9, 30, 75}) emulator::fail_allocation(0, nth);
  const CardOutcome outcome = sweep("cuda:0");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.mishaps, ElementsAre(HasSubstr("ran out of memory")));
}

TEST_F(TwoCards, TheTrialsOfACardThatRefusesALaunchGoToTheOther) {
  emulator::fail_launch(1, 3);
  const CardOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.report, HasSubstr("took no more trials: emulated (cuda:1)"));
}

TEST_F(TwoCards, TheTrialsOfALostCardGoToTheOther) {
  emulator::lose_card(1, 5);
  const CardOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.report, HasSubstr("took no more trials: emulated (cuda:1)"));
}

TEST_F(TwoCards, LosingBothEndsWithTheCause) {
  for (const int card : {0, 1}) emulator::lose_card(card, 2);
  const CardOutcome outcome = sweep("cuda");
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), kernels::DeviceError);
  EXPECT_EQ(outcome.mishaps.size(), 2);
}

TEST_F(TwoCards, LosingTheOnlyCardKeepsWhatItFinished) {
  sweep("cuda:0");
  emulator::lose_card(0, emulator::counts(0).launches - 2);
  const CardOutcome outcome = sweep("cuda:0");
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), kernels::DeviceError);
  EXPECT_GT(outcome.status.done, 0);
  EXPECT_LT(outcome.status.done, kTrials);
  EXPECT_FALSE(outcome.studies.empty());
}

TEST_F(TwoCards, TheSelftestGoesOnAfterARefusedLaunchAndEndsOnALostCard) {
  const auto test = [] {
    Selftest selftest{bench::Size::quick, {bench::Suite::probes}, [](const std::string&) {}};
    selftest.test_device(kernels::open_cuda(0), kernels::open_cpu());
    return selftest.failures;
  };
  emulator::fail_launch(0, 1);
  EXPECT_THAT(test(), ElementsAre(HasSubstr("probes could not run")));
  emulator::lose_card(0, 1);
  EXPECT_THAT(test(), ElementsAre(HasSubstr("could not run"), HasSubstr("left out 5 checks")));
}

using enum emulator::Architecture;
using enum kernels::Arithmetic;

const emulator::CardSetup kT4{.architecture = t4, .multiprocessors = 40, .name = "T4"};
const emulator::CardSetup kRtx4090{.architecture = rtx4090, .multiprocessors = 128, .name = "4090"};
const emulator::CardSetup kA100{.architecture = a100, .multiprocessors = 108, .name = "A100"};
const emulator::CardSetup kH100{.architecture = h100, .multiprocessors = 132, .name = "H100"};
// Slower in float64 than one core of any host.
const emulator::CardSetup kTiny{.architecture = t4, .multiprocessors = 1, .name = "tiny"};

TEST(AutomaticDevice, KnowsTheFloat64RatesOfTheDataSheets) {
  const emulator::ScopedSetup machine({.cards = {kT4, kRtx4090, kA100, kH100}});
  int ordinal = 0;
  for (const double gflops : {254, 1290, 9700, 33500}) {
    EXPECT_NEAR(kernels::open_cuda(ordinal++)->info().float64_gflops, gflops, 0.01 * gflops);
  }
}

TEST(AutomaticDevice, GivesFloat64OnlyToCardsThatBeatTheHost) {
  // A T4 whose multiprocessors, at 6.36 GFLOP/s each, just miss or just beat one core.
  const int even = static_cast<int>(kernels::open_cpu()->info().float64_gflops / 6.36);
  const emulator::CardSetup slow{.architecture = t4, .multiprocessors = even, .name = "slow"};
  const emulator::CardSetup fast{.architecture = t4, .multiprocessors = even + 1, .name = "fast"};
  const auto names = [](const char* option, kernels::Arithmetic work,
                        const std::vector<emulator::CardSetup>& cards) {
    const emulator::ScopedSetup machine({.cards = cards});
    std::string all;
    tbb::task_arena(1).execute([&] {
      for (const auto& device : open_devices(option, work).devices)
        all += device->info().name + ' ';
    });
    return all;
  };
  EXPECT_EQ(names("auto", float64, {fast, kH100}), "fast H100 ");
  EXPECT_EQ(names("auto", float64, {slow, fast}), "fast ");
  EXPECT_EQ(names("auto", float64, {slow, slow}), "cpu ");
  EXPECT_EQ(names("auto", float32, {slow, fast}), "slow fast ");
  EXPECT_EQ(names("cuda", float64, {slow, fast}), "slow fast ");
}

TEST(AutomaticDevice, SplitsASweepByItsArithmeticAndSaysSo) {
  const auto devices = [](const SweepOutcome& outcome) {
    std::set<std::string> found;
    for (const char* name : {"width", "noise"}) {
      for (const std::string& device : outcome.table("trials", name)["device"].texts)
        found.insert(name + (": " + device));
    }
    return found;
  };
  const emulator::ScopedSetup machine({.cards = {kTiny}});
  const CardOutcome outcome = sweep("auto");
  EXPECT_FALSE(outcome.error);
  EXPECT_EQ(outcome.status.done, kTrials);
  EXPECT_THAT(devices(outcome), ElementsAre("noise: cpu", "width: tiny"));
  EXPECT_THAT(outcome.report, HasSubstr("is faster in float64 than cuda:0 (tiny"));
  EXPECT_EQ(emulator::counts().matrices, 0) << "no Cholesky factor was the card's";
  EXPECT_THAT(devices(sweep("cuda")), ElementsAre("noise: tiny", "width: tiny"));
}

TEST(AutomaticDevice, KeepsTheProbesFromASlowCard) {
  const emulator::ScopedSetup machine({.cards = {kTiny}});
  const kernels::ProbeShape shape{{2, 3, 1, 2}, {2, 3, 1, 2}, 1};
  const kernels::RandomProbe data(shape, 1);
  const auto launches = [&](const char* option) {
    open_devices(option, float32)
        .devices[0]
        ->probe(shape, std::vector{0.1}, std::vector{data.problem()});
    return emulator::counts().launches;
  };
  EXPECT_EQ(launches("auto"), 0);
  EXPECT_GT(launches("cuda"), 0);
}

// At widths 16 and 32 shared memory leaves room for five blocks, and at 64 for two.
TEST(Batches, AreWholeWavesOfTheFusedKernel) {
  const emulator::ScopedSetup machine({.cards = {kH100}});
  const auto card = kernels::open_cuda(0);
  for (const auto& [width, each] : {std::pair{16, 5}, {32, 5}, {64, 8}, {128, 8}}) {
    EXPECT_EQ(card->contrastive_capacity({2, 2, 5, true, width, 3}, kernels::Precision::fp32),
              each * 132)
        << width;
  }

  const testing::TemporaryFolder root;
  write_file(root / "spec.toml", "[[width]]\ngenerate = 'tcl'\nwidths = 32\nrestarts = 3");
  SweepRequest request = read_spec(root / "spec.toml");
  complete(request);
  StudyDraft draft{request.studies[0].options};
  EXPECT_EQ(request.studies[0].kind->open(draft).study->trials_per_batch(0, *card), 220);
}

}  // namespace
}  // namespace latentsweep::host
