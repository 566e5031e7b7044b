#include "engine/noise/cluster_scores.hpp"

#include "engine/noise/fit.hpp"
#include "engine/noise/preprocessing.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

// The kept arrays. All but the last have a value for each row.
constexpr const char* kClusters = "cluster_index";  // a further clusterer's adds "_KIND"
constexpr const char* kProbabilities = "cluster_probability";
constexpr const char* kBaselineClusters = "cluster_index_pca";
constexpr const char* kNearest = "cluster_nearest";
constexpr const char* kNearestInPlane = "cluster_nearest_2d";
constexpr const char* kConfusion = "cluster_confusion";

// What each clusterer adds to the names of its column and its array: nothing, for the first.
std::vector<std::string> clusterer_suffixes(const NoiseSettings& settings) {
  std::vector<std::string> suffixes = {""};
  for (const Clusterer clusterer : std::span(settings.clustering).subspan(1)) {
    suffixes.push_back(std::string("_") + kClustererNames.at(static_cast<std::size_t>(clusterer)));
  }
  return suffixes;
}

// Rows and clusters alike are numbered below the count of rows.
std::vector<std::int32_t> kept_indices(const Arrays& kept, const std::string& name, Index rows) {
  const std::vector<double> values = kept_values<double>(kept, name, 1);
  const auto sound = [&](double value) { return value >= 0 && value < rows; };
  require_kept(std::ssize(values) == rows && std::ranges::all_of(values, sound), name);
  return {values.begin(), values.end()};
}

// The two dimensions with the shortest lengthscales, or the only one.
std::vector<Index> most_relevant_plane(std::span<const double> lengthscales) {
  std::vector<Index> order = by_relevance(lengthscales);
  order.resize(std::min<std::size_t>(2, order.size()));
  return order;
}

void add_outcomes(Index point, std::span<Trial* const> fits, Index classes,
                  std::vector<ClassOutcome>& outcomes) {
  Matrix total(classes, classes + 1);
  std::vector<std::vector<double>> rates(classes);  // each class's, in each trial
  for (const Trial* fit : fits) {
    const Matrix table =
        kept_matrix(fit->kept.contains(kConfusion) ? fit->kept : fit->arrays(), kConfusion);
    require_kept(table.rows == total.rows && table.columns == total.columns, kConfusion);
    for (std::size_t i = 0; i < table.values.size(); ++i) total.values[i] += table.values[i];
    for (Index c = 0; c < classes; ++c) {
      const double size = observed_total(table.row(c));
      if (size > 0) rates[c].push_back((size - table(c, c)) / size);
    }
  }
  for (Index c = 0; c < classes; ++c) {
    const std::optional<Estimate> rate = estimate(rates[c]);
    if (!rate) continue;
    outcomes.push_back({point, c, observed_total(total.row(c)) / fits.size(), *rate});
    for (Index to = 0; to <= classes; ++to) {
      if (total(c, to) > 0) outcomes.back().assigned.emplace_back(to, total(c, to) / fits.size());
    }
  }
}

}  // namespace

std::vector<Index> by_relevance(std::span<const double> lengthscales) {
  std::vector<Index> order = indices_below(std::ssize(lengthscales));
  std::ranges::stable_sort(order, {}, [&](Index q) { return lengthscales[q]; });
  return order;
}

std::vector<std::string> cluster_score_names(const NoiseSettings& settings,
                                             const ClusterColumns& columns) {
  const std::string prefix = columns.prefix;
  std::vector<std::string> names = {columns.rate, prefix + "ari", prefix + "nmi"};
  for (const std::string& suffix : clusterer_suffixes(settings)) {
    if (!suffix.empty()) names.push_back(columns.rate + suffix);
  }
  names.insert(names.end(), {prefix + "nn_errors", prefix + "nn_errors_2d", columns.baseline_rate,
                             prefix + "pca_ari"});
  if (!settings.clusters) names.emplace_back(kClusterCount);
  return names;
}

ClusterInput cluster_input(const Matrix& means, std::span<const double> lengthscales,
                           const Matrix& y, TrialId trial) {
  std::vector<double> relevance;
  for (const double lengthscale : lengthscales) relevance.push_back(1 / lengthscale);
  Matrix points = means;
  multiply_columns(points, relevance);
  return {std::move(points), most_relevant_plane(lengthscales),
          product(y, principal_axes(y, means.columns, kLeastAxisVariance).vectors), trial};
}

