#include "engine/noise/methods.hpp"

#include <numbers>
#include <numeric>

#include "engine/noise/embedding.hpp"
#include "engine/noise/fit.hpp"
#include "engine/numerics/leiden.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

// The kept arrays, each with a value for each row. The first two take a method's suffix.
constexpr const char* kClusters = "cluster_index";
constexpr const char* kProbabilities = "cluster_probability";
constexpr const char* kNearest = "cluster_nearest";
constexpr const char* kNearestInPlane = "cluster_nearest_2d";

// Rows and clusters alike are numbered below the count of rows.
std::vector<std::int32_t> kept_indices(const Arrays& kept, const std::string& name, Index rows) {
  const std::vector<double> values = kept_values<double>(kept, name, 1);
  const auto sound = [&](double value) { return value >= 0 && value < rows; };
  require_kept(std::ssize(values) == rows && std::ranges::all_of(values, sound), name);
  return {values.begin(), values.end()};
}

// One trial, on its way through the methods.
struct Clustered {
  const NoisyTable* table = nullptr;
  Trial* trial = nullptr;
  Matrix all_points = {};         // μ/ℓ, or else the principal components
  std::vector<Index> plane = {};  // their two most relevant dimensions, or the only one
  // The rows that are clustered: all, but for those that thinning left without a count.
  std::vector<Index> rows = {};
  Matrix points = {};
  Matrix components = {};
  Index count = 0;
  std::map<Method, Partition> partitions = {};

  ClusterRequest request(const Matrix& x, Clusterer clusterer, Purpose purpose) const {
    return {x, clusterer, count, {trial->id, purpose}};
  }
};

Clustered take_up(const NoiseSettings& settings, const NoisyTable& table, Trial& trial) {
  Clustered fit{&table, &trial, table.components.scores,
                indices_below(table.components.scores.columns)};
  if (settings.fits_gplvm()) {
    Embedding embedding = load_embedding(trial.arrays());
    fit.plane = by_relevance(embedding.lengthscales);
    for (double& lengthscale : embedding.lengthscales) lengthscale = 1 / lengthscale;
    multiply_columns(embedding.means, embedding.lengthscales);
    fit.all_points = std::move(embedding.means);
  }
  fit.plane.resize(std::min<std::size_t>(2, fit.plane.size()));
  fit.rows = indices_below(fit.all_points.rows);
  if (!table.lost.empty()) std::erase_if(fit.rows, [&](Index row) { return table.lost[row]; });
  fit.points = select_rows(fit.all_points, fit.rows);
  fit.components = select_rows(table.components.scores, fit.rows);
  return fit;
}

// Thinning may leave next to nothing.
bool can_be_clustered(const Clustered& fit) {
  return fit.table->lost.empty() ||
         (fit.points.rows >= fit.count && overall_scale(fit.components) > 0);
}

// Each of the others is a cluster of its own, and so counts as wrong.
Partition with_lost_rows(const Clustered& fit, const Partition& found) {
  const Index rows = fit.all_points.rows;
  std::vector<Index> clusters(rows);
  std::iota(clusters.begin(), clusters.end(), -rows);
  std::vector<double> probabilities(rows);
  for (std::size_t i = 0; i < found.clusters.size(); ++i) {
    clusters[fit.rows[i]] = found.clusters[i];
    probabilities[fit.rows[i]] = found.probabilities[i];
  }
  // Otherwise the numbers would follow the winning start, which rounding can change.
  return {
      {number_by_appearance(rows, [&](Index i) { return clusters[i]; }), std::move(probabilities)}};
}

// Requests of many trials, which go to the back end together.
class Requests {
 public:
  void add(const ClusterRequest& request, Partition& result) {
    requests_.push_back(request);
    results_.push_back(&result);
  }

  void run(const kernels::Backend& backend) const {
    std::vector<Partition> found = find_clusters(requests_, backend);
    for (std::size_t k = 0; k < found.size(); ++k) *results_[k] = std::move(found[k]);
  }

 private:
  std::vector<ClusterRequest> requests_;
  std::vector<Partition*> results_;
};

