// A fitted GPLVM as a trial keeps it: all that placing new rows needs.
#pragma once

#include <span>
#include <vector>

#include "engine/numerics/arrays.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::engine {

// Each row's q(x), a Gaussian with a diagonal covariance.
struct Latents {
  Matrix means;
  Matrix variances;
};

// A fit with its optimal q(U). It holds nothing of size N×D.
struct FrozenGplvm {
  Latents training;
  Matrix inducing;
  std::vector<double> lengthscales;
  double kernel_variance = 0;
  double noise_variance = 0;
  std::vector<Index> first_column;  // of each pattern of missing cells, and then D
  Matrix weights;                   // D×M: Kmm⁻¹ times the mean of each column's q(u)
  Matrix explained;  // each pattern's Kmm⁻¹ − (Kmm + Ψ2/σ²)⁻¹, as its lower triangle
};

// A fit holds the data and the finite parameters at which it ended; an empty one gives an empty
// model. Costs about one evaluation of the ELBO, for all fits in one batch.
std::vector<FrozenGplvm> freeze(const kernels::Backend& backend, const kernels::GplvmShape& shape,
                                const kernels::ObservedCells& cells,
                                std::span<const kernels::GplvmProblem> fits);

// The names start with "gplvm_", and loading ignores all others. It throws DamagedModel where the
// arrays are not such a model.
Arrays keep(const FrozenGplvm& model);
FrozenGplvm load_frozen_gplvm(const Arrays& kept);

// The part of a kept model that clustering and the tables need.
struct Embedding {
  Matrix means;
  std::vector<double> lengthscales;
};
Embedding load_embedding(const Arrays& kept);

// Places new rows in a fitted GPLVM; docs/kernels.md has the derivation.

// Beyond this many times the training data's scale, the squares of a row's gradient overflow.
inline constexpr double kLargestPlacedCell = 1e100;

// `rows` has the units and the columns of the fit's y, with NaN in missing cells and none beyond
// that limit. A row's result depends on no other row, and one with no cell gets the prior.
// `bounds`, unless it is empty, gets each row's share of the ELBO.
Latents place_rows(const FrozenGplvm& model, const Matrix& rows, const kernels::Backend& backend,
                   std::span<double> bounds = {});

// Of a table that is only made dense in part: enough to be worth a call, in about 64 MB.
inline Index rows_placed_at_once(Index columns) {
  return divide_up(Index{1} << 23, columns);
}

// The same rows and model, as the kernels take them.
kernels::PlacementProblem placement_problem(const FrozenGplvm& model, const Matrix& rows);

}  // namespace latentsweep::engine
