// The ways in which a trial's rows are clustered; see docs/noise.md.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/noise/noisy_table.hpp"

namespace latentsweep::engine {

inline constexpr const char* kClusterCount = "clusters";
// 1 where `auto` began from the GPLVM's latent space, and 0 where it did not.
inline constexpr const char* kAutoUsedGplvm = "auto_used_gplvm";

// Those that are listed, and then the baseline.
std::vector<Method> all_methods(const NoiseSettings& settings);

// What a method adds to the names of its arrays: nothing, for the first.
std::string method_suffix(const NoiseSettings& settings, Method method);

// Clusters each fit, none of which failed, by every method, and finds each row's nearest
// neighbours. Adds them to its `kept`, under names that start with "cluster_". Without a number of
// clusters, BIC chooses one for each fit.
void cluster_fits(const NoiseSettings& settings, std::span<const NoisyTable* const> tables,
                  std::span<Trial* const> fits, const kernels::Backend& backend);

// These read that back, and throw DamagedModel where it is not there.

// Probabilities that were not kept, as of 0.1.0's further clusterers, are NaN.
Partition kept_partition(const Arrays& kept, const NoiseSettings& settings, Method method);

// Each row's nearest other, in the embedding or in its two most relevant dimensions.
std::vector<std::int32_t> kept_neighbours(const Arrays& kept, bool in_plane, Index rows);

// The number of clusters that BIC finds among the clean table's principal components. It may be 1.
Index count_clusters(const NoiseData& data, Index latents, const kernels::Backend& backend);

}  // namespace latentsweep::engine
