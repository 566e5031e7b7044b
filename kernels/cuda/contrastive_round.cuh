// The parts of a round that the fused and the wide kernels share: rows, inputs, the loss and Adam.
#pragma once

#include "kernels/cuda/contrastive_pass.hpp"
#include "kernels/cuda/device.cuh"

namespace latentsweep::kernels::cuda {

__device__ __forceinline__ float4& quad(float* first) {
  return *reinterpret_cast<float4*>(first);
}

// sum += scale · value
__device__ __forceinline__ void add_scaled(float4& sum, float scale, const float4& value) {
  sum.x += scale * value.x;
  sum.y += scale * value.y;
  sum.z += scale * value.z;
  sum.w += scale * value.w;
}

__device__ __forceinline__ void add_dot(float& sum, const float4& a, const float4& b) {
  sum += a.x * b.x;
  sum += a.y * b.y;
  sum += a.z * b.z;
  sum += a.w * b.w;
}

// NaN passes through, so that it reaches the loss.
__device__ __forceinline__ float activate(Activation activation, float input) {
  if (activation == Activation::tanh) return tanhf(input);
  if (input < 0) return activation == Activation::relu ? 0.0F : kLeakySlope * input;
  return input;
}

__device__ __forceinline__ float4 activate(Activation activation, const float4& input) {
  return {activate(activation, input.x), activate(activation, input.y),
          activate(activation, input.z), activate(activation, input.w)};
}

// The loss's slope with respect to a unit's input, from that with respect to its output.
__device__ __forceinline__ float through_unit(Activation activation, float output, float slope) {
  if (activation == Activation::tanh) return slope * (1 - output * output);
  if (output > 0) return slope;
  return activation == Activation::relu ? 0.0F : kLeakySlope * slope;
}

// How many gradients of the whole batch lie one after another, to be added up, for each network.
struct GradientCopies {
  int encoder = 1;
  int scorer = 1;
};

// One trial's share of a pass.
class Trial {
 public:
  __device__ Trial(const Pass& pass, Index trial)
      : pass_(pass),
        set_(pass.sets[trial]),
        trial_(trial),
        sampled_(pass.sampled + trial * pass.slots) {}

  __device__ const RowSet& set() const { return set_; }
  __device__ Index row(Index slot) const { return sampled_[slot].row; }
  __device__ float* inputs(Index slot) const {
    return pass_.inputs + (trial_ * pass_.slots + slot) * pass_.layout.encoder.dense.inputs;
  }
  __device__ float* encoded(Index slot) const {
    return pass_.encoded + (trial_ * pass_.slots + slot) * pass_.layout.encoder.dense.outputs;
  }
  __device__ float* score(Index latent, Index pair) const {
    return pass_.scores +
           ((trial_ * pass_.layout.shape.latents + latent) * 2 * pass_.slots + pair) * kQuad;
  }

  __device__ bool finished(const TrialState& state) const {
    return pass_.training ? state.diverged : state.rounds * pass_.slots >= set_.rows;
  }

  __device__ void fill_slot(Index round, Index slot) const {
    if (pass_.training) {
      sampled_[slot] = sample_pair(set_.key, round, slot, set_.rows, set_.partners);
    } else {
      const Index next = round * pass_.slots + slot;
      const auto row = static_cast<std::int32_t>(next < set_.rows ? next : -1);
      sampled_[slot] = {row, row};
    }
  }

