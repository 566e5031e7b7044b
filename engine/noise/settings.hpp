// The noise study's settings at one grid point; docs/options.md says what each means.
#pragma once

#include <optional>
#include <vector>

#include "engine/numerics/clustering.hpp"
#include "engine/numerics/scaling.hpp"

namespace latentsweep::engine {

enum class ClusterModel { clusters };
// A level σ is each distribution's scale parameter.
enum class NoiseKind { gaussian, rayleigh, laplace };
enum class Normalization { log1p, library_log };

struct NoiseSettings {
  std::optional<ClusterModel> generate = {};
  Index samples = 300;
  NoiseKind noise = NoiseKind::gaussian;
  double sigma = 0;
  Index latents = 10;
  Index inducing = 50;
  Index iterations = 400;
  std::optional<Normalization> normalize = {};
  std::optional<Index> top_variable = {};
  Scale scale = Scale::center;
  std::optional<double> max_error = {};
  std::vector<Clusterer> clustering = {Clusterer::full};
  std::optional<Index> clusters = {};  // or else BIC chooses
  std::vector<double> calibrate = {};  // two of the grid's levels, or none
  double inherent_noise = 0;
  Index subset_simulations = 0;

  auto operator<=>(const NoiseSettings&) const = default;
};

// What may be wrong with a trial.

struct ElboNotFinite {};

struct StillRising {
  double gain = 0;  // of the ELBO, over the last twentieth of the iterations
  Index iterations = 0;
};

// No latent dimension is active.
struct AllNoise {};

// The scores that the answer goes by.
inline constexpr const char* kElbo = "elbo";
inline constexpr const char* kActiveDimensions = "active_dims";

}  // namespace latentsweep::engine
