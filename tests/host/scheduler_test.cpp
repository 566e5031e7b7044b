// The scheduler, with a made-up study on made-up devices.
#include "host/sweep/scheduler.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <numeric>
#include <thread>

#include "host/sweep/prepare.hpp"
#include "kernels/mixture.hpp"
#include "tests/host/made_up_results.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Index kAmple = Index{1} << 40;

class FakeDevice : public kernels::Backend {
 public:
  explicit FakeDevice(kernels::DeviceInfo info) : info_(std::move(info)) {}
  kernels::DeviceInfo info() const override { return info_; }
  std::unique_ptr<kernels::ContrastiveBatch> contrastive(
      const kernels::ContrastiveShape&, const kernels::TrainingPlan&,
      std::span<const kernels::ContrastiveProblem>) const override {
    return nullptr;
  }
  std::unique_ptr<kernels::GplvmBatch> gplvm(
      const kernels::GplvmShape&, const kernels::ObservedCells&,
      std::span<const kernels::GplvmProblem>) const override {
    return nullptr;
  }
  std::vector<kernels::ProbeResult> probe(const kernels::ProbeShape&, std::span<const double>,
                                          std::span<const kernels::ProbeProblem>) const override {
    return {};
  }
  std::vector<kernels::MixtureResult> mixtures(
      std::span<const kernels::MixtureProblem>) const override {
    return {};
  }
  void forward(const kernels::ForwardProblem&, std::span<double>) const override {}
  void place(const kernels::PlacementProblem&, const kernels::PlacedRows&) const override {}
  Index probe_bytes(const kernels::ProbeShape&, Index) const override { return 0; }
  Index contrastive_bytes(const kernels::ContrastiveShape&, const kernels::TrainingPlan&,
                          Index) const override {
    return 0;
  }
  Index gplvm_bytes(const kernels::GplvmShape&, Index) const override { return 0; }

 private:
  kernels::DeviceInfo info_;
};

std::shared_ptr<kernels::Backend> device(const std::string& name = "cpu", Index memory = 0,
                                         Index batch = 1, Index slots = 0) {
  return std::make_shared<FakeDevice>(kernels::DeviceInfo{name, "", memory, batch, slots});
}

struct Batch {
  double cost = 0;
  Index size = 0;
  std::string device;
  const engine::ProgressCallback& progress;
};

// A grid point for each cost. A trial's score is made of its cost, seed and number.
class FakeStudy : public engine::Study {
 public:
  FakeStudy(std::vector<double> costs, engine::Footprint footprint,
            std::function<void(const Batch&)> work)
      : costs_(std::move(costs)), footprint_(footprint), work_(std::move(work)) {}

  std::vector<std::string> score_names() const override { return {"score"}; }
  double cost(Index point) const override { return costs_[point]; }
  engine::Footprint footprint(Index, const kernels::Backend&) const override { return footprint_; }

  std::vector<engine::Trial> run(Index point, std::span<const engine::TrialId> trials,
                                 const kernels::Backend& backend,
                                 const engine::ProgressCallback& progress,
                                 engine::Snapshots* /*snapshots*/) const override {
    work_({costs_[point], std::ssize(trials), backend.info().name, progress});
    std::vector<engine::Trial> results(trials.size());
    for (std::size_t i = 0; i < trials.size(); ++i) {
      results[i].scores["score"] = 1e4 * costs_[point] + 1e2 * trials[i].seed + trials[i].trial;
    }
    return results;
  }

 private:
  std::vector<double> costs_;
  engine::Footprint footprint_;
  std::function<void(const Batch&)> work_;
};

Job job(const std::vector<double>& costs, Index trials,
        const std::function<void(const Batch&)>& work, engine::Footprint footprint = {}) {
  return {"fake", std::make_shared<FakeStudy>(costs, footprint, work),
          grid_of({{"cost", Values(costs.begin(), costs.end())}}), 7, trials};
}

struct PointResults {
  Values axes;
  std::vector<engine::Trial> trials = {};
};

struct Outcome : Scheduler::Outcome {
  std::vector<std::vector<PointResults>> points;  // by job and point
};

