// Placing rows, on every back end. A row's bound is linear in its own ψ1 and ψ2, so the host weighs
// those once and runs the searches, and a back end only evaluates the bounds of a group of rows.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/placement.hpp"
#include "kernels/shared/chunks.hpp"

namespace latentsweep::kernels {

// A row's bound is a constant, plus its terms with these weights, less its KL.
struct TermWeights {
  GplvmShape shape;             // its rows are the group's
  std::vector<double> singles;  // rows × M, on ψ1/v
  // Sets of weights on the lower triangle of ψ2/v². The rows without missing cells share one.
  std::vector<double> pairs;
  std::vector<Index> set_of;  // each row
};

// One latent dimension's share of a row's KL.
LATENTSWEEP_PORTABLE inline double prior_divergence(double mean, double variance) {
  return (mean * mean + variance - log(variance) - 1) / 2;
}

class RowBounds {
 public:
  virtual ~RowBounds() = default;

  // For at least the rows listed, writes the bound without its constant, and the gradient by the
  // row's μ and S. `parameters` and `gradient` are laid out as the weights' shape says.
  virtual void evaluate(std::span<const Index> rows, std::span<const double> parameters,
                        std::span<double> values, std::span<double> gradient) = 0;
};

// The weights outlive what this makes.
using MakeRowBounds = std::function<std::unique_ptr<RowBounds>(const TermWeights&)>;

// How many rows, up to `most`, may each have a triangle of numbers to themselves.
Index rows_with_triangles(const GplvmShape& shape, Index most);

// Places the rows in groups of at most `most_rows`, whose searches take their steps together.
void place_in_groups(const PlacementProblem& problem, const PlacedRows& placed, Index most_rows,
                     const MakeRowBounds& make, ForEach for_each);

}  // namespace latentsweep::kernels
