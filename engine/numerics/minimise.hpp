#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

// Returns the value at `point`, and overwrites `gradient`.
using Objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

// L-BFGS on the host, for small problems. Starts at 0, and stops once the gradient's norm is below
// `tolerance`.
std::vector<double> minimise(const Objective& objective, Index size, double tolerance,
                             Index iteration_limit);

}  // namespace latentsweep::engine
