// A scorer's first two layers as a piecewise linear function of its one continuous input.
//
// For a category c, unit j of the first layer rectifies wⱼ·y + t[c][j], which has one knot in y.
// Between two knots the second layer's sums are linear in y, and across one they change by a
// multiple of that unit's outgoing weights. So a sample costs O(width), not O(width²).
#if defined(LATENTSWEEP_CPU_PIECEWISE_LAYERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_PIECEWISE_LAYERS_INL
#undef LATENTSWEEP_CPU_PIECEWISE_LAYERS_INL
#else
#define LATENTSWEEP_CPU_PIECEWISE_LAYERS_INL
#endif

#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/cpu/products-inl.hpp"
#include "kernels/shared/mlp.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// Piece r of category c lies left of that category's knot r, and both have the index
// r·categories + c. The tables hold one vector of the second layer's units at a time.
class PiecewiseLayers {
 public:
  // Both layers' weights, and their gradient, are stored as inputs × outputs.
  PiecewiseLayers(const MlpShape& shape, float* weights, float* gradient, Index most_samples)
      : shape_(shape),
        width_(shape.width),
        categories_(shape.inputs - 1),
        leak_(shape.activation == Activation::relu ? 0 : kLeakySlope),
        weights_(weights),
        gradient_(gradient),
        piece_of_sample_(most_samples),
        by_input_(most_samples, kStep) {
    for (Index k = 0; k < knots_; ++k)
      unit_of_knot_[k] = static_cast<std::int32_t>(k / categories_);
  }

  HWY_NOINLINE void weights_changed() {
    for (Index c = 0; c < categories_; ++c) sort_knots(c);
    for (Index j = 0; j < width_; ++j) leftmost_[j] = left_slope(j) * weights_[j];
    for (Index c = 0; c < categories_; ++c) {
      for (Index k = c; k < knots_; k += categories_) {
        const Index j = unit_of_knot_[k];
        const float bend = right_slope(j) - left_slope(j);
        bends_[2 * k] = bend * weights_[j];
        bends_[2 * k + 1] = bend * offset(c, j);
        leftmost_.row(1 + c)[j] = left_slope(j) * offset(c, j);
        knot_of_unit_[j * categories_ + c] = static_cast<std::int32_t>(k);
      }
    }
    multiply(1 + categories_, round_up(width_, kStep), width_, entries_of(leftmost_),
             {outgoing(), width_}, rows_of(first_lines_));
  }

