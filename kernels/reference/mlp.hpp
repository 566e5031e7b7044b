// A multilayer perceptron on one input.
#pragma once

#include <vector>

#include "kernels/shared/mlp.hpp"

namespace latentsweep::kernels::reference {

using Vector = std::vector<double>;
using Trace = std::vector<Vector>;  // a network's input, then each layer's output

Trace forward(const MlpShape& shape, const double* weights, const Vector& input);

// Carries the output's gradient `delta` back. Adds to the weights' gradient, and returns the
// input's.
Vector backward(const MlpShape& shape, const double* weights, const Trace& trace, Vector delta,
                double* gradient);

}  // namespace latentsweep::kernels::reference
