// AdamW (Kingma and Ba, 2015; Loshchilov and Hutter, 2019), with the usual constants. At step t,
// from 1:
//   m ← β₁m + (1−β₁)g,   v ← β₂v + (1−β₂)g²,
//   w ← (1 − rate·decay)·w − rate · m/(1−β₁ᵗ) / (√(v/(1−β₂ᵗ)) + ε).
// A weight's rate is the learning rate times its group's share at that step.
#pragma once

#include "kernels/shared/mlp.hpp"

namespace latentsweep::kernels {

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr double kAdamEpsilon = 1e-8;

enum class WeightGroup {
  matrices,       // of the encoder's layers; only these decay
  hidden_biases,  // of the encoder
  plain,          // the linear path, the output biases and every φ
  tilts,          // the softmax head's m, with which a folded component fits as well as a whole one
  head,           // its a and c
};

// How a model's weights fall into groups. The head follows the encoder, and starts with its tilts.
struct WeightGroups {
  MlpShape encoder;
  Index tilts = 0;
  Index head = 0;  // with the tilts

  LATENTSWEEP_PORTABLE WeightGroup of(Index index) const {
    if (index < encoder.bias_offset(encoder.depth)) {
      Index layer = encoder.depth;
      while (index < encoder.weight_offset(layer)) --layer;
      return index < encoder.bias_offset(layer) ? WeightGroup::matrices
                                                : WeightGroup::hidden_biases;
    }
    const Index past = index - encoder.parameter_count();
    if (past < 0 || past >= head) return WeightGroup::plain;
    return past < tilts ? WeightGroup::tilts : WeightGroup::head;
  }
};

// The groups' shares of the learning rate at one step.
struct RateShares {
  float all = 1;
  float layers = 1;  // of that, for the encoder's

  LATENTSWEEP_PORTABLE float of(WeightGroup group) const {
    if (group == WeightGroup::plain) return all;
    if (group == WeightGroup::head) return 3 * all;
    return (group == WeightGroup::tilts ? 0.3F : layers) * all;
  }
};

struct RateSchedule {
  Index cosine_steps = 0;  // in which the rate falls to 0; with none it is constant
  // In which the rate of the encoder's layers rises from 0, so that a linear path settles first.
  Index warm_up_steps = 0;

  // `step` counts from 0.
  LATENTSWEEP_PORTABLE RateShares at(Index step) const {
    RateShares shares;
    if (cosine_steps > 0) {
      // (1 + cos) / 2 as a squared sine, which keeps its digits near the end. The series is good to
      // float32 up to a right angle, and on a card takes fewer registers than sinf.
      const auto left = static_cast<float>(step < cosine_steps ? cosine_steps - step : 0);
      const float angle = 1.57079633F * left / static_cast<float>(cosine_steps);
      float series = 1;
      for (int n = 12; n > 0; n -= 2)
        series = 1 - series * angle * angle * (1 / static_cast<float>(n * (n + 1)));
      shares.all = angle * series * angle * series;
    }
    if (step < warm_up_steps)
      shares.layers = static_cast<float>(step + 1) / static_cast<float>(warm_up_steps);
    return shares;
  }
};

}  // namespace latentsweep::kernels