  // Writes the second layer's activations.
  HWY_NOINLINE void forward(const float* y, const std::int32_t* categories, Index samples,
                            Rows<float> out) {
    find_pieces(y, categories, samples);
    const std::int32_t* pieces = piece_of_sample_.data();
    const Table lines{lines_.data()};
    const Floats leak = splat(leak_);
    for (Index unit = 0, width = width_; unit < width; unit += kStep) {
      tabulate_lines(unit);
      for (Index n = 0; n < samples; n += kStep) {
        Floats square[kStep];
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) {
          const Index piece = pieces[n + k];
          square[k] =
              hn::MulAdd(load(lines.slope(piece)), splat(y[n + k]), load(lines.level(piece)));
        }
        transpose_square<float>(square);
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) {
          if (unit + k >= width) break;
          store(out[unit + k] + n, hn::Max(square[k], square[k] * leak));
        }
      }
    }
  }

  // From the gradient by the second layer's sums, adds that of all but its biases, and writes y's.
  HWY_NOINLINE void backward(const float* y, Index samples, Rows<float> delta, float* y_delta) {
    const std::int32_t* pieces = piece_of_sample_.data();
    const Table lines{lines_.data()};
    const Table by_line{by_line_.data()};
    float* by_input = by_input_.data();
    by_input_.clear();
    by_first_layer_.clear();
    for (Index unit = 0, width = width_; unit < width; unit += kStep) {
      tabulate_lines(unit);
      by_line_.clear();
      for (Index n = 0; n < samples; n += kStep) {
        Floats square[kStep];
        load_transposed(delta[unit] + n, delta.stride, width - unit, square);
#pragma GCC unroll 16
        for (Index k = 0; k < kStep; ++k) {
          const Index piece = pieces[n + k];
          add_product(by_line.slope(piece), square[k], splat(y[n + k]));
          add_to(by_line.level(piece), square[k]);
          add_product(by_input + (n + k) * kStep, square[k], load(lines.slope(piece)));
        }
      }
      add_gradient(unit);
    }
    sum_lanes(by_input, samples, y_delta);
    float* sums = by_first_layer_.data();
    sum_lanes(sums, shape_.bias_offset(0), sums);
    for (Index j = 0; j < width_; j += kStep) {
      const auto real = hn::FirstN(Tag<float>(), width_ - j);
      Floats by_bias = splat(0.0F);
      for (Index i = 0; i <= categories_; ++i) {
        const Floats sum = hn::IfThenElseZero(real, load(sums + i * width_ + j));
        add_to(gradient_ + i * width_ + j, sum);
        if (i > 0) by_bias += sum;
      }
      add_to(gradient_ + shape_.bias_offset(0) + j, by_bias);
    }
  }

 private:
  using Floats = Vec<float>;
  static constexpr Index kStep = kLanes<float>;

  // For each piece, a vector of slopes and one of levels at y = 0.
  struct Table {
    float* data;

    HWY_INLINE float* slope(Index piece) const { return data + 2 * kStep * piece; }
    HWY_INLINE float* level(Index piece) const { return slope(piece) + kStep; }
  };

  HWY_INLINE static void add_product(float* to, Floats a, Floats b) {
    store(to, hn::MulAdd(a, b, load(to)));
  }

  // Sums each of `count` vectors, rounded up to a whole square. `sums` may be `vectors`.
  static void sum_lanes(const float* vectors, Index count, float* sums) {
    for (Index i = 0; i < count; i += kStep) {
      Floats square[kStep];
#pragma GCC unroll 16
      for (Index k = 0; k < kStep; ++k) square[k] = load(vectors + (i + k) * kStep);
      sum_each<float>(square, sums + i);
    }
  }

  float offset(Index c, Index j) const {
    return weights_[(1 + c) * width_ + j] + weights_[shape_.bias_offset(0) + j];
  }
  float* outgoing() const {
    return weights_ + shape_.weight_offset(1);
  }

  // The rectifier's slope on either side of unit j's knot.
  float left_slope(Index j) const {
    return weights_[j] < 0 ? 1 : leak_;
  }
  float right_slope(Index j) const {
    return weights_[j] < 0 ? leak_ : 1;
  }

  // The greatest y left of the knot. It is never NaN, and a unit at exactly 0 counts as off.
  float knot(Index c, Index j) const {
    using Limits = std::numeric_limits<float>;
    const float w = weights_[j];
    const float root = -offset(c, j) / (w == 0 ? 0.0F : w);
    const float y = root < Limits::max() ? std::max(root, Limits::lowest()) : Limits::max();
    return w < 0 ? y - std::max(std::abs(y) * Limits::epsilon(), Limits::min()) : y;
  }

  // By insertion, since a step leaves the knots nearly in order. Ties go by unit, so that the
  // order follows from the weights alone, and a restored model rounds as the saved one would.
  void sort_knots(Index c) {
    float* ys = knot_ys_.data();
    std::int32_t* units = unit_of_knot_.data();
    const Index step = categories_;
    for (Index k = c; k < knots_; k += step) {
      const std::int32_t unit = units[k];
      const float y = knot(c, unit);
      Index to = k;
      for (; to > c && y <= ys[to - step]; to -= step) {
        if (y == ys[to - step] && unit > units[to - step]) break;
        ys[to] = ys[to - step];
        units[to] = units[to - step];
      }
      ys[to] = y;
      units[to] = unit;
    }
  }

  // A binary search in each lane.
  void find_pieces(const float* y, const std::int32_t* categories, Index samples) {
    std::int32_t* pieces = piece_of_sample_.data();
    std::copy_n(categories, samples, pieces);
    for (Index left = width_ + 1; left > 1; left -= left / 2) {
      const float* ys = &knot_ys_[(left / 2 - 1) * categories_];
      const auto jump = splat<std::int32_t>(left / 2 * categories_);
      for (Index n = 0; n < samples; n += kStep) {
        const auto beyond = hn::GatherIndex(Tag<float>(), ys, load(pieces + n)) < load(y + n);
        add_to(pieces + n, hn::IfThenElseZero(hn::RebindMask(Tag<std::int32_t>(), beyond), jump));
      }
    }
  }

  void tabulate_lines(Index unit) {
    const Table lines{lines_.data()};
    const Floats biases = load(weights_ + shape_.bias_offset(1) + unit);
    for (Index c = 0; c < categories_; ++c) {
      store(lines.slope(c), load(first_lines_.row(0) + unit));
      store(lines.level(c), load(first_lines_.row(1 + c) + unit) + biases);
    }
    const Table next{lines.slope(categories_)};
    const float* weights = outgoing() + unit;
    const float* bends = bends_.data();
    const std::int32_t* units = unit_of_knot_.data();
    for (Index k = 0, knots = knots_, width = width_; k < knots; ++k) {
      const Floats out = load(weights + units[k] * width);
      store(next.slope(k), hn::MulAdd(splat(bends[2 * k]), out, load(lines.slope(k))));
      store(next.level(k), hn::MulAdd(splat(bends[2 * k + 1]), out, load(lines.level(k))));
    }
  }

  // Running sums over the pieces give each unit the gradient on either side of its knot. Lanes past
  // the width hold zeros, so what they add to the next row is harmless.
  void add_gradient(Index unit) {
    const Index width = width_;
    const Index categories = categories_;
    const Table sums{by_line_.data()};
    const Table next{sums.slope(categories)};
    const Table totals{sums.slope(knots_)};
    for (Index k = 0, knots = knots_; k < knots; ++k) {
      add_to(next.slope(k), load(sums.slope(k)));
      add_to(next.level(k), load(sums.level(k)));
    }
    const std::int32_t* knots = knot_of_unit_.data();
    const float* offsets = weights_ + width;
    const float* biases = weights_ + shape_.bias_offset(0);
    const float* weights = outgoing() + unit;
    float* gradient = gradient_ + shape_.weight_offset(1) + unit;
    float* by_first = by_first_layer_.data();
    for (Index j = 0; j < width; ++j) {
      const Floats left = splat(left_slope(j));
      const Floats right = splat(right_slope(j));
      const auto on_both_sides = [=](Floats before, Floats total) LATENTSWEEP_INLINED {
        return hn::MulAdd(right, total - before, left * before);
      };
      const Floats out = load(weights + j * width);
      const Floats bias = splat(biases[j]);
      Floats by_slope = splat(0.0F);
      Floats by_out = splat(0.0F);
      for (Index c = 0; c < categories; ++c) {
        const Index k = knots[j * categories + c];
        by_slope += on_both_sides(load(sums.slope(k)), load(totals.slope(c)));
        const Floats by_level = on_both_sides(load(sums.level(k)), load(totals.level(c)));
        by_out = hn::MulAdd(splat(offsets[c * width + j]) + bias, by_level, by_out);
        add_product(by_first + ((1 + c) * width + j) * kStep, out, by_level);
      }
      add_product(by_first + j * kStep, out, by_slope);
      add_to(gradient + j * width, hn::MulAdd(splat(weights_[j]), by_slope, by_out));
    }
  }

  MlpShape shape_;
  Index width_;
  Index categories_;
  Index knots_ = width_ * categories_;
  float leak_;
  float* weights_;
  float* gradient_;

  // These follow from the weights.
  Buffer<float> knot_ys_{knots_};
  Buffer<std::int32_t> unit_of_knot_{knots_};
  Buffer<std::int32_t> knot_of_unit_{knots_};  // units × categories
  Buffer<float> bends_{knots_, 2};             // what a knot adds to its unit's slope and level
  // Left of all knots: the slopes, then each category's levels, of the first and the second layer.
  Buffer<float> leftmost_{1 + categories_, width_};
  Buffer<float> first_lines_{1 + categories_, round_up(width_, kStep)};

  Buffer<std::int32_t> piece_of_sample_;
  Buffer<float> lines_{knots_ + categories_, 2 * kStep};
  Buffer<float> by_line_{knots_ + categories_, 2 * kStep};
  // Gradients whose lanes are still to be summed.
  Buffer<float> by_input_;
  Buffer<float> by_first_layer_{knots_ + width_ + kStep, kStep};
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
