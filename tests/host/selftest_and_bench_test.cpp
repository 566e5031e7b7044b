// Both commands check kernels, so both are shown a back end that is wrong.
#include <tbb/task_arena.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "bench/kernels/comparison.hpp"
#include "host/cli/arguments.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"
#include "tests/host/altered_backend.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using bench::Comparison;
using bench::Mismatch;
using enum bench::Suite;
using ::testing::AllOf;
using testing::AlteredBackend;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

double slightly_wrong(double value) {
  return 1.002 * value + 0.002;
}

double not_a_number(double /*value*/) {
  return NAN;
}

template <class Action>
std::string mismatch(Action action) {
  try {
    action();
  } catch (const Mismatch& error) {
    return error.what();
  }
  return "(it passed)";
}

Command parse(const std::string& line) {
  return parse_arguments(split(line, ' '));
}

TEST(Comparison, FailsOnWhateverIsNotFiniteOnEitherSide) {
  const std::vector<double> good{1, 2, 3};
  for (const double bad : {NAN, INFINITY}) {
    const std::vector<double> spoilt{1, bad, 3};
    EXPECT_THROW(Comparison().each("v", spoilt, good, 1e9), Mismatch);
    EXPECT_THROW(Comparison().overall("v", good, spoilt, 1e9), Mismatch);
    EXPECT_THROW(Comparison().each("v", spoilt, spoilt, 1e9), Mismatch);
  }
  EXPECT_THROW(Comparison().each("v", std::vector<double>{1, 2}, good, 1e9), Mismatch);
}

TEST(Comparison, NamesTheWorstValue) {
  const std::vector<double> actual{1.1, 2.5, 4};
  const std::vector<double> expected{1, 2, 4};
  Comparison comparison;
  comparison.trial = 7;
  comparison.each("v", actual, expected, 0.25);
  EXPECT_EQ(comparison.largest_error, 0.5);
  EXPECT_EQ(mismatch([&] { comparison.each("v", actual, expected, 0.1); }),
            "in trial 7, v[1 of 3] is 2.5, and should be 2: the difference is 0.5, where 0.4 is "
            "allowed.");
}

struct Fault {
  const char* result;
  const char* kernel;
  bench::Suite part = networks;
};

struct SelftestLog {
  std::vector<std::string> failures;
  std::string log;
};

SelftestLog test_altered(const char* result, const std::function<double(double)>& alter,
                         std::vector<bench::Suite> parts) {
  std::string log;
  Selftest test{bench::Size::quick, std::move(parts), [&](const auto& text) { log += text; }};
  test.test_device(std::make_shared<AlteredBackend>(result, alter), kernels::open_cpu());
  return {test.failures, log};
}

class SelftestFinds : public ::testing::TestWithParam<Fault> {};

TEST_P(SelftestFinds, OneWrongValueAndNamesItsKernel) {
  for (const auto alter : {slightly_wrong, not_a_number}) {
    const SelftestLog found = test_altered(GetParam().result, alter, {GetParam().part});
    ASSERT_FALSE(found.failures.empty());
    EXPECT_THAT(found.failures[0],
                AllOf(StartsWith(std::string(GetParam().kernel) + " is wrong on altered "),
                      HasSubstr("in trial ")));
    EXPECT_THAT(found.log, AllOf(HasSubstr("FAILED\n"), Not(HasSubstr("Passed"))));
  }
}

constexpr Fault kFaults[] = {{"r", "forward", networks},
                             {"network gradient", "gradient", networks},
                             {"step loss", "step", networks},
                             {"weight", "step", networks},
                             {"restored network", "restore", networks},
                             {"neighbour", "batch", networks},
                             {"psi2", "psi", gplvm},
                             {"elbo", "elbo", gplvm},
                             {"elbo gradient", "elbo", gplvm},
                             {"fit value", "lbfgs", gplvm},
                             {"parameter", "lbfgs", gplvm},
                             {"restored fit", "restore", gplvm},
                             {"gamma", "probes", probes},
                             {"leakage", "probes", probes},
                             {"likelihood", "mixture", mixture},
                             {"probability", "mixture", mixture},
                             {"sweep loss", "sweep", sweep}};
INSTANTIATE_TEST_SUITE_P(, SelftestFinds, ::testing::ValuesIn(kFaults));

