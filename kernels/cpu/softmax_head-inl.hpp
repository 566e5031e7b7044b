// The softmax head of kernels/contrastive.hpp on a tile of samples.
//
// z is linear in the features h, |h| and 1, so the logits and both gradients are matrix products.
#if defined(LATENTSWEEP_CPU_SOFTMAX_HEAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_SOFTMAX_HEAD_INL
#undef LATENTSWEEP_CPU_SOFTMAX_HEAD_INL
#else
#define LATENTSWEEP_CPU_SOFTMAX_HEAD_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/contrastive.hpp"
#include "kernels/cpu/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// What a tile's samples are. The arrays of the pairs hold the true ones, and the shuffled ones from
// `padded` on.
struct SoftmaxTile {
  Priors priors;
  const std::int32_t* rows;
  const std::int32_t* categories;  // of the pairs
  Index count;
  Index padded;
};

class SoftmaxHead {
 public:
  // `weights` and `gradient` point at the head's.
  SoftmaxHead(const ContrastiveShape& shape, const float* weights, float* gradient,
              Index most_samples)
      : latents_(shape.latents),
        categories_(shape.aux),
        weights_(weights),
        gradient_(gradient),
        span_(span_for(shape.aux, most_samples)),
        factors_(terms() * categories_),
        features_(terms(), odd_lines<float>(most_samples)),
        feature_delta_(2 * latents_, odd_lines<float>(most_samples)),
        logits_(categories_, odd_lines<float>(span_)),
        normalisers_(span_),
        order_(most_samples) {
    std::fill_n(features_.row(2 * latents_), most_samples, 1.0F);
  }

  // Beside the weights and their gradient.
  static Index floats(const ContrastiveShape& shape, Index most_samples) {
    const Index terms = 2 * shape.latents + 1;
    return shape.aux * (terms + odd_lines<float>(span_for(shape.aux, most_samples))) +
           (2 * terms + 2) * odd_lines<float>(most_samples);
  }

  // The features' factors are m, −exp(a), and c + Σa.
  void weights_changed() {
    const Index size = latents_ * categories_;
    const float* a = weights_ + size;
    float* constants = &factors_[2 * size];
    std::copy_n(weights_, size, factors_.data());
    for (Index i = 0; i < size; i += kStep)
      store(&factors_[size + i], hn::Neg(exponential(hn::Min(load(a + i), splat(88.0F)))));
    for (Index k = 0; k < categories_; k += kStep) {
      Floats sum = load(a + size + k);
      for (Index i = 0; i < latents_; ++i) sum += load(a + i * categories_ + k);
      store(constants + k, sum);
    }
  }

  // Writes r of the pairs. With a `weight` above 0, it also takes the gradient of that times each
  // sample's cross-entropy: by the features' factors, which is added up, and by h.
  void run(const SoftmaxTile& tile, Rows<float> y, float weight, float* r, Rows<float> y_delta) {
    const bool several = tile.priors.ranges.size() > 1;
    const auto range = [&](Index sample) { return tile.priors.of(tile.rows[sample]); };
    std::iota(order_.begin(), order_.end(), 0);
    // Samples of one recording come together, to share vectors.
    if (several) {
      std::ranges::sort(std::span(order_).first(tile.count), {},
                        [&](std::int32_t n) { return std::pair(range(n).priors, n); });
    }
    load_features(y, tile.padded, several);
    if (weight > 0) feature_delta_.clear();
    for (Index first = 0, end = 0; first < tile.count; first = end) {
      stop_if_cancelled();
      const CategoryRange own = range(order_[first]);
      const Index limit = std::min(tile.count, first / kStep * kStep + span_);
      end = several ? first + 1 : limit;
      while (end < limit && range(order_[end]) == own) ++end;
      run_span(tile, {own, first, end}, weight, r);
    }
    if (weight > 0) store_y_delta(y_delta, tile.padded, several);
  }

  // Turns the gradient by the factors into that by the weights, after the last tile.
  void finish_gradient() {
    const float* by_constant = gradient_ + 2 * latents_ * categories_;
    for (Index first = latents_ * categories_; first < 2 * latents_ * categories_;
         first += categories_) {
      for (Index k = 0; k < categories_; ++k)
        gradient_[first + k] = by_constant[k] + factors_[first + k] * gradient_[first + k];
    }
  }

 private:
  using Floats = Vec<float>;
  static constexpr Index kStep = kLanes<float>;

  // Neighbouring samples, in `order_`, that have the same categories.
  struct Span {
    CategoryRange range;
    Index first;
    Index end;
  };

  // The samples whose logits are held at once, which should fit the cache.
  static Index span_for(Index categories, Index most_samples) {
    constexpr Index kMostLogits = Index{1} << 16;
    return std::min(round_up(divide_up(kMostLogits, categories), kPerLine<float>), most_samples);
  }