void cluster_fits(const NoiseSettings& settings, std::span<const ClusterInput> fits,
                  std::span<Trial* const> results, const kernels::Backend& backend) {
  std::vector<ClusterRequest> requests;  // for each fit its clusterers, and then its baseline
  for (std::size_t k = 0; k < fits.size(); ++k) {
    const ClusterInput& fit = fits[k];
    const Index count = settings.clusters
                            ? *settings.clusters
                            : choose_cluster_count(fit.points, settings.clustering[0],
                                                   {fit.trial, Purpose::cluster_count}, backend);
    if (!settings.clusters) results[k]->scores[kClusterCount] = count;
    // All share their starts, so a clusterer's result does not depend on its place in the list.
    for (const Clusterer clusterer : settings.clustering) {
      requests.push_back({fit.points, clusterer, count, {fit.trial, Purpose::mixture}});
    }
    requests.push_back(
        {fit.components, Clusterer::tied, count, {fit.trial, Purpose::baseline_mixture}});
  }
  std::vector<Partition> partitions = find_clusters(requests, backend);

  for_each_index(std::ssize(fits), [&](Index k) {
    auto partition = partitions.begin() + k * (std::ssize(settings.clustering) + 1);
    // Otherwise the numbers would follow the winning start, which rounding can change.
    partition->clusters =
        number_by_appearance(fits[k].points.rows, [&](Index i) { return partition->clusters[i]; });
    Arrays& kept = results[k]->kept;
    kept[kProbabilities] = as_array(std::move(partition->probabilities));
    for (const std::string& suffix : clusterer_suffixes(settings)) {
      kept[kClusters + suffix] = as_array((partition++)->clusters);
    }
    kept[kBaselineClusters] = as_array(partition->clusters);
    const Matrix points = normalised(fits[k].points);  // a collapsed fit's squares could underflow
    kept[kNearest] = as_array(nearest_other_rows(points));
    kept[kNearestInPlane] = as_array(nearest_other_rows(select_columns(points, fits[k].plane)));
  });
}

Partition kept_partition(const Arrays& kept) {
  const std::vector<double> probabilities = kept_values<double>(kept, kProbabilities, 1);
  return {kept_indices(kept, kClusters, std::ssize(probabilities)), probabilities};
}

void score_clusters(const NoiseSettings& settings, const Labels& labels,
                    const ClusterColumns& columns, Trial& result) {
  const std::vector<std::int32_t>& classes = labels.classes;
  const Index rows = std::ssize(classes);
  const Arrays kept = result.arrays();
  const auto read = [&](const std::string& name) { return kept_indices(kept, name, rows); };
  const auto neighbour_errors = [&](const std::string& name) {
    const std::vector<std::int32_t> nearest = read(name);
    double errors = 0;
    for (Index i = 0; i < rows; ++i) errors += classes[nearest[i]] == classes[i] ? 0 : 1;
    return errors;
  };

  const std::vector<std::int32_t> clusters = read(kClusters);
  const Agreement agreement = compare_partitions(classes, clusters);
  const Agreement baseline = compare_partitions(classes, read(kBaselineClusters));
  Scores& scores = result.scores;
  const std::string prefix = columns.prefix;
  for (const std::string& suffix : clusterer_suffixes(settings)) {
    scores[columns.rate + suffix] =
        suffix.empty() ? agreement.p_false
                       : compare_partitions(classes, read(kClusters + suffix)).p_false;
  }
  scores[prefix + "ari"] = agreement.ari;
  scores[prefix + "nmi"] = agreement.nmi;
  scores[prefix + "nn_errors"] = neighbour_errors(kNearest);
  scores[prefix + "nn_errors_2d"] = neighbour_errors(kNearestInPlane);
  scores[columns.baseline_rate] = baseline.p_false;
  scores[prefix + "pca_ari"] = baseline.ari;

  result.kept[kConfusion] = as_array(confusion_table(classes, std::ssize(labels.names), clusters));
}

void forget_clusters(Trial& result, bool keep_confusion) {
  std::erase_if(result.kept, [&](const auto& array) {
    return array.first.starts_with("cluster_") && !(keep_confusion && array.first == kConfusion);
  });
}

Labels as_labels(const Partition& partition) {
  Labels labels{{}, partition.clusters};
  const std::int32_t last = std::ranges::max(partition.clusters);
  for (std::int32_t k = 0; k <= last; ++k) labels.names.push_back(std::to_string(k + 1));
  return labels;
}

std::vector<ClassOutcome> class_outcomes(Results results, Index classes) {
  std::vector<ClassOutcome> outcomes;
  for (Index point = 0; point < std::ssize(results); ++point) {
    const std::vector<Trial*> fits = first_fits(results[point], tabulated_trials(results));
    if (!fits.empty()) add_outcomes(point, fits, classes, outcomes);
  }
  return outcomes;
}

}  // namespace latentsweep::engine
