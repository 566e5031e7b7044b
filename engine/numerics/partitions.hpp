#pragma once

#include <cstdint>
#include <span>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// How far a clustering agrees with the classes.
struct Agreement {
  double p_false = 0;  // the share of rows wrong under the best one-to-one matching
  double ari = 0;      // Hubert and Arabie's adjusted Rand index
  double nmi = 0;      // mutual information over the mean of the two entropies
};

// Both give each row a number from 0.
Agreement compare_partitions(std::span<const std::int32_t> classes,
                             std::span<const std::int32_t> clusters);

// Under the matching behind `p_false`, how many rows of class i lie in the cluster of class j. One
// more column counts the rows in clusters that no class was matched with.
Matrix confusion_table(std::span<const std::int32_t> classes, Index class_count,
                       std::span<const std::int32_t> clusters);

}  // namespace latentsweep::engine
