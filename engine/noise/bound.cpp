#include "engine/noise/bound.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/errors.hpp"
#include "engine/noise/noise_kind.hpp"
#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kReferenceNoise = 0.01;           // σ₂, of the data's scale
constexpr double kDefaultLevels[] = {0.25, 0.35};  // likewise
constexpr double kRounding = 1e-9;                 // the curve passes through its own two points

// One curve's bound.
class CurveBound {
 public:
  CurveBound(const Options& options, double data_scale, const RateCurve& curve) : curve_(curve) {
    for (const double sigma : curve.sigmas) {
      divergences_.push_back(
          noise_divergence(curve.noise, sigma, options.get<double>("inherent_noise"), data_scale));
    }
    if (options.has("calibrate")) {
      for (const double sigma : options.list<double>("calibrate")) {
        levels_.push_back(std::ranges::find(curve.sigmas, sigma) - curve.sigmas.begin());
      }
    } else {
      for (const double share : kDefaultLevels) add_nearest_level(share * data_scale);
    }
    std::ranges::sort(levels_);
  }

  // Fills the curve's cells, and returns the sentence.
  std::string report(SummaryColumns& columns) const {
    const auto result = through(curve_.means);
    if (const auto* reason = std::get_if<std::string>(&result)) {
      for (const Index point : curve_.points) columns.at(point, "bound_problem") = *reason;
      return fmt::format("{} there is no bound: {}.", curve_.name, *reason);
    }
    const auto bound = std::get<BoundCurve>(result);
    const std::vector<MeanRates> resamples = curve_.resample();
    std::vector<Resample> resampled;
    for (const MeanRates& means : resamples) {
      const auto one = through(means);
      if (const auto* valid = std::get_if<BoundCurve>(&one)) resampled.push_back({means, *valid});
    }
    const double valid_share =
        static_cast<double>(resampled.size()) / std::max<std::size_t>(resamples.size(), 1);

    std::vector<double> violations;
    bool by_chance = !resampled.empty();  // whether each of them may be
    for (std::size_t level = 0; level < curve_.points.size(); ++level) {
      const Index point = curve_.points[level];
      columns.at(point, "bound_k") = bound.k;
      columns.at(point, "bound_c") = bound.c;
      if (!resamples.empty()) columns.at(point, "bound_valid_share") = valid_share;
      const std::optional<double>& divergence = divergences_[level];
      if (!divergence) continue;
      const double floor = bound.rate_at(*divergence);
      columns.at(point, "bound") = floor;
      fill_band(resampled, *divergence, point, columns);
      if (const std::optional<double>& mean = curve_.means[level]) {
        const bool below = *mean < floor * (1 - kRounding);
        columns.at(point, "below_bound") = Index{below};
        if (!below) continue;
        violations.push_back(curve_.sigmas[level]);
        by_chance = by_chance && share_below(resampled, level, *divergence) < 0.975;
      }
    }
    return sentence(bound, violations, by_chance, valid_share);
  }

 private:
  struct Resample {
    MeanRates means;
    BoundCurve bound;
  };

  void add_nearest_level(double wanted) {
    std::optional<Index> nearest;
    for (Index level = 0; level < std::ssize(curve_.sigmas); ++level) {
      if (curve_.sigmas[level] == 0 || !divergences_[level] ||
          std::ranges::count(levels_, level) > 0)
        continue;
      if (!nearest ||
          std::abs(curve_.sigmas[level] - wanted) < std::abs(curve_.sigmas[*nearest] - wanted)) {
        nearest = level;
      }
    }
    if (nearest) levels_.push_back(*nearest);
  }

  std::variant<BoundCurve, std::string> through(const MeanRates& means) const {
    if (levels_.size() < 2) return "it takes two levels above a hundredth of the data's scale";
    std::array<Measured, 2> points;
    for (const int k : {0, 1}) {
      const std::optional<double>& divergence = divergences_.at(levels_[k]);
      const std::optional<double>& mean = means.at(levels_[k]);
      if (!divergence || !mean) return fmt::format("no trial has a rate at sigma {}", sigma(k));
      points.at(k) = {*divergence, *mean};
    }
    auto result = calibrate(points[0], points[1]);
    if (auto* reason = std::get_if<std::string>(&result)) {
      *reason = fmt::format("at sigma {} and {} the rates are {:.3f} and {:.3f}, {}", sigma(0),
                            sigma(1), points[0].rate, points[1].rate, *reason);
    }
    return result;
  }

  static void fill_band(std::span<const Resample> resampled, double divergence, Index point,
                        SummaryColumns& columns) {
    if (resampled.empty()) return;
    std::vector<double> rates;
    for (const Resample& one : resampled) rates.push_back(one.bound.rate_at(divergence));
    columns.at(point, "bound_low") = quantile(rates, 0.025);
    columns.at(point, "bound_high") = quantile(rates, 0.975);
  }

  static double share_below(std::span<const Resample> resampled, std::size_t level,
                            double divergence) {
    const auto is_below = [&](const Resample& one) {
      return one.means[level].value_or(NAN) < one.bound.rate_at(divergence);
    };
    return static_cast<double>(std::ranges::count_if(resampled, is_below)) / resampled.size();
  }

