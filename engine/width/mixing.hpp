#pragma once

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// The invertible map x = A₂·leaky(A₁s) that hides generated sources.
struct Mixing {
  Matrix first;
  Matrix second;

  // Both matrices have a condition number of at most 5.
  static Mixing draw(Index latents, RandomStream random);

  Matrix apply(const Matrix& sources) const;
};

}  // namespace latentsweep::engine
