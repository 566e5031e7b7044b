#include "engine/noise/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace latentsweep::engine {
namespace {

constexpr double kTolerableRise = 0.05;  // where the user sets no limit
constexpr double kPoorRate = 0.2;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Level {
  double sigma = 0;
  double rate = 0;
};

std::vector<Level> measured(const RateCurve& curve, const MeanRates& means) {
  std::vector<Level> levels;
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const std::optional<double>& mean = means[i]) levels.push_back({curve.sigmas[i], *mean});
  }
  return levels;
}

auto first_to_reach(std::span<const Level> levels, double limit) {
  return std::ranges::find_if(levels, [&](const Level& level) { return level.rate >= limit; });
}

// Where the lines between the levels first reach `limit`: −∞ if the lowest already has, and +∞ if
// none does.
double crossing(std::span<const Level> levels, double limit) {
  const auto over = first_to_reach(levels, limit);
  if (over == levels.begin()) return -kInfinity;
  if (over == levels.end()) return kInfinity;
  const Level& under = *(over - 1);
  return std::lerp(under.sigma, over->sigma, (limit - under.rate) / (over->rate - under.rate));
}

// The 95% percentile interval, from order statistics since the crossings may be infinite. A
// `relative` limit counts from the lowest level's rate.
std::optional<std::pair<double, double>> interval(const RateCurve& curve, double limit,
                                                  bool relative = false) {
  const std::vector<MeanRates> resamples = curve.resample();
  if (resamples.empty()) return std::nullopt;
  std::vector<double> crossings;
  crossings.reserve(resamples.size());
  for (const MeanRates& means : resamples) {
    const std::vector<Level> levels = measured(curve, means);
    crossings.push_back(
        crossing(levels, relative && !levels.empty() ? levels[0].rate + limit : limit));
  }
  std::ranges::sort(crossings);
  const std::size_t tail = crossings.size() / 40;
  return std::pair(crossings[tail], crossings[crossings.size() - 1 - tail]);
}

std::string crossing_text(double sigma, std::span<const Level> levels) {
  if (sigma == -kInfinity) return "none";
  return sigma == kInfinity ? fmt::format("beyond {}", levels.back().sigma)
                            : fmt::format("{:.3g}", sigma);
}

// Resampling a handful of trials misses most of their spread.
std::string caveat(const RateCurve& curve) {
  constexpr std::size_t kFewestTrials = 10;
  const std::size_t trials = curve.groups.size();
  return trials < kFewestTrials ? fmt::format("; likely too narrow with only {} trials", trials)
                                : "";
}

// The interval covers the trials' spread, and not the error of a straight line across a wide gap.
std::string jump_warning(std::span<const Level> levels, double limit) {
  constexpr double kJump = 0.1;
  const auto over = first_to_reach(levels, limit);
  if (over == levels.begin() || over == levels.end()) return "";
  const Level& under = *(over - 1);
  if (over->rate - under.rate <= kJump) return "";
  return fmt::format(
      " It jumps from {:.3f} to {:.3f} between sigma {} and {}, so the answer could lie anywhere "
      "between them: add --sigmas there.",
      under.rate, over->rate, under.sigma, over->sigma);
}

std::string above_the_levels(const RateCurve& curve, std::span<const Level> levels) {
  return levels.back().sigma == curve.sigmas.back() ? "Try higher --sigmas."
                                                    : "The higher levels have no result.";
}

