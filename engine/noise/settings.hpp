// The noise study's settings at one grid point; docs/options.md says what each means.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "engine/numerics/clustering.hpp"
#include "engine/numerics/scaling.hpp"

namespace latentsweep::engine {

enum class ClusterModel { clusters };
// A level σ is each distribution's scale parameter. Thinning has a depth instead.
enum class NoiseKind { gaussian, rayleigh, laplace, thinning };
enum class Normalization { log1p, library_log, none };

enum class EmbeddingKind { gplvm, pca };
enum class FitPrecision { automatic, fp64, split };

// The first six are each `Clusterer`, on the embedding. `custom` is the user's function, and `pca`
// the baseline, which every trial has.
enum class Method : std::uint8_t {
  full,
  tied,
  diagonal,
  spherical,
  pooled,
  kmeans,
  leiden,
  automatic,
  custom,
  pca
};
// They are part of the names of scores and arrays.
inline constexpr std::array kMethodNames = {"full",   "tied",   "diagonal", "spherical", "pooled",
                                            "kmeans", "leiden", "auto",     "custom",    "pca"};

inline const char* method_name(Method method) {
  return kMethodNames.at(static_cast<std::size_t>(method));
}

struct NoiseSettings {
  std::optional<ClusterModel> generate = {};
  Index samples = 300;
  NoiseKind noise = NoiseKind::gaussian;
  double sigma = 0;
  double depth = 1;
  EmbeddingKind embedding = EmbeddingKind::gplvm;
  Index latents = 10;
  Index inducing = 50;
  Index iterations = 400;
  std::optional<Index> iteration_cap = {};
  FitPrecision precision = FitPrecision::automatic;
  Index fit_rows = 0;  // in both, 0 means all
  Index fit_columns = 0;
  Normalization normalize = Normalization::none;
  std::optional<std::string> group = {};
  std::optional<Index> top_variable = {};
  Scale scale = Scale::center;
  std::optional<double> max_error = {};
  std::vector<Method> clustering = {Method::automatic, Method::full, Method::leiden};
  std::optional<Index> clusters = {};  // absent only for `as_in_paper`
  std::vector<double> calibrate = {};  // two of the grid's levels, or none
  double inherent_noise = 0;
  Index subset_simulations = 0;

  bool thins() const { return noise == NoiseKind::thinning; }
  double level() const { return thins() ? depth : sigma; }
  // Rises from 0 with the noise. Curves are taken to be straight in it.
  double strength() const { return thins() ? 0 - std::log2(depth) : sigma; }
  double level_at(double given_strength) const {
    return thins() ? std::exp2(-given_strength) : given_strength;
  }

  bool normalizes() const { return normalize != Normalization::none; }
  bool fits_gplvm() const { return embedding == EmbeddingKind::gplvm; }
  bool lists(Method method) const { return std::ranges::count(clustering, method) > 0; }
  // Whether only a GPLVM's latent space is clustered. Without labels, the best clean fit then
  // gives both the number of clusters and the one clustering that all are compared with.
  bool as_in_paper() const { return fits_gplvm() && std::ranges::max(clustering) < Method::leiden; }

  auto operator<=>(const NoiseSettings&) const = default;
};

// What may be wrong with a trial.

struct ElboNotFinite {};

struct StillRising {
  double gain = 0;  // of the ELBO, over the last `window` of the iterations
  Index window = 0;
  Index iterations = 0;
};

// No latent dimension is active.
struct AllNoise {};

// The scores that the answer goes by.
inline constexpr const char* kElbo = "elbo";
inline constexpr const char* kActiveDimensions = "active_dims";
inline constexpr const char* kCountsPerRow = "counts_per_row";

}  // namespace latentsweep::engine
