// The noise bound and the noise budget, on rates made for the purpose.
#include "engine/noise/bound.hpp"

#include <gmock/gmock.h>

#include <latentsweep/errors.hpp>
#include "engine/noise/budget.hpp"
#include "engine/noise/noise_kind.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

double gaussian_divergence(double sigma, double inherent = 0) {
  return noise_divergence("gaussian", sigma, inherent, 1).value();
}

Options options_with(const std::map<std::string, Values>& values) {
  Options options;
  options.set("inherent_noise", {0.0});
  options.set("noise", {std::string("gaussian")});
  for (const auto& [key, value] : values) options.set(key, value);
  return options;
}

// Trial k has the rates given, each times factors[k].
std::vector<RateCurve> curves_of(const std::vector<std::pair<double, double>>& rates,
                                 const std::vector<double>& factors = {0.9, 1, 1.1}) {
  std::vector<GridPoint> grid;
  std::vector<std::vector<TrialResult>> results;
  for (const auto& [sigma, rate] : rates) {
    grid.push_back({{std::string("gaussian"), sigma}});
    auto& trials = results.emplace_back();
    for (const double factor : factors) {
      trials.push_back({TrialStatus::ok, "", {{"p", rate * factor}}, {}, {1, std::ssize(trials)}});
    }
    trials.push_back({TrialStatus::failed, "", {{"p", 1}}, {}, {1, std::ssize(trials)}});
  }
  return rate_curves(std::vector<std::string>{"noise", "sigma"}, grid, results, "p");
}

// −1 stands for an empty cell.
std::vector<double> column(const Findings& findings, const std::string& name) {
  const CellTable& table = findings.summary_columns;
  std::vector<double> values;
  for (const auto& row : table.rows) {
    const Cell& cell = row.at(std::ranges::find(table.header, name) - table.header.begin());
    const auto* whole = std::get_if<Index>(&cell);
    values.push_back(cell.index() == 0 ? -1 : (whole != nullptr ? *whole : std::get<double>(cell)));
  }
  return values;
}

TEST(NoiseKinds, DrawsHaveTheStatedMoments) {
  constexpr int kDraws = 200'000;
  for (const std::string& name : NoiseKind::names()) {
    const NoiseKind kind(name);
    RandomStream random({1, 0}, Purpose::noise);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kDraws; ++i) {
      const double deviation = kind.draw(random) - kind.mean();
      sum += deviation;
      squares += deviation * deviation;
    }
    EXPECT_NEAR(sum / kDraws, 0, 0.015) << name;
    EXPECT_NEAR(squares / kDraws / kind.variance(), 1, 0.02) << name;
  }
}

TEST(NoiseBound, TheDivergenceMatchesQuadrature) {
  constexpr double kScale = 40;  // so σ₂ = 0.4
  for (const std::string& name : NoiseKind::names()) {
    const double mean = 1.5 * NoiseKind(name).mean();
    const double deviation = std::sqrt(1.5 * 1.5 * NoiseKind(name).variance() + 0.3 * 0.3);
    double integral = 0;
    for (int step = -1000; step <= 1000; ++step) {
      const double t = step / 100.0;
      const double log_ratio =
          -t * t / 2 + std::pow((mean + deviation * t) / 0.4, 2) / 2 - std::log(deviation / 0.4);
      integral += std::exp(-t * t / 2) / std::sqrt(2 * std::numbers::pi) * log_ratio / 100;
    }
    EXPECT_NEAR(noise_divergence(name, 1.5, 0.3, kScale).value(), integral, 1e-9) << name;
  }
  EXPECT_FALSE(noise_divergence("gaussian", 0, 0, 1));
  EXPECT_FALSE(noise_divergence("gaussian", 0.01, 0, 1));
}

TEST(NoiseBound, CalibrationRecoversKnownConstantsAndPassesThroughItsPoints) {
  check_property(200, [] {
    const BoundCurve truth{1.0 * draw_up_to(2000), -0.01 * draw_up_to(300)};
    const double sigma = 0.1 + 0.01 * draw_up_to(50);
    const double a1 = gaussian_divergence(sigma);
    const double a2 = gaussian_divergence(sigma + 0.01 * draw_up_to(50));
    const auto rate = [&](double a) { return std::exp((1 + truth.k / a) * truth.c); };
    const auto found = std::get<BoundCurve>(calibrate({a1, rate(a1)}, {a2, rate(a2)}));
    RC_ASSERT(std::abs(found.k / truth.k - 1) < 1e-7);
    RC_ASSERT(std::abs(found.c / truth.c - 1) < 1e-7);
    RC_ASSERT(std::abs(found.rate_at(a1) / rate(a1) - 1) < 1e-10);
    RC_ASSERT(std::abs(found.rate_at(a2) / rate(a2) - 1) < 1e-10);
  });
}

