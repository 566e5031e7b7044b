#include "engine/numerics/clustering.hpp"

#include <algorithm>
#include <numbers>

#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kStarts = 100;
constexpr Index kStartsForEachCount = 8;
constexpr Index kFruitlessCounts = 4;  // in a row, after which the search for a count ends
constexpr Index kSampledRows = 4000;
constexpr Index kSampledRowsForEachCluster = 40;
constexpr Index kLloydPasses = 300;
constexpr double kRidgeShare = 0.002;
// A dimension with less variance than this share of the ridge has no say in any assignment.
constexpr double kNegligibleVariance = 1e-4;
// One with less than this share adds under 0.05 nats a row, so BIC should not pay for it.
constexpr double kUncountedVariance = 0.1;

struct Problem {
  Matrix x;
  Clusterer clusterer = Clusterer::full;
  double ridge = 0;
  Index count = 0;
  double log_jacobian = 0;                // from a row's log density in x to that among the points
  std::vector<std::int32_t> starts = {};  // a mixture's, as `kernels::MixtureProblem` has them
};

Problem pose(const Matrix& points, Clusterer clusterer, double least_variance) {
  const Matrix scaled = normalised(points);
  const double ridge = kRidgeShare * scaled.columns;
  const std::vector<double> variances = column_variances(scaled);
  std::vector<Index> telling;
  for (Index j = 0; j < scaled.columns; ++j) {
    if (variances[j] > least_variance * ridge) telling.push_back(j);
  }
  // A dimension that is left out would have had the ridge for its variance.
  const double left_out = scaled.columns - std::ssize(telling);
  return {select_columns(scaled, telling), clusterer, ridge, 0,
          -scaled.columns * std::log(overall_scale(points)) -
              left_out * std::log(2 * std::numbers::pi * ridge) / 2};
}

// Every row, in order, where there are few enough.
std::vector<Index> sample_rows(Index rows, Index count, const RandomStream& random) {
  const Index size = std::max(kSampledRows, kSampledRowsForEachCluster * count);
  return rows <= size ? indices_below(rows) : random_rows(rows, size, random.branch(kStarts));
}

Problem on_rows(const Problem& problem, std::span<const Index> rows) {
  return {select_rows(problem.x, rows), problem.clusterer, problem.ridge, problem.count,
          problem.log_jacobian};
}

void set_starts(Problem& problem, std::span<const Clustering> seeds) {
  problem.starts.clear();
  for (const Clustering& seed : seeds) {
    problem.starts.insert(problem.starts.end(), seed.clusters.begin(), seed.clusters.end());
  }
}

kernels::MixtureProblem as_mixture(const Problem& problem) {
  const auto covariance = static_cast<kernels::Covariance>(problem.clusterer);
  return {{problem.x.rows, problem.x.columns, problem.count, covariance},
          problem.ridge,
          problem.x.values,
          problem.starts};
}

// Replaces the partition of each problem that has starts.
void fit_mixtures(std::span<const Problem> problems, const kernels::Backend& backend,
                  std::span<Partition> partitions) {
  std::vector<kernels::MixtureProblem> mixtures;
  for (const Problem& problem : problems) {
    if (!problem.starts.empty()) mixtures.push_back(as_mixture(problem));
  }
  std::vector<kernels::MixtureResult> results = backend.mixtures(mixtures);
  auto next = results.begin();
  for (std::size_t k = 0; k < problems.size(); ++k) {
    if (problems[k].starts.empty()) continue;
    partitions[k] = {std::move(next->partition),
                     next->log_likelihoods[next->best] + problems[k].log_jacobian};
    ++next;
  }
}

// The earliest start wins a tie.
Partition best_kmeans(const Matrix& x, std::vector<Clustering> fits) {
  std::vector<double> squares(fits.size());
  for_each_index(std::ssize(fits), [&](Index k) {
    fits[k] = lloyd(x, std::move(fits[k]), kLloydPasses);
    for (Index i = 0; i < x.rows; ++i) {
      squares[k] += squared_distance(x.row(i), fits[k].centres.row(fits[k].clusters[i]));
    }
  });
  return hard_partition(
      std::move(fits[std::ranges::min_element(squares) - squares.begin()].clusters));
}

