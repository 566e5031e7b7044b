// Contrastive training of a batch of models r(x, u), in float32: an encoder h, and a head on it.
//
// B rows give B true pairs (d = 1) and B shuffled pairs (d = −1). The loss is the mean of
// log(1 + exp(−d·r)) over all 2B. A training step samples rows (sampling.hpp), runs the model
// forward and backward (mlp.hpp) and applies Adam (adam.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shared/adam.hpp"
#include "kernels/shared/mlp.hpp"
#include "kernels/shared/sampling.hpp"

namespace latentsweep::kernels {

enum class Head {
  // r = Σᵢ φᵢ(hᵢ, u), trained on the loss. A scorer φᵢ takes hᵢ, then u, one-hot if it is a
  // category.
  phi,
  // For a categorical u: z(u) = c(u) + Σᵢ [aᵢ(u) − exp(aᵢ(u))·|hᵢ| + mᵢ(u)·hᵢ], and
  // r = z(u) − log Σᵥ p(v)·exp z(v). It is trained on the cross-entropy of u, which but for a
  // constant is the true pairs' mean −r. The slope of |h| at 0 is 0.
  softmax,
};

enum class EncoderParts { network, network_and_linear, linear };

// A model's weights are the encoder's, and then either each scorer's, or the softmax head's m and
// a, as latents × categories, and its c.
struct ContrastiveShape {
  Index features = 0;  // columns of x
  Index latents = 0;
  Index aux = 0;  // columns of a continuous u, or the number of categories
  bool categorical = false;
  Index width = 0;
  Index depth = 0;
  Activation activation = Activation::relu;
  EncoderParts parts = EncoderParts::network;
  Head head = Head::phi;

  LATENTSWEEP_PORTABLE constexpr MlpShape encoder() const {
    return {features,   parts == EncoderParts::linear ? 0 : width,
            depth,      latents,
            activation, parts != EncoderParts::network};
  }
  LATENTSWEEP_PORTABLE constexpr MlpShape scorer() const {
    return {1 + aux, width, depth, 1, activation};
  }
  LATENTSWEEP_PORTABLE constexpr Index scorer_offset(Index latent) const {
    return encoder().parameter_count() + latent * scorer().parameter_count();
  }
  LATENTSWEEP_PORTABLE constexpr Index scorers() const { return head == Head::phi ? latents : 0; }
  LATENTSWEEP_PORTABLE constexpr WeightGroups groups() const {
    const Index categories = head == Head::softmax ? aux : 0;
    return {encoder(), latents * categories, (2 * latents + 1) * categories};
  }
  LATENTSWEEP_PORTABLE constexpr Index parameter_count() const {
    return scorer_offset(scorers()) + groups().head;
  }
};

// u for a set of rows. The shape says which member is used.
struct AuxRows {
  std::span<const float> values;             // rows × aux
  std::span<const std::int32_t> categories;  // each in [0, aux)
};

// The categories that the softmax runs over for a row: those of its recording. The u of both its
// pairs is among them.
struct CategoryRange {
  std::int32_t first = 0;
  std::int32_t count = 0;
  std::int32_t priors = 0;  // where their log p(v) start

  bool operator==(const CategoryRange&) const = default;
};

// What the softmax head needs beside u.
struct Priors {
  std::span<const CategoryRange> ranges = {};  // one for each row, or one for them all
  std::span<const float> logs = {};            // may be −∞, but not throughout a range

  const CategoryRange& of(Index row) const { return ranges[ranges.size() > 1 ? row : 0]; }
};

struct Regularisation {
  float weight_decay = 0;
  float input_noise = 0;  // the s.d. of what each step adds to x afresh
};

// One model with its training rows. Problems of a batch may differ in their number of rows. The
// weights are copied; the other spans must outlive the batch.
struct ContrastiveProblem {
  std::span<const float> x;  // rows × features
  AuxRows u;
  std::span<const PartnerRange> partners;  // one for each row; empty for "any row"
  std::span<const float> weights;          // where training starts
  PhiloxKey sampling_key;
  Priors priors = {};
  Regularisation regularisation = {};
};

struct TrainingPlan {
  Index batch = 0;  // rows a step
  double learning_rate = 0;
  Precision precision = Precision::fp32;
  RateSchedule schedule = {};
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
  Priors priors = {};
};

struct ContrastiveEvaluation {
  double loss = 0;
  std::vector<float> y;  // h(x), rows × latents
  std::vector<float> r_positive;
  std::vector<float> r_negative;
  std::vector<float> gradient;  // of what the head trains on, laid out as the weights, if asked for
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
