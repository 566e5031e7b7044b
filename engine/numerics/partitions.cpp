#include "engine/numerics/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace latentsweep::engine {
namespace {

double pairs_within(std::span<const double> sizes) {
  double pairs = 0;
  for (const double size : sizes) pairs += size * (size - 1) / 2;
  return pairs;
}

double entropy(std::span<const double> sizes, double total) {
  double sum = 0;
  for (const double size : sizes) sum -= size > 0 ? size / total * std::log(size / total) : 0;
  return sum;
}

}  // namespace

Agreement compare_partitions(std::span<const std::int32_t> classes,
                             std::span<const std::int32_t> clusters) {
  Matrix counts(std::ranges::max(classes) + 1, std::ranges::max(clusters) + 1);
  std::vector<double> class_sizes(counts.rows);
  std::vector<double> cluster_sizes(counts.columns);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    ++counts(classes[i], clusters[i]);
    ++class_sizes[classes[i]];
    ++cluster_sizes[clusters[i]];
  }
  const double rows = classes.size();

  const double class_pairs = pairs_within(class_sizes);
  const double cluster_pairs = pairs_within(cluster_sizes);
  const double by_chance = class_pairs * cluster_pairs / (rows * (rows - 1) / 2);
  const double headroom = (class_pairs + cluster_pairs) / 2 - by_chance;

  const double entropies = entropy(class_sizes, rows) + entropy(cluster_sizes, rows);
  const double shared = std::max(0.0, entropies - entropy(counts.values, rows));

  // A denominator is 0 only where the two partitions are the same trivial one.
  return {(rows - best_total(counts)) / rows,
          headroom > 0 ? (pairs_within(counts.values) - by_chance) / headroom : 1,
          entropies > 0 ? std::min(1.0, 2 * shared / entropies) : 1};
}

Matrix confusion_table(std::span<const std::int32_t> classes, Index class_count,
                       std::span<const std::int32_t> clusters) {
  // Empty clusters make up the number, for the classes that get none.
  Matrix counts(class_count, std::max<Index>(class_count, std::ranges::max(clusters) + 1));
  for (std::size_t i = 0; i < classes.size(); ++i) ++counts(classes[i], clusters[i]);
  const std::vector<Index> cluster_of = best_assignment(counts);
  std::vector<Index> class_of(counts.columns, class_count);
  for (Index c = 0; c < class_count; ++c) {
    // A pair that shares no row adds nothing to the matching, and would be arbitrary.
    if (counts(c, cluster_of[c]) > 0) class_of[cluster_of[c]] = c;
  }
  Matrix table(class_count, class_count + 1);
  for (std::size_t i = 0; i < classes.size(); ++i) ++table(classes[i], class_of[clusters[i]]);
  return table;
}

}  // namespace latentsweep::engine
