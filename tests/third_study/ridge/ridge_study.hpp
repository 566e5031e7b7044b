// Ridge regression at several penalties. This folder is what would be engine/ridge: settings in,
// numbers out.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

struct RidgeSettings {
  double penalty = 1;  // on the weights' squared norm, beside the sum of squared errors
  Index folds = 5;     // trial k holds out the rows that are k modulo this
};

// A trial's fault: the features leave the weights undetermined at this penalty.
struct Undetermined {
  double penalty = 0;
};

struct RidgeAnswer {
  double penalty = 0;  // with the lowest mean error on held-out rows
  double error = 0;
  TrialPlace fit;  // its first
};

class RidgeStudy final : public Study {
 public:
  static constexpr const char* kError = "test_error";

  // y has one column.
  RidgeStudy(std::vector<RidgeSettings> grid, Matrix x, Matrix y)
      : grid_(std::move(grid)), x_(std::move(x)), y_(std::move(y)) {}

  std::vector<std::string> score_names() const override { return {kError}; }
  double cost(Index /*point*/) const override { return 1e-9 * x_.rows * x_.columns * x_.columns; }
  Footprint footprint(Index /*point*/, const kernels::Backend& /*backend*/) const override {
    return {.host_bytes = 24 * x_.columns * (x_.rows + x_.columns)};
  }
  std::vector<Trial> run(Index point, std::span<const TrialId> trials,
                         const kernels::Backend& backend, const ProgressCallback& progress,
                         Snapshots* snapshots) const override;

  // Absent where every trial failed.
  std::optional<RidgeAnswer> answer(Results results) const;

 private:
  Trial fit(const RidgeSettings& settings, Index fold) const;

  std::vector<RidgeSettings> grid_;
  Matrix x_;
  Matrix y_;
};

// y of these rows, under the model that a trial kept.
Matrix ridge_predictions(const Arrays& kept, const Matrix& x);

}  // namespace latentsweep::engine
