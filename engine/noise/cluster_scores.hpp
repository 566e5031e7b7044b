// Scores a trial's clusters against classes; see docs/noise.md. The clusters come from its
// kept arrays, so the classes may come later: for a table without labels they are the clusters of a
// noise-free fit.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/noise/methods.hpp"
#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {

// What the scores are called. Without labels they measure no error, and must not be read as one.
struct ClusterColumns {
  const char* rate;
  const char* prefix;  // of the others

  std::string rate_of(const NoiseSettings& settings, Method method) const {
    return method == Method::pca ? std::string("pca_") + rate
                                 : rate + method_suffix(settings, method);
  }
};
inline constexpr ClusterColumns kAgainstClasses = {"p_false", ""};
inline constexpr ClusterColumns kAgainstReference = {"disagreement", "reference_"};

// Every column that `score_clusters` fills, the rate first.
std::vector<std::string> cluster_score_names(const NoiseSettings& settings,
                                             const ClusterColumns& columns);

// What a method's clusters are compared with.
using ClassesFor = std::function<const Labels&(Method method)>;

// Scores what `cluster_fits` kept. A second call replaces the first's.
void score_clusters(const NoiseSettings& settings, const ClassesFor& classes,
                    const ClusterColumns& columns, Trial& result);

// Clusters as classes, named "1", "2", … for their number from 1.
Labels as_labels(const Partition& partition);

// Where one class's rows went at one grid point.
struct ClassOutcome {
  Index point = 0;
  Index label = 0;
  double rows = 0;  // their mean number, here and below
  Estimate rate;
  // By the class of their cluster, and last for clusters that match none. No number is 0.
  std::vector<std::pair<Index, double>> assigned = {};
};

// How many of each grid point's trials those are over: the first that did not fail.
inline Index tabulated_trials(Results results) {
  return sample_size(10'000, results);
}

// Gathers them from the trials of one grid point.
class ClassTally {
 public:
  explicit ClassTally(Index classes) : total_(classes, classes + 1), rates_(classes) {}

  void add(const Labels& labels, const Partition& partition);
  std::vector<ClassOutcome> outcomes(Index point) const;

 private:
  Matrix total_;
  std::vector<std::vector<double>> rates_;  // each class's, in each trial
  Index trials_ = 0;
};

}  // namespace latentsweep::engine
