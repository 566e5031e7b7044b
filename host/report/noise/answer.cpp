// The answer as fields, and the budgets in the tables.
#include <cctype>

#include "host/report/noise/findings.hpp"
#include "host/report/noise/resolving.hpp"
#include "host/report/rows.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// NaN where there is none.
struct StatedBudget {
  double level = NAN;
  double low = NAN;
  double high = NAN;
  bool beyond_grid = false;
  std::string reason = {};
};

StatedBudget stated(const NoiseReport& report, const engine::MethodCurve& curve) {
  if (std::string reason = reason_against(report, curve); !reason.empty() || !curve.budget) {
    reason[0] = static_cast<char>(std::toupper(reason[0]));
    return {.reason = reason};
  }
  const engine::Budget& budget = *curve.budget;
  const engine::NoiseSettings& last = report.at(budget.levels.back().point);
  const auto within_grid = [&](double strength) -> double {
    if (strength == -HUGE_VAL) return NAN;
    return strength < last.strength() ? last.level_at(strength) : last.level();
  };
  auto [low, high] = budget.interval.value_or(std::pair(-HUGE_VAL, -HUGE_VAL));
  if (report.thins()) std::swap(low, high);
  return {within_grid(budget.strength), within_grid(low), within_grid(high),
          budget.strength == HUGE_VAL};
}

Answer noise_fields(const NoiseReport& report) {
  const engine::NoiseAnswer& found = report.answer;
  Answer fields;
  for (const char* name : {"method", "noise", "error", "budget", "budget_low", "budget_high",
                           "beyond_grid", "clusters", "weakest_class", "gplvm_gained"})
    fields[name] = {};
  if (report.thins()) fields[engine::kCountsPerRow] = {};
  const StatedBudget budget = stated(report, found.chosen());
  if (!budget.reason.empty()) fields["reason"] = budget.reason;
  const std::optional<engine::Budget>& measured = found.chosen().budget;
  if (!found.fit || !measured) return fields;
  fields["method"] = method_name(report.method());
  fields["noise"] = choice_of(&engine::NoiseSettings::noise, report.at(found.fit->point).noise);
  fields["error"] = measured->levels[0].rate;
  fields["clusters"] = found.clusters;
  if (found.gplvm_gained) fields["gplvm_gained"] = *found.gplvm_gained;
  if (found.weakest_class)
    fields["weakest_class"] = printable(found.classes.names[*found.weakest_class]);
  if (!budget.reason.empty()) return fields;
  fields["budget"] = budget.level;
  if (report.thins()) fields[engine::kCountsPerRow] = report.counts_per_row(budget.level);
  fields["beyond_grid"] = budget.beyond_grid;
  if (!std::isnan(budget.low)) fields["budget_low"] = budget.low;
  if (!std::isnan(budget.high)) fields["budget_high"] = budget.high;
  return fields;
}

Table methods_table(const NoiseReport& report) {
  std::vector<std::string> axes = report.grid.names();
  const auto along = std::ranges::find(axes, report.axis()) - axes.begin();
  axes.erase(axes.begin() + along);
  Table table = table_with(axes, {"method", "error", "mean_error", "budget", "budget_low",
                                  "budget_high", "beyond_grid", "reason"});
  for (const engine::NoiseCurve& curve : report.answer.curves) {
    for (const engine::MethodCurve& one : curve.methods) {
      Values others = report.grid.values(one.rates.points[0]);
      others.erase(others.begin() + along);
      const auto [level, low, high, beyond_grid, reason] = stated(report, one);
      add_row(table, others,
              {method_name(one.method), one.budget ? one.budget->levels[0].rate : NAN,
               one.budget ? one.mean_rate() : NAN, level, low, high, Index{beyond_grid ? 1 : 0},
               reason});
    }
  }
  return table;
}

// Unlike the answer's, these are empty outside the grid.
Table budget_columns(const NoiseReport& report) {
  const auto finite = [&](double strength) {
    return std::isfinite(strength) ? report.at(0).level_at(strength) : NAN;
  };
  std::vector<Values> rows(report.grid.size(), Values(3, NAN));
  for (const engine::NoiseCurve& curve : report.answer.curves) {
    const engine::MethodCurve& chosen = curve.methods[report.answer.method];
    if (!chosen.budget || chosen.objection != engine::Objection::none) continue;
    auto [low, high] = chosen.budget->interval.value_or(std::pair(NAN, NAN));
    if (report.thins()) std::swap(low, high);
    for (const Index point : chosen.rates.points)
      rows[point] = {finite(chosen.budget->strength), finite(low), finite(high)};
  }
  Table table = table_with({"noise_budget", "noise_budget_low", "noise_budget_high"});
  for (const Values& row : rows) add_row(table, row);
  return table;
}

// Under the name that the trials' table has for it.
Column counts_column(const NoiseReport& report) {
  Column column{engine::kCountsPerRow};
  for (const std::vector<engine::Trial>& trials : report.results) {
    std::vector<double> medians;
    for (const engine::Trial& trial : trials) {
      if (const auto median = trial.score(column.name)) medians.push_back(*median);
    }
    column.numbers.push_back(medians.empty() ? NAN : engine::quantile(medians, 0.5));
  }
  return column;
}

}  // namespace

void add_answer(const NoiseReport& report, Findings& findings) {
  findings.answer = noise_fields(report);
  findings.conclusion = noise_conclusion(report);
  findings.tables["methods"] = in_one_piece(methods_table(report));
  if (report.at(0).max_error) findings.summary_columns = budget_columns(report);
  if (report.thins()) findings.summary_columns.columns.push_back(counts_column(report));
}

}  // namespace latentsweep::host
