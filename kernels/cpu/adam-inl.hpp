// The update of kernels/shared/adam.hpp.
#if defined(LATENTSWEEP_CPU_ADAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LATENTSWEEP_CPU_ADAM_INL
#undef LATENTSWEEP_CPU_ADAM_INL
#else
#define LATENTSWEEP_CPU_ADAM_INL
#endif

#include <cmath>
#include <span>
#include <vector>

#include "kernels/contrastive.hpp"
#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

class Adam {
 public:
  Adam(const ContrastiveShape& shape, const TrainingPlan& plan, float weight_decay)
      : size_(shape.parameter_count()),
        plan_(plan),
        weight_decay_(weight_decay),
        first_moment_(size_),
        second_moment_(size_) {
    const WeightGroups groups = shape.groups();
    const MlpShape& encoder = groups.encoder;
    std::vector<Index> firsts;
    for (Index layer = 0; layer < encoder.layers(); ++layer)
      firsts.insert(firsts.end(), {encoder.weight_offset(layer), encoder.bias_offset(layer)});
    firsts.insert(firsts.end(),
                  {encoder.parameter_count(), encoder.parameter_count() + groups.tilts});
    // Where the encoder's layers are nothing special, one run takes them with the rest.
    const bool special = weight_decay > 0 || plan.schedule.warm_up_steps > 0;
    for (const Index first : firsts) {
      const WeightGroup group =
          special || first >= encoder.linear_offset() ? groups.of(first) : WeightGroup::plain;
      if (!runs_.empty() && runs_.back().group == group) continue;
      if (!runs_.empty()) runs_.back().end = first;
      runs_.push_back({first, size_, group});
    }
  }

  // Takes step `step`, from 0, and zeroes the gradient for the next in the same pass.
  void update(Index step, float* weights, float* gradient) {
    const auto t = static_cast<double>(step + 1);
    const double second_bias = std::sqrt(1 - std::pow(kAdamBeta2, t));
    const double first_bias = 1 - std::pow(kAdamBeta1, t);
    const RateShares shares = plan_.schedule.at(step);
    const auto epsilon = splat<float>(kAdamEpsilon * second_bias);
    float* first = first_moment_.data();
    float* second = second_moment_.data();
    for (const Run run : runs_) {
      const double own_rate = plan_.learning_rate * shares.of(run.group);
      const auto rate = splat<float>(own_rate * second_bias / first_bias);
      const auto kept =
          splat<float>(run.group == WeightGroup::matrices ? 1 - own_rate * weight_decay_ : 1);
      const auto take = [=](Index i, const auto& put) LATENTSWEEP_INLINED {
        const Vec<float> g = load(gradient + i);
        const Vec<float> m =
            hn::MulAdd(splat<float>(kAdamBeta1), load(first + i), splat<float>(1 - kAdamBeta1) * g);
        const Vec<float> v = hn::MulAdd(splat<float>(kAdamBeta2), load(second + i),
                                        splat<float>(1 - kAdamBeta2) * g * g);
        put(first + i, m);
        put(second + i, v);
        put(weights + i,
            hn::NegMulAdd(rate, m / (hn::Sqrt(v) + epsilon), load(weights + i) * kept));
        put(gradient + i, splat(0.0F));
      };
      Index i = run.first;
      for (; i + kLanes<float> <= run.end; i += kLanes<float>)
        take(i, [](float* to, Vec<float> v) LATENTSWEEP_INLINED { store(to, v); });
      if (i == run.end) continue;
      take(i, [count = run.end - i](float* to, Vec<float> v) LATENTSWEEP_INLINED {
        store(to, hn::IfThenElse(hn::FirstN(Tag<float>(), count), v, load(to)));
      });
    }
  }

  std::span<float> first_moment() const { return {first_moment_.data(), &first_moment_[size_]}; }
  std::span<float> second_moment() const { return {second_moment_.data(), &second_moment_[size_]}; }

 private:
  // Neighbouring weights of one group.
  struct Run {
    Index first;
    Index end;
    WeightGroup group;
  };

  Index size_;
  TrainingPlan plan_;
  double weight_decay_;
  std::vector<Run> runs_;
  Buffer<float> first_moment_;
  Buffer<float> second_moment_;
};

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
