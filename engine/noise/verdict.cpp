#include "engine/noise/verdict.hpp"

#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kShuffles = 40;
constexpr double kChanceDeviations = 3;
constexpr double kShareOfOneClusterRate = 0.8;
// Smaller differences come and go with a few rows at the clusters' borders.
constexpr double kMaterialFall = 0.03;
constexpr double kMaterialLead = 0.01;

// A level weighs as much as it has trials.
double mean_of(const MeanRates& rates, std::span<const double> trials) {
  double sum = 0;
  double count = 0;
  for (std::size_t level = 0; level < rates.size(); ++level) {
    sum += trials[level] * rates[level].value_or(0);
    count += rates[level] ? trials[level] : 0;
  }
  return count > 0 ? sum / count : HUGE_VAL;
}

// Whether it holds in 97.5% of so many resamples, or there are none.
bool holds_clearly(Index resamples, const std::function<bool(Index)>& holds) {
  return 40 * std::ranges::count_if(indices_below(resamples), holds) >= 39 * resamples;
}

}  // namespace

double MethodCurve::mean_rate() const {
  return mean_of(rates.means, rates.trials);
}

double chance_rate(const Labels& labels, std::vector<std::int32_t> clusters) {
  const Index rows = std::ssize(clusters);
  RandomStream random({}, Purpose::shuffles);
  std::vector<double> rates;
  for (Index shuffle = 0; shuffle < kShuffles; ++shuffle) {
    kernels::stop_if_cancelled();
    for (Index i = 1; i < rows; ++i) std::swap(clusters[i], clusters[random.below(i + 1)]);
    rates.push_back(compare_partitions(labels.classes, clusters).p_false);
  }
  const Matrix shuffled(kShuffles, 1, std::move(rates));
  const double one_cluster =
      compare_partitions(labels.classes, std::vector<std::int32_t>(rows)).p_false;
  return std::min(column_means(shuffled)[0] - kChanceDeviations * overall_scale(shuffled),
                  kShareOfOneClusterRate * one_cluster);
}

void judge_rates(MethodCurve& curve, double chance) {
  if (!curve.budget) return;
  const Level& clean = curve.budget->levels[0];
  if (!(clean.rate < chance)) {
    curve.objection = Objection::chance;
    return;
  }
  const Level lowest = std::ranges::min(curve.budget->levels, {}, &Level::rate);
  if (clean.rate - lowest.rate < kMaterialFall) return;
  const std::vector<MeanRates> resamples = curve.rates.resample();
  const std::vector<Index>& points = curve.rates.points;
  const auto rate = [&](Index resample, const Level& level) {
    return resamples[resample][std::ranges::find(points, level.point) - points.begin()].value_or(
        level.rate);
  };
  if (!holds_clearly(std::ssize(resamples),
                     [&](Index k) { return rate(k, lowest) < rate(k, clean); }))
    return;
  curve.objection = Objection::falling;
  curve.fallen = lowest;
}

std::size_t best_method(std::span<const MethodCurve> curves) {
  return std::ranges::min_element(curves, {},
                                  [](const MethodCurve& curve) {
                                    return std::pair(curve.mean_rate(),
                                                     curve.method != Method::custom);
                                  }) -
         curves.begin();
}

// Both have the same trials, so their resamples are paired.
bool is_clearly_better(const MethodCurve& curve, const MethodCurve& other) {
  if (!(curve.mean_rate() + kMaterialLead < other.mean_rate())) return false;
  const std::vector<MeanRates> own = curve.rates.resample();
  const std::vector<MeanRates> others = other.rates.resample();
  return holds_clearly(std::min(std::ssize(own), std::ssize(others)), [&](Index k) {
    return mean_of(own[k], curve.rates.trials) < mean_of(others[k], other.rates.trials);
  });
}

}  // namespace latentsweep::engine
