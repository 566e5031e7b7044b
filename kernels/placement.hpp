// Places new rows in a fitted GPLVM, in float64: L-BFGS maximises each row's share of the ELBO over
// its own q(x). docs/kernels.md derives that bound.
#pragma once

#include <span>

#include "kernels/gplvm.hpp"

namespace latentsweep::kernels {

// On the norm of the gradient, in nats for each deviation of the start.
inline constexpr double kPlacementTolerance = 1e-4;

// A model that stays fixed, with its optimal q(U), and the rows to place in it.
struct PlacementProblem {
  GplvmShape shape;                  // its rows are the new ones
  std::span<const double> inducing;  // M×Q
  std::span<const double> lengthscales;
  double kernel_variance = 0;
  double noise_variance = 0;
  std::span<const Index> first_column;  // as in `ObservedCells`, for the training rows
  std::span<const double> weights;      // D×M: Kmm⁻¹ times the mean of each column's q(u)
  std::span<const double> explained;  // each pattern's Kmm⁻¹ − (Kmm + Ψ2/σ²)⁻¹, lower triangle
  std::span<const double> y;          // N×D, with NaN in the missing cells
  Index iteration_limit = 0;          // with 0, the bounds are only evaluated
};

struct PlacedRows {
  // N×Q each. They hold where the searches start, and then where they ended.
  std::span<double> means;
  std::span<double> variances;
  // Unless these are empty, they get each row's bound there, and its gradient by the Q means and
  // then the Q variances.
  std::span<double> bounds = {};
  std::span<double> gradients = {};
};

}  // namespace latentsweep::kernels