TEST(NoiseBound, CalibrationRefusesBothInvalidRanges) {
  const auto reason = [](double lower, double higher) {
    const auto result = calibrate({100, lower}, {200, higher});
    return std::holds_alternative<std::string>(result) ? std::get<std::string>(result) : "valid";
  };
  EXPECT_THAT(reason(0.2, 0.1), HasSubstr("can only rise"));
  EXPECT_THAT(reason(0.2, 0.2), HasSubstr("can only rise"));
  EXPECT_EQ(reason(0.199, 0.2), "valid");
  EXPECT_EQ(reason(0.041, 0.2), "valid");  // r = 2 at 0.04
  EXPECT_THAT(reason(0.039, 0.2), HasSubstr("steeper"));
  for (const double edge : {0.0, 1.0, std::nan("")})
    EXPECT_THAT(reason(edge, 0.5), HasSubstr("between 0 and 1"));
}

const std::vector<std::pair<double, double>> kQpcr{{0, 0.079},   {0.1, 0.083},  {0.25, 0.103},
                                                   {0.3, 0.104}, {0.35, 0.163}, {0.5, 0.201},
                                                   {0.6, 0.236}};

TEST(NoiseBound, TheMainTextsReadingFlagsTheLevelsBelowIt) {
  Findings findings;
  add_bound(options_with({}), 1, curves_of(kQpcr), findings);
  EXPECT_NEAR(column(findings, "bound_k")[0], 214, 1);
  EXPECT_NEAR(column(findings, "bound_c")[0], -1.34, 0.005);
  EXPECT_LT(relative_error(column(findings, "bound"),
                           std::vector{-1.0, 0.001, 0.103, 0.137, 0.163, 0.208, 0.223}),
            1e-3);
  EXPECT_THAT(column(findings, "below_bound"), ElementsAre(-1, 0, 0, 1, 0, 1, 0));
  EXPECT_THAT(findings.conclusion, ElementsAre(HasSubstr("below it at sigma 0.3, 0.5.")));
  // One resample in 27 takes the lowest trial three times, and one the highest.
  EXPECT_NEAR(column(findings, "bound_low")[2], 0.9 * 0.103, 0.004);
  EXPECT_NEAR(column(findings, "bound_high")[2], 1.1 * 0.103, 0.004);
}

TEST(NoiseBound, ALevelBelowItByChanceDoesNotRefuteIt) {
  std::vector<RateCurve> curves = curves_of({{0.25, 0.103}, {0.3, 0.104}, {0.35, 0.163}});
  const auto conclusion = [&] {
    Findings findings;
    add_bound(options_with({}), 1, curves, findings);
    EXPECT_THAT(column(findings, "below_bound"), ElementsAre(0, 1, 0));
    return findings.conclusion.at(0);
  };
  EXPECT_THAT(conclusion(), HasSubstr("does not hold"));
  // The same mean, from trials that lie on both sides of the bound's 0.137.
  curves[0].groups.at(0).sums[1] = 0.004;
  curves[0].groups.at(2).sums[1] = 0.204;
  EXPECT_THAT(conclusion(), HasSubstr("at sigma 0.3, but by no more than chance allows."));
}

TEST(NoiseBound, TheAppendixsReadingHasABoundWithoutAddedNoise) {
  Findings findings;
  add_bound(options_with({{"inherent_noise", {0.25}}, {"calibrate", {0.1, 0.0}}}), 1,
            curves_of(kQpcr), findings);
  EXPECT_NEAR(column(findings, "bound")[0], 0.079, 1e-12);
  EXPECT_NEAR(column(findings, "bound")[1], 0.083, 1e-12);
  EXPECT_THAT(column(findings, "below_bound"), ::testing::Each(0));
}