// k-means is done at once; a mixture gets the starts, for `fit_mixtures`.
void begin(Problem& problem, std::vector<Clustering> seeds, Partition& partition) {
  if (problem.clusterer == Clusterer::kmeans) {
    partition = best_kmeans(problem.x, std::move(seeds));
  } else {
    set_starts(problem, seeds);
  }
}

}  // namespace

Partition hard_partition(std::vector<std::int32_t> clusters) {
  std::vector<double> probabilities(clusters.size(), 1);
  return {{std::move(clusters), std::move(probabilities)}};
}

std::vector<Partition> find_clusters(std::span<const ClusterRequest> requests,
                                     const kernels::Backend& backend) {
  std::vector<Problem> whole(requests.size());
  std::vector<Problem> sampled(requests.size());
  std::vector<std::vector<Index>> samples(requests.size());
  std::vector<Partition> partitions(requests.size());
  for_each_index(std::ssize(requests), [&](Index k) {
    const auto& [points, clusterer, count, random, start] = requests[k];
    whole[k] = pose(points, clusterer, kNegligibleVariance);
    whole[k].count = count;
    if (!start.empty()) {
      begin(whole[k], {{Matrix(count, whole[k].x.columns), {start.begin(), start.end()}}},
            partitions[k]);
      return;
    }
    samples[k] = sample_rows(points.rows, count, random);
    sampled[k] = on_rows(whole[k], samples[k]);
    begin(sampled[k], seed_many(sampled[k].x, count, kStarts, random), partitions[k]);
  });
  fit_mixtures(sampled, backend, partitions);

  for_each_index(std::ssize(requests), [&](Index k) {
    const Matrix& x = whole[k].x;
    if (samples[k].empty() || std::ssize(samples[k]) == x.rows) return;
    Clustering best{Matrix(whole[k].count, x.columns), std::vector(x.rows, kernels::kUnassigned)};
    for (std::size_t i = 0; i < samples[k].size(); ++i) {
      best.clusters[samples[k][i]] = partitions[k].clusters[i];
    }
    begin(whole[k], {std::move(best)}, partitions[k]);
  });
  fit_mixtures(whole, backend, partitions);
  return partitions;
}

double bic(const kernels::MixtureShape& shape, double log_likelihood) {
  using enum kernels::Covariance;
  const auto [rows, d, components, covariance] = shape;
  Index covariances = components;
  if (covariance == full || covariance == pooled) covariances = components * d * (d + 1) / 2;
  if (covariance == tied) covariances = d * (d + 1) / 2;
  if (covariance == diagonal) covariances = components * d;
  const Index parameters = covariances + components * d + components - 1;
  return parameters * std::log(rows) - 2 * rows * log_likelihood;
}

Index choose_cluster_count(const Matrix& points, Clusterer clusterer, const RandomStream& random,
                           const kernels::Backend& backend) {
  const Clusterer shape = clusterer == Clusterer::kmeans ? Clusterer::spherical : clusterer;
  Problem problem = on_rows(pose(points, shape, kUncountedVariance),
                            sample_rows(points.rows, kMostChosenClusters, random));
  const Index most = std::min(kMostChosenClusters, points.rows / 2);
  Index chosen = 1;
  double lowest = HUGE_VAL;
  for (Index count = 1; count <= std::min(most, chosen + kFruitlessCounts); ++count) {
    problem.count = count;
    set_starts(problem, seed_many(problem.x, count, kStartsForEachCount, random.branch(count)));
    const kernels::MixtureProblem mixture = as_mixture(problem);
    const kernels::MixtureResult fit = backend.mixtures({&mixture, 1})[0];
    const double criterion = bic(mixture.shape, fit.log_likelihoods[fit.best]);
    if (criterion < lowest) {
      lowest = criterion;
      chosen = count;
    }
  }
  return chosen;
}

}  // namespace latentsweep::engine
