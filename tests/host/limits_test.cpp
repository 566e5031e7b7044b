// The stated limits, and what the machine is taken to offer.
#include "host/sweep/prepare.hpp"

#include <sched.h>

#include "host/options/request.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/files.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::refusal;

constexpr Index kMegabyte = 1 << 20;
constexpr Index kPlenty = Index{1} << 50;
constexpr const char* kAccepted = "(it was accepted)";

std::string repeated(const std::string& text, Index count) {
  std::string all;
  for (Index i = 0; i < count; ++i) all += text;
  return all;
}

class Limits : public ::testing::Test {
 protected:
  StudyRequest study(const std::string& spec) const {
    write_file(folder_ / "spec.toml", spec);
    SweepRequest request = read_spec(folder_ / "spec.toml");
    complete(request);
    return request.studies.at(0);
  }

  std::string reading(const std::string& spec, Index memory = kPlenty) const {
    return refusal([&] {
      const StudyRequest request = study(spec);
      read_input(request.options.as<ReadSettings>(), needs_of(*request.kind, request.options),
                 {.check_size = reading_check(request, memory)});
    });
  }

  std::string opening(const std::string& spec, Index memory = kPlenty) const {
    return refusal([&] { check_before_opening(study(spec), nullptr, memory); });
  }

  // The table has no values, as the check must go by its shape.
  std::string opening(const std::string& spec, Index rows, Index columns, Index memory) const {
    const Data table{"x.csv", rows, std::vector<std::string>(columns), {}, {}};
    return refusal([&] { check_before_opening(study(spec + "\ndata='x.csv'"), &table, memory); });
  }

  testing::TemporaryFolder folder_;
};

