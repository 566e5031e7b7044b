#include "engine/noise/bound.hpp"

#include "engine/noise/generators.hpp"

namespace latentsweep::engine {
namespace {

using Problem = Calibration::Problem;

constexpr double kDefaultLevels[] = {0.25, 0.35};  // of the data's scale
constexpr double kRounding = 1e-9;                 // the curve passes through its own two points

// The two levels of one curve that fix the bound.
class Calibrator {
 public:
  Calibrator(const NoiseSettings& settings, double data_scale, const RateCurve& curve)
      : sigmas_(curve.strengths) {
    for (const double sigma : sigmas_) {
      divergences_.push_back(
          noise_divergence(settings.noise, sigma, settings.inherent_noise, data_scale));
    }
    for (const double sigma : settings.calibrate)
      levels_.push_back(std::ranges::find(sigmas_, sigma) - sigmas_.begin());
    if (levels_.empty()) {
      for (const double share : kDefaultLevels) add_nearest_level(share * data_scale);
    }
    std::ranges::sort(levels_);
  }

  std::optional<double> divergence(std::size_t level) const { return divergences_[level]; }

  Calibration through(const MeanRates& means) const {
    if (levels_.size() < 2) return {Problem::too_few_levels};
    std::array<Measured, 2> points;
    for (const int k : {0, 1}) {
      const std::optional<double>& found = divergences_.at(levels_[k]);
      const std::optional<double>& mean = means.at(levels_[k]);
      if (!found || !mean) return {Problem::no_rate, {.sigma = sigmas_[levels_[k]]}};
      points.at(k) = {*found, *mean, sigmas_[levels_[k]]};
    }
    return calibrate(points[0], points[1]);
  }

 private:
  void add_nearest_level(double wanted) {
    std::vector<Index> free = indices_below(std::ssize(sigmas_));
    std::erase_if(free, [&](Index level) {
      return sigmas_[level] == 0 || !divergences_[level] || std::ranges::count(levels_, level) > 0;
    });
    if (free.empty()) return;
    levels_.push_back(
        std::ranges::min(free, {}, [&](Index level) { return std::abs(sigmas_[level] - wanted); }));
  }

  const std::vector<double>& sigmas_;
  std::vector<std::optional<double>> divergences_;  // of each level
  std::vector<Index> levels_;
};

}  // namespace

Bound find_bound(const NoiseSettings& settings, double data_scale, const RateCurve& curve) {
  const Calibrator calibrator(settings, data_scale, curve);
  Bound bound{calibrator.through(curve.means), std::vector<BoundAtLevel>(curve.points.size())};
  if (bound.calibration.problem != Problem::none) return bound;

  const std::vector<MeanRates> resamples = curve.resample();
  std::vector<std::pair<const MeanRates*, BoundCurve>> valid;
  for (const MeanRates& means : resamples) {
    const Calibration again = calibrator.through(means);
    if (again.problem == Problem::none) valid.emplace_back(&means, again.curve);
  }
  if (!resamples.empty()) bound.valid_share = static_cast<double>(valid.size()) / resamples.size();
  bound.by_chance = !valid.empty();

  for (std::size_t level = 0; level < bound.levels.size(); ++level) {
    const std::optional<double> divergence = calibrator.divergence(level);
    if (!divergence) continue;
    BoundAtLevel& here = bound.levels[level];
    here.floor = bound.calibration.curve.rate_at(*divergence);
    if (const std::optional<double>& mean = curve.means[level])
      here.violated = *mean < here.floor * (1 - kRounding);
    if (valid.empty()) continue;
    std::vector<double> floors;
    double below = 0;
    for (const auto& [means, resampled] : valid) {
      floors.push_back(resampled.rate_at(*divergence));
      below += (*means)[level].value_or(NAN) < floors.back() ? 1 : 0;
    }
    here.low = quantile(floors, 0.025);
    here.high = quantile(floors, 0.975);
    if (here.violated == true && below / valid.size() >= 0.975) bound.by_chance = false;
  }
  return bound;
}

std::optional<double> noise_divergence(NoiseKind noise, double sigma, double inherent,
                                       double data_scale) {
  const double added = sigma / (kReferenceNoise * data_scale);
  const double variance = noise_variance(noise) * added * added +
                          std::pow(inherent / (kReferenceNoise * data_scale), 2);
  const double divergence =
      0.5 * (variance + std::pow(noise_mean(noise) * added, 2) - 1 - std::log(variance));
  if (variance > 1 && divergence > 0 && std::isfinite(divergence)) return divergence;
  return std::nullopt;
}

double BoundCurve::rate_at(double divergence) const {
  return std::exp((1 + k / divergence) * c);
}

// With r = log P₁ / log P₂, eq 12 gives K = (r − 1) / (1/a₁ − r/a₂), which is positive only for
// 1 < r < a₂/a₁.
Calibration calibrate(Measured lower, Measured higher) {
  for (const double rate : {lower.rate, higher.rate}) {
    if (!(rate > 0 && rate < 1)) return {Problem::rate_at_limit, lower, higher};
  }
  const double r = std::log(lower.rate) / std::log(higher.rate);
  if (!(r > 1)) return {Problem::falling, lower, higher};
  if (!(r < higher.divergence / lower.divergence)) return {Problem::too_steep, lower, higher};
  const double k = (r - 1) / (1 / lower.divergence - r / higher.divergence);
  return {Problem::none, lower, higher, {k, std::log(lower.rate) / (1 + k / lower.divergence)}};
}

}  // namespace latentsweep::engine