// Both changes are far inside every tolerance against the trusted back end.
TEST(Selftest, FindsResultsThatVaryOrDependOnTheirPlace) {
  for (const auto& [result, part] : {std::pair{"step loss", networks},
                                     {"fit value", gplvm},
                                     {"leakage", probes},
                                     {"likelihood", mixture}}) {
    const auto varying = [calls = 0](double value) mutable {
      return value * (1 + 1e-14 * ++calls);
    };
    const auto shifted = [](double value) { return value * (1 + 1e-14); };
    EXPECT_THAT(test_altered(result, varying, {part}).failures,
                Contains(AllOf(StartsWith("repeat is wrong"), HasSubstr("when repeated"))));
    EXPECT_THAT(test_altered(result, shifted, {part}).failures,
                AllOf(Not(IsEmpty()), Each(AllOf(StartsWith("batch"), HasSubstr("when alone")))));
  }
}

TEST(Selftest, GoesOnAfterAMismatchAndListsEach) {
  const SelftestLog found = test_altered("gamma", slightly_wrong, {probes, mixture});
  EXPECT_THAT(found.failures,
              ElementsAre(StartsWith("probes"), StartsWith("probes"), StartsWith("probes"),
                          StartsWith("probes"), StartsWith("batch")));
  EXPECT_THAT(found.log, ContainsRegex("FAILED.*\nmixture .*: ok.*\nFailed 5 of 13 checks"));
}

TEST(Selftest, TakesNoOracleThatDisagreesWithTheReference) {
  const auto wrong = std::make_shared<AlteredBackend>("gamma", slightly_wrong);
  const auto cpu = kernels::open_cpu();
  const auto log_with = [&](const std::vector<Selftest::Device>& cpus) {
    std::string log;
    Selftest test{bench::Size::quick, {probes}, [&](const auto& text) { log += text; }};
    test.test_cards({cpu}, cpus);
    EXPECT_THAT(test.failures, AllOf(Not(IsEmpty()), Each(HasSubstr("on altered"))));
    return log.substr(log.rfind("Testing"));
  };
  EXPECT_THAT(log_with({wrong, cpu}), AllOf(HasSubstr("against cpu"), HasSubstr("Passed")));
  EXPECT_THAT(log_with({wrong}), AllOf(HasSubstr("against reference"), HasSubstr("Passed")));
}

TEST(Selftest, RefusesADeviceThatCouldFallBack) {
  EXPECT_THAT(testing::refusal([] { parse("selftest --device auto"); }),
              HasSubstr("Give cuda or cpu"));
  EXPECT_EQ(std::get<SelftestSettings>(parse("selftest")).device, "cuda");
}

class Bench : public ::testing::Test {
 protected:
  nlohmann::json run(const std::string& options, const AlteredBackend& backend = AlteredBackend()) {
    const auto request =
        std::get<BenchSettings>(parse("bench --seconds 0.01 --json " + file_ + ' ' + options));
    tbb::task_arena(1).execute(
        [&] { run_bench(request, backend, [&](const std::string& text) { table_ += text; }); });
    return nlohmann::json::parse(read_file(file_));
  }

  testing::TemporaryFolder folder_;
  std::string file_ = folder_ / "a.json";
  std::string table_;
};

TEST_F(Bench, DividesItsClocksTimeByTheWorkDone) {
  const nlohmann::json record = run("--widths 4 --shapes 19x5x3x7 --trials 3 --precision bf16");
  EXPECT_EQ(record["format"], 1);
  EXPECT_NEAR(record["peaks"]["float32_gflops"], 100, 1e-6);
  EXPECT_NEAR(record["peaks"]["float64_gflops"], 50, 1e-6);
  EXPECT_NEAR(record["peaks"]["gbytes_per_second"], 20, 1e-6);
  const std::pair<const char*, double> times[] = {
      {"step", 100},          {"tuned_step", 100}, {"continuous_step", 100},
      {"category_step", 100}, {"forward", 10},     {"loss", 20},
      {"backward", 30},       {"elbo", 100},       {"lbfgs", 100},
      {"split_lbfgs", 100},   {"psi", 40},         {"algebra", 50},
      {"psi_gradient", 60},   {"probes", 100},     {"mixture", 100}};
  ASSERT_EQ(record["results"].size(), std::size(times));
  for (std::size_t k = 0; k < std::size(times); ++k) {
    const nlohmann::json& result = record["results"][k];
    EXPECT_EQ(result["kernel"], times[k].first);
    EXPECT_NEAR(result["microseconds"], times[k].second, 1e-6) << result;
    EXPECT_NEAR(result["spread"], 0, 1e-6) << result;
    EXPECT_EQ(result["trials"], 3);
  }
  // 442,368 is what the peers' script counts at width 4, and the 3 networks have 62 + 2·73 weights.
  const nlohmann::json& step = record["results"][0];
  EXPECT_EQ(step["precision"], "fp32");
  EXPECT_NEAR(step["gflops"], 4.42368, 1e-6);
  EXPECT_NEAR(step["peak_share"], 0.0442368, 1e-8);
  EXPECT_NEAR(step["gbytes_per_second"], (208 * 24 + 256 * 16) / 1e5, 1e-8);
  EXPECT_NEAR(record["results"][4]["gflops"], 442.368 / 3 / 10, 1e-6);
  EXPECT_NEAR(record["results"][6]["gflops"], 442.368 * 2 / 3 / 30, 1e-6);
  const nlohmann::json& elbo = record["results"][7];
  EXPECT_EQ(elbo["case"], "19x5x3x7");
  EXPECT_NEAR(elbo["peak_share"], 19 * 49 * 52 / 1e5 / 50, 1e-8);
  EXPECT_THAT(table_, ContainsRegex("step +4 +3 +fp32 +100.000 +0.0% +10000.0 +4.4 "));
}