TEST_F(Limits, OptionsAreRefusedJustPastTheirs) {
  const auto checked = [&](const std::string& spec) {
    return refusal([&] { check_before_opening(study(spec), nullptr, kPlenty); });
  };
  const std::string width = "[[width]]\ngenerate='tcl'\n";
  const std::string noise = "[[noise]]\ngenerate='clusters'\n";
  for (const auto& [start, most] :
       std::map<std::string, Index>{{width + "widths=4\ntrials=", 1'000'000},
                                    {width + "widths=", 16'384},
                                    {width + "samples=", 1'000'000'000},
                                    {noise + "samples=", 10'000'000},
                                    {noise + "inducing=", 4096}}) {
    EXPECT_EQ(checked(start + std::to_string(most)), kAccepted);
    EXPECT_THAT(checked(start + std::to_string(most + 1)), HasSubstr(std::to_string(most + 1)));
  }
}

TEST_F(Limits, AGridIsRefusedBeforeItsDataIsRead) {
  const std::string start = "[[width]]\ndata='absent.csv'\nwidths='1:1000:1'\n";
  EXPECT_THAT(reading(start + "steps='1:100:1'"), HasSubstr("absent.csv"));
  EXPECT_THAT(reading(start + "steps='1:100:1'\ntrials=11"), HasSubstr("limit of 1,000,000"));
  EXPECT_THAT(reading(start + "steps='1:101:1'"), HasSubstr("101000 points; the limit is 100000"));
}

TEST_F(Limits, AFileTooWideIsRefused) {
  write_file(folder_ / "x.csv", repeated("1,", 1'200'000) + "1\n");
  EXPECT_THAT(reading("[[noise]]\ndata='x.csv'"), HasSubstr("past the limit of 1,000,000 columns"));
  write_file(folder_ / "x.csv", repeated("1\n", 1'200'000));
  EXPECT_THAT(reading("[[noise]]\ndata='x.csv'\ntranspose=true"),
              HasSubstr("limit of 1,000,000 features"));
}

// The bad cell at its end shows whether the file was read that far.
TEST_F(Limits, AFileThatCannotFitIsRefusedFromItsStart) {
  const std::string row = repeated("1,", 99);
  write_file(folder_ / "x.csv", repeated(row + "1\n", 40'000) + row + "x\n");  // 32 MB as numbers
  const std::string spec = "[[noise]]\ndata='x.csv'\n";
  EXPECT_THAT(reading(spec, 19 * kMegabyte),
              AllOf(HasSubstr("Reading at least 3"), HasSubstr("the budget is 19.0 MB")));
  EXPECT_THAT(reading(spec + "transpose=true", 19 * kMegabyte), HasSubstr("Reading at least"));
  EXPECT_THAT(reading(spec, 45 * kMegabyte),
              ::testing::ContainsRegex("a study of at least 3[12],... rows"));
  EXPECT_THAT(reading(spec + "missing='drop'", 45 * kMegabyte), HasSubstr("line 40001"));
  const std::string table_alone = spec + "missing='drop'\n";  // which puts off the study's check
  EXPECT_EQ(reading(table_alone + "columns=['1','2']", 19 * kMegabyte), kAccepted);
  write_file(folder_ / "x.csv", repeated(repeated("a,", 95) + "1,2\n", 40'000));
  EXPECT_EQ(reading(table_alone, 19 * kMegabyte), kAccepted);  // text takes no room
}

TEST_F(Limits, ATableIsRefusedByItsShape) {
  for (const char* kind : {"[[width]]", "[[noise]]"}) {
    EXPECT_EQ(opening(kind, 100'000'000, 2, kPlenty), kAccepted);
    EXPECT_THAT(opening(kind, 100'000'001, 2, kPlenty), HasSubstr("has 100,000,001 rows"));
    EXPECT_EQ(opening(kind, 10, 1'000'000, kPlenty), kAccepted);
    EXPECT_THAT(opening(kind, 10, 1'000'001, kPlenty), HasSubstr("has 1,000,001 columns"));
    EXPECT_EQ(opening(kind, 100'000, 100, 800 * kMegabyte), kAccepted);
    EXPECT_THAT(opening(kind, 100'000, 100, 200 * kMegabyte),
                HasSubstr("100,000 rows and 100 columns of x.csv needs about"));
  }
}

TEST_F(Limits, GeneratedDataAndGridsAreRefusedBeforeTheyAreMade) {
  for (const char* spec : {"[[noise]]\ngenerate='clusters'\nsamples=1000000",
                           "[[noise]]\ngenerate='clusters'\nsamples=20000\ninducing=[5,4000]",
                           "[[width]]\ngenerate='tcl'\nframes=100000\nlatents=1000",
                           "[[width]]\ngenerate='tcl'\nwidths='1:1000:1'\nsteps='1:100:1'"}) {
    EXPECT_THAT(opening(spec, 200 * kMegabyte), HasSubstr("the study needs about")) << spec;
    EXPECT_EQ(opening(spec), kAccepted);
  }
}

TEST(ControlGroups, LeaveTheirLimitLessWhatCannotBeReclaimed) {
  const testing::TemporaryFolder mount;
  const auto left = [&](const char* groups) { return cgroup_memory_limit(groups, mount / ""); };
  write_file(mount / "job/memory.max", "1000\n");
  write_file(mount / "job/memory.current", "900\n");
  write_file(mount / "job/memory.stat", "anon 500\nfile 400\ninactive_file 200\nactive_file 100\n");
  write_file(mount / "job/step/memory.max", "800\n");
  write_file(mount / "job/step/memory.high", "max\n");
  write_file(mount / "job/step/memory.current", "100\n");
  EXPECT_EQ(left("0::/job/step\n"), 400);  // the looser limit, but other steps use most of it
  write_file(mount / "job/step/memory.high", "300\n");
  EXPECT_EQ(left("0::/job/step\n"), 200);
  write_file(mount / "job/step/memory.current", "350\n");
  EXPECT_EQ(left("0::/job/step\n"), 0);

  write_file(mount / "memory/old/memory.limit_in_bytes", "700\n");
  write_file(mount / "memory/old/memory.usage_in_bytes", "600\n");
  write_file(mount / "memory/old/memory.stat",
             "inactive_file 1\ntotal_inactive_file 40\ntotal_active_file 10\n");
  EXPECT_EQ(left("5:cpu:/job\n4:io,memory:/old/a\n0::/\n"), 150);
  EXPECT_EQ(left("5:cpu:/old\n0::/other\n"), std::nullopt);
}

TEST(ControlGroups, GiveTheTightestQuotaInWholeCores) {
  const testing::TemporaryFolder mount;
  const auto cores = [&](const char* groups) { return cgroup_cores(groups, mount / ""); };
  write_file(mount / "job/cpu.max", "250000 100000\n");
  write_file(mount / "job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cores("0::/job/step\n"), 3);
  write_file(mount / "cpu/cpu.cfs_quota_us", "-1\n");
  write_file(mount / "cpu/cpu.cfs_period_us", "100000\n");
  write_file(mount / "cpu/old/cpu.cfs_quota_us", "10000\n");
  write_file(mount / "cpu/old/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(cores("3:cpu,cpuacct:/old\n"), 1);
  EXPECT_EQ(cores("3:cpu,cpuacct:/\n2:cpuset:/old\n"), std::nullopt);
}

// The mask is read once, so the count comes from a new process, which inherits it.
TEST(Affinity, BoundsTheThreads) {
  cpu_set_t before;
  ASSERT_EQ(::sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(::sched_getcpu(), &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(10 * thread_count({}) + thread_count(8)), ::testing::ExitedWithCode(11),
              "");
  ASSERT_EQ(::sched_setaffinity(0, sizeof before, &before), 0);
}

}  // namespace
}  // namespace latentsweep::host
