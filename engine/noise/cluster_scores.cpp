#include "engine/noise/cluster_scores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/trial_sample.hpp"
#include "engine/noise/start.hpp"
#include "engine/numerics/kept_arrays.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/statistics.hpp"

namespace latentsweep::engine {
namespace {

// In the order of `Clusterer`.
constexpr std::array kClustererNames = {"full", "tied", "diagonal", "spherical", "kmeans"};

// The kept arrays. All but the last have a value for each row.
constexpr const char* kClusters = "cluster_index";  // a further clusterer's adds "_KIND"
constexpr const char* kProbabilities = "cluster_probability";
constexpr const char* kBaselineClusters = "cluster_index_pca";
constexpr const char* kNearest = "cluster_nearest";
constexpr const char* kNearestInPlane = "cluster_nearest_2d";
constexpr const char* kConfusion = "cluster_confusion";

Clusterer clusterer_named(const std::string& name) {
  return static_cast<Clusterer>(std::ranges::find(kClustererNames, name) - kClustererNames.begin());
}

// What each clusterer after the first adds to the names of its column and its array.
std::vector<std::string> further_suffixes(const Options& options) {
  std::vector<std::string> suffixes = options.list<std::string>("clustering");
  suffixes.erase(suffixes.begin());
  for (std::string& suffix : suffixes) suffix = fmt::format("_{}", suffix);
  return suffixes;
}

template <class T>
Array index_array(const std::vector<T>& indices) {
  return as_array(std::vector<double>(indices.begin(), indices.end()));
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

// Otherwise the numbers would follow the winning start, which rounding can change.
void number_by_appearance(std::vector<std::int32_t>& clusters) {
  std::map<std::int32_t, std::int32_t> numbers;
  for (std::int32_t& cluster : clusters) {
    cluster = numbers.try_emplace(cluster, std::ssize(numbers)).first->second;
  }
}

double sum(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// One grid point's confusion tables, taken one at a time.
struct Confusions {
  Matrix total;
  std::vector<std::vector<double>> rates;  // for each class, its error rate in each trial
  Index trials = 0;

  explicit Confusions(Index classes) : total(classes, classes + 1), rates(classes) {}

  void add(const TrialResult& fit) {
    const Matrix table =
        kept_matrix(fit.kept.contains(kConfusion) ? fit.kept : fit.arrays(), kConfusion);
    require_kept(table.rows == total.rows && table.columns == total.columns, kConfusion);
    for (std::size_t i = 0; i < table.values.size(); ++i) total.values[i] += table.values[i];
    for (Index c = 0; c < table.rows; ++c) {
      const double size = sum(table.row(c));
      if (size > 0) rates[c].push_back((size - table(c, c)) / size);
    }
    ++trials;
  }
};

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Adds one grid point's rows to both tables.
void tabulate(const std::vector<Cell>& axes, const Labels& labels, const Confusions& confusions,
              CellTable& classes, CellTable& confusion) {
  const Index count = std::ssize(labels.names);
  for (Index c = 0; c < count; ++c) {
    const double size = sum(confusions.total.row(c)) / confusions.trials;
    if (size == 0) continue;
    const Estimate rate = estimate(confusions.rates[c]).value_or(Estimate{});
    classes.rows.push_back(joined(axes, {labels.names[c], std::int64_t{std::llround(size)},
                                         rate.mean, rate.spread ? Cell(rate.spread->sd) : Cell()}));
    for (Index to = 0; to <= count; ++to) {
      const double mean = confusions.total(c, to) / confusions.trials;
      if (mean == 0) continue;
      const Cell assigned = to < count ? Cell(labels.names[to]) : Cell();
      confusion.rows.push_back(joined(axes, {labels.names[c], assigned, mean, mean / size}));
    }
  }
}

std::string define_p_false(const Options& options, Index classes) {
  const auto first = options.get<std::string>("clustering");
  const std::string method = clusterer_named(first) == Clusterer::kmeans
                                 ? "k-means"
                                 : fmt::format("a Gaussian mixture ({} covariance)", first);
  const Index count = options.has("clusters") ? options.get<Index>("clusters") : 0;
  return fmt::format(
      "p_false is the share of rows in the wrong cluster, after matching the {}clusters of {} in "
      "the latent space one to one with the {} classes.{}",
      count > 0 ? fmt::format("{} ", count) : "", method, classes,
      count == classes ? "" : " Rows of a cluster or a class left without a partner are wrong.");
}

}  // namespace

std::vector<Index> by_relevance(std::span<const double> lengthscales) {
  std::vector<Index> order(lengthscales.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index q) { return lengthscales[q]; });
  return order;
}

std::vector<OptionSpec> cluster_options() {
  return {
      {.key = "clustering",
       .list = true,
       .placeholder = "LIST",
       .help = "How to cluster each fit: a Gaussian mixture with that covariance, or k-means. The "
               "first gives the scores, and each other adds a column p_false_KIND",
       .fallback = "full",
       .choices = {kClustererNames.begin(), kClustererNames.end()}},
      {.key = "clusters",
       .type = OptionType::integer,
       .placeholder = "N",
       .help = "Clusters to find; by default as many as there are classes, and without labels as "
               "many as BIC chooses",
       .minimum = 2},
  };
}

void resolve_cluster_options(Options& options, const CheckedTable& table,
                             std::vector<std::string>& remarks) {
  const Index classes = table.labels.classes.empty() ? 0 : std::ssize(table.labels.names);
  if (classes > 0) options.set_default("clusters", classes);
  if (!options.has("clusters")) {
    remarks.push_back(fmt::format(
        "BIC chooses the number of clusters on the noise-free fit, up to {}; --clusters fixes it.",
        std::min(kMostChosenClusters, table.x.rows / 2)));
    return;
  }
  const auto count = options.get<Index>("clusters");
  if (count > table.x.rows) {
    throw InputError(fmt::format("--clusters is {}, but {} has only {} rows.", count, table.source,
                                 table.x.rows),
                     fmt::format("Use --clusters {} or fewer, or leave it out.", table.x.rows));
  }
  if (classes > 0 && count != classes) {
    remarks.push_back(fmt::format(
        "{} clusters cannot be matched one to one with {} classes, so p_false counts the rows left "
        "over as wrong; ari and nmi need no matching.",
        count, classes));
  }
}

std::vector<std::string> cluster_score_names(const Options& options) {
  std::vector<std::string> names = {"p_false", "ari", "nmi"};
  for (const std::string& suffix : further_suffixes(options)) names.push_back("p_false" + suffix);
  names.insert(names.end(), {"nn_errors", "nn_errors_2d", "pca_p_false", "pca_ari"});
  if (!options.has("clusters")) names.emplace_back("clusters");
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

void cluster_fits(const Options& options, std::span<const ClusterInput> fits,
                  std::span<TrialResult* const> results, const kernels::Backend& backend) {
  const auto names = options.list<std::string>("clustering");
  std::vector<ClusterRequest> requests;  // for each fit its clusterers, and then its baseline
  for (std::size_t k = 0; k < fits.size(); ++k) {
    const ClusterInput& fit = fits[k];
    const bool given = options.has("clusters");
    const Index count = given ? options.get<Index>("clusters")
                              : choose_cluster_count(fit.points, clusterer_named(names[0]),
                                                     {fit.trial, Purpose::cluster_count}, backend);
    if (!given) results[k]->scores["clusters"] = count;
    // All share their starts, so a clusterer's result does not depend on its place in the list.
    for (const std::string& name : names) {
      requests.push_back({fit.points, clusterer_named(name), count, {fit.trial, Purpose::mixture}});
    }
    requests.push_back(
        {fit.components, Clusterer::tied, count, {fit.trial, Purpose::baseline_mixture}});
  }
  std::vector<Partition> partitions = find_clusters(requests, backend);

  for_each_index(std::ssize(fits), [&](Index k) {
    auto partition = partitions.begin() + k * (std::ssize(names) + 1);
    number_by_appearance(partition->clusters);
    Arrays& kept = results[k]->kept;
    kept[kClusters] = index_array(partition->clusters);
    kept[kProbabilities] = as_array(std::move(partition->probabilities));
    for (const std::string& suffix : further_suffixes(options)) {
      kept[kClusters + suffix] = index_array((++partition)->clusters);
    }
    kept[kBaselineClusters] = index_array((++partition)->clusters);

    const Matrix points = normalised(fits[k].points);  // a collapsed fit's squares could underflow
    kept[kNearest] = index_array(nearest_other_rows(points));
    kept[kNearestInPlane] = index_array(nearest_other_rows(select_columns(points, fits[k].plane)));
  });
}

Partition kept_partition(const Arrays& kept) {
  const std::vector<double> probabilities = kept_values<double>(kept, kProbabilities, 1);
  return {kept_indices(kept, kClusters, std::ssize(probabilities)), probabilities};
}

void score_clusters(const Options& options, const Labels& labels, TrialResult& result) {
  if (result.status == TrialStatus::failed) return;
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
  std::map<std::string, double>& scores = result.scores;
  scores["p_false"] = agreement.p_false;
  scores["ari"] = agreement.ari;
  scores["nmi"] = agreement.nmi;
  for (const std::string& suffix : further_suffixes(options)) {
    scores["p_false" + suffix] = compare_partitions(classes, read(kClusters + suffix)).p_false;
  }
  scores["nn_errors"] = neighbour_errors(kNearest);
  scores["nn_errors_2d"] = neighbour_errors(kNearestInPlane);
  scores["pca_p_false"] = baseline.p_false;
  scores["pca_ari"] = baseline.ari;

  result.kept[kConfusion] = as_array(confusion_table(classes, std::ssize(labels.names), clusters));
}

void forget_clusters(TrialResult& result, bool keep_confusion) {
  std::erase_if(result.kept, [&](const auto& array) {
    return array.first.starts_with("cluster_") && !(keep_confusion && array.first == kConfusion);
  });
}

Index tabulated_trials(Index points) {
  return sample_size(10'000, points);
}

Labels as_labels(const Partition& partition) {
  Labels labels{{}, partition.clusters};
  const std::int32_t last = std::ranges::max(partition.clusters);
  for (std::int32_t k = 0; k <= last; ++k) labels.names.push_back(std::to_string(k + 1));
  return labels;
}

void add_cluster_findings(const Study& study, const Labels& labels,
                          std::span<const std::vector<TrialResult>> results, Findings& findings) {
  CellTable classes{joined(study.axis_names(), {"class", "rows", "p_false_mean", "p_false_sd"}),
                    {}};
  CellTable confusion{joined(study.axis_names(), {"class", "assigned", "rows_mean", "share"}), {}};
  const Index most = tabulated_trials(std::ssize(results));
  for (Index point = 0; point < std::ssize(results); ++point) {
    Confusions found(std::ssize(labels.names));
    for (const TrialResult* fit : first_fits(std::span(results[point]), most)) found.add(*fit);
    if (found.trials > 0) tabulate(study.grid()[point].axes, labels, found, classes, confusion);
  }
  findings.tables["classes"] = std::move(classes);
  findings.tables["confusion"] = std::move(confusion);

  findings.notes.push_back(define_p_false(study.resolved_options(), std::ssize(labels.names)) +
                           " classes.csv and confusion.csv break it down by class.");
  findings.notes.emplace_back(
      "pca_p_false is the same for a mixture with one shared covariance on the leading principal "
      "components of the same noisy data. Where it is no higher, the GPLVM has gained nothing.");
  findings.notes.emplace_back(
      "nn_errors counts the rows whose nearest other row in the latent space has another class, "
      "and nn_errors_2d those in the two most relevant dimensions.");
}

}  // namespace latentsweep::engine