// Whether the ELBO is above the log-likelihood of a model with this mixture on the components, and
// one Gaussian variance for all that they leave.
bool gplvm_explains_more(const Clustered& fit, const Partition& mixture) {
  const NoisyTable& table = *fit.table;
  const double explained = std::ssize(table.components.scores.values);
  const double left = table.observed - explained;
  double likelihood =
      mixture.log_likelihood * fit.all_points.rows * std::min(1.0, table.observed / explained);
  if (left > 0) {
    const double variance = std::max(table.components.discarded_squares, 0.0) / left;
    likelihood -= left * (std::log(2 * std::numbers::pi * variance) + 1) / 2;
  }
  return fit.trial->scores.at(kElbo) + table.observed * std::log(table.scale) > likelihood;
}

// One run of the pooled mixture for each fit, from `auto`'s clusters so far.
std::vector<Partition> continue_auto(std::span<Clustered* const> fits, bool on_components,
                                     const kernels::Backend& backend) {
  std::vector<ClusterRequest> requests;
  for (const Clustered* fit : fits) {
    requests.push_back(fit->request(on_components ? fit->components : fit->points,
                                    Clusterer::pooled, Purpose::mixture));
    requests.back().start = fit->partitions.at(Method::automatic).clusters;
  }
  return find_clusters(requests, backend);
}

// Where the GPLVM explains more, `auto` begins again in its latent space. The likelihood is a poor
// guide there and on the components: on noisy oil flow, its maximum joins two of the phases. So
// k-means gives the start, and the run on the components may only mend the clusters' borders.
void restart_from_gplvms(std::span<Clustered> fits, const kernels::Backend& backend) {
  constexpr double kMostMovedRows = 0.25;
  Requests starts;
  std::vector<Clustered*> restarted;
  for (Clustered& fit : fits) {
    Partition& partition = fit.partitions.at(Method::automatic);
    const bool used = !partition.clusters.empty() && gplvm_explains_more(fit, partition);
    fit.trial->scores[kAutoUsedGplvm] = used ? 1 : 0;
    if (!used) continue;
    starts.add(fit.request(fit.points, Clusterer::kmeans, Purpose::mixture), partition);
    restarted.push_back(&fit);
  }
  starts.run(backend);
  for (const bool on_components : {false, true}) {
    std::vector<Partition> found = continue_auto(restarted, on_components, backend);
    for (std::size_t k = 0; k < found.size(); ++k) {
      Partition& partition = restarted[k]->partitions.at(Method::automatic);
      if (!on_components ||
          compare_partitions(partition.clusters, found[k].clusters).p_false <= kMostMovedRows)
        partition = std::move(found[k]);
    }
  }
}

// What a quadratic in the logarithm of the rows' totals leaves of x.
Matrix without_depth(Matrix x, const SparseMatrix& counts) {
  Matrix powers(x.rows, 2);
  for (Index i = 0; i < x.rows; ++i) {
    powers(i, 0) = std::log1p(observed_total(
        std::span(counts.values).subspan(counts.first[i], counts.first[i + 1] - counts.first[i])));
    powers(i, 1) = powers(i, 0) * powers(i, 0);
  }
  const Matrix basis = principal_scores(centred(std::move(powers)), 2);
  const Matrix explained = product(basis, transposed_product(basis, x));
  for_each_cell(x, [&](Index i, Index j) { x(i, j) -= explained(i, j) / x.rows; });
  return x;
}

// Without a GPLVM, `tied` is the baseline.
bool repeats_baseline(const NoiseSettings& settings, Method method) {
  return method == Method::tied && !settings.fits_gplvm();
}

// All share their starts, so a method's result does not depend on its place in the list.
void request_mixtures(const NoiseSettings& settings, Clustered& fit, Requests& requests) {
  for (const Method method : all_methods(settings)) {
    Partition& result = fit.partitions[method];
    if (!can_be_clustered(fit)) continue;
    if (method == Method::pca) {
      requests.add(fit.request(fit.components, Clusterer::tied, Purpose::baseline_mixture), result);
    } else if (method == Method::automatic) {
      requests.add(fit.request(fit.components, Clusterer::pooled, Purpose::mixture), result);
    } else if (method < Method::leiden && !repeats_baseline(settings, method)) {
      requests.add(fit.request(fit.points, static_cast<Clusterer>(method), Purpose::mixture),
                   result);
    }
  }
}

