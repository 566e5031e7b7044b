// One network's forward and backward pass over a tile of samples.
//
// Activations are stored a unit to a row, with the samples along the vectors. Weights are then only
// ever broadcast, so every width fills the vectors, 3 as well as 64.
#if defined(LATENTSWEEP_CPU_MLP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_MLP_INL
#undef LATENTSWEEP_CPU_MLP_INL
#else
#define LATENTSWEEP_CPU_MLP_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/cpu/piecewise_layers-inl.hpp"
#include "kernels/cpu/products-inl.hpp"
#include "kernels/shared/mlp.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Scratch for backward passes, which the networks of a model share.
struct MlpScratch {
  MlpScratch(Index width, Index most_samples)
      : deltas{{width, odd_lines<float>(most_samples)}, {width, odd_lines<float>(most_samples)}},
        by_sample(most_samples, odd_lines<float>(width)),
        ones(most_samples) {
    std::fill_n(ones.data(), most_samples, 1.0F);
  }

  Buffer<float> deltas[2];
  Buffer<float> by_sample;  // a layer's input, transposed
  Buffer<float> ones;
};

struct MlpInput {
  Rows<float> values;
  // Where set, the input is one row of `values` followed by this one-hot code.
  const std::int32_t* categories = nullptr;
  Index samples = 0;  // a whole number of vectors
};

// How a network begins. The last two take categories, and store the weights of their one or two
// layers, and the gradient, transposed, so that a category or a unit selects a contiguous row.
enum class FirstLayers { dense, looked_up, piecewise };

class Mlp {
 public:
  Mlp(const MlpShape& shape, FirstLayers first, float* weights, float* gradient, Index most_samples)
      : shape_(shape),
        looks_up_(first == FirstLayers::looked_up),
        weights_(weights),
        gradient_(gradient),
        outputs_(shape.depth * shape.width + shape.outputs, odd_lines<float>(most_samples)),
        transposed_weights_(shape.layers()) {
    if (first == FirstLayers::piecewise) piecewise_.emplace(shape, weights, gradient, most_samples);
    for (Index layer = piecewise_ ? 2 : 1;
         layer < shape.depth && shape.width >= kTransposeWeightsFrom; ++layer) {
      transposed_weights_[layer] = {round_up(shape.width, kStep), odd_lines<float>(shape.width)};
    }
    weights_changed();
  }

  void weights_changed() {
    if (piecewise_) piecewise_->weights_changed();
    for (Index layer = 1; layer < shape_.depth; ++layer) {
      if (transposed_weights_[layer].data() == nullptr) continue;
      transpose(weights_ + shape_.weight_offset(layer), shape_.width, shape_.width, shape_.width,
                transposed_weights_[layer]);
    }
  }

  Rows<float> forward(const MlpInput& input) {
    if (piecewise_)
      piecewise_->forward(input.values[0], input.categories, input.samples, output(1));
    for (Index layer = piecewise_ ? 2 : 0; layer < shape_.layers(); ++layer) {
      if (layer == 0 && looks_up_) {
        look_up_layer(input);
      } else {
        dense_layer(layer, layer == 0 ? input.values : output(layer - 1), input.samples);
      }
      if (layer < shape_.depth && shape_.activation == Activation::tanh) {
        apply_tanh(output(layer), input.samples);
      }
    }
    if (shape_.linear_path) {
      multiply_add(shape_.outputs, input.samples, shape_.inputs, linear_path(weights_),
                   input.values, output(shape_.depth));
    }
    return output(shape_.depth);
  }

  // Adds the weights' gradient for the latest forward pass. Where `first_input_delta` is given, it
  // receives the gradient with respect to the first input, of a network without a linear path.
  void backward(const MlpInput& input, Rows<float> delta, MlpScratch& scratch,
                float* first_input_delta) {
    const Index samples = input.samples;
    if (shape_.linear_path)
      add_dots(shape_.outputs, shape_.inputs, samples, delta, input.values, linear_path(gradient_));
    for (Index layer = shape_.depth; layer >= 0; --layer) {
      add_dots(1, shape_.fan_out(layer), samples, rows_of(scratch.ones), delta,
               {gradient_ + shape_.bias_offset(layer), 0});
      if (layer == 0) break;
      if (layer == 1 && piecewise_) {
        return piecewise_->backward(input.values[0], samples, delta, first_input_delta);
      }
      add_hidden_gradient(layer, delta, samples, scratch);
      const Rows<float> earlier = rows_of(scratch.deltas[layer % 2]);
      propagate(layer, delta, earlier, samples);
      delta = earlier;
    }
    add_dots(looks_up_ ? 1 : shape_.inputs, shape_.width, samples, input.values, delta,
             matrix(gradient_, 0).transposed());
    if (looks_up_) add_category_gradient(input, delta);
    if (first_input_delta != nullptr) {
      multiply(1, samples, shape_.width, matrix(weights_, 0).transposed(), delta,
               {first_input_delta, 0});
    }
  }

 private:
  using Floats = Vec<float>;
  static constexpr Index kStep = kLanes<float>;
  // From this width, walking down a column of weights misses the cache at every step.
  static constexpr Index kTransposeWeightsFrom = 96;
  // From this width, transposing a layer's input costs less than summing across lanes.
  static constexpr Index kTransposeInputFrom = 64;

  Rows<float> output(Index layer) const { return rows_of(outputs_, layer * shape_.width); }

  // A layer's weights, or their gradient, as outputs × inputs.
  Strided<float> matrix(float* parameters, Index layer) const {
    if (layer == 0 && looks_up_) return {parameters, 1, shape_.width};
    return {parameters + shape_.weight_offset(layer), shape_.fan_in(layer)};
  }

