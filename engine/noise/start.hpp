// Where a GPLVM's fit starts.
#pragma once

#include <vector>

#include "engine/numerics/matrix.hpp"
#include "kernels/gplvm.hpp"

namespace latentsweep::engine {

// Added to the diagonal of Kmm, for data with an overall scale of 1.
inline constexpr double kKernelJitter = 1e-6;

// Of the largest variance: a principal axis with less is rounding error.
inline constexpr double kLeastAxisVariance = 1e-12;

// Up to `count` principal components of centred data, each with variance 1; fewer where its rank is
// lower.
Matrix principal_scores(const Matrix& y, Index count);

// The parameters for centred data with an overall scale of 1: principal scores as the means, and
// their k-means centres, all distinct, as the inducing points.
std::vector<double> starting_parameters(const Matrix& y, const kernels::GplvmShape& shape,
                                        RandomStream random);

}  // namespace latentsweep::engine
