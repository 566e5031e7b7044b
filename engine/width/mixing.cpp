#include "engine/width/mixing.hpp"

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLargestCondition = 5;
constexpr double kMixingSlope = 0.2;

Matrix well_conditioned(Index size, RandomStream& random) {
  // Larger Gaussian matrices almost never pass, so those are built from their singular values.
  if (size > 2) {
    Matrix left = orthonormalised(normal_matrix(size, size, random));
    std::vector<double> singular_values(size);
    for (double& value : singular_values) value = random.uniform(1, kLargestCondition);
    multiply_columns(left, singular_values);
    return product(left, orthonormalised(normal_matrix(size, size, random)));
  }
  while (true) {
    Matrix a = normal_matrix(size, size, random);
    const std::vector<double> squares = symmetric_spectrum(transposed_product(a, a)).values;
    if (squares.front() <= kLargestCondition * kLargestCondition * squares.back()) return a;
  }
}

}  // namespace

Mixing Mixing::draw(Index latents, RandomStream random) {
  Matrix first = well_conditioned(latents, random);
  return {std::move(first), well_conditioned(latents, random)};
}

Matrix Mixing::apply(const Matrix& sources) const {
  Matrix hidden = product(sources, transposed(first));
  for (double& value : hidden.values) value = value > 0 ? value : kMixingSlope * value;
  return product(hidden, transposed(second));
}

}  // namespace latentsweep::engine
