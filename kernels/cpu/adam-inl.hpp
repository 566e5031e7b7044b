// The update of kernels/shared/adam.hpp.
#if defined(LATENTSWEEP_CPU_ADAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_ADAM_INL
#undef LATENTSWEEP_CPU_ADAM_INL
#else
#define LATENTSWEEP_CPU_ADAM_INL
#endif

#include <cmath>
#include <span>

#include "kernels/cpu/vectors-inl.hpp"
#include "kernels/shared/adam.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

class Adam {
 public:
  Adam(Index size, double learning_rate)
      : size_(size), learning_rate_(learning_rate), first_moment_(size), second_moment_(size) {}

  // Takes step `step`, from 0, and zeroes the gradient for the next in the same pass.
  void update(Index step, float* weights, float* gradient) {
    const auto t = static_cast<double>(step + 1);
    const double second_bias = std::sqrt(1 - std::pow(kAdamBeta2, t));
    const auto rate = splat<float>(learning_rate_ * second_bias / (1 - std::pow(kAdamBeta1, t)));
    const auto epsilon = splat<float>(kAdamEpsilon * second_bias);
    float* first = first_moment_.data();
    float* second = second_moment_.data();
    for (Index i = 0, size = size_; i < size; i += kLanes<float>) {
      const Vec<float> g = load(gradient + i);
      const Vec<float> m =
          hn::MulAdd(splat<float>(kAdamBeta1), load(first + i), splat<float>(1 - kAdamBeta1) * g);
      const Vec<float> v = hn::MulAdd(splat<float>(kAdamBeta2), load(second + i),
                                      splat<float>(1 - kAdamBeta2) * g * g);
      store(first + i, m);
      store(second + i, v);
      store(weights + i, hn::NegMulAdd(rate, m / (hn::Sqrt(v) + epsilon), load(weights + i)));
      store(gradient + i, splat(0.0F));
    }
  }

  std::span<float> first_moment() const { return {first_moment_.data(), &first_moment_[size_]}; }
  std::span<float> second_moment() const { return {second_moment_.data(), &second_moment_[size_]}; }

 private:
  Index size_;
  double learning_rate_;
  Buffer<float> first_moment_;
  Buffer<float> second_moment_;
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
