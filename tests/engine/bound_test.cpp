// The noise bound and the noise budget, on rates made for the purpose.
#include "engine/noise/bound.hpp"

#include <gmock/gmock.h>

#include "engine/core/grid.hpp"
#include "engine/noise/budget.hpp"
#include "engine/noise/generators.hpp"
#include "host/report/noise/findings.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Problem = Calibration::Problem;

constexpr NoiseKind kNoiseKinds[] = {NoiseKind::gaussian, NoiseKind::rayleigh, NoiseKind::laplace};

double gaussian_divergence(double sigma, double inherent = 0) {
  return noise_divergence(NoiseKind::gaussian, sigma, inherent, 1).value();
}

// From each level's sigma and rate. Trial k has the rates times factors[k], and one more fails.
RateCurve curve_of(const std::vector<std::pair<double, double>>& rates,
                   const std::vector<double>& factors = {0.9, 1, 1.1}) {
  std::vector<NoiseSettings> grid;
  std::vector<Trials> results;
  for (const auto& [sigma, rate] : rates) {
    grid.push_back({.sigma = sigma});
    Trials& trials = results.emplace_back();
    for (const double factor : factors) {
      trials.push_back(made_trial(std::ssize(trials), {{"p", rate * factor}}));
    }
    trials.push_back(made_trial(std::ssize(trials), {{"p", 1}}, TrialStatus::failed));
  }
  return {grid, lines_along(grid, &NoiseSettings::sigma).at(0), results, "p"};
}

// What one part of the presenter makes of the curve, for data of scale 1.
host::Findings presented(void (*add)(const host::NoiseReport&, host::Findings&),
                         const RateCurve& curve, const std::string& options = "") {
  std::string sigmas;
  for (Index point = 0; point < std::ssize(curve.points); ++point) {
    const auto level = std::ranges::find(curve.points, point) - curve.points.begin();
    sigmas += (point == 0 ? "" : ",") + host::option_text(curve.strengths.at(level));
  }
  const Opened opened = open_study("noise", "generate=clusters sigmas=" + sigmas + ' ' + options);
  const auto& study = opened.as<NoiseStudy>();
  const NoiseSettings& settings = study.grid()[0];
  NoiseAnswer answer;
  answer.curves.push_back({{{Method::full, curve, find_budget(curve, settings.max_error)}},
                           find_bound(settings, 1, curve)});
  host::Findings findings;
  add({study, opened.grid, {}, answer, {}}, findings);
  return findings;
}

// −1 stands for an empty cell.
std::vector<double> summary_column(const host::Findings& findings, const std::string& name) {
  const std::vector<Column>& columns = findings.summary_columns.columns;
  std::vector<double> values =
      columns.at(std::ranges::find(columns, name, &Column::name) - columns.begin()).numbers;
  std::ranges::replace_if(
      values, [](double value) { return std::isnan(value); }, -1);
  return values;
}

TEST(NoiseKinds, DrawsHaveTheStatedMoments) {
  constexpr int kDraws = 200'000;
  for (const NoiseKind kind : kNoiseKinds) {
    RandomStream random({1, 0}, Purpose::noise);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kDraws; ++i) {
      const double deviation = draw_noise(kind, random) - noise_mean(kind);
      sum += deviation;
      squares += deviation * deviation;
    }
    EXPECT_NEAR(sum / kDraws, 0, 0.015) << static_cast<int>(kind);
    EXPECT_NEAR(squares / kDraws / noise_variance(kind), 1, 0.02) << static_cast<int>(kind);
  }
}

TEST(NoiseBound, TheDivergenceMatchesQuadrature) {
  constexpr double kScale = 40;  // so σ₂ = 0.4
  for (const NoiseKind kind : kNoiseKinds) {
    const double mean = 1.5 * noise_mean(kind);
    const double deviation = std::sqrt(1.5 * 1.5 * noise_variance(kind) + 0.3 * 0.3);
    double integral = 0;
    for (int step = -1000; step <= 1000; ++step) {
      const double t = step / 100.0;
      const double log_ratio =
          -t * t / 2 + std::pow((mean + deviation * t) / 0.4, 2) / 2 - std::log(deviation / 0.4);
      integral += std::exp(-t * t / 2) / std::sqrt(2 * std::numbers::pi) * log_ratio / 100;
    }
    EXPECT_NEAR(noise_divergence(kind, 1.5, 0.3, kScale).value(), integral, 1e-9)
        << static_cast<int>(kind);
  }
  EXPECT_FALSE(noise_divergence(NoiseKind::gaussian, 0, 0, 1));
  EXPECT_FALSE(noise_divergence(NoiseKind::gaussian, 0.01, 0, 1));
}

