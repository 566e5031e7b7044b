// The width study's settings at one grid point; docs/options.md says what each means. One whose
// default is 0 here has none: it follows from the data.
#pragma once

#include <optional>
#include <vector>

#include "engine/numerics/scaling.hpp"
#include "kernels/shared/mlp.hpp"

namespace latentsweep::engine {

enum class SourceModel { tcl, mvcl };
enum class Negatives { fresh, fixed };
enum class SplitMethod { blocked, random, ordered, group, none };

struct WidthSettings {
  std::optional<SourceModel> generate = {};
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
  kernels::Precision precision = kernels::Precision::fp32;
  Index frames = 0;  // it stays 0 where u is no time frame
  SplitMethod split = SplitMethod::blocked;
  Scale scale = Scale::whiten;
  Index probe_points = 0;
  std::vector<double> probe_steps = {0.1};
  double nu = 0;
  double fourth_derivative = 1;
  double delta = 0.05;

  auto operator<=>(const WidthSettings&) const = default;
};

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