  // Four of a filled slot's inputs, from `column`. Those of an empty slot are 0, or category 0.
  __device__ void gather_inputs(Index round, Index slot, Index column) const {
    const Index left = row(slot) < 0 ? 0 : pass_.layout.shape.features - column;
    const auto x = [&](int k) {
      return k < left ? set_.x[row(slot) * pass_.layout.shape.features + column + k] : 0.0F;
    };
    float* own = inputs(slot) + column;
    quad(own) = {x(0), x(1), x(2), x(3)};
    const float deviation = set_.regularisation.input_noise;
    if (!pass_.training || deviation == 0) return;
#pragma unroll 1
    for (int k = 0; k < kQuad && k < left; k += 2) {
      const NoiseDraw draw = sample_noise(set_.key, round, slot, (column + k) / 2);
      const float length = deviation * sqrtf(-2 * logf(draw.radius));
      own[k] += length * cospif(2 * draw.turn);
      if (k + 1 < left) own[k + 1] += length * sinpif(2 * draw.turn);
    }
  }
  // By one thread.
  __device__ void fill_and_gather(Index round, Index slot) const {
    fill_slot(round, slot);
#pragma unroll 1
    for (Index column = 0; column < pass_.layout.encoder.dense.inputs; column += kQuad)
      gather_inputs(round, slot, column);
  }

  // Adds four columns of the linear path to `sum`. `x(k)` gives four inputs from k.
  template <class Inputs>
  __device__ __forceinline__ void add_linear_path(float4& sum, int column, Inputs x) const {
    const MlpShape& net = pass_.layout.encoder.dense;
    float* weights =
        pass_.weights + pass_.layout.encoder_offset(trial_) + net.linear_offset() + column;
    if (net.width == 0) sum = quad(weights - net.outputs);  // the biases
#pragma unroll 1
    for (int k = 0; k < net.inputs; k += kQuad, weights += kQuad * net.outputs) {
      const float4 four = x(k);
      add_scaled(sum, four.x, quad(weights));
      add_scaled(sum, four.y, quad(weights + net.outputs));
      add_scaled(sum, four.z, quad(weights + 2 * net.outputs));
      add_scaled(sum, four.w, quad(weights + 3 * net.outputs));
    }
  }

  __device__ float scorer_input(Index latent, Index pair, Index column) const {
    const ContrastiveShape& shape = pass_.layout.shape;
    const Index row = aux_row(pair);
    if (row < 0) return 0;
    if (column == 0) return encoded(pair / 2)[latent];
    if (shape.categorical || column > shape.aux) return 0;
    return set_.values[pair % 2][row * shape.aux + column - 1];
  }
  __device__ int category(Index pair) const {
    const Index row = aux_row(pair);
    return row >= 0 ? set_.categories[pair % 2][row] : 0;
  }

  // Sums the scorers' outputs to r, replaces them by ∂loss/∂r, and returns the pair's loss. With
  // z = −d·r, that is max(z, 0) + log1p(exp(−|z|)), which cannot overflow.
  __device__ float pair_loss(Index pair) const {
    const Index latents = pass_.layout.shape.latents;
    const Index row = sampled_[pair / 2].row;
    float loss = 0;
    float slope = 0;
    if (row >= 0) {
      float r = 0;
#pragma unroll 1
      for (Index latent = 0; latent < latents; ++latent) r += *score(latent, pair);
      const float sign = pair % 2 == 0 ? -1.0F : 1.0F;
      const float z = sign * r;
      const float tail = expf(-fabsf(z));
      loss = fmaxf(z, 0) + log1pf(tail);
      slope = sign * (z > 0 ? 1 : tail) / ((1 + tail) * static_cast<float>(pairs()));
      if (!pass_.training) record(row, pair, r);
    }
#pragma unroll 1
    for (Index latent = 0; latent < latents; ++latent) quad(score(latent, pair)) = {slope, 0, 0, 0};
    return loss;
  }

  // Those that the loss is the mean of.
  __device__ Index pairs() const {
    return Index{2} * (pass_.training ? pass_.slots : set_.rows);
  }

  // Of an evaluation.
  __device__ void record(Index row, Index pair, float r) const {
    const Index latents = pass_.layout.shape.latents;
    set_.r[pair % 2][row] = r;
#pragma unroll 1
    for (Index latent = pair % 2; latent < latents; latent += 2) {
      set_.y[row * latents + latent] = encoded(pair / 2)[latent];
    }
  }

