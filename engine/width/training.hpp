// Trains a batch of contrastive networks, and evaluates each on its own rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/width/starts.hpp"

namespace latentsweep::engine {

// log(1 + eˣ)
inline double softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

// A network that says r = 0 scores log 2, and an untrained one is close to that.
inline constexpr double kChanceLoss = std::numbers::ln2;

struct TrainingSetup {
  kernels::ContrastiveShape shape;
  kernels::TrainingPlan plan;
  Index steps = 0;
  Index restarts = 1;
  bool encode_untrained = false;
  std::vector<kernels::Regularisation> regularisations = {{}};  // each restart is trained with each
  const IcaStarts* ica = nullptr;  // for a linear path that does not start at random
  bool validates = false;          // and otherwise held-out rows choose among the starts

  Index starts() const { return restarts * std::ssize(regularisations); }
};

// A rough time for one training step on one core.
double step_seconds(const TrainingSetup& setup);

struct Encoded {
  double loss = 0;    // over the paired rows, if there are any
  Matrix components;  // h(x)
  std::vector<float> r_positive;
  std::vector<float> r_negative;
};

struct Checkpoint {
  Index step = 0;
  double train_loss = 0;  // the mean over the steps just before
  std::optional<double> test_loss;
};

struct Components {
  Matrix training;
  Matrix held_out;
};

struct TrainedModel {
  std::optional<Diverged> failure;  // where there is one, the rest means nothing
  Encoded training;
  Encoded held_out;
  std::vector<float> weights;
  std::vector<Checkpoint> curve;
  Components untrained;  // at the first restart's initial weights, if asked for and finite
  bool regularised = false;
  Matrix runner_up;  // the second best restart's held-out components; empty where there is none
};

// For kernels/shared/packing.hpp.
inline auto packed_fields(Encoded& encoded) {
  auto& [loss, components, r_positive, r_negative] = encoded;
  return std::tie(loss, components, r_positive, r_negative);
}

inline auto packed_fields(TrainedModel& model) {
  auto& [failure, training, held_out, weights, curve, untrained, regularised, runner_up] = model;
  return std::tie(failure, training, held_out, weights, curve, untrained.training,
                  untrained.held_out, regularised, runner_up);
}

// Each trial's best start. All starts train in one batch. A snapshot's stage
// is the number of steps done, and later stages are the caller's.
std::vector<TrainedModel> train_models(const kernels::Backend& backend, const TrainingSetup& setup,
                                       std::span<const TrialData> data,
                                       std::span<const TrialId> trials,
                                       const ProgressCallback& progress,
                                       Snapshots* snapshots = nullptr);

}  // namespace latentsweep::engine
