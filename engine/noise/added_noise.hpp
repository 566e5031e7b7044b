// The kinds of added noise, at σ = 1.
#pragma once

#include <cmath>
#include <numbers>

#include "engine/noise/settings.hpp"

namespace latentsweep::engine {

inline double draw_noise(NoiseKind kind, RandomStream& random) {
  if (kind == NoiseKind::rayleigh) return std::sqrt(-2 * std::log(random.uniform()));
  return kind == NoiseKind::gaussian ? random.normal() : random.laplace();
}

inline double noise_mean(NoiseKind kind) {
  return kind == NoiseKind::rayleigh ? std::sqrt(std::numbers::pi / 2) : 0;
}

inline double noise_variance(NoiseKind kind) {
  if (kind == NoiseKind::rayleigh) return 2 - std::numbers::pi / 2;
  return kind == NoiseKind::gaussian ? 1 : 2;
}

}  // namespace latentsweep::engine
