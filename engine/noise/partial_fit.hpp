// The part of a wide or a long table that a GPLVM is fitted to, and the way back to the whole; see
// docs/noise.md.
#pragma once

#include <vector>

#include "engine/noise/frozen_model.hpp"
#include "engine/noise/noisy_table.hpp"

namespace latentsweep::engine {

// The same for every trial of a grid point, so that they make one batch.
class FittedPart {
 public:
  FittedPart(const NoiseData& data, const NoiseSettings& settings);

  const kernels::GplvmShape& shape() const { return shape_; }
  const kernels::ObservedCells& cells() const { return cells_; }

  Matrix y_of(const NoisyTable& table) const { return select_rows(table.y, rows_); }
  double hidden_squares_of(const NoisyTable& table) const;

  // Makes it a model of all the table's rows and columns. Returns what the other rows add to the
  // ELBO, which stays a lower bound.
  double complete(FrozenGplvm& model, const NoisyTable& table,
                  const kernels::Backend& backend) const;

 private:
  kernels::GplvmShape shape_;
  kernels::ObservedCells cells_;
  std::vector<Index> rows_;  // both ascend
  std::vector<Index> others_;
};

}  // namespace latentsweep::engine