  std::string sentence(const BoundCurve& bound, const std::vector<double>& violations,
                       bool by_chance, double valid_share) const {
    std::string text = fmt::format(
        "{} the paper's lower bound, calibrated at sigma {} and {} (K = {:.4g}, c = {:.3g}), ",
        curve_.name, sigma(0), sigma(1), bound.k, bound.c);
    const auto bounded = [](const std::optional<double>& one) { return one.has_value(); };
    text +=
        std::ranges::count_if(divergences_, bounded) == 2
            ? "is put to no test, for that takes a third level with noise."
        : violations.empty()
            ? "is not above the mean rate at any level, though it guarantees nothing."
        : by_chance
            ? fmt::format("is above the mean rate at sigma {}, but by no more than chance allows.",
                          fmt::join(violations, ", "))
            : fmt::format("does not hold: the mean rate is below it at sigma {}.",
                          fmt::join(violations, ", "));
    if (curve_.groups.size() > 1 && valid_share < 0.95) {
      text += fmt::format(" The calibration is invalid in {:.0f}% of the resampled trials.",
                          100 * (1 - valid_share));
    }
    return text;
  }

  double sigma(int k) const { return curve_.sigmas.at(levels_[k]); }

  const RateCurve& curve_;
  std::vector<std::optional<double>> divergences_;  // of each level
  std::vector<Index> levels_;                       // the two to calibrate on, if there are two
};

}  // namespace

std::vector<OptionSpec> bound_options() {
  return {
      {.key = "calibrate",
       .type = OptionType::real,
       .list = true,
       .placeholder = "A,B",
       .help = "The two levels that fix the bound's constants; by default those nearest to "
               "0.25 and 0.35 of the data's scale",
       .minimum = 0,
       .maximum = 1e100,
       .summary_only = true},
      {.key = "inherent_noise",
       .type = OptionType::real,
       .placeholder = "S",
       .help =
           "The s.d. of the noise that the data already has, which the bound adds to each level",
       .fallback = "0",
       .minimum = 0,
       .maximum = 1e100,
       .summary_only = true}};
}

void add_calibration_levels(Options& options, double data_scale) {
  if (!options.has("calibrate")) return;
  const std::vector<double> levels = options.list<double>("calibrate");
  if (levels.size() != 2 || levels[0] == levels[1]) {
    throw InputError(fmt::format("--calibrate is {}, but it takes two different levels.",
                                 fmt::join(levels, ",")),
                     "Write it as in --calibrate 0.25,0.35.");
  }
  std::vector<double> sigmas = options.list<double>("sigmas");
  for (const double level : levels) {
    for (const std::string& noise : options.list<std::string>("noise")) {
      if (noise_divergence(noise, level, options.get<double>("inherent_noise"), data_scale))
        continue;
      throw InputError(
          fmt::format("--calibrate has {}, but there is no bound until the {} noise has an "
                      "s.d. above {:.3g}, a hundredth of the data's scale.",
                      level, noise, kReferenceNoise * data_scale),
          "Use higher levels, or give the data's own noise with --inherent-noise.");
    }
    if (std::ranges::count(sigmas, level) > 0) continue;
    sigmas.insert(std::ranges::find_if(sigmas, [&](double sigma) { return sigma > level; }), level);
  }
  options.set("sigmas", {sigmas.begin(), sigmas.end()});
}

void add_bound(const Options& options, double data_scale, std::span<const RateCurve> curves,
               Findings& findings) {
  SummaryColumns columns(findings, curves,
                         {"bound", "bound_low", "bound_high", "below_bound", "bound_k", "bound_c",
                          "bound_valid_share", "bound_problem"});
  for (const RateCurve& curve : curves) {
    findings.conclusion.push_back(CurveBound(options, data_scale, curve).report(columns));
  }
}

std::optional<double> noise_divergence(const std::string& noise, double sigma, double inherent,
                                       double data_scale) {
  const NoiseKind kind(noise);
  const double added = sigma / (kReferenceNoise * data_scale);
  const double variance =
      kind.variance() * added * added + std::pow(inherent / (kReferenceNoise * data_scale), 2);
  const double divergence =
      0.5 * (variance + std::pow(kind.mean() * added, 2) - 1 - std::log(variance));
  if (variance > 1 && divergence > 0 && std::isfinite(divergence)) return divergence;
  return std::nullopt;
}

double BoundCurve::rate_at(double divergence) const {
  return std::exp((1 + k / divergence) * c);
}

// With r = log P₁ / log P₂, eq 12 gives K = (r − 1) / (1/a₁ − r/a₂), which is positive only for
// 1 < r < a₂/a₁.
std::variant<BoundCurve, std::string> calibrate(Measured lower, Measured higher) {
  for (const double rate : {lower.rate, higher.rate}) {
    if (!(rate > 0 && rate < 1)) return "and both must lie strictly between 0 and 1";
  }
  const double r = std::log(lower.rate) / std::log(higher.rate);
  const double limit = higher.divergence / lower.divergence;
  if (!(r > 1)) return "and the bound's curve can only rise";
  if (!(r < limit)) {
    return fmt::format(
        "a steeper rise than the bound's curve can have (their logarithms have a ratio "
        "of {:.3g}, and it must be under {:.3g})",
        r, limit);
  }
  const double k = (r - 1) / (1 / lower.divergence - r / higher.divergence);
  return BoundCurve{k, std::log(lower.rate) / (1 + k / lower.divergence)};
}

}  // namespace latentsweep::engine
