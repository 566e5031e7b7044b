// The softmax head of one trial, by a whole block, from global memory. Every sum is one thread's,
// so the size of the block changes no bit.
#pragma once

#include "kernels/cuda/contrastive_round.cuh"

namespace latentsweep::kernels::cuda {

class SoftmaxHead {
 public:
  __device__ __forceinline__ SoftmaxHead(const Pass& pass, Index trial)
      : pass_(pass),
        trial_(pass, trial),
        offset_(pass.layout.encoder_offset(trial) + pass.layout.encoder.table_offset()),
        scratch_(pass.head_scratch + trial * plan().size),
        columns_(static_cast<int>(pass.layout.encoder.dense.outputs)) {}

  // Takes h from `Pass::encoded`, and going backward replaces it by the slopes and gives the head's
  // gradient. Returns this thread's share of the pairs' losses, after a barrier.
  __device__ __forceinline__ double run() const {
    const int categories = static_cast<int>(pass_.layout.shape.aux);
#pragma unroll 1
    for (int u = threadIdx.x; u < categories; u += blockDim.x) tabulate(u);
    __syncthreads();
    double losses = 0;
#pragma unroll 1
    for (int slot = threadIdx.x; slot < pass_.slots; slot += blockDim.x) {
      if (trial_.row(slot) >= 0) losses += score(slot);
      if (pass_.backward) give_slopes(slot);
    }
    __syncthreads();
#pragma unroll 1
    for (int at = threadIdx.x * kQuad; pass_.backward && at < categories * columns_;
         at += blockDim.x * kQuad)
      give_gradient(at / columns_, at % columns_);
    __syncthreads();
    return losses;
  }

 private:
  static __device__ __forceinline__ float4 sizes(const float4& h) {
    return {fabsf(h.x), fabsf(h.y), fabsf(h.z), fabsf(h.w)};
  }
  // value times the slope of |h|
  static __device__ __forceinline__ float by_sign(float h, float value) {
    return h > 0 ? value : (h < 0 ? -value : 0);
  }

  __device__ HeadScratch plan() const {
    return {pass_.layout, pass_.slots};
  }
  __device__ float* tilts(int u) const {
    return pass_.weights + offset_ + Index{u} * columns_;
  }
  __device__ float* scales(int u) const {
    return scratch_ + Index{u} * columns_;
  }
  __device__ float* kept_h(int slot) const {
    return scratch_ + plan().h + Index{slot} * columns_;
  }
  __device__ float& delta(int k, int slot) const {
    return scratch_[plan().deltas + Index{k} * pass_.slots + slot];
  }

  // An empty slot has no categories.
  __device__ CategoryRange range(int slot) const {
    const Index row = trial_.row(slot);
    return row < 0 ? CategoryRange{} : trial_.set().ranges[trial_.set().ranges_by_row ? row : 0];
  }

  __device__ __forceinline__ void tabulate(int u) const {
    const Index part = pass_.layout.tilts();
    float constant = pass_.weights[offset_ + 2 * part + u];
#pragma unroll 1
    for (int i = 0; i < columns_; ++i) {
      const float a = tilts(u)[part + i];
      constant += a;
      scales(u)[i] = expf(a);
    }
    scratch_[plan().constants + u] = constant;
  }

  __device__ __forceinline__ float logit(int u, float* h) const {
    float rise = scratch_[plan().constants + u];
    float fall = 0;
#pragma unroll 1
    for (int i = 0; i < columns_; i += kQuad) {
      const float4 four = quad(h + i);
      add_dot(rise, four, quad(tilts(u) + i));
      add_dot(fall, sizes(four), quad(scales(u) + i));
    }
    return rise - fall;
  }

