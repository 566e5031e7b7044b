// The paper's lower bound on the misclustering rate, log P ≥ (1 + K/a(σ))·c (eq 8), with K and c
// calibrated on two measured levels (eq 12).
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/noise/rate_curves.hpp"

namespace latentsweep::engine {

// `calibrate` and `inherent_noise`.
std::vector<OptionSpec> bound_options();

// Checks `calibrate`, and adds its levels to `sigmas`, which must be set. Throws InputError.
void add_calibration_levels(Options& options, double data_scale);

// Adds the bound's summary columns (`bound`, `bound_low` and `bound_high` are those to draw), and a
// conclusion for each curve.
void add_bound(const Options& options, double data_scale, std::span<const RateCurve> curves,
               Findings& findings);

// a(σ) = KL(q(Z₁) ‖ q(Z₂)), where q(Z₁) is the Gaussian with the moments of the added and inherent
// noise together, and Z₂ has a hundredth of the data's scale. Absent where Z₁ is no wider than Z₂.
std::optional<double> noise_divergence(const std::string& noise, double sigma, double inherent,
                                       double data_scale);

struct BoundCurve {
  double k = 0;
  double c = 0;

  double rate_at(double divergence) const;
};

struct Measured {
  double divergence = 0;
  double rate = 0;
};

// The curve through both points, or why none with K > 0 and c < 0 passes through them.
std::variant<BoundCurve, std::string> calibrate(Measured lower, Measured higher);

}  // namespace latentsweep::engine
