#include "engine/width/mvcl.hpp"

#include <algorithm>

namespace latentsweep::engine {

MvclSample sample_mvcl(Index latents, Index rows, RandomStream random) {
  constexpr double kNoise = 0.5;
  MvclSample sample{Matrix(rows, latents), Matrix(rows, latents)};
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < latents; ++i) {
      const double reach = 1 + 0.5 * i / std::max<Index>(1, latents - 1);
      sample.sources(row, i) = random.uniform(-reach, reach);
      const double normal = random.normal();
      sample.noisy(row, i) = sample.sources(row, i) + kNoise * normal * random.laplace();
    }
  }
  return sample;
}

}  // namespace latentsweep::engine