  // Returns the losses of a slot's two pairs, and leaves the slopes at its logits.
  __device__ __forceinline__ float score(int slot) const {
    const CategoryRange own = range(slot);
    float* h = trial_.encoded(slot);
    float largest = -INFINITY;
#pragma unroll 1
    for (int k = 0; k < own.count; ++k) {
      const float z = logit(own.first + k, h) + trial_.set().log_priors[own.priors + k];
      delta(k, slot) = z;
      largest = fmaxf(largest, z);
    }
    float total = 0;
#pragma unroll 1
    for (int k = 0; k < own.count; ++k) total += delta(k, slot) = expf(delta(k, slot) - largest);
    float losses = 0;
#pragma unroll 1
    for (int pair = 2 * slot; pair < 2 * slot + 2; ++pair) {
      const float r = logit(trial_.category(pair), h) - largest - logf(total);
      losses += fmaxf(pair % 2 == 0 ? -r : r, 0) + log1pf(expf(-fabsf(r)));
      if (!pass_.training) trial_.record(trial_.row(slot), pair, r);
    }
    const float weight = 2 / static_cast<float>(trial_.pairs());
    const int truth = trial_.category(2 * Index{slot}) - own.first;
#pragma unroll 1
    for (int k = 0; k < own.count && pass_.backward; ++k)
      delta(k, slot) = weight * (delta(k, slot) / total - (k == truth ? 1.0F : 0.0F));
    return losses;
  }

  __device__ __forceinline__ void give_slopes(int slot) const {
    const CategoryRange own = range(slot);
#pragma unroll 1
    for (int i = 0; i < columns_; i += kQuad) {
      float4 rise{};
      float4 fall{};
#pragma unroll 2
      for (int k = 0; k < own.count; ++k) {
        add_scaled(rise, delta(k, slot), quad(tilts(own.first + k) + i));
        add_scaled(fall, delta(k, slot), quad(scales(own.first + k) + i));
      }
      const float4 h = quad(kept_h(slot) + i) = quad(trial_.encoded(slot) + i);
      quad(trial_.encoded(slot) + i) = {
          rise.x - by_sign(h.x, fall.x), rise.y - by_sign(h.y, fall.y),
          rise.z - by_sign(h.z, fall.z), rise.w - by_sign(h.w, fall.w)};
    }
  }

  // Of one category's weights for four latents, from `first`.
  __device__ __forceinline__ void give_gradient(int u, int first) const {
    float4 by_tilt{};
    float4 by_size{};
    float total = 0;
#pragma unroll 2
    for (int slot = 0; slot < pass_.slots; ++slot) {
      const CategoryRange own = range(slot);
      if (u < own.first || u >= own.first + own.count) continue;
      const float slope = delta(u - own.first, slot);
      const float4 h = quad(kept_h(slot) + first);
      add_scaled(by_tilt, slope, h);
      add_scaled(by_size, slope, sizes(h));
      total += slope;
    }
    const Index part = pass_.layout.tilts();
    const auto give = [&](Index at, float value) {
      float& gradient = pass_.gradient[offset_ + at];
      gradient = pass_.training ? value : gradient + value;
    };
    // A padded latent's a must stay 0, as it is added to c.
    const auto give_latent = [&](int i, float tilt, float size) {
      if (i >= pass_.layout.shape.latents) return;
      give(Index{u} * columns_ + i, tilt);
      give(part + Index{u} * columns_ + i, total - scales(u)[i] * size);
    };
    give_latent(first, by_tilt.x, by_size.x);
    give_latent(first + 1, by_tilt.y, by_size.y);
    give_latent(first + 2, by_tilt.z, by_size.z);
    give_latent(first + 3, by_tilt.w, by_size.w);
    if (first == 0) give(2 * part + u, total);
  }

  const Pass& pass_;
  Trial trial_;
  Index offset_;  // of the head's weights
  float* scratch_;
  int columns_;  // the padded latents
};

// A block for each trial: either head's loss and slopes, and the round's count.
static __global__ void __launch_bounds__(kBlock, 1) take_losses(const Pass pass) {
  TrialState state = pass.states[blockIdx.x];
  if (state.diverged) return;
  const Trial trial(pass, blockIdx.x);
  trial.count_round(state, pass.layout.shape.head == Head::softmax
                               ? SoftmaxHead(pass, blockIdx.x).run()
                               : trial.pair_losses());
  if (threadIdx.x == 0) pass.states[blockIdx.x] = state;
}

}  // namespace latentsweep::kernels::cuda
