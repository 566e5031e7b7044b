#include "kernels/reference/mlp.hpp"

#include <cmath>
#include <utility>

namespace latentsweep::kernels::reference {
namespace {

double activate(Activation activation, double z) {
  if (activation == Activation::tanh) return std::tanh(z);
  return z > 0 ? z : (activation == Activation::relu ? 0 : kLeakySlope) * z;
}

double slope_at_output(Activation activation, double a) {
  if (activation == Activation::tanh) return 1 - a * a;
  return a > 0 ? 1 : (activation == Activation::relu ? 0 : kLeakySlope);
}

}  // namespace

Trace forward(const MlpShape& shape, const double* weights, const Vector& input) {
  Trace trace{input};
  for (Index layer = 0; layer < shape.layers(); ++layer) {
    Vector out(shape.fan_out(layer));
    for (Index o = 0; o < shape.fan_out(layer); ++o) {
      const double* w = weights + shape.weight_offset(layer) + o * shape.fan_in(layer);
      double z = weights[shape.bias_offset(layer) + o];
      for (Index i = 0; i < shape.fan_in(layer); ++i) z += w[i] * trace[layer][i];
      out[o] = layer < shape.depth ? activate(shape.activation, z) : z;
    }
    trace.push_back(std::move(out));
  }
  for (Index o = 0; o < shape.outputs && shape.linear_path; ++o) {
    const double* w = weights + shape.linear_offset() + o * shape.inputs;
    for (Index i = 0; i < shape.inputs; ++i) trace.back()[o] += w[i] * input[i];
  }
  return trace;
}

Vector backward(const MlpShape& shape, const double* weights, const Trace& trace, Vector delta,
                double* gradient) {
  const Vector output_delta = delta;
  for (Index layer = shape.depth; layer >= 0; --layer) {
    Vector input_delta(shape.fan_in(layer));
    for (Index o = 0; o < shape.fan_out(layer); ++o) {
      if (layer < shape.depth) delta[o] *= slope_at_output(shape.activation, trace[layer + 1][o]);
      gradient[shape.bias_offset(layer) + o] += delta[o];
      const Index row = shape.weight_offset(layer) + o * shape.fan_in(layer);
      for (Index i = 0; i < shape.fan_in(layer); ++i) {
        gradient[row + i] += delta[o] * trace[layer][i];
        input_delta[i] += delta[o] * weights[row + i];
      }
    }
    delta = std::move(input_delta);
  }
  for (Index o = 0; o < shape.outputs && shape.linear_path; ++o) {
    const Index row = shape.linear_offset() + o * shape.inputs;
    for (Index i = 0; i < shape.inputs; ++i) {
      gradient[row + i] += output_delta[o] * trace[0][i];
      delta[i] += output_delta[o] * weights[row + i];
    }
  }
  return delta;
}

}  // namespace latentsweep::kernels::reference