TEST(NoiseBound, CalibrationRecoversKnownConstantsAndPassesThroughItsPoints) {
  check_property(200, [] {
    const BoundCurve truth{1.0 * draw_up_to(2000), -0.01 * draw_up_to(300)};
    const double sigma = 0.1 + 0.01 * draw_up_to(50);
    const double a1 = gaussian_divergence(sigma);
    const double a2 = gaussian_divergence(sigma + 0.01 * draw_up_to(50));
    const auto rate = [&](double a) { return std::exp((1 + truth.k / a) * truth.c); };
    const Calibration calibration = calibrate({a1, rate(a1)}, {a2, rate(a2)});
    RC_ASSERT(calibration.problem == Problem::none);
    const BoundCurve& found = calibration.curve;
    RC_ASSERT(std::abs(found.k / truth.k - 1) < 1e-7);
    RC_ASSERT(std::abs(found.c / truth.c - 1) < 1e-7);
    RC_ASSERT(std::abs(found.rate_at(a1) / rate(a1) - 1) < 1e-10);
    RC_ASSERT(std::abs(found.rate_at(a2) / rate(a2) - 1) < 1e-10);
  });
}

TEST(NoiseBound, CalibrationRefusesBothInvalidRanges) {
  const auto problem = [](double lower, double higher) {
    return calibrate({100, lower}, {200, higher}).problem;
  };
  EXPECT_EQ(problem(0.2, 0.1), Problem::falling);
  EXPECT_EQ(problem(0.2, 0.2), Problem::falling);
  EXPECT_EQ(problem(0.199, 0.2), Problem::none);
  EXPECT_EQ(problem(0.041, 0.2), Problem::none);  // r = 2 at 0.04
  EXPECT_EQ(problem(0.039, 0.2), Problem::too_steep);
  for (const double edge : {0.0, 1.0, kMissing})
    EXPECT_EQ(problem(edge, 0.5), Problem::rate_at_limit);
}

const std::vector<std::pair<double, double>> kQpcr{{0, 0.079},   {0.1, 0.083},  {0.25, 0.103},
                                                   {0.3, 0.104}, {0.35, 0.163}, {0.5, 0.201},
                                                   {0.6, 0.236}};

TEST(NoiseBound, TheMainTextsReadingFlagsTheLevelsBelowIt) {
  const Bound bound = find_bound({}, 1, curve_of(kQpcr));
  EXPECT_EQ(bound.calibration.lower.sigma, 0.25);
  EXPECT_EQ(bound.calibration.higher.sigma, 0.35);
  EXPECT_NEAR(bound.calibration.curve.k, 214, 1);
  EXPECT_NEAR(bound.calibration.curve.c, -1.34, 0.005);
  // One resample in 27 takes the lowest trial three times, and one the highest.
  EXPECT_NEAR(bound.levels.at(2).low, 0.9 * 0.103, 0.004);
  EXPECT_NEAR(bound.levels[2].high, 1.1 * 0.103, 0.004);

  const host::Findings findings = presented(host::add_bounds, curve_of(kQpcr));
  EXPECT_EQ(summary_column(findings, "bound_k")[0], bound.calibration.curve.k);
  EXPECT_EQ(summary_column(findings, "bound_c")[0], bound.calibration.curve.c);
  EXPECT_EQ(summary_column(findings, "bound_low")[2], bound.levels[2].low);
  EXPECT_EQ(summary_column(findings, "bound_high")[2], bound.levels[2].high);
  EXPECT_LT(relative_error(summary_column(findings, "bound"),
                           std::vector{-1.0, 0.001, 0.103, 0.137, 0.163, 0.208, 0.223}),
            1e-3);
  EXPECT_THAT(summary_column(findings, "below_bound"), ElementsAre(-1, 0, 0, 1, 0, 1, 0));
  EXPECT_THAT(findings.conclusion, ElementsAre(HasSubstr("below it at sigma 0.3, 0.5.")));
}