  Strided<float> linear_path(float* parameters) const {
    return {parameters + shape_.linear_offset(), shape_.inputs};
  }

  // max(z, slope·z) is both rectifiers and, with slope 1, leaves z as it is.
  float left_slope(Index layer) const {
    if (layer == shape_.depth || shape_.activation == Activation::tanh) return 1;
    return shape_.activation == Activation::relu ? 0 : kLeakySlope;
  }

  void dense_layer(Index layer, Rows<float> in, Index samples) {
    const float* bias = weights_ + shape_.bias_offset(layer);
    const Rows<float> out = output(layer);
    const auto with = [&](const auto& finish) HWY_ATTR {
      product(
          shape_.fan_out(layer), samples, shape_.fan_in(layer), matrix(weights_, layer), in,
          [=](Index unit, Index /*n*/) LATENTSWEEP_INLINED { return splat(bias[unit]); }, finish);
    };
    if (const float slope = left_slope(layer); slope == 0) {
      with([=](Index unit, Index n, Floats z)
               LATENTSWEEP_INLINED { store(out[unit] + n, hn::Max(splat(0.0F), z)); });
    } else {
      with([=](Index unit, Index n, Floats z)
               LATENTSWEEP_INLINED { store(out[unit] + n, hn::Max(z, z * splat(slope))); });
    }
  }

  void look_up_layer(const MlpInput& input) {
    const Index width = shape_.width;
    const float* first_weights = weights_;
    const float* bias = weights_ + shape_.bias_offset(0);
    const Rows<float> table{weights_ + width, width};
    const Rows<float> out = output(0);
    const Floats slope = splat(left_slope(0));
    for (Index n = 0; n < input.samples; n += kStep) {
      const Floats first_input = load(input.values[0] + n);
      const std::int32_t* categories = input.categories + n;
      for (Index unit = 0; unit < width; unit += kStep) {
        Floats square[kStep];
        const Floats biases = load(bias + unit);
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) square[k] = load(table[categories[k]] + unit) + biases;
        transpose_square<float>(square);
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) {
          if (unit + k >= width) break;
          const Floats z = hn::MulAdd(splat(first_weights[unit + k]), first_input, square[k]);
          store(out[unit + k] + n, hn::Max(z, z * slope));
        }
      }
    }
  }

  void apply_tanh(Rows<float> values, Index samples) const {
    for (Index unit = 0; unit < shape_.width; ++unit) {
      for (Index n = 0; n < samples; n += kStep) {
        store(values[unit] + n, hn::Tanh(Tag<float>(), load(values[unit] + n)));
      }
    }
  }

  void add_hidden_gradient(Index layer, Rows<float> delta, Index samples, MlpScratch& scratch) {
    const Index width = shape_.width;
    const Rows<float> in = output(layer - 1);
    const Strided<float> gradient = matrix(gradient_, layer);
    if (layer == shape_.depth || width < kTransposeInputFrom) {
      add_dots(shape_.fan_out(layer), width, samples, delta, in, gradient);
      return;
    }
    transpose(in.data, in.stride, width, samples, scratch.by_sample);
    multiply_add(width, width, samples, {delta.data, delta.stride}, rows_of(scratch.by_sample),
                 {gradient.data, width});
  }

  // Lanes past the width hold zeros, so what they add to the table's next row is harmless.
  void add_category_gradient(const MlpInput& input, Rows<float> delta) {
    const Index width = shape_.width;
    const Rows<float> table{gradient_ + width, width};
    for (Index n = 0; n < input.samples; n += kStep) {
      const std::int32_t* categories = input.categories + n;
      for (Index unit = 0; unit < width; unit += kStep) {
        Floats square[kStep];
        load_transposed(delta[unit] + n, delta.stride, width - unit, square);
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) add_to(table[categories[k]] + unit, square[k]);
      }
    }
  }

  // Carries the gradient back through a layer and the activation before it.
  void propagate(Index layer, Rows<float> delta, Rows<float> earlier, Index samples) const {
    const Strided<float> weights = transposed_weights_[layer].data() != nullptr
                                       ? entries_of(transposed_weights_[layer])
                                       : matrix(weights_, layer).transposed();
    const Rows<float> activations = output(layer - 1);
    const auto with = [&](const auto& finish) HWY_ATTR {
      product(shape_.width, samples, shape_.fan_out(layer), weights, delta, FromZero<float>(),
              finish);
    };
    if (shape_.activation == Activation::tanh) {
      with([=](Index unit, Index n, Floats sum) LATENTSWEEP_INLINED {
        const Floats a = load(activations[unit] + n);
        store(earlier[unit] + n, hn::NegMulAdd(a * a, sum, sum));
      });
    } else if (shape_.activation == Activation::relu) {
      with([=](Index unit, Index n, Floats sum) LATENTSWEEP_INLINED {
        store(earlier[unit] + n,
              hn::IfThenElseZero(load(activations[unit] + n) > splat(0.0F), sum));
      });
    } else {
      with([=](Index unit, Index n, Floats sum) LATENTSWEEP_INLINED {
        const auto active = load(activations[unit] + n) > splat(0.0F);
        store(earlier[unit] + n, hn::IfThenElse(active, sum, sum * splat(kLeakySlope)));
      });
    }
  }

  MlpShape shape_;
  bool looks_up_;
  float* weights_;
  float* gradient_;
  Buffer<float> outputs_;                          // of every layer
  std::vector<Buffer<float>> transposed_weights_;  // of wide dense layers, and otherwise empty
  std::optional<PiecewiseLayers> piecewise_;
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
