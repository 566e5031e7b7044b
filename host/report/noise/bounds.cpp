#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/numerics/vectors.hpp"
#include "host/report/noise/findings.hpp"
#include "host/report/rows.hpp"

namespace latentsweep::host {
namespace {

// Empty where there is none.
std::string problem_text(const engine::Calibration& calibration) {
  using enum engine::Calibration::Problem;
  const auto& [problem, lower, higher, curve] = calibration;
  if (problem == none) return "";
  if (problem == too_few_levels) return "it takes two levels above a hundredth of the data's scale";
  if (problem == no_rate) return fmt::format("no trial has a rate at sigma {}", lower.sigma);
  const std::string rates = fmt::format("at sigma {} and {} the rates are {:.3f} and {:.3f}, ",
                                        lower.sigma, higher.sigma, lower.rate, higher.rate);
  if (problem == rate_at_limit) return rates + "and both must lie strictly between 0 and 1";
  if (problem == falling) return rates + "and the bound's curve can only rise";
  return fmt::format(
      "{}a steeper rise than the bound's curve can have (their logarithms have a ratio of {:.3g}, "
      "and it must be under {:.3g})",
      rates, std::log(lower.rate) / std::log(higher.rate), higher.divergence / lower.divergence);
}

std::string bound_text(const engine::Bound& bound, const std::vector<double>& sigmas) {
  std::vector<double> violations;
  Index bounded = 0;
  for (std::size_t level = 0; level < sigmas.size(); ++level) {
    if (bound.levels[level].violated == true) violations.push_back(sigmas[level]);
    if (!std::isnan(bound.levels[level].floor)) ++bounded;
  }
  const engine::Calibration& fitted = bound.calibration;
  std::string text = fmt::format(
      "the paper's lower bound, calibrated at sigma {} and {} (K = {:.4g}, c = {:.3g}), ",
      fitted.lower.sigma, fitted.higher.sigma, fitted.curve.k, fitted.curve.c);
  text +=
      bounded == 2 ? "is put to no test, for that takes a third level with noise."
      : violations.empty()
          ? "is not above the mean rate at any level, though it guarantees nothing."
      : bound.by_chance
          ? fmt::format("is above the mean rate at sigma {}, but by no more than chance allows.",
                        fmt::join(violations, ", "))
          : fmt::format("does not hold: the mean rate is below it at sigma {}.",
                        fmt::join(violations, ", "));
  if (bound.valid_share < 0.95)
    text += fmt::format(" The calibration is invalid in {:.0f}% of the resampled trials.",
                        100 * (1 - bound.valid_share));
  return text;
}

}  // namespace

void add_bounds(const NoiseReport& report, Findings& findings) {
  std::vector<Values> rows(report.grid.size());
  for (const engine::NoiseCurve& curve : report.answer.curves) {
    const engine::Bound& bound = curve.bound;
    const engine::MethodCurve& bounded = curve.methods[report.answer.bounded];
    const std::string problem = problem_text(bound.calibration);
    findings.conclusion.push_back(fmt::format(
        "With {} and the method {}, {}", report.name_of(curve), method_name(bounded.method),
        problem.empty() ? bound_text(bound, bounded.rates.strengths)
                        : "there is no bound: " + problem + '.'));
    const auto [k, c] = problem.empty() ? bound.calibration.curve : engine::BoundCurve{NAN, NAN};
    for (std::size_t level = 0; level < bound.levels.size(); ++level) {
      const auto& [floor, low, high, violated] = bound.levels[level];
      rows[bounded.rates.points[level]] = {floor,
                                           low,
                                           high,
                                           violated ? static_cast<double>(*violated) : NAN,
                                           k,
                                           c,
                                           bound.valid_share,
                                           problem};
    }
  }
  Table columns = table_with({"bound", "bound_low", "bound_high", "below_bound", "bound_k",
                              "bound_c", "bound_valid_share", "bound_problem"});
  for (const Values& row : rows) add_row(columns, row);
  engine::extend(findings.summary_columns.columns, columns.columns);
}

}  // namespace latentsweep::host
