#include "engine/noise/cluster_scores.hpp"

namespace latentsweep::engine {

std::vector<std::string> cluster_score_names(const NoiseSettings& settings,
                                             const ClusterColumns& columns) {
  const std::string prefix = columns.prefix;
  std::vector<std::string> names = {columns.rate, prefix + "ari", prefix + "nmi"};
  for (const Method method : std::span(settings.clustering).subspan(1))
    names.push_back(columns.rate_of(settings, method));
  names.insert(names.end(), {prefix + "nn_errors", prefix + "nn_errors_2d",
                             columns.rate_of(settings, Method::pca), prefix + "pca_ari"});
  return names;
}

void score_clusters(const NoiseSettings& settings, const ClassesFor& classes,
                    const ClusterColumns& columns, Trial& result) {
  const Arrays kept = result.arrays();
  const std::string prefix = columns.prefix;
  Scores& scores = result.scores;
  const std::vector<std::int32_t>& first = classes(settings.clustering[0]).classes;
  for (const bool in_plane : {false, true}) {
    const std::vector<std::int32_t> nearest = kept_neighbours(kept, in_plane, std::ssize(first));
    double errors = 0;
    for (std::size_t i = 0; i < first.size(); ++i) errors += first[nearest[i]] == first[i] ? 0 : 1;
    scores[prefix + (in_plane ? "nn_errors_2d" : "nn_errors")] = errors;
  }
  for (const Method method : all_methods(settings)) {
    const Partition partition = kept_partition(kept, settings, method);
    require_kept(partition.clusters.size() == first.size(), "cluster_index");
    const Agreement agreement = compare_partitions(classes(method).classes, partition.clusters);
    scores[columns.rate_of(settings, method)] = agreement.p_false;
    if (method == Method::pca) scores[prefix + "pca_ari"] = agreement.ari;
    if (method != settings.clustering[0]) continue;
    scores[prefix + "ari"] = agreement.ari;
    scores[prefix + "nmi"] = agreement.nmi;
  }
}

Labels as_labels(const Partition& partition) {
  Labels labels{{}, partition.clusters};
  const std::int32_t last = std::ranges::max(partition.clusters);
  for (std::int32_t k = 0; k <= last; ++k) labels.names.push_back(std::to_string(k + 1));
  return labels;
}

void ClassTally::add(const Labels& labels, const Partition& partition) {
  require_kept(partition.clusters.size() == labels.classes.size(), "cluster_index");
  const Matrix table = confusion_table(labels.classes, total_.rows, partition.clusters);
  for (std::size_t i = 0; i < table.values.size(); ++i) total_.values[i] += table.values[i];
  for (Index c = 0; c < total_.rows; ++c) {
    const double size = observed_total(table.row(c));
    if (size > 0) rates_[c].push_back((size - table(c, c)) / size);
  }
  ++trials_;
}

std::vector<ClassOutcome> ClassTally::outcomes(Index point) const {
  std::vector<ClassOutcome> found;
  for (Index c = 0; c < total_.rows; ++c) {
    const std::optional<Estimate> rate = estimate(rates_[c]);
    if (!rate) continue;
    found.push_back({point, c, observed_total(total_.row(c)) / trials_, *rate});
    for (Index to = 0; to < total_.columns; ++to) {
      if (total_(c, to) > 0) found.back().assigned.emplace_back(to, total_(c, to) / trials_);
    }
  }
  return found;
}

}  // namespace latentsweep::engine
