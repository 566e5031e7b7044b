// The paper's lower bound on the misclustering rate, log P ≥ (1 + K/a(σ))·c (eq 8), with K and c
// calibrated on two measured levels (eq 12).
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "engine/noise/budget.hpp"

namespace latentsweep::engine {

inline constexpr double kReferenceNoise = 0.01;  // σ₂, of the data's scale

// a(σ) = KL(q(Z₁) ‖ q(Z₂)), where q(Z₁) is the Gaussian with the moments of the added and inherent
// noise together, and Z₂ has a hundredth of the data's scale. Absent where Z₁ is no wider than Z₂.
std::optional<double> noise_divergence(NoiseKind noise, double sigma, double inherent,
                                       double data_scale);

struct BoundCurve {
  double k = 0;
  double c = 0;

  double rate_at(double divergence) const;
};

struct Measured {
  double divergence = 0;
  double rate = 0;
  double sigma = 0;
};

struct Calibration {
  // Why no curve with K > 0 and c < 0 passes through both points.
  enum class Problem { none, too_few_levels, no_rate, rate_at_limit, falling, too_steep };
  Problem problem = Problem::none;
  Measured lower = {};  // for `no_rate`, the level that has none
  Measured higher = {};
  BoundCurve curve = {};
};

Calibration calibrate(Measured lower, Measured higher);

struct BoundAtLevel {
  double floor = NAN;  // all are NaN where they do not apply
  double low = NAN;    // its 95% band
  double high = NAN;
  std::optional<bool> violated = {};  // by the mean rate
};

struct Bound {
  Calibration calibration;
  std::vector<BoundAtLevel> levels;
  double valid_share = NAN;  // of the resampled trials, in which the calibration has no problem
  bool by_chance = false;    // whether every violation may be
};

Bound find_bound(const NoiseSettings& settings, double data_scale, const RateCurve& curve);

}  // namespace latentsweep::engine