// Every trial of the jobs, with that many threads, however few cores there are.
Outcome run(
    int threads, const std::vector<Job>& jobs, const Devices& devices = {device()},
    Index memory = kAmple, const ProgressListener& listener = [](const Progress&) {}) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 4);
  check_results_fit(jobs, kAmple);
  std::vector<Work> work;
  std::vector<std::vector<PointResults>> points(jobs.size());
  for (std::size_t k = 0; k < jobs.size(); ++k) {
    std::vector<Index> trials(jobs[k].trials);
    std::iota(trials.begin(), trials.end(), 0);
    for (Index point = 0; point < jobs[k].grid.size(); ++point) {
      work.push_back({k, point, trials});
      points[k].push_back({jobs[k].grid.values(point)});
    }
  }
  std::mutex mutex;
  const auto keep = [&](std::size_t k, Index point, engine::Trial trial) {
    const std::lock_guard lock(mutex);
    std::vector<engine::Trial>& kept = points[k][point].trials;
    const auto number = [](const engine::Trial& one) { return one.id.trial; };
    const auto place = std::ranges::upper_bound(kept, number(trial), {}, number);
    kept.insert(place, std::move(trial));
  };
  Scheduler::Outcome outcome;
  tbb::task_arena(threads).execute([&] {
    const Scheduler scheduler(jobs, devices, memory, work);
    scheduler.with_threads([&] { outcome = scheduler.run(listener, {keep}); });
  });
  return {outcome, points};
}

// False only where the scheduler never lets it happen.
bool comes_true(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 30'000 && !condition(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return condition();
}

TEST(Scheduler, RunsTheLongestOfAllStudiesFirst) {
  std::vector<double> order;
  const auto note = [&](const Batch& batch) { order.push_back(batch.cost); };
  run(1, {job({1, 5}, 2, note), job({3, 9}, 1, note)});
  EXPECT_THAT(order, ElementsAre(9, 5, 5, 3, 1, 1));
}

TEST(Scheduler, CutsEvenBatches) {
  std::vector<Index> sizes;
  run(1, {job({1}, 10, [&](const Batch& batch) { sizes.push_back(batch.size); })},
      {device("card", kAmple, 4, 1)});
  EXPECT_THAT(sizes, ElementsAre(4, 3, 3));
}

TEST(Scheduler, RunsStudiesAndDevicesSideBySide) {
  std::atomic<int> running = 0;
  const auto meet = [&](const Batch&) {
    ++running;
    EXPECT_TRUE(comes_true([&] { return running == 2; }));
  };
  const auto outcome = run(2, {job({2}, 1, meet), job({1}, 1, meet)},
                           {device("a", kAmple, 8, 4), device("b", kAmple, 8, 4)});
  EXPECT_EQ(outcome.points[0][0].trials.at(0).device, "a");
  EXPECT_EQ(outcome.points[1][0].trials.at(0).device, "b");
}

TEST(Scheduler, KeepsEveryCardBusyWithOneThread) {
  // A batch ends only once its round has four, and the last card's end first.
  std::atomic<int> started = 0;
  std::mutex mutex;
  std::map<std::string, int> batches;
  const auto meet = [&](const Batch& batch) {
    const int round_end = (started++ / 4 + 1) * 4;
    EXPECT_TRUE(comes_true([&] { return started >= round_end; }));
    std::this_thread::sleep_for(std::chrono::milliseconds('d' - batch.device[0]));
    const std::lock_guard lock(mutex);
    ++batches[batch.device];
  };
  Devices cards;
  for (const char* name : {"a", "b", "c", "d"}) cards.push_back(device(name, kAmple, 1, 4));
  run(1, {job({1}, 12, meet)}, cards);
  EXPECT_THAT(batches, ::testing::Each(::testing::Pair(::testing::_, 3)));
}

TEST(Scheduler, IdleThreadsHelpTheLastBatch) {
  std::atomic<int> arrived = 0;
  run(2, {job({1}, 1, [&](const Batch&) {
        tbb::parallel_for(0, 2, [&](int) {
          ++arrived;
          EXPECT_TRUE(comes_true([&] { return arrived == 2; }));
        });
      })});
  EXPECT_EQ(arrived, 2);
}

