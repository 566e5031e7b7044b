// The finite-sample theory of Lyu and Fu (2022) as numbers; see docs/width.md.
#pragma once

#include <cstdint>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/width/generators.hpp"
#include "engine/width/settings.hpp"
#include "kernels/contrastive.hpp"

namespace latentsweep::engine {

inline constexpr const char* kLogBound = "log_bound";
inline constexpr const char* kLogEmpiricalBound = "log_bound_empirical";

// The bound is about the paper's model alone.
inline bool is_bounded(const kernels::ContrastiveShape& shape) {
  return shape.parts == kernels::EncoderParts::network && shape.head == kernels::Head::phi;
}

// For each layer, the largest Frobenius norm of its weights among h and the φᵢ. Biases are left
// out, as the paper's networks have none.
std::vector<double> layer_norms(const kernels::ContrastiveShape& shape,
                                std::span<const float> weights);

// r on each row's true and shuffled pair.
struct PairOutputs {
  std::span<const float> positive;
  std::span<const float> negative;
};

// A trial that did not fail.
struct FittedModel {
  kernels::ContrastiveShape shape;
  std::span<const float> weights;
  std::span<const float> x;  // the training rows, as the networks saw them
  std::span<const float> u;  // likewise; unused where u is categorical
  PairOutputs training;
  PairOutputs held_out;  // empty where the held-out rows have no u
};

// Built once for a study, and then only read.
class Theory {
 public:
  explicit Theory(const WidthSettings& settings);

  std::vector<std::string> score_names() const;

  // The bound and its parts. A value that a double cannot hold is absent.
  Scores bound_scores(const FittedModel& model) const;

  // `r_error` and `excess_loss` on held-out rows; nothing without a design.
  Scores optimum_scores(const Matrix& sources, std::span<const std::int32_t> frames,
                        std::span<const std::int32_t> shuffled_frames, PairOutputs outputs) const;

 private:
  double nu_;
  double fourth_derivative_;
  double delta_;
  // Of generated TCL data, the only kind whose W and r* are known.
  std::optional<TclDesign> design_;
  // The search is slow with many latents, so it waits for the first trial.
  Shared<bool, double> sigma_star_{1};
};

}  // namespace latentsweep::engine
