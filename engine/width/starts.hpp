// The weights that training starts from.
#pragma once

#include <tuple>
#include <vector>

#include "engine/width/trial_data.hpp"

namespace latentsweep::engine {

// Every layer's weights and biases are uniform within ±1/√fan-in, and so is a linear path. Beside
// one, the last layer is 0, so that h starts linear. A softmax head is nearly 0.
std::vector<float> initial_weights(const kernels::ContrastiveShape& shape, RandomStream random);

// FastICA's unmixing of a trial's rows. It does not depend on the network, so a study keeps one of
// these for all its widths.
class IcaStarts {
 public:
  explicit IcaStarts(const kernels::ContrastiveShape& shape)
      : known_(kMostKept / (shape.features + 1) / shape.latents) {}

  // Makes it the linear path of these weights. Any number of threads may call this.
  void apply(const kernels::ContrastiveShape& shape, const Observations& rows, TrialId trial,
             Index restart, std::span<float> weights) const;

 private:
  static constexpr Index kMostKept = 1 << 22;  // numbers

  Shared<std::tuple<std::uint64_t, Index, Index, Index>, Matrix> known_;
};

}  // namespace latentsweep::engine
