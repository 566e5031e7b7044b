// What a contrastive batch asks of its kernels.
//
// Work goes in rounds. A round fills `slots` slots of each trial with rows, each of which gives a
// true pair (2·slot) and a shuffled one (2·slot + 1). In training a round is a step, and its rows
// are sampled. In evaluation it takes the set's next rows, and slots past the end stay empty.
#pragma once

#include <memory>

#include "kernels/cuda/model_layout.hpp"
#include "kernels/cuda/stream.hpp"

namespace latentsweep::kernels::cuda {

// One trial's rows. Index 0 of a pair of arrays serves true pairs, and index 1 shuffled ones.
struct RowSet {
  const float* x = nullptr;
  const float* values[2] = {};
  const std::int32_t* categories[2] = {};
  const PartnerRange* partners = nullptr;
  const CategoryRange* ranges = nullptr;
  const float* log_priors = nullptr;
  PhiloxKey key;
  Regularisation regularisation;
  std::int32_t rows = 0;
  bool ranges_by_row = false;
  // Where an evaluation leaves h(x) and r.
  float* y = nullptr;
  float* r[2] = {};
};

// The round counter lives on the card, so a round's launches are the same every time.
struct TrialState {
  Index rounds = 0;
  double loss_sum = 0;
  bool diverged = false;
};

// A trial's scratch for the softmax head, in floats from its start.
struct HeadScratch {
  Index scales = 0;     // exp(a), as categories × latents
  Index constants = 0;  // c + Σa
  Index h = 0;          // slots × latents, kept while the slopes replace it
  Index deltas = 0;     // the slopes at the logits: a slot's categories × slots
  Index size = 0;

  LATENTSWEEP_PORTABLE HeadScratch(const ModelLayout& layout, Index slots)
      : constants(layout.tilts()),
        h(constants + round_up(layout.shape.aux, kQuad)),
        deltas(h + slots * layout.encoder.dense.outputs),
        size(round_up(deltas + layout.shape.aux * slots, kQuad)) {}
};

struct Pass {
  ModelLayout layout;
  const RowSet* sets = nullptr;
  TrialState* states = nullptr;

  float* weights = nullptr;
  float* gradient = nullptr;  // replaced by a training round, added to by an evaluating one
  float* first_moment = nullptr;
  float* second_moment = nullptr;

  float* inputs = nullptr;  // trials × slots × features, padded and with their noise
  // The networks' padded outputs. On the way back the loss's slopes overwrite them.
  float* encoded = nullptr;        // trials × slots × latents
  float* scores = nullptr;         // trials × scorers × 2·slots × 4
  SampledPair* sampled = nullptr;  // trials × slots; an empty slot has row −1
  float* head_scratch = nullptr;

  int slots = 0;
  float learning_rate = 0;
  RateSchedule schedule = {};
  bool training = false;
  bool backward = false;
};

class RoundRunner {
 public:
  virtual ~RoundRunner() = default;
  // Queues the rounds, and does not wait for them.
  virtual void run(const Pass& pass, Index rounds) = 0;
};

// The padded width at which the fused kernel can run this shape on this card, or else 0.
Index fused_width(const Card& card, const ContrastiveShape& shape, Precision precision);
// The trials that a multiprocessor trains at once in the fused kernel, or 0 where that cannot run.
Index fused_resident_trials(const Card& card, const ContrastiveShape& shape, Precision precision);
// For training passes that are all alike, of the plan's batch, and any evaluating ones.
std::unique_ptr<RoundRunner> make_fused_runner(const Stream& stream, const ModelLayout& layout,
                                               const TrainingPlan& plan);
Index fused_runner_bytes(const Card& card, const ModelLayout& layout, const TrainingPlan& plan);

// For any shape, and passes of at most `slots` slots. All its training passes must be the same.
std::unique_ptr<RoundRunner> make_wide_runner(const Stream& stream, const ModelLayout& layout,
                                              Index slots, Precision precision);
Index wide_runner_bytes(const Card& card, const ModelLayout& layout, Index slots,
                        Precision precision);

}  // namespace latentsweep::kernels::cuda
