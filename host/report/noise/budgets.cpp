#include <fmt/format.h>

#include "host/report/noise/findings.hpp"
#include "host/report/rows.hpp"

namespace latentsweep::host {
namespace {

using engine::Budget;
using engine::RateCurve;

constexpr double kPoorRate = 0.2;

std::string crossing_text(double sigma, const Budget& budget) {
  if (sigma == -HUGE_VAL) return "none";
  return sigma == HUGE_VAL ? fmt::format("beyond {}", budget.levels.back().sigma)
                           : fmt::format("{:.3g}", sigma);
}

// Resampling a handful of trials misses most of their spread.
std::string caveat(const RateCurve& curve) {
  constexpr std::size_t kFewestTrials = 10;
  const std::size_t trials = curve.groups.size();
  return trials < kFewestTrials ? fmt::format("; likely too narrow with only {} trials", trials)
                                : "";
}

std::string interval_text(const RateCurve& curve, const Budget& budget,
                          std::pair<double, double> ends) {
  return fmt::format("{} to {}{}", crossing_text(ends.first, budget),
                     crossing_text(ends.second, budget), caveat(curve));
}

// The interval covers the trials' spread, and not the error of a straight line across a wide gap.
std::string jump_warning(const Budget& budget) {
  constexpr double kJump = 0.1;
  if (!std::isfinite(budget.sigma)) return "";
  const engine::Level& under = budget.levels[budget.over - 1];
  const engine::Level& over = budget.levels[budget.over];
  if (over.rate - under.rate <= kJump) return "";
  return fmt::format(
      " It jumps from {:.3f} to {:.3f} between sigma {} and {}, so the answer could lie anywhere "
      "between them: add --sigmas there.",
      under.rate, over.rate, under.sigma, over.sigma);
}

std::string above_the_levels(const RateCurve& curve, const Budget& budget) {
  return budget.levels.back().sigma == curve.sigmas.back() ? "Try higher --sigmas."
                                                           : "The higher levels have no result.";
}

// For the user's limit.
std::string budget_text(const RateCurve& curve, const Budget& budget, const char* rate) {
  std::string text = fmt::format("the {} ", rate);
  if (budget.sigma == -HUGE_VAL) {
    text += fmt::format(
        "is already {:.3f} at sigma {}, the lowest level, so no level keeps it under {}",
        budget.levels[0].rate, budget.levels[0].sigma, budget.limit);
  } else if (budget.sigma == HUGE_VAL) {
    text += fmt::format("stays under {} at every level up to sigma {}, so none crossed it",
                        budget.limit, budget.levels.back().sigma);
  } else {
    text += fmt::format("stays under {} up to sigma {:.3g}", budget.limit, budget.sigma);
  }
  const std::string end = budget.sigma == HUGE_VAL ? ". " + above_the_levels(curve, budget)
                                                   : '.' + jump_warning(budget);
  if (!budget.interval) return text + end + " One trial gives no interval.";
  const auto [low, high] = *budget.interval;
  if (low == high && !std::isfinite(low)) return text + end;
  return fmt::format("{} (95% interval for the budget: {}){}", text,
                     interval_text(curve, budget, {low, high}), end);
}

// Without one.
std::string range_text(const RateCurve& curve, const Budget& budget, const char* rate) {
  const engine::Level& lowest = budget.levels.front();
  const engine::Level& highest = budget.levels.back();
  if (budget.levels.size() == 1)
    return fmt::format("the {} is {:.3f} at sigma {}.", rate, lowest.rate, lowest.sigma);
  const auto& ends = budget.interval;
  const std::string sureness = !ends ? "one trial gives no interval"
                               : ends->first == HUGE_VAL
                                   ? "the 95% interval lies beyond it" + caveat(curve)
                                   : "95% interval: " + interval_text(curve, budget, *ends);
  const bool beyond = budget.sigma == HUGE_VAL;
  const std::string reach =
      fmt::format("up to sigma {:.3g}{} ({})", beyond ? highest.sigma : budget.sigma,
                  beyond ? " at least" : "", sureness);
  const std::string last = beyond ? above_the_levels(curve, budget)
                                  : fmt::format("By sigma {} it is {:.3f}.{}", highest.sigma,
                                                highest.rate, jump_warning(budget));
  if (lowest.rate > kPoorRate) {
    return fmt::format(
        "the clustering is poor from the start: the {} is {:.3f} at sigma {}. It stays within {} "
        "of that {}. {}",
        rate, lowest.rate, lowest.sigma, engine::kTolerableRise, reach, last);
  }
  return fmt::format(
      "the clustering survives {}. That far the {} stays within {} of its {:.3f} at sigma {}. {}",
      reach, rate, engine::kTolerableRise, lowest.rate, lowest.sigma, last);
}

}  // namespace

void add_budgets(const NoiseReport& report, Findings& findings) {
  const bool asked = report.at(0).max_error.has_value();
  const char* const rate = report.labelled() ? "misclustering rate" : "disagreement rate";
  const auto finite = [](double sigma) { return std::isfinite(sigma) ? sigma : NAN; };
  std::vector<Values> rows(report.grid.size(), Values(3, NAN));
  for (const engine::NoiseCurve& curve : report.answer.curves) {
    const std::optional<Budget>& budget = curve.budget;
    findings.conclusion.push_back(
        fmt::format("With {} {}", report.name_of(curve),
                    budget ? (asked ? budget_text : range_text)(curve.rates, *budget, rate)
                           : fmt::format("no trial has a {}.", rate)));
    if (!budget) continue;
    const auto [low, high] = budget->interval.value_or(std::pair(NAN, NAN));
    for (const Index point : curve.rates.points)
      rows[point] = {finite(budget->sigma), finite(low), finite(high)};
  }
  if (!asked)
    return findings.conclusion.push_back(
        "--max-error P gives the most noise that keeps the rate under P.");
  findings.summary_columns = table_with({"noise_budget", "noise_budget_low", "noise_budget_high"});
  for (const Values& row : rows) add_row(findings.summary_columns, row);
}

}  // namespace latentsweep::host