TEST(Scheduler, KeepsEveryLimitAndFinishesEveryTrial) {
  testing::check_property(60, [] {
    const auto between = [](int low, int high) {
      return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
    };
    const int threads = between(1, 4);
    const Index trials = between(1, 20);
    const engine::Footprint trial{between(1, 50), between(1, 50)};
    const Index memory = between(100, 500);
    const Devices devices = {device("cpu", 0, between(1, 3), 0),
                             device("card", between(1, 400), between(1, 9), between(1, 3))};

    std::mutex mutex;
    std::map<std::string, Index> batches;
    std::map<std::string, Index> running;  // trials
    bool within_limits = true;
    const auto work = [&](const Batch& batch) {
      const kernels::DeviceInfo card = devices[1]->info();
      std::unique_lock lock(mutex);
      ++batches[batch.device];
      running[batch.device] += batch.size;
      const Index host_bytes = running["cpu"] * (trial.host_bytes + trial.device_bytes) +
                               running["card"] * trial.host_bytes;
      within_limits =
          within_limits && host_bytes <= memory &&
          running["card"] * trial.device_bytes <= card.memory_bytes &&
          batches["card"] <= card.concurrent_batches &&
          batches["card"] + batches["cpu"] <= std::max(threads, 2) &&  // one for each device
          batch.size <= devices[batch.device == "card" ? 1 : 0]->info().problems_per_batch;
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
      --batches[batch.device];
      running[batch.device] -= batch.size;
    };
    const auto outcome = run(threads, {job({1, 3, 2}, trials, work, trial)}, devices, memory);

    RC_ASSERT(within_limits);
    for (const PointResults& point : outcome.points.at(0)) {
      RC_ASSERT(std::ssize(point.trials) == trials);
      for (Index i = 0; i < trials; ++i) {
        RC_ASSERT(point.trials[i].scores.at("score") ==
                  1e4 * std::get<double>(point.axes[0]) + 700 + i);
      }
    }
  });
}

TEST(Scheduler, RefusesWhatCannotFitBeforeAnythingRuns) {
  const auto never = [](const Batch&) { ADD_FAILURE(); };
  const std::vector<Job> jobs = {job({1}, 1, never), job({4}, 1, never, {1024, 2048})};
  EXPECT_THAT(testing::refusal([&] { run(1, jobs, {device()}, 2048); }),
              HasSubstr("a trial at cost 4 needs 3.0 kB of memory, and the budget is 2.0 kB."));
  EXPECT_THAT(testing::refusal([&] { run(1, jobs, {device("card", 2000)}); }),
              HasSubstr("needs 2.0 kB on card"));
  EXPECT_THAT(testing::refusal([&] {
                run(1, {job({1, 2}, 300'000, never), job({1}, 400'001, never)});
              }),
              HasSubstr("past its limit of 1,000,000 trials"));
}

TEST(Scheduler, AnExceptionStopsTheRestAndKeepsWhatFinished) {
  std::atomic<bool> longest_runs = false;
  const auto work = [&](const Batch& batch) {
    if (batch.cost == 4) {
      longest_runs = true;
      comes_true([&] { return batch.progress(0.5), false; });
      ADD_FAILURE() << "The longest batch was never stopped.";
    }
    if (batch.cost == 2 && comes_true([&] { return longest_runs.load(); })) {
      throw std::range_error("broken");
    }
    EXPECT_EQ(batch.cost, 3);
  };
  const auto outcome = run(2, {job({4, 3, 2, 1}, 1, work)});
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), std::range_error);
  EXPECT_EQ(outcome.progress.finished_trials, 1);
  EXPECT_EQ(outcome.points[0][1].trials.size(), 1);
}

TEST(Scheduler, SharesTheLongestPointBetweenDevices) {
  std::atomic<Index> largest = 0;
  const auto note = [&](const Batch& batch) {
    if (batch.cost == 100) largest = std::max(largest.load(), batch.size);
  };
  run(1, {job({1, 2, 100}, 12, note)}, {device("a", kAmple, 99, 4), device("b", kAmple, 99, 4)});
  EXPECT_EQ(largest, 3);
}

