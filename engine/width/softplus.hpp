#pragma once

#include <algorithm>
#include <cmath>

namespace latentsweep::engine {

// log(1 + eˣ)
inline double softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

}  // namespace latentsweep::engine
