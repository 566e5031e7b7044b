// A network in float64 on a tile of inputs, one in each lane, with its derivative along any input.
#if defined(LATENTSWEEP_CPU_TANGENT_MLP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_TANGENT_MLP_INL
#undef LATENTSWEEP_CPU_TANGENT_MLP_INL
#else
#define LATENTSWEEP_CPU_TANGENT_MLP_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/products-inl.hpp"
#include "kernels/shared/mlp.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

class TangentMlp {
 public:
  static constexpr Index kSamples = kTileVectors * kLanes<double>;

  TangentMlp(const MlpShape& shape, const double* weights)
      : shape_(shape),
        weights_(weights),
        outputs_(shape.depth * shape.width + shape.outputs, kSamples),
        tangents_(2 * shape.width, kSamples) {}

  Rows<double> forward(Rows<double> x) {
    Rows<double> in = x;
    for (Index layer = 0; layer < shape_.layers(); ++layer) {
      const Rows<double> out = output(layer);
      const double* bias = weights_ + shape_.bias_offset(layer);
      multiply(shape_.fan_out(layer), kSamples, shape_.fan_in(layer), matrix(layer), in, out);
      for (Index unit = 0; unit < shape_.fan_out(layer); ++unit) {
        for (Index n = 0; n < kSamples; n += kLanes<double>) {
          const Vec<double> z = load(out[unit] + n) + splat(bias[unit]);
          store(out[unit] + n, layer < shape_.depth ? activate(z) : z);
        }
      }
      in = out;
    }
    if (shape_.linear_path)
      multiply_add(shape_.outputs, kSamples, shape_.inputs, linear_path(), x, in);
    return in;
  }

  // The outputs' derivatives by one input, at the latest forward pass.
  void derivative(Index input, Rows<double> out) {
    for (Index layer = 0; layer < shape_.depth; ++layer) {
      const Rows<double> tangent = rows_of(tangents_, layer % 2 * shape_.width);
      for (Index unit = 0; unit < shape_.width; ++unit) {
        for (Index n = 0; n < kSamples; n += kLanes<double>) {
          const Vec<double> z =
              layer == 0 ? splat(matrix(0)(unit, input)) : load(tangent[unit] + n);
          store(tangent[unit] + n, z * slope_at(load(output(layer)[unit] + n)));
        }
      }
      const Index next = layer + 1;
      multiply(shape_.fan_out(next), kSamples, shape_.width, matrix(next), tangent,
               next == shape_.depth ? out : rows_of(tangents_, next % 2 * shape_.width));
    }
    for (Index unit = 0; unit < shape_.outputs && shape_.linear_path; ++unit) {
      for (Index n = 0; n < kSamples; n += kLanes<double>)
        add_to(out[unit] + n, splat(linear_path()(unit, input)));
    }
  }

 private:
  Rows<double> output(Index layer) const { return rows_of(outputs_, layer * shape_.width); }

  // Products only read their left operand.
  Strided<double> matrix(Index layer) const {
    return {const_cast<double*>(weights_) + shape_.weight_offset(layer), shape_.fan_in(layer)};
  }

  Strided<double> linear_path() const {
    return {const_cast<double*>(weights_) + shape_.linear_offset(), shape_.inputs};
  }

  HWY_INLINE Vec<double> left_slope() const {
    return splat<double>(shape_.activation == Activation::relu ? 0 : kLeakySlope);
  }

  HWY_INLINE Vec<double> activate(Vec<double> z) const {
    if (shape_.activation == Activation::tanh) return hn::Tanh(Tag<double>(), z);
    return hn::Max(z, z * left_slope());
  }

  HWY_INLINE Vec<double> slope_at(Vec<double> a) const {
    if (shape_.activation == Activation::tanh) return hn::NegMulAdd(a, a, splat(1.0));
    return hn::IfThenElse(a > splat(0.0), splat(1.0), left_slope());
  }

  MlpShape shape_;
  const double* weights_;
  Buffer<double> outputs_;   // of every layer
  Buffer<double> tangents_;  // of two layers in turn
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