TEST_F(Bench, AFitThatEndsEarlyStillDoesAllTheTimedWork) {
  const nlohmann::json record = run("--kernels lbfgs --shapes 2x1x1x1 --trials 1");
  EXPECT_NEAR(record["results"].at(0)["microseconds"], 100, 1e-6);
}

TEST_F(Bench, TimesNoWrongKernel) {
  for (const auto& [result, kernel, part] : {Fault{"step loss", "step"},
                                             {"elbo gradient", "elbo"},
                                             {"fit value", "lbfgs"},
                                             {"r", "forward"},
                                             {"step loss", "loss"},
                                             {"network gradient", "backward"},
                                             {"psi2", "psi"},
                                             {"elbo", "algebra"},
                                             {"elbo gradient", "psi_gradient"},
                                             {"gamma", "probes"},
                                             {"likelihood", "mixture"}}) {
    const std::string options = std::string("--widths 4 --shapes 19x5x3x7 --kernels ") + kernel;
    const AlteredBackend backend(result, slightly_wrong);
    EXPECT_THAT(mismatch([&] { run(options, backend); }),
                AllOf(StartsWith(kernel), HasSubstr("is wrong on altered")));
    EXPECT_FALSE(std::filesystem::exists(file_));
  }
}

TEST_F(Bench, ComparesTheCasesOfTwoFiles) {
  nlohmann::json second = run("--kernels step --widths 4,5");
  second["results"][0]["microseconds"] = 40;
  second["results"][1]["case"] = "6";
  write_file(folder_ / "b.json", second.dump());
  EXPECT_THAT(compare_records({file_, folder_ / "b.json"}),
              AllOf(ContainsRegex("step +4 .*100.000 .* 40.000 .* 2.50x"),
                    ContainsRegex("step +5 +1 fp32"), ContainsRegex("step +6 +- ")));

  const auto refusal = [&](const std::string& text) {
    write_file(folder_ / "b.json", text);
    return testing::refusal([&] { compare_records({file_, folder_ / "b.json"}); });
  };
  for (const char* text :
       {"", "[1]", "{}", R"({"format": 2})", R"({"format": 1, "hardware": 3})"}) {
    EXPECT_THAT(refusal(text), HasSubstr("b.json is no record of benchmarks")) << text;
  }
  second["batch"] = 32;
  EXPECT_THAT(refusal(second.dump()), HasSubstr("--batch 32"));
}

TEST_F(Bench, RefusesBadOptionsBeforeItTimesAnything) {
  const std::pair<const char*, const char*> cases[] = {
      {"--shapes 4x3x2", "is not a shape"},
      {"--shapes 4x3x2x0", "is not a shape"},
      {"--shapes 4x3x2x1.5", "is not a shape"},
      {"--kernels stpe", "step"},
      {"--widths 1", "probes"},
      {"--widths 16384 --trials 1000000", "free memory"},
      {"--compare a.json b.json", "no other option"}};
  for (const auto& entry : cases) {
    EXPECT_THAT(testing::refusal([&] { run(entry.first); }), HasSubstr(entry.second));
  }
  EXPECT_EQ(table_, "");
}

TEST(CpuTimer, CountsEveryThreadsLanes) {
  const auto timer = kernels::open_cpu()->timer();
  const auto count = [&](int threads, kernels::Arithmetic arithmetic, Index rounds) {
    return tbb::task_arena(threads).execute(
        [&] { return timer->multiply_adds(arithmetic, rounds); });
  };
  const double round = count(1, kernels::Arithmetic::float64, 1);
  EXPECT_GT(round, 0);
  EXPECT_EQ(count(2, kernels::Arithmetic::float64, 5), 10 * round);
}

}  // namespace
}  // namespace latentsweep::host
