#pragma once

#include <Eigen/Core>

#include <span>

namespace latentsweep::engine {

inline Eigen::Map<const Eigen::ArrayXd> view(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

}  // namespace latentsweep::engine
