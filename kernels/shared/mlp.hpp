// The shape of a multilayer perceptron, and where its weights lie in one flat array.
#pragma once

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

// The slope of each follows from its output, so a backward pass needs no pre-activations. At an
// output of exactly 0 the two rectifiers take their left slope.
enum class Activation { relu, leaky_relu, tanh };

inline constexpr float kLeakySlope = 0.2F;

// How far a back end may round the factors of its matrix products, to reach tensor cores. Sums,
// weights and Adam's state stay in float32, as does everything on a device without such cores.
// `automatic` is TF32 in cuBLAS, and float32 in our own kernels.
enum class Precision { fp32, tf32, bf16, automatic };

// `depth` (at least 1) hidden layers of `width` units, then a linear output layer. Each layer
// stores its weights as outputs × inputs, row by row, and then its biases.
//
// A linear path adds a matrix times the inputs to the outputs, and that matrix comes last. The
// width may then be 0, which leaves only it and the output layer's biases.
struct MlpShape {
  Index inputs = 0;
  Index width = 0;
  Index depth = 0;
  Index outputs = 0;
  Activation activation = Activation::relu;
  bool linear_path = false;

  LATENTSWEEP_PORTABLE constexpr Index layers() const { return depth + 1; }
  LATENTSWEEP_PORTABLE constexpr Index fan_in(Index layer) const {
    return layer == 0 ? inputs : width;
  }
  LATENTSWEEP_PORTABLE constexpr Index fan_out(Index layer) const {
    return layer == depth ? outputs : width;
  }
  LATENTSWEEP_PORTABLE constexpr Index weight_offset(Index layer) const {
    return layer == 0 ? 0 : (inputs + 1) * width + (layer - 1) * (width + 1) * width;
  }
  LATENTSWEEP_PORTABLE constexpr Index bias_offset(Index layer) const {
    return weight_offset(layer) + fan_out(layer) * fan_in(layer);
  }
  LATENTSWEEP_PORTABLE constexpr Index linear_offset() const {
    return bias_offset(depth) + outputs;
  }
  LATENTSWEEP_PORTABLE constexpr Index parameter_count() const {
    return linear_offset() + (linear_path ? outputs * inputs : 0);
  }
};

}  // namespace latentsweep::kernels
