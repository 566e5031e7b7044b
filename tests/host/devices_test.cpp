// Whole sweeps on two emulated cards of different memory, which fail on request.
#include "host/options/spec.hpp"
#include "host/sweep/sweep.hpp"
#include "host/text/files.hpp"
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

SweepOutcome sweep(const std::string& device) {
  const testing::TemporaryFolder root;
  write_file(root / "spec.toml", "out = 'out'\ndevice = '" + device + "'" + kStudies);
  return run_sweep(read_spec(root / "spec.toml", engine::study_kinds()),
                   {[](const std::vector<std::string>&) {}, [](const Progress&) {}});
}

std::vector<double> objectives(const SweepOutcome& outcome) {
  std::vector<double> values;
  for (const StudyResults& study : outcome.results.studies) {
    for (const PointResults& point : study.points) {
      for (const Trial& trial : point.trials) {
        values.push_back(trial.result.scores.at(study.name == "width" ? "test_loss" : "elbo"));
      }
    }
  }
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
  const SweepOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_GT(emulator::counts(0).launches, 0);
  EXPECT_GT(emulator::counts(1).launches, 0);
  EXPECT_EQ(emulator::counts(0).spinning_synchronisations, 0);
}

TEST_F(TwoCards, OnlyTheCardAskedForWorks) {
  const SweepOutcome outcome = sweep("cuda:0");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.mishaps, IsEmpty());
  EXPECT_EQ(emulator::counts(1).launches, 0);
}

TEST_F(TwoCards, FailedAllocationsCostNoTrial) {
  for (const std::int64_t nth : {1, 9, 30, 75}) emulator::fail_allocation(0, nth);
  const SweepOutcome outcome = sweep("cuda:0");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.mishaps, ElementsAre(HasSubstr("ran out of memory")));
}

TEST_F(TwoCards, TheTrialsOfACardThatRefusesALaunchGoToTheOther) {
  emulator::fail_launch(1, 3);
  const SweepOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.results.devices, HasSubstr("took no more trials: emulated (cuda:1)"));
}

TEST_F(TwoCards, TheTrialsOfALostCardGoToTheOther) {
  emulator::lose_card(1, 5);
  const SweepOutcome outcome = sweep("cuda");
  expect_every_trial(outcome);
  EXPECT_THAT(outcome.results.devices, HasSubstr("took no more trials: emulated (cuda:1)"));
}

TEST_F(TwoCards, LosingBothEndsWithTheCause) {
  for (const int card : {0, 1}) emulator::lose_card(card, 2);
  const SweepOutcome outcome = sweep("cuda");
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), kernels::DeviceError);
  EXPECT_EQ(outcome.mishaps.size(), 2);
}

TEST_F(TwoCards, LosingTheOnlyCardKeepsWhatItFinished) {
  sweep("cuda:0");
  emulator::lose_card(0, emulator::counts(0).launches - 2);
  const SweepOutcome outcome = sweep("cuda:0");
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), kernels::DeviceError);
  EXPECT_GT(outcome.results.finished_trials, 0);
  EXPECT_LT(outcome.results.finished_trials, kTrials);
  EXPECT_FALSE(outcome.written.empty());
}

}  // namespace
}  // namespace latentsweep::host
