#include "engine/noise/budget.hpp"

#include <iterator>
#include <set>

#include "engine/core/grid.hpp"
#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kResamples = 1000;
constexpr double kNormalQuantile = 1.96;

MeanRates means_of(const RateCurve& curve, std::span<const Index> chosen) {
  const std::size_t levels = curve.points.size();
  std::vector<double> sums(levels);
  std::vector<double> counts(levels);
  for (const Index k : chosen) {
    const TrialGroup& group = curve.groups[k];
    for (std::size_t level = 0; level < levels; ++level) {
      sums[level] += group.sums[level];
      counts[level] += group.counts[level];
    }
  }
  MeanRates means(levels);
  for (std::size_t level = 0; level < levels; ++level) {
    if (counts[level] > 0) means[level] = sums[level] / counts[level];
  }
  return means;
}

Budget crossing(const RateCurve& curve, const MeanRates& means, std::optional<double> max_error) {
  Budget budget;
  std::vector<Level>& levels = budget.levels;
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const std::optional<double>& mean = means[i])
      levels.push_back({curve.strengths[i], *mean, curve.points[i]});
  }
  const double limit = budget.limit =
      max_error.value_or(levels.empty() ? 0 : levels[0].rate + kTolerableRise);
  const auto over =
      std::ranges::find_if(levels, [&](const Level& level) { return level.rate >= limit; });
  budget.over = over - levels.begin();
  if (over == levels.begin() || over == levels.end()) {
    budget.strength = over == levels.begin() ? -HUGE_VAL : HUGE_VAL;
    return budget;
  }
  const Level& under = *(over - 1);
  budget.strength =
      std::lerp(under.strength, over->strength, (limit - under.rate) / (over->rate - under.rate));
  return budget;
}

}  // namespace

std::vector<std::vector<Index>> lines_of_levels(const std::vector<NoiseSettings>& grid) {
  if (!grid[0].thins()) return lines_along(grid, &NoiseSettings::sigma);
  std::vector<std::vector<Index>> lines = lines_along(grid, &NoiseSettings::depth);
  for (std::vector<Index>& line : lines) std::ranges::reverse(line);
  return lines;
}

RateCurve::RateCurve(const std::vector<NoiseSettings>& grid, std::vector<Index> line,
                     Results results, const std::string& rate)
    : points(std::move(line)) {
  struct Rate {
    Index trial = 0;
    std::size_t level = 0;
    double value = 0;
  };
  const std::size_t levels = points.size();
  std::vector<Rate> rates;
  for (std::size_t level = 0; level < levels; ++level) {
    strengths.push_back(grid[points[level]].strength());
    for (const Trial& trial : results[points[level]]) {
      const std::optional<double> value = trial.score(rate);
      if (!value) continue;
      rates.push_back({trial.id.trial, level, *value});
      seed = trial.id.seed;
    }
  }
  std::ranges::sort(rates, {}, &Rate::trial);
  Index rank = -1;  // among the trials that there are, whose numbers may have gaps
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if ((i == 0 || rates[i].trial != rates[i - 1].trial) && ++rank < kMostTrialGroups) {
      groups.push_back({std::vector<double>(levels), std::vector<double>(levels)});
    }
    TrialGroup& group = groups[rank % kMostTrialGroups];
    group.sums[rates[i].level] += rates[i].value;
    ++group.counts[rates[i].level];
  }
  trials.resize(levels);
  for (const Rate& one : rates) ++trials[one.level];
  means = means_of(*this, indices_below(std::ssize(groups)));
}

std::vector<MeanRates> RateCurve::resample(bool widened) const {
  std::vector<double> stretches;
  stretches.reserve(trials.size());
  for (const double count : trials)
    stretches.push_back(count > 1 ? std::sqrt(count / (count - 1)) *
                                        student_quantile(count - 1, 0.975) / kNormalQuantile
                                  : 1);
  std::vector<MeanRates> resamples;
  std::vector<Index> chosen(groups.size());
  RandomStream random({seed, 0}, Purpose::bootstrap);
  while (std::ssize(resamples) < kResamples && groups.size() > 1) {
    for (Index& group : chosen) group = random.below(std::ssize(groups));
    MeanRates& again = resamples.emplace_back(means_of(*this, chosen));
    for (std::size_t level = 0; widened && level < means.size(); ++level) {
      if (const std::optional<double>& mean = means[level])
        again[level] = std::lerp(*mean, again[level].value_or(*mean), stretches[level]);
    }
  }
  return resamples;
}

std::optional<Budget> find_budget(const RateCurve& curve, std::optional<double> max_error,
                                  bool widened) {
  Budget budget = crossing(curve, curve.means, max_error);
  if (budget.levels.empty()) return std::nullopt;
  const std::size_t over = std::min(budget.over, budget.levels.size() - 1);
  for (const std::size_t k : {std::max<std::size_t>(budget.over, 1) - 1, over}) {
    if (widened && curve.trials[curve.place(budget.levels[k].point)] < 2) return budget;
  }
  // From order statistics, since the crossings may be infinite.
  std::multiset<double> crossings;
  for (const MeanRates& means : curve.resample(widened))
    crossings.insert(crossing(curve, means, max_error).strength);
  if (const Index tail = std::ssize(crossings) / 40; !crossings.empty()) {
    budget.interval = {*std::next(crossings.begin(), tail), *std::next(crossings.rbegin(), tail)};
  }
  return budget;
}

}  // namespace latentsweep::engine