TEST(NoiseBound, ALevelBelowItByChanceDoesNotRefuteIt) {
  RateCurve curve = curve_of({{0.25, 0.103}, {0.3, 0.104}, {0.35, 0.163}});
  const auto conclusion = [&] {
    const host::Findings findings = presented(host::add_bounds, curve);
    EXPECT_THAT(summary_column(findings, "below_bound"), ElementsAre(0, 1, 0));
    return findings.conclusion.at(0);
  };
  EXPECT_FALSE(find_bound({}, 1, curve).by_chance);
  EXPECT_THAT(conclusion(), HasSubstr("does not hold"));
  // The same mean, from trials that lie on both sides of the bound's 0.137.
  curve.groups.at(0).sums[1] = 0.004;
  curve.groups.at(2).sums[1] = 0.204;
  EXPECT_TRUE(find_bound({}, 1, curve).by_chance);
  EXPECT_THAT(conclusion(), HasSubstr("at sigma 0.3, but by no more than chance allows."));
}

TEST(NoiseBound, TheAppendixsReadingHasABoundWithoutAddedNoise) {
  const Bound bound =
      find_bound({.calibrate = {0.1, 0}, .inherent_noise = 0.25}, 1, curve_of(kQpcr));
  EXPECT_NEAR(bound.levels.at(0).floor, 0.079, 1e-12);
  EXPECT_NEAR(bound.levels.at(1).floor, 0.083, 1e-12);
  for (const BoundAtLevel& level : bound.levels) EXPECT_EQ(level.violated, false);
}

TEST(NoiseBound, AnInvalidCalibrationGivesNoCurveAndTheReason) {
  const std::tuple<RateCurve, Problem, const char*> invalid[] = {
      {curve_of({{0.25, 0.2}, {0.35, 0.1}}), Problem::falling, "0.200 and 0.100, .* can only rise"},
      {curve_of({{0.25, 0.01}, {0.35, 0.5}}), Problem::too_steep, "steeper"},
      {curve_of({{0.25, 0}, {0.35, 0.5}}), Problem::rate_at_limit, "between 0 and 1"},
      {curve_of({{0.25, 0.1}, {0.35, 0.2}}, {}), Problem::no_rate,
       "no trial has a rate at sigma 0.25"},
      {curve_of({{0, 0.1}, {0.35, 0.2}}), Problem::too_few_levels, "takes two levels"}};
  for (const auto& [curve, problem, reason] : invalid) {
    EXPECT_EQ(find_bound({}, 1, curve).calibration.problem, problem);
    const host::Findings findings = presented(host::add_bounds, curve);
    EXPECT_THAT(summary_column(findings, "bound"), ElementsAre(-1, -1));
    EXPECT_THAT(findings.conclusion, ElementsAre(::testing::ContainsRegex(reason)));
  }
}

TEST(NoiseBound, CalibrationLevelsJoinTheGridOrAreRefused) {
  const std::string options = "generate=clusters sigmas=0,0.3,0.6 calibrate=";
  EXPECT_EQ(open_study("noise", options + "0.3,0.25").options.at("sigmas"),
            (host::Values{0.0, 0.25, 0.3, 0.6}));
  EXPECT_THAT(refusal("noise", options + "0.3"), HasSubstr("takes two different levels"));
  EXPECT_THAT(refusal("noise", options + "0.3,0.3"), HasSubstr("is in the list twice"));
  EXPECT_THAT(refusal("noise", options + "0,0.1"), HasSubstr("there is no bound until"));
}

// It is highest at sigma 0.4, and its grid is out of order.
RateCurve humped(const std::vector<double>& factors = {0.9, 1, 1.1}) {
  return curve_of({{0.4, 0.3}, {0, 0.1}, {0.2, 0.1}, {0.6, 0.15}}, factors);
}

host::Findings budget_at(double limit, const RateCurve& curve = humped()) {
  return presented(host::add_answer, curve, "max_error=" + host::option_text(limit));
}

TEST(NoiseBudget, IsTheFirstCrossingWithAnInterval) {
  const Budget budget = find_budget(humped(), 0.2).value();
  const auto [low, high] = budget.interval.value();
  EXPECT_NEAR(budget.strength, 0.3, 1e-12);
  EXPECT_NEAR(low, 0.1 + 0.2 / 1.1, 0.007);
  EXPECT_NEAR(high, 0.1 + 0.2 / 0.9, 0.008);
  EXPECT_FALSE(find_budget(humped({1}), 0.2).value().interval);

  const host::Findings findings = budget_at(0.2);
  EXPECT_EQ(summary_column(findings, "noise_budget")[0], budget.strength);
  EXPECT_EQ(summary_column(findings, "noise_budget_low")[0], low);
  EXPECT_EQ(summary_column(findings, "noise_budget_high")[0], high);
  EXPECT_THAT(findings.conclusion, ElementsAre(ContainsRegex("up to sigma 0.3 .95%.* under 20% of"),
                                               HasSubstr("jumps")));
  EXPECT_THAT(budget_at(0.2, humped({1})).conclusion,
              Contains(HasSubstr("one trial gives no interval")));
}