void finish_and_keep(const NoiseSettings& settings, Clustered& fit) {
  Arrays& kept = fit.trial->kept;
  for (auto& [method, partition] : fit.partitions) {
    if (repeats_baseline(settings, method)) partition = fit.partitions.at(Method::pca);
    if (method == Method::custom) partition = hard_partition(pick(fit.table->custom, 1, fit.rows));
    if (method == Method::leiden && can_be_clustered(fit)) {
      partition = hard_partition(
          leiden_clusters(fit.components, fit.count, {fit.trial->id, Purpose::leiden}));
    }
    const Partition whole = with_lost_rows(fit, partition);
    const std::string suffix = method_suffix(settings, method);
    kept[kClusters + suffix] = as_array(whole.clusters);
    kept[kProbabilities + suffix] = as_array(whole.probabilities);
  }
  const Matrix points = normalised(fit.all_points);  // a collapsed fit's squares could underflow
  kept[kNearest] = as_array(
      nearest_other_rows(points, 1, settings.as_in_paper() ? Search::exact : Search::scalable));
  kept[kNearestInPlane] = as_array(nearest_other_rows(select_columns(points, fit.plane)));
}

}  // namespace

std::vector<Method> all_methods(const NoiseSettings& settings) {
  std::vector<Method> methods = settings.clustering;
  methods.push_back(Method::pca);
  return methods;
}

std::string method_suffix(const NoiseSettings& settings, Method method) {
  return method == settings.clustering[0] ? "" : std::string("_") + method_name(method);
}

void cluster_fits(const NoiseSettings& settings, std::span<const NoisyTable* const> tables,
                  std::span<Trial* const> fits, const kernels::Backend& backend) {
  std::vector<Clustered> all(fits.size());
  Requests requests;
  for (std::size_t k = 0; k < fits.size(); ++k) {
    Clustered& fit = all[k] = take_up(settings, *tables[k], *fits[k]);
    fit.count = settings.clusters ? *settings.clusters
                                  : choose_cluster_count(
                                        fit.points, static_cast<Clusterer>(settings.clustering[0]),
                                        {fit.trial->id, Purpose::cluster_count}, backend);
    if (!settings.clusters) fit.trial->scores[kClusterCount] = fit.count;
    request_mixtures(settings, fit, requests);
  }
  requests.run(backend);
  if (settings.fits_gplvm() && settings.lists(Method::automatic)) restart_from_gplvms(all, backend);
  for_each_index(std::ssize(all), [&](Index k) { finish_and_keep(settings, all[k]); });
}

Partition kept_partition(const Arrays& kept, const NoiseSettings& settings, Method method) {
  const std::string suffix = method_suffix(settings, method);
  const bool has_own = suffix.empty() || kept.contains(kProbabilities + suffix);
  std::vector<double> probabilities =
      kept_values<double>(kept, kProbabilities + (has_own ? suffix : ""), 1);
  require_kept(!probabilities.empty(), kProbabilities);
  if (!has_own) std::ranges::fill(probabilities, NAN);
  return {{kept_indices(kept, kClusters + suffix, std::ssize(probabilities)), probabilities}};
}

std::vector<std::int32_t> kept_neighbours(const Arrays& kept, bool in_plane, Index rows) {
  return kept_indices(kept, in_plane ? kNearestInPlane : kNearest, rows);
}

Index count_clusters(const NoiseData& data, Index latents, const kernels::Backend& backend) {
  const NoisyTable table =
      noisy_table(data, {.embedding = EmbeddingKind::pca, .latents = latents}, {});
  const auto count = [&](const Matrix& x) {
    return choose_cluster_count(x, Clusterer::tied, {{}, Purpose::cluster_count}, backend);
  };
  // Rows of one kind still spread out by their totals, and a mixture would cut that into slices.
  if (data.counts && count(without_depth(table.components.scores, *data.counts->x)) == 1) return 1;
  return count(table.components.scores);
}

}  // namespace latentsweep::engine
