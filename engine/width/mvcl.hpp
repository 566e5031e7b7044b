// Sources for multiview contrastive learning: one view sees them as they are, and the other through
// noise.
#pragma once

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

struct MvclSample {
  Matrix sources;  // source i is uniform within ±aᵢ, with the aᵢ evenly spaced from 1 to 1.5
  Matrix noisy;    // each plus 0.5 · a normal variable · a Laplace variable
};

// A smaller sample is the start of a larger one.
MvclSample sample_mvcl(Index latents, Index rows, RandomStream random);

}  // namespace latentsweep::engine
