// What the noise study draws: its generated table, and the added noise.
#pragma once

#include <cmath>
#include <numbers>

#include "engine/core/observed.hpp"
#include "engine/noise/settings.hpp"

namespace latentsweep::engine {

inline constexpr Index kClusterColumns = 12;

// Six equal clusters around a ring in a plane, bent into twelve columns, with an overall scale of
// 1. They lie apart without noise, and neighbours overlap at a noise level of 1.
Observed generate_clusters(Index rows, TrialId trial);

// The kinds of added noise, at σ = 1.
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
