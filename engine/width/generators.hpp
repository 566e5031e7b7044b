// Generated data: sources, and the mixing that hides them.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// The invertible map x = … A₂·leaky(A₁s) that hides generated sources.
struct Mixing {
  std::vector<Matrix> layers;

  // The paper's: two matrices with a condition number of at most 5.
  static Mixing draw(Index latents, RandomStream random);
  // That of the segments: each matrix has singular values that are log-uniform within a ratio
  // of 10.
  static Mixing draw_deep(Index latents, Index layers, RandomStream random);

  Matrix apply(const Matrix& sources) const;
};

// Sources for time-contrastive learning: independent within a frame, with a location and a spread
// that change between frames.

// Source i has, in frame f, a density proportional to
//   Normal(location, sd kTclDeviation·spread) × Laplace(location, scale kTclLaplaceScale·spread).
inline constexpr double kTclDeviation = 2;
inline constexpr double kTclLaplaceScale = 0.8;

struct TclDesign {
  Matrix locations;  // frames × latents
  Matrix spreads;
};

// With θ = 2πf/frames, the locations and then the spreads' logarithms run through cos θ, sin θ,
// cos 2θ, sin 2θ, … From 2·latents + 1 frames on these are orthogonal, so no parameter moves in
// step with the others, which is what identifiability asks.
TclDesign design_tcl(Index latents, Index frames);

struct TclSample {
  Matrix sources;
  std::vector<std::int32_t> frames;
};

// Rows take the frames in turn, so a smaller sample is the start of a larger one.
TclSample sample_tcl(const TclDesign& design, Index rows, RandomStream random);

// Sources for multiview contrastive learning: one view sees them as they are, and the other through
// noise.
struct MvclSample {
  Matrix sources;  // source i is uniform within ±aᵢ, with the aᵢ evenly spaced from 1 to 1.5
  Matrix noisy;    // each plus 0.5 · a normal variable · a Laplace variable
};

// A smaller sample is the start of a larger one.
MvclSample sample_mvcl(Index latents, Index rows, RandomStream random);

// The benchmark of Hyvärinen and Morioka (2016): Laplace sources, each with a standard deviation
// for each segment that is uniform from 0.01 to 3. Those follow from `scales`, and the rows, which
// take the segments in turn, from `random`.
TclSample sample_segments(Index latents, Index segments, Index rows, RandomStream scales,
                          RandomStream random);

}  // namespace latentsweep::engine