std::string report_budget(const RateCurve& curve, std::span<const Level> levels,
                          const std::string& rate, double limit, SummaryColumns& columns) {
  const double budget = crossing(levels, limit);
  const auto ends = interval(curve, limit);
  const auto fill = [&](const char* column, double value) {
    if (!std::isfinite(value)) return;
    for (const Index point : curve.points) columns.at(point, column) = value;
  };
  fill("noise_budget", budget);

  std::string text = fmt::format("{} the {} ", curve.name, rate);
  if (budget == -kInfinity) {
    text += fmt::format(
        "is already {:.3f} at sigma {}, the lowest level, so no level keeps it under {}",
        levels.front().rate, levels.front().sigma, limit);
  } else if (budget == kInfinity) {
    text += fmt::format("stays under {} at every level up to sigma {}, so none crossed it", limit,
                        levels.back().sigma);
  } else {
    text += fmt::format("stays under {} up to sigma {:.3g}", limit, budget);
  }
  const std::string end = budget == kInfinity ? ". " + above_the_levels(curve, levels)
                                              : fmt::format(".{}", jump_warning(levels, limit));
  if (!ends) return text + end + " One trial gives no interval.";
  const auto [low, high] = *ends;
  fill("noise_budget_low", low);
  fill("noise_budget_high", high);
  if (low == high && !std::isfinite(low)) return text + end;
  return text + fmt::format(" (95% interval for the budget: {} to {}{}){}",
                            crossing_text(low, levels), crossing_text(high, levels), caveat(curve),
                            end);
}

std::string report_range(const RateCurve& curve, std::span<const Level> levels,
                         const std::string& rate) {
  const auto& [lowest, start] = levels.front();
  if (levels.size() == 1) {
    return fmt::format("{} the {} is {:.3f} at sigma {}.", curve.name, rate, start, lowest);
  }
  const double survived = crossing(levels, start + kTolerableRise);
  const auto ends = interval(curve, kTolerableRise, true);
  const std::string sureness =
      !ends ? "one trial gives no interval"
      : ends->first == kInfinity
          ? "the 95% interval lies beyond it" + caveat(curve)
          : fmt::format("95% interval: {} to {}{}", crossing_text(ends->first, levels),
                        crossing_text(ends->second, levels), caveat(curve));
  const bool beyond = survived == kInfinity;
  const std::string reach =
      fmt::format("up to sigma {:.3g}{} ({})", beyond ? levels.back().sigma : survived,
                  beyond ? " at least" : "", sureness);
  const std::string last =
      beyond ? above_the_levels(curve, levels)
             : fmt::format("By sigma {} it is {:.3f}.{}", levels.back().sigma, levels.back().rate,
                           jump_warning(levels, start + kTolerableRise));
  if (start > kPoorRate) {
    return fmt::format(
        "{} the clustering is poor from the start: the {} is {:.3f} at sigma {}. It stays within "
        "{} of that {}. {}",
        curve.name, rate, start, lowest, kTolerableRise, reach, last);
  }
  return fmt::format(
      "{} the clustering survives {}. That far the {} stays within {} of its {:.3f} at sigma {}. "
      "{}",
      curve.name, reach, rate, kTolerableRise, start, lowest, last);
}

}  // namespace

OptionSpec budget_option() {
  return {.key = "max_error",
          .type = OptionType::real,
          .placeholder = "P",
          .help = "Find the most noise at which the share of misclustered rows stays under P",
          .minimum = 1e-9,
          .maximum = 1,
          .summary_only = true};
}

void add_budget(const Options& options, std::span<const RateCurve> curves, const std::string& rate,
                Findings& findings) {
  const bool asked = options.has("max_error");
  std::vector<std::string> names;
  if (asked) names = {"noise_budget", "noise_budget_low", "noise_budget_high"};
  SummaryColumns columns(findings, curves, names);
  for (const RateCurve& curve : curves) {
    const std::vector<Level> levels = measured(curve, curve.means);
    if (levels.empty()) {
      findings.conclusion.push_back(fmt::format("{} no trial has a {}.", curve.name, rate));
    } else {
      findings.conclusion.push_back(
          asked ? report_budget(curve, levels, rate, options.get<double>("max_error"), columns)
                : report_range(curve, levels, rate));
    }
  }
  if (!asked)
    findings.conclusion.emplace_back(
        "--max-error P gives the most noise that keeps the rate under P.");
}

}  // namespace latentsweep::engine
