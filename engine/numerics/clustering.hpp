// k-means, and clustering from many starts with it or with Gaussian mixtures.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/numerics/matrix.hpp"
#include "kernels/backend.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::engine {

struct Clustering {
  Matrix centres;
  std::vector<std::int32_t> clusters;  // each row's nearest centre
};

// k-means++ (Arthur and Vassilvitskii, 2007), keeping the best of 2 + ln(count) draws for each
// centre. A row is chosen twice only where there are fewer distinct rows than centres.
Clustering seed_centres(const Matrix& points, Index count, RandomStream& random);

// The same `starts` times, each from the branch of `random` with its number.
std::vector<Clustering> seed_many(const Matrix& points, Index count, Index starts,
                                  const RandomStream& random);

// Lloyd's iterations, until no row moves or for `passes`. A row with a negative cluster in `start`
// has no say in the first centres.
Clustering lloyd(const Matrix& points, Clustering start, Index passes);

// A few of those iterations from those seeds.
Clustering kmeans(const Matrix& points, Index count, RandomStream& random);

// All but the last are Gaussian mixtures, in the order of `kernels::Covariance`.
enum class Clusterer : std::uint8_t { full, tied, diagonal, spherical, pooled, kmeans };

struct Partition : kernels::Partition {  // the probabilities are 1 unless it is a mixture's
  double log_likelihood = 0;  // a mixture's: the mean over the rows, in the points' units
};

// With probabilities of 1.
Partition hard_partition(std::vector<std::int32_t> clusters);

struct ClusterRequest {
  const Matrix& points;
  Clusterer clusterer = Clusterer::full;
  Index count = 0;
  RandomStream random;
  std::span<const std::int32_t> start = {};  // a cluster for each row, in place of the 100 starts
};

// For each request the best of 100 fits from k-means++ starts: the most likely mixture, with a
// ridge of 0.002 times the total variance, or the k-means with the least sum of squares. On a long
// table the starts see a sample of the rows, and the best is finished on all of them. All the
// mixtures go to the back end in one call, and those to be finished in a second.
std::vector<Partition> find_clusters(std::span<const ClusterRequest> requests,
                                     const kernels::Backend& backend);

// Schwarz's Bayesian information criterion, from the mean log-likelihood. Lower is better.
double bic(const kernels::MixtureShape& shape, double log_likelihood);

inline constexpr Index kMostChosenClusters = 20;

// The count with the lowest BIC, from 1 to `kMostChosenClusters`, or to half the rows if that is
// fewer. A spherical mixture stands in for k-means, which has no likelihood.
Index choose_cluster_count(const Matrix& points, Clusterer clusterer, const RandomStream& random,
                           const kernels::Backend& backend);

}  // namespace latentsweep::engine