  // For x ≤ 88, within 3e-7 + 1e-7·|x|, and about 1e-38 where that would underflow. Highway's own
  // takes twice as long, for cases that do not arise.
  static HWY_INLINE Floats exponential(Floats x) {
    const Floats power = hn::Max(x, splat(-87.0F)) * splat(std::numbers::log2e_v<float>);
    const Vec<std::int32_t> whole = hn::NearestInt(power);
    const Floats rest = power - hn::ConvertTo(Tag<float>(), whole);
    // A Chebyshev interpolant of 2ʳ on [−½, ½].
    Floats value = splat(0.00133908634F);
#pragma GCC unroll 5
    for (const float coefficient :
         {0.00967603192F, 0.0555035711F, 0.240221075F, 0.693147188F, 1.00000008F})
      value = hn::MulAdd(value, rest, splat(coefficient));
    return hn::BitCast(Tag<float>(),
                       hn::BitCast(Tag<std::int32_t>(), value) + hn::ShiftLeft<23>(whole));
  }

  Index terms() const {
    return 2 * latents_ + 1;
  }

  void load_features(Rows<float> y, Index padded, bool ordered) {
    for (Index i = 0; i < latents_; ++i) {
      float* h = features_.row(i);
      for (Index n = 0; n < padded && ordered; ++n) h[n] = y[i][order_[n]];
      for (Index n = 0; n < padded; n += kStep) {
        const Floats value = load((ordered ? h : y[i]) + n);
        store(h + n, value);
        store(features_.row(latents_ + i) + n, hn::Abs(value));
      }
    }
  }

  void store_y_delta(Rows<float> y_delta, Index padded, bool ordered) {
    const Floats zero = splat(0.0F);
    for (Index i = 0; i < latents_; ++i) {
      float* by_h = feature_delta_.row(i);
      for (Index n = 0; n < padded; n += kStep) {
        const Floats h = load(features_.row(i) + n);
        const Floats by_size = load(feature_delta_.row(latents_ + i) + n);
        store((ordered ? by_h : y_delta[i]) + n, load(by_h + n) +
                                                     hn::IfThenElseZero(h > zero, by_size) -
                                                     hn::IfThenElseZero(h < zero, by_size));
      }
      for (Index n = 0; n < padded && ordered; ++n) y_delta[i][order_[n]] = by_h[n];
    }
  }

  // It works on the whole vectors around the span, where other lanes get a gradient of 0.
  void run_span(const SoftmaxTile& tile, const Span& span, float weight, float* r) {
    const Index start = span.first / kStep * kStep;
    const Index length = round_up(span.end, kStep) - start;
    const Index count = span.range.count;
    const Strided<float> factors{&factors_[span.range.first], categories_};
    const Rows<float> features{features_.data() + start, features_.stride()};
    const Rows<float> logits = rows_of(logits_);
    const auto logit = [&](Index pair, Index n) -> float& {
      return logits[tile.categories[pair] - span.range.first][n - start];
    };
    multiply(count, length, terms(), factors.transposed(), features, logits);
    for (Index n = span.first; n < span.end; ++n) {
      for (const Index pair : {Index{order_[n]}, tile.padded + order_[n]}) r[pair] = logit(pair, n);
    }
    for (Index n = 0; n < length; n += kStep) {
      const Floats place = hn::Iota(Tag<float>(), start + n);
      const auto inside =
          hn::And(place >= splat<float>(span.first), place < splat<float>(span.end));
      normalise(n, tile.priors.logs.subspan(span.range.priors, count),
                hn::IfThenElseZero(inside, splat(weight)));
    }
    for (Index n = span.first; n < span.end; ++n) {
      for (const Index pair : {Index{order_[n]}, tile.padded + order_[n]})
        r[pair] -= normalisers_[n - start];
      logit(order_[n], n) -= weight;
    }
    if (weight == 0) return;
    add_dots(terms(), count, length, features, logits, {gradient_ + span.range.first, categories_});
    multiply_add(2 * latents_, length, count, factors, logits,
                 {feature_delta_.data() + start, feature_delta_.stride()});
  }

  // Replaces a vector of samples' z by `weights` times their probabilities, and keeps the logarithm
  // of the sum.
  HWY_INLINE void normalise(Index n, std::span<const float> log_priors, Floats weights) {
    const Rows<float> z{logits_.data() + n, logits_.stride()};
    const Index count = std::ssize(log_priors);
    Floats largest = splat(-HUGE_VALF);
    for (Index k = 0; k < count; ++k) largest = hn::Max(largest, load(z[k]) + splat(log_priors[k]));
    Floats total = splat(0.0F);
    for (Index k = 0; k < count; ++k) {
      const Floats term = exponential(load(z[k]) + splat(log_priors[k]) - largest);
      store(z[k], term);
      total += term;
    }
    store(&normalisers_[n], largest + hn::Log(Tag<float>(), total));
    const Floats scale = weights / total;
    for (Index k = 0; k < count; ++k) store(z[k], load(z[k]) * scale);
  }

  Index latents_;
  Index categories_;
  const float* weights_;
  float* gradient_;
  Index span_;
  Buffer<float> factors_;  // terms × categories
  Buffer<float> features_;
  Buffer<float> feature_delta_;
  Buffer<float> logits_;
  Buffer<float> normalisers_;
  std::vector<std::int32_t> order_;  // the sample in each column of the features
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