TEST(Scheduler, OutOfMemoryHalvesTheBatch) {
  std::vector<Index> sizes;
  double done = 0;
  const auto work = [&](const Batch& batch) {
    sizes.push_back(batch.size);
    batch.progress(0.5);
    if (batch.size > 3) throw kernels::DeviceMemoryError("full");
  };
  const auto outcome = run(1, {job({1}, 12, work)}, {device("card", kAmple, 99, 1)}, kAmple,
                           [&](const Progress& progress) {
                             if (progress.finished_trials == 6) done = progress.done;
                           });
  EXPECT_FALSE(outcome.error);
  EXPECT_THAT(sizes, ElementsAre(12, 6, 3, 3, 3, 3));
  EXPECT_EQ(done, 7.5 / 12);  // the failed batches count for nothing
  EXPECT_THAT(outcome.mishaps, ElementsAre(HasSubstr("card ran out of memory")));
}

TEST(Scheduler, ATrialThatFitsOnlyAloneGetsTheDeviceToItself) {
  std::atomic<int> running = 0;
  std::atomic<int> refusals = 0;
  const auto work = [&](const Batch& batch) {
    const bool crowded = ++running > 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if ((running-- > 1 || crowded || refusals == 0) && batch.cost == 9) {
      ++refusals;
      throw kernels::DeviceMemoryError("full");
    }
  };
  const auto outcome = run(4, {job({9, 1}, 8, work)}, {device("card", kAmple, 1, 4)});
  EXPECT_FALSE(outcome.error);
  EXPECT_EQ(outcome.progress.finished_trials, 16);
}

TEST(Scheduler, APassingShortageOfMemoryCostsNoTrial) {
  int shortages = 3;  // one beside others, and two alone
  const auto work = [&](const Batch&) {
    if (shortages-- > 0) throw kernels::DeviceMemoryError("full");
  };
  EXPECT_EQ(run(1, {job({1}, 2, work)}, {device("card", kAmple)}).progress.finished_trials, 2);
}

TEST(Scheduler, APointThatFitsNowhereCostsOnlyItsOwnTrials) {
  const auto work = [](const Batch& batch) {
    if (batch.cost == 9) throw kernels::DeviceMemoryError("full");
  };
  const auto outcome = run(2, {job({9, 1}, 5, work)}, {device("card", kAmple, 8, 2)});
  ASSERT_TRUE(outcome.error);
  EXPECT_THROW(std::rethrow_exception(outcome.error), kernels::DeviceMemoryError);
  EXPECT_EQ(outcome.points[0][1].trials.size(), 5);
}

TEST(Scheduler, EveryTrialFinishesOnceWhileAnyDeviceLives) {
  testing::check_property(60, [] {
    const Index trials = *rc::gen::inRange(1, 20);
    const Index room = *rc::gen::inRange(1, 5);
    std::atomic<int> life = *rc::gen::inRange(0, 6);
    const auto work = [&](const Batch& batch) {
      if (batch.device == "frail" && life-- <= 0) throw kernels::DeviceError("lost\n  Remedy.");
      if (batch.size > room) throw kernels::DeviceMemoryError("full");
    };
    const auto outcome = run(*rc::gen::inRange(1, 5), {job({1, 3}, trials, work)},
                             {device("frail", kAmple, 8, 2), device("sound", kAmple, 8, 2)});
    RC_ASSERT(!outcome.error);
    for (const PointResults& point : outcome.points.at(0)) {
      RC_ASSERT(std::ssize(point.trials) == trials);
      for (Index i = 0; i < trials; ++i) RC_ASSERT(point.trials[i].id.trial == i);
    }
  });
}

TEST(Scheduler, ProgressIsWeightedByCost) {
  std::vector<double> done;
  run(1, {job({1, 3}, 1, [](const Batch& batch) { batch.progress(0.5); })}, {device()}, kAmple,
      [&](const Progress& progress) { done.push_back(progress.done); });
  EXPECT_THAT(done, ElementsAre(0, 0.375, 0.75, 0.75, 0.875, 1));
}

}  // namespace
}  // namespace latentsweep::host