TEST(NoiseBound, AnInvalidCalibrationGivesNoCurveAndTheReason) {
  for (const auto& [rates, reason] :
       {std::pair{curves_of({{0.25, 0.2}, {0.35, 0.1}}), "0.200 and 0.100"},
        {curves_of({{0, 0.1}, {0.35, 0.2}}), "takes two levels"}}) {
    Findings findings;
    add_bound(options_with({}), 1, rates, findings);
    EXPECT_THAT(column(findings, "bound"), ::testing::Each(-1));
    EXPECT_THAT(findings.conclusion, ElementsAre(HasSubstr(reason)));
  }
}

TEST(NoiseBound, CalibrationLevelsJoinTheGridOrAreRefused) {
  const auto joined = [](Values levels) {
    Options options = options_with({{"sigmas", {0.0, 0.3, 0.6}}, {"calibrate", std::move(levels)}});
    add_calibration_levels(options, 1);
    return options.list<double>("sigmas");
  };
  EXPECT_THAT(joined({0.3, 0.25}), ElementsAre(0, 0.25, 0.3, 0.6));
  EXPECT_THROW(joined({0.3}), InputError);
  EXPECT_THROW(joined({0.3, 0.3}), InputError);
  EXPECT_THROW(joined({0.0, 0.1}), InputError);
}

Findings budget_at(double limit, const std::vector<double>& factors = {0.9, 1, 1.1}) {
  Findings findings;
  add_budget(options_with({{"max_error", {limit}}}),
             curves_of({{0.4, 0.3}, {0, 0.1}, {0.2, 0.1}, {0.6, 0.15}}, factors), "rate", findings);
  return findings;
}

TEST(NoiseBudget, IsTheFirstCrossingWithAnInterval) {
  const Findings findings = budget_at(0.2);
  EXPECT_NEAR(column(findings, "noise_budget")[0], 0.3, 1e-12);
  EXPECT_NEAR(column(findings, "noise_budget_low")[0], 0.1 + 0.2 / 1.1, 0.007);
  EXPECT_NEAR(column(findings, "noise_budget_high")[0], 0.1 + 0.2 / 0.9, 0.008);
  EXPECT_THAT(findings.conclusion, ElementsAre(HasSubstr("under 0.2 up to sigma 0.3 (95%")));
  EXPECT_THAT(budget_at(0.2, {1}).conclusion,
              ElementsAre(HasSubstr("One trial gives no interval")));
}

TEST(NoiseBudget, WithoutALimitIsWhereTheRateHasRisenByFiveHundredths) {
  const auto answer = [](double last, const std::vector<double>& factors) {
    Findings findings;
    add_budget({}, curves_of({{0, 0.1}, {0.2, 0.1}, {0.4, last}}, factors), "rate", findings);
    return findings.conclusion.at(0);
  };
  // Each resample has its own lowest rate: with a factor f, the answer is 0.2 + 0.05 / f.
  EXPECT_THAT(
      answer(0.3, {0.5, 1.5}),
      HasSubstr("up to sigma 0.25 (95% interval: 0.233 to 0.3; likely too narrow with only 2"));
  EXPECT_THAT(answer(0.14, {1}),
              HasSubstr("survives up to sigma 0.4 at least (one trial gives no"));
  EXPECT_THAT(answer(0.3, {3}), HasSubstr("poor from the start: the rate is 0.300 at sigma 0."));
}

TEST(NoiseBudget, WarnsWhereItRestsOnALineAcrossAJump) {
  for (const Options& options : {Options(), options_with({{"max_error", {0.12}}})}) {
    const auto answer = [&](double next) {
      Findings findings;
      add_budget(options, curves_of({{0, 0.05}, {0.05, next}, {0.1, 0.45}}), "rate", findings);
      return findings.conclusion.at(0);
    };
    EXPECT_THAT(answer(0.4), HasSubstr("jumps from 0.050 to 0.400 between sigma 0 and 0.05"));
    EXPECT_THAT(answer(0.13), ::testing::Not(HasSubstr("jumps")));
  }
}

TEST(NoiseBudget, SaysWhereNoLevelCrossesOrNoneIsUnder) {
  EXPECT_THAT(budget_at(0.5).conclusion, ElementsAre(HasSubstr("none crossed it")));
  EXPECT_THAT(budget_at(0.05).conclusion, ElementsAre(HasSubstr("already 0.100 at sigma 0")));
  EXPECT_THAT(budget_at(0.29).conclusion, ElementsAre(HasSubstr("to beyond 0.6")));
  for (const double limit : {0.05, 0.5})
    EXPECT_THAT(column(budget_at(limit), "noise_budget"), ::testing::Each(-1));
}

}  // namespace
}  // namespace latentsweep::testing
