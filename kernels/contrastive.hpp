// Contrastive training of a batch of networks r(x, u) = Σᵢ φᵢ(hᵢ(x), u), in float32.
//
// B rows give B true pairs (d = 1) and B shuffled pairs (d = −1). The loss is the mean of
// log(1 + exp(−d·r)) over all 2B. A training step samples rows (sampling.hpp), runs the networks
// forward and backward (mlp.hpp) and applies Adam (adam.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shared/mlp.hpp"
#include "kernels/shared/sampling.hpp"

namespace latentsweep::kernels {

// A model's weights are those of the encoder h, then those of each scorer φᵢ. A scorer's input is
// hᵢ(x), then u; a categorical u counts as one-hot.
struct ContrastiveShape {
  Index features = 0;  // columns of x
  Index latents = 0;
  Index aux = 0;  // columns of a continuous u, or the number of categories
  bool categorical = false;
  Index width = 0;
  Index depth = 0;
  Activation activation = Activation::relu;

  LATENTSWEEP_PORTABLE constexpr MlpShape encoder() const {
    return {features, width, depth, latents, activation};
  }
  LATENTSWEEP_PORTABLE constexpr MlpShape scorer() const {
    return {1 + aux, width, depth, 1, activation};
  }
  LATENTSWEEP_PORTABLE constexpr Index scorer_offset(Index latent) const {
    return encoder().parameter_count() + latent * scorer().parameter_count();
  }
  LATENTSWEEP_PORTABLE constexpr Index parameter_count() const { return scorer_offset(latents); }
};

// u for a set of rows. The shape says which member is used.
struct AuxRows {
  std::span<const float> values;             // rows × aux
  std::span<const std::int32_t> categories;  // each in [0, aux)
};

// One model with its training rows. Problems of a batch may differ in their number of rows. The
// weights are copied; the other spans must outlive the batch.
struct ContrastiveProblem {
  std::span<const float> x;  // rows × features
  AuxRows u;
  std::span<const PartnerRange> partners;  // one for each row; empty for "any row"
  std::span<const float> weights;          // where training starts
  PhiloxKey sampling_key;
};

struct TrainingPlan {
  Index batch = 0;  // rows a step
  double learning_rate = 0;
  Precision precision = Precision::fp32;
};

struct TrainingProgress {
  Index steps = 0;  // completed
  double loss = 0;  // mean over the steps of the latest `train` call, each before its update
  // Set once a step's loss, or a weight at the end of a `train` call, is not finite. The problem
  // then trains no further, and the others go on.
  bool diverged = false;
};

// Rows to evaluate a model on, with both pairs of each spelt out.
struct PairSet {
  std::span<const float> x;
  AuxRows positive;
  AuxRows negative;
};

struct ContrastiveEvaluation {
  double loss = 0;
  std::vector<float> y;  // h(x), rows × latents
  std::vector<float> r_positive;
  std::vector<float> r_negative;
  std::vector<float> gradient;  // of the loss, laid out as the weights; empty unless asked for
};

enum class Gradient { skip, compute };

// Weights, data and Adam's state stay on the back end's device between calls. One thread at a time
// may use a batch; different batches run side by side.
class ContrastiveBatch {
 public:
  virtual ~ContrastiveBatch() = default;

  // Trains every problem `steps` further. How steps are cut into calls never changes the weights.
  virtual std::vector<TrainingProgress> train(Index steps) = 0;

  // Evaluates problem k on `pairs[k]`, which has at least one row, through the arithmetic that
  // training uses. Scratch memory does not grow with the number of rows.
  virtual std::vector<ContrastiveEvaluation> evaluate(std::span<const PairSet> pairs,
                                                      Gradient gradient) = 0;

  virtual std::vector<float> weights(Index problem) = 0;

  // All that training has changed. Only the same build and back end can restore it, in a batch of
  // the same shape and plan, and training then goes on as if it had never stopped.
  virtual std::vector<std::byte> save(Index problem) = 0;
  virtual void restore(Index problem, std::span<const std::byte> saved) = 0;
};

}  // namespace latentsweep::kernels
