// Plants faults in the host's code and in TBB's tasks, and shows that a sanitizer catches each.
#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "engine/numerics/parallel.hpp"
#include "host/options/option.hpp"

namespace latentsweep::host {
namespace {

class SanitizerDeathTest : public ::testing::Test {
 protected:
  SanitizerDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

#ifdef __SANITIZE_THREAD__
using Work = std::function<void(Index)>;
using Runner = void (*)(const Work&);

void as_tasks(const Work& work) {
  tbb::task_group tasks;
  for (const Index k : {0, 1}) tasks.run([&work, k] { work(k); });
  tasks.wait();
}

void as_loop(const Work& work) {
  engine::for_each_index(2, work);
}

// The calls wait for each other, so that they take two threads. A relaxed count orders nothing.
void on_two_threads(Runner runner, const Work& work) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 2);
  std::atomic<int> arrived = 0;
  tbb::task_arena(2).execute([&] {
    runner([&](Index k) {
      arrived.fetch_add(1, std::memory_order_relaxed);
      while (arrived.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
      work(k);
    });
  });
}

TEST_F(SanitizerDeathTest, TasksAreOrderedWithTheirCaller) {
  for (const Runner runner : {as_tasks, as_loop}) {
    std::vector<Index> values{1, 2};
    for (int turn = 0; turn < 20; ++turn) on_two_threads(runner, [&](Index k) { ++values[k]; });
    EXPECT_EQ(values, (std::vector<Index>{21, 22}));
    const auto fail = [&](Index k) { throw std::runtime_error(std::to_string(--values[k])); };
    EXPECT_THROW(on_two_threads(runner, fail), std::runtime_error);
    EXPECT_EQ(values, (std::vector<Index>{20, 21}));
  }
}

TEST_F(SanitizerDeathTest, TasksThatShareAnOptionRace) {
  Option option;
  // Several times, since two writes at the very same moment can miss each other. Any of the members
  // may be reported first, so it goes on to the end, where the sanitizer changes the exit status.
  const auto race = [&](Runner runner) {
    for (int turn = 0; turn < 20; ++turn) on_two_threads(runner, [&](Index) { option.swept(); });
    std::exit(0);
  };
  EXPECT_DEATH(race(as_tasks), "data race.*#0 latentsweep::host::Option::swept");
  EXPECT_DEATH(race(as_loop), "data race.*#0 latentsweep::host::Option::swept");
}
#else
TEST_F(SanitizerDeathTest, AnOptionThatIsGoneIsReported) {
  auto owner = std::make_unique<Option>();
  Option* volatile option = owner.get();
  owner.reset();
  EXPECT_DEATH(option->swept(), "heap-use-after-free.*Option::swept");
}
#endif

}  // namespace
}  // namespace latentsweep::host
