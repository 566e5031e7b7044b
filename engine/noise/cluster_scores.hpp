// Clusters a GPLVM's fit and scores it against classes; see docs/noise-scores.md. The two steps
// meet in the trial's kept arrays, so the classes may come later: for a table without labels they
// are the clusters of a noise-free fit.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/core/input_checks.hpp"
#include "engine/core/study.hpp"
#include "engine/numerics/clustering.hpp"

namespace latentsweep::engine {

// The latent dimensions, from the shortest lengthscale to the longest.
std::vector<Index> by_relevance(std::span<const double> lengthscales);

// `clustering` and `clusters`. Neither is an axis of the grid.
std::vector<OptionSpec> cluster_options();

// Checks both, and fills in `clusters` from the classes. Without classes it stays absent, and BIC
// chooses for each fit. Throws InputError.
void resolve_cluster_options(Options& options, const CheckedTable& table,
                             std::vector<std::string>& remarks);

// Every column that `cluster_fits` and `score_clusters` fill, `p_false` first.
std::vector<std::string> cluster_score_names(const Options& options);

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
void cluster_fits(const Options& options, std::span<const ClusterInput> fits,
                  std::span<TrialResult* const> results, const kernels::Backend& backend);

// The clusters of the first clusterer, with their probabilities. Throws InputError where
// `cluster_fits` did not write these arrays.
Partition kept_partition(const Arrays& kept);

// Scores what `cluster_fits` kept against a class for each row, and keeps the confusion table.
// A second call replaces the first's. A failed trial is left as it is.
void score_clusters(const Options& options, const Labels& labels, TrialResult& result);

// Drops from `kept` what the two steps added to it.
void forget_clusters(TrialResult& result, bool keep_confusion);

// How many of each grid point's trials `add_cluster_findings` reads: the first that did not fail.
Index tabulated_trials(Index points);

// Clusters as classes, named "1", "2", … for their number from 1.
Labels as_labels(const Partition& partition);

// Adds the tables "classes" and "confusion", and the notes that define the scores. The trials were
// scored against `labels`.
void add_cluster_findings(const Study& study, const Labels& labels,
                          std::span<const std::vector<TrialResult>> results, Findings& findings);

}  // namespace latentsweep::engine
