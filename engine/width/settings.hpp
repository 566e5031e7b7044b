// The width study's settings at one grid point; docs/options.md says what each means. One whose
// default is 0 here has none: it follows from the data. Those of the training are the paper's, and
// `with_recipe` gives the tuned ones.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/numerics/scaling.hpp"
#include "kernels/contrastive.hpp"

namespace latentsweep::engine {

enum class SourceModel { tcl, mvcl, segments };
enum class Recipe { tuned, paper };
enum class Start { ica, random };
enum class Schedule { cosine, constant };
enum class Negatives { fresh, fixed };
enum class SplitMethod { blocked, random, ordered, group, none, middle };

struct WidthSettings {
  std::optional<SourceModel> generate = {};
  Recipe recipe = Recipe::paper;
  Index width = 64;
  Index samples = 5000;
  Index latents = 0;
  Index steps = 3000;
  Index depth = 3;
  Index batch = 256;
  double learning_rate = 0.0005;
  kernels::Activation activation = kernels::Activation::relu;
  Negatives negatives = Negatives::fresh;
  Index restarts = 1;
  kernels::Head head = kernels::Head::phi;
  Start start = Start::random;
  Schedule schedule = Schedule::constant;
  std::optional<double> weight_decay = {};
  std::optional<double> input_noise = {};
  kernels::Precision precision = kernels::Precision::automatic;
  Index frames = 0;  // it stays 0 where u is no time frame
  Index mixing_layers = 2;
  SplitMethod split = SplitMethod::blocked;
  Scale scale = Scale::whiten;
  Index probe_points = 0;
  std::vector<double> probe_steps = {0.1};
  double nu = 0;
  double fourth_derivative = 1;
  double delta = 0.05;

  auto operator<=>(const WidthSettings&) const = default;
};

inline WidthSettings with_recipe(Recipe recipe) {
  if (recipe == Recipe::paper) return {};
  return {.recipe = recipe,
          .depth = 2,
          .learning_rate = 0.02,
          .head = kernels::Head::softmax,
          .start = Start::ica,
          .schedule = Schedule::cosine,
          .split = SplitMethod::middle};
}

inline bool tries_regularising(const WidthSettings& settings) {
  return settings.recipe == Recipe::tuned && !settings.weight_decay && !settings.input_noise;
}

// What each restart is trained with, once for each. Real recordings overfit without input noise,
// and it blurs what clean data could show, so the tuned recipe tries both. Clean data needs a decay
// that grows with the width and falls with the rows.
inline std::vector<kernels::Regularisation> regularisations(const WidthSettings& settings) {
  if (tries_regularising(settings)) {
    const float light = std::min(25.0F * settings.width / settings.samples, 3.0F);
    return {{.weight_decay = light}, {.weight_decay = 1, .input_noise = 0.75}};
  }
  return {{static_cast<float>(settings.weight_decay.value_or(0)),
           static_cast<float>(settings.input_noise.value_or(0))}};
}

// Whether a trial chooses among its starts on a part of its training rows.
inline bool validates(const WidthSettings& settings) {
  return settings.recipe == Recipe::tuned &&
         (settings.restarts > 1 || tries_regularising(settings));
}

// What may be wrong with a trial.

struct Diverged {
  enum class Sign { not_finite, outputs_not_finite, absurd_loss };
  Sign sign = Sign::not_finite;
  Index step = 0;  // by which it showed
  double loss = 0;
  double learning_rate = 0;
};

struct LearntNothing {
  double loss = 0;
};

struct FewProbesConverged {
  double share = 0;
  double step = 0;
};

// The probed rows vary in fewer directions than h has components.
struct RankTooLow {
  bool between_trials = false;
};

// The scores that the answer goes by.
inline constexpr const char* kTrainLoss = "train_loss";
inline constexpr const char* kTestLoss = "test_loss";
inline constexpr const char* kAgreement = "agreement";

}  // namespace latentsweep::engine
