// Clusters a GPLVM's fit and scores it against classes; see docs/noise-scores.md. The two steps
// meet in the trial's kept arrays, so the classes may come later: for a table without labels they
// are the clusters of a noise-free fit.
#pragma once

#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/core/trial.hpp"
#include "engine/noise/settings.hpp"
#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {

// The latent dimensions, from the shortest lengthscale to the longest.
std::vector<Index> by_relevance(std::span<const double> lengthscales);

// In the order of `Clusterer`. They are part of the names of scores and arrays.
inline constexpr std::array kClustererNames = {"full", "tied", "diagonal", "spherical", "kmeans"};

// What the scores are called. Without labels they measure no error, and must not be read as one.
struct ClusterColumns {
  const char* rate;
  const char* baseline_rate;
  const char* prefix;  // of the others
};
inline constexpr ClusterColumns kAgainstClasses = {"p_false", "pca_p_false", ""};
inline constexpr ClusterColumns kAgainstReference = {"disagreement", "pca_disagreement",
                                                     "reference_"};
inline constexpr const char* kClusterCount = "clusters";

// Every column that `cluster_fits` and `score_clusters` fill, the rate first.
std::vector<std::string> cluster_score_names(const NoiseSettings& settings,
                                             const ClusterColumns& columns);

// What is clustered of one fit.
struct ClusterInput {
  Matrix points;             // μ/ℓ
  std::vector<Index> plane;  // its two most relevant dimensions
  Matrix components;         // the principal components of the data
  TrialId trial;
};

// `y` is the centred noisy data, without missing cells.
ClusterInput cluster_input(const Matrix& means, std::span<const double> lengthscales,
                           const Matrix& y, TrialId trial);

// Clusters each fit's points in each way asked for, clusters its components, and finds each row's
// nearest neighbours. Adds them to its result's `kept`, under names that start with "cluster_".
void cluster_fits(const NoiseSettings& settings, std::span<const ClusterInput> fits,
                  std::span<Trial* const> results, const kernels::Backend& backend);

// The clusters of the first clusterer, with their probabilities. Throws DamagedModel where
// `cluster_fits` did not write these arrays.
Partition kept_partition(const Arrays& kept);

// Scores what `cluster_fits` kept against a class for each row, and keeps the confusion table.
// A second call replaces the first's.
void score_clusters(const NoiseSettings& settings, const Labels& labels,
                    const ClusterColumns& columns, Trial& result);

// Drops from `kept` what the two steps added to it.
void forget_clusters(Trial& result, bool keep_confusion);

// Clusters as classes, named "1", "2", … for their number from 1.
Labels as_labels(const Partition& partition);

// How many of each grid point's trials `class_outcomes` reads: the first that did not fail.
inline Index tabulated_trials(Results results) {
  return sample_size(10'000, results);
}

// Where one class's rows went at one grid point.
struct ClassOutcome {
  Index point = 0;
  Index label = 0;
  double rows = 0;  // their mean number, here and below
  Estimate rate;
  // By the class of their cluster, and last for clusters that match none. No number is 0.
  std::vector<std::pair<Index, double>> assigned = {};
};

// Of trials that were scored against so many classes.
std::vector<ClassOutcome> class_outcomes(Results results, Index classes);

}  // namespace latentsweep::engine
