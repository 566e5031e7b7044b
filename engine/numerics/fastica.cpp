#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr int kMostIterations = 200;
constexpr double kTolerance = 1e-6;  // of 1 − |cosine| between a direction and its update
constexpr double kSingular = 1e-14;  // of the largest squared singular value

// a·(aᵀa)^(−1/2), the nearest orthogonal matrix, which favours no column. Empty for a singular a.
Matrix nearest_rotation(const Matrix& a) {
  const Spectrum spectrum = symmetric_spectrum(transposed_product(a, a));
  if (!(spectrum.values.back() > kSingular * spectrum.values.front())) return {};
  Matrix scaled = product(a, spectrum.vectors);
  multiply_columns(scaled, inverse_deviations(spectrum.values));
  return product(scaled, transposed(spectrum.vectors));
}

// Each column w goes to N·(E[z·g(wᵀz)] − E[g′(wᵀz)]·w), where g = tanh.
Matrix fixed_point_step(const Matrix& white, const Matrix& rotation) {
  Matrix g = product(white, rotation);
  std::vector<double> slopes(g.columns);
  for_each_cell(g, [&](Index i, Index j) {
    g(i, j) = 1 - 2 / (1 + std::exp(2 * g(i, j)));  // several times faster than std::tanh
    slopes[j] += 1 - g(i, j) * g(i, j);
  });
  Matrix next = transposed_product(white, g);
  for_each_cell(next, [&](Index i, Index j) { next(i, j) -= slopes[j] * rotation(i, j); });
  return next;
}

}  // namespace

Matrix fastica_rotation(const Matrix& white, Index columns, RandomStream random) {
  Matrix rotation = orthonormalised(normal_matrix(white.columns, columns, random));
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    Matrix next = nearest_rotation(fixed_point_step(white, rotation));
    if (next.rows == 0) break;
    const Matrix cosines = transposed_product(next, rotation);
    rotation = std::move(next);
    double turn = 0;
    for (Index j = 0; j < cosines.rows; ++j) turn = std::max(turn, 1 - std::abs(cosines(j, j)));
    if (turn < kTolerance) break;
  }
  return rotation;
}

}  // namespace latentsweep::engine
