#pragma once

#include <cstdint>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

struct Clustering {
  Matrix centres;
  std::vector<std::int32_t> clusters;  // each row's nearest centre
};

// k-means++ (Arthur and Vassilvitskii, 2007), keeping the best of 2 + ln(count) draws for each
// centre. A row is chosen twice only where there are fewer distinct rows than centres.
Clustering seed_centres(const Matrix& points, Index count, RandomStream& random);

// The same `starts` times, each from the branch of `random` with its number.
std::vector<Clustering> seed_many(const Matrix& points, Index count, Index starts,
                                  const RandomStream& random);

// Lloyd's iterations, until no row moves or for `passes`. A row with a negative cluster in `start`
// has no say in the first centres.
Clustering lloyd(const Matrix& points, Clustering start, Index passes);

// A few of those iterations from those seeds.
Clustering kmeans(const Matrix& points, Index count, RandomStream& random);

}  // namespace latentsweep::engine