  // By a whole block, each thread with the sum of its pairs' losses.
  __device__ void count_round(TrialState& state, double own_losses) const {
    const double loss = block_sum(own_losses) / static_cast<double>(pairs());
    state.loss_sum += loss;
    state.diverged = pass_.training && !std::isfinite(loss);
    if (!state.diverged) ++state.rounds;
  }

  // By a whole block. Returns this thread's share of the pairs' losses.
  __device__ double pair_losses() const {
    double losses = 0;
    for (Index pair = threadIdx.x; pair < Index{2} * pass_.slots; pair += blockDim.x) {
      losses += pair_loss(pair);
    }
    return losses;
  }

  // Adam's step number `step`, on every `stride`th float4 of the trial's model from `first`.
  __device__ void update(Index step, Index first, Index stride, GradientCopies copies = {}) const {
    update(
        step, first, stride, [](Index, const float4&) {}, copies);
  }
  // `updated` is told the position and the new value of each.
  template <class Updated>
  __device__ void update(Index step, Index first, Index stride, Updated updated,
                         GradientCopies copies = {}) const {
    const ModelLayout& layout = pass_.layout;
    // 1 − βᵗ, without cancellation at small t.
    const auto steps = static_cast<float>(step);
    const float first_unbias = 1 / -expm1f(steps * log1pf(-kFirstDecay));
    const RateShares shares = pass_.schedule.at(step - 1);
    const float unbias = 1 / -expm1f(steps * log1pf(-kSecondDecay));
    const Index encoder_size = layout.encoder.size();
    const Index encoder = layout.encoder_offset(trial_);
    const Index scorers = layout.scorer_offset(trial_, 0) - encoder_size;
    for (Index i = first * kQuad; i < layout.model_size(); i += stride * kQuad) {
      const Index at = i + (i < encoder_size ? encoder : scorers);
      float4 g = quad(pass_.gradient + at);
      for (int copy = 1; copy < (i < encoder_size ? copies.encoder : copies.scorer); ++copy) {
        add_scaled(g, 1, quad(pass_.gradient + copy * layout.batch_size() + at));
      }
      float4 m = quad(pass_.first_moment + at);
      float4 v = quad(pass_.second_moment + at);
      float4 w = quad(pass_.weights + at);
      const WeightGroup group = layout.groups().of(i);
      float rate = pass_.learning_rate * shares.of(group);
      if (group == WeightGroup::matrices)
        add_scaled(w, -rate * set_.regularisation.weight_decay, float4{w});
      rate *= first_unbias;
      adam(g.x, m.x, v.x, w.x, rate, unbias);
      adam(g.y, m.y, v.y, w.y, rate, unbias);
      adam(g.z, m.z, v.z, w.z, rate, unbias);
      adam(g.w, m.w, v.w, w.w, rate, unbias);
      quad(pass_.first_moment + at) = m;
      quad(pass_.second_moment + at) = v;
      quad(pass_.weights + at) = w;
      updated(at, w);
    }
  }

 private:
  static constexpr float kFirstDecay = static_cast<float>(1 - kAdamBeta1);
  static constexpr float kSecondDecay = static_cast<float>(1 - kAdamBeta2);

  static __device__ void adam(float g, float& m, float& v, float& w, float rate, float unbias) {
    m = (1 - kFirstDecay) * m + kFirstDecay * g;
    v = (1 - kSecondDecay) * v + kSecondDecay * g * g;
    w -= rate * (m / (sqrtf(v * unbias) + static_cast<float>(kAdamEpsilon)));
  }

  // The row that lends its u to a pair, or −1.
  __device__ Index aux_row(Index pair) const {
    if (pair / 2 >= pass_.slots) return -1;
    return pair % 2 == 0 ? sampled_[pair / 2].row : sampled_[pair / 2].partner;
  }

  const Pass& pass_;
  const RowSet& set_;
  Index trial_;
  SampledPair* sampled_;
};

}  // namespace latentsweep::kernels::cuda
