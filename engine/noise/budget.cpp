#include "engine/noise/budget.hpp"

#include <iterator>
#include <set>

namespace latentsweep::engine {
namespace {

Budget crossing(const RateCurve& curve, const MeanRates& means, std::optional<double> max_error) {
  Budget budget;
  std::vector<Level>& levels = budget.levels;
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const std::optional<double>& mean = means[i])
      levels.push_back({curve.sigmas[i], *mean, curve.points[i]});
  }
  const double limit = budget.limit =
      max_error.value_or(levels.empty() ? 0 : levels[0].rate + kTolerableRise);
  const auto over =
      std::ranges::find_if(levels, [&](const Level& level) { return level.rate >= limit; });
  budget.over = over - levels.begin();
  if (over == levels.begin() || over == levels.end()) {
    budget.sigma = over == levels.begin() ? -HUGE_VAL : HUGE_VAL;
    return budget;
  }
  const Level& under = *(over - 1);
  budget.sigma =
      std::lerp(under.sigma, over->sigma, (limit - under.rate) / (over->rate - under.rate));
  return budget;
}

}  // namespace

std::optional<Budget> find_budget(const RateCurve& curve, std::optional<double> max_error) {
  Budget budget = crossing(curve, curve.means, max_error);
  if (budget.levels.empty()) return std::nullopt;
  // From order statistics, since the crossings may be infinite.
  std::multiset<double> crossings;
  for (const MeanRates& means : curve.resample())
    crossings.insert(crossing(curve, means, max_error).sigma);
  if (const Index tail = std::ssize(crossings) / 40; !crossings.empty()) {
    budget.interval = {*std::next(crossings.begin(), tail), *std::next(crossings.rbegin(), tail)};
  }
  return budget;
}

}  // namespace latentsweep::engine
