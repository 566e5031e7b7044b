// A network's forward pass alone, in float64, for any number of rows.
#pragma once

#include <span>

#include "kernels/shared/mlp.hpp"

namespace latentsweep::kernels {

struct ForwardProblem {
  MlpShape shape;
  std::span<const double> weights;  // laid out as mlp.hpp says
  std::span<const double> x;        // rows × inputs

  Index rows() const { return std::ssize(x) / shape.inputs; }
};

}  // namespace latentsweep::kernels
