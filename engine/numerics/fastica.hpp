#pragma once

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// Symmetric FastICA with the log cosh contrast (Hyvärinen, 1999). The columns of `white` are
// centred and have the identity as their covariance. Returns the rotation R for which white·R is
// most nearly independent, or the last iterate where there is no such thing, as for Gaussian data.
Matrix fastica_rotation(const Matrix& white, RandomStream random);

}  // namespace latentsweep::engine