TEST(NoiseBudget, IsWhereAWalkAlongTheCurveFirstReachesTheLimit) {
  check_property(200, [] {
    constexpr int kStrides = 1000;  // from one level to the next
    RandomStream random({1, draw_up_to(10'000)}, Purpose::noise);
    std::vector<std::pair<double, double>> rates;
    for (const Index level : random_rows(10, draw_up_to(7), random.branch(0))) {
      rates.emplace_back(0.1 * level, random.uniform(0, 0.1 + 0.05 * level));
    }
    RateCurve curve = curve_of(rates, {1});
    std::ranges::sort(rates);
    if (const Index lost = draw_up_to(10) - 1; lost < std::ssize(rates)) {
      curve.means[lost].reset();
      rates.erase(rates.begin() + lost);
    }
    const auto asked = draw_up_to(3) > 1 ? std::optional(random.uniform(0, 0.4)) : std::nullopt;
    const std::optional<Budget> budget = find_budget(curve, asked);
    RC_ASSERT(budget.has_value() == !rates.empty());
    if (!budget) return;

    const double limit = asked.value_or(rates[0].second + 0.05);
    double reached = rates[0].second >= limit ? -HUGE_VAL : HUGE_VAL;
    std::size_t over = reached < 0 ? 0 : rates.size();
    for (std::size_t next = 1; next < over; ++next) {
      const auto [from, from_rate] = rates[next - 1];
      const auto [to, to_rate] = rates[next];
      for (int stride = 1; stride <= kStrides && next < over; ++stride) {
        if (from_rate + (to_rate - from_rate) * stride / kStrides < limit) continue;
        reached = from + (to - from) * stride / kStrides;
        over = next;
      }
    }
    RC_ASSERT(budget->limit == limit);
    RC_ASSERT(budget->levels.size() == rates.size());
    RC_ASSERT(budget->over == over);
    RC_ASSERT(budget->strength == reached || std::abs(budget->strength - reached) < 1.0 / kStrides);
  });
}

TEST(NoiseBudget, WithoutALimitIsWhereTheRateHasRisenByFiveHundredths) {
  const auto rising = [](double last, const std::vector<double>& factors) {
    return curve_of({{0, 0.1}, {0.2, 0.1}, {0.4, last}}, factors);
  };
  const auto answer = [&](double last, const std::vector<double>& factors) {
    return presented(host::add_answer, rising(last, factors), "clustering=full").conclusion.at(0);
  };
  // Each resample has its own lowest rate: with a factor f, the answer is 0.2 + 0.05 / f.
  const Budget budget = find_budget(rising(0.3, {0.5, 1.5}), {}).value();
  EXPECT_NEAR(budget.strength, 0.25, 1e-12);
  EXPECT_NEAR(budget.interval.value().first, 0.2 + 0.05 / 1.5, 1e-12);
  EXPECT_NEAR(budget.interval.value().second, 0.3, 1e-12);
  EXPECT_THAT(
      answer(0.3, {0.5, 1.5}),
      HasSubstr("up to sigma 0.25 (95% interval: 0.233 to 0.3; likely too narrow with only 2"));
  EXPECT_THAT(answer(0.14, {1}),
              HasSubstr("survives up to sigma 0.4 at least (one trial gives no"));
  EXPECT_THAT(answer(0.3, {3}), HasSubstr("is poor from the start"));
}

TEST(NoiseBudget, WarnsWhereItRestsOnALineAcrossAJump) {
  for (const char* options : {"", "max_error=0.12"}) {
    const auto answer = [&](double next) {
      const RateCurve curve = curve_of({{0, 0.05}, {0.05, next}, {0.1, 0.45}});
      return presented(host::add_answer, curve, options).conclusion;
    };
    EXPECT_THAT(answer(0.4),
                Contains(HasSubstr("jumps from 0.050 to 0.400 between sigma 0 and 0.05")));
    EXPECT_THAT(answer(0.13), ::testing::Not(Contains(HasSubstr("jumps"))));
  }
}

TEST(NoiseBudget, SaysWhereNoLevelCrossesOrNoneIsUnder) {
  EXPECT_EQ(find_budget(humped(), 0.5).value().strength, HUGE_VAL);
  EXPECT_EQ(find_budget(humped(), 0.05).value().strength, -HUGE_VAL);
  EXPECT_EQ(find_budget(humped(), 0.29).value().interval.value().second, HUGE_VAL);
  EXPECT_THAT(budget_at(0.5).conclusion,
              ElementsAre(HasSubstr("0.6 at least"), "Try higher --sigmas."));
  EXPECT_THAT(budget_at(0.05).conclusion, ElementsAre(HasSubstr("already 0.100 at sigma 0")));
  EXPECT_THAT(budget_at(0.29).conclusion, Contains(HasSubstr("to beyond 0.6")));
  for (const double limit : {0.05, 0.5})
    EXPECT_THAT(summary_column(budget_at(limit), "noise_budget"), ElementsAre(-1, -1, -1, -1));
}

MethodCurve judged(const RateCurve& rates, double chance = 0.5, Method method = Method::full) {
  MethodCurve curve{method, rates, find_budget(rates, {})};
  judge_rates(curve, chance);
  return curve;
}

TEST(NoiseVerdict, ARateThatClearlyFallsGivesNoBudget) {
  const MethodCurve falling = judged(curve_of({{0, 0.149}, {0.3, 0.097}, {0.6, 0.3}}));
  EXPECT_EQ(falling.objection, Objection::falling);
  EXPECT_EQ(falling.fallen.strength, 0.3);
  EXPECT_EQ(judged(curve_of({{0, 0.149}, {0.3, 0.13}})).objection, Objection::none);

  // The same fall, which one trial of three makes alone.
  RateCurve lucky = curve_of({{0, 0.149}, {0.3, 0.097}}, {1, 1, 1});
  lucky.groups[0].sums = {0.305, 0.097};
  lucky.groups[1].sums = lucky.groups[2].sums = {0.071, 0.097};
  EXPECT_EQ(judged(lucky).objection, Objection::none);
}

TEST(NoiseVerdict, HardlyAnyRandomClusteringPassesForBetterThanChance) {
  Index passes = 0;
  for (Index seed = 0; seed < 100; ++seed) {
    RandomStream random({2, seed}, Purpose::noise);
    const Index count = 2 + random.below(9);
    Labels labels{std::vector<std::string>(count), {}};
    std::vector<std::int32_t> clusters;
    for (Index row = 0; row < 4 * count + seed; ++row) {
      labels.classes.push_back(static_cast<std::int32_t>(row % count));
      clusters.push_back(static_cast<std::int32_t>(random.below(count)));
    }
    passes += compare_partitions(labels.classes, clusters).p_false < chance_rate(labels, clusters)
                  ? 1
                  : 0;
    EXPECT_GT(chance_rate(labels, labels.classes), 0);
  }
  EXPECT_LE(passes, 2);
}

TEST(NoiseVerdict, ARareClassMustBeFoundAndNotOnlyOutvoted) {
  Labels labels{{"common", "rare"}, std::vector<std::int32_t>(1000)};
  std::fill_n(labels.classes.begin(), 50, 1);
  const double chance = chance_rate(labels, labels.classes);
  EXPECT_EQ(judged(curve_of({{0, 0.049}}), chance).objection, Objection::chance);
  EXPECT_EQ(judged(curve_of({{0, 0.01}}), chance).objection, Objection::none);
}

TEST(NoiseVerdict, TheBestMethodHasTheLowestMeanOverTheLevels) {
  const RateCurve brittle = curve_of({{0, 0.01}, {1, 0.4}});
  const RateCurve steady = curve_of({{0, 0.05}, {1, 0.1}});
  EXPECT_EQ(best_method(std::vector{judged(brittle), judged(steady), judged(steady)}), 1U);
  EXPECT_EQ(best_method(std::vector{judged(steady), judged(steady, 1, Method::custom)}), 1U);
  EXPECT_TRUE(is_clearly_better(judged(steady), judged(brittle)));
  EXPECT_FALSE(is_clearly_better(judged(steady), judged(curve_of({{0, 0.05}, {1, 0.11}}))));
}

}  // namespace
}  // namespace latentsweep::testing
