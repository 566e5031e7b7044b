#include "engine/width/generators.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLargestCondition = 5;
constexpr double kMixingSlope = 0.2;

// Between two random rotations.
Matrix with_singular_values(Index size, RandomStream& random, const auto& draw) {
  Matrix left = orthonormalised(normal_matrix(size, size, random));
  std::vector<double> singular_values(size);
  std::ranges::generate(singular_values, draw);
  multiply_columns(left, singular_values);
  return product(left, orthonormalised(normal_matrix(size, size, random)));
}

Matrix well_conditioned(Index size, RandomStream& random) {
  // Larger Gaussian matrices almost never pass, so those are built from their singular values.
  if (size > 2)
    return with_singular_values(size, random, [&] { return random.uniform(1, kLargestCondition); });
  while (true) {
    Matrix a = normal_matrix(size, size, random);
    const std::vector<double> squares = symmetric_spectrum(transposed_product(a, a)).values;
    if (squares.front() <= kLargestCondition * kLargestCondition * squares.back()) return a;
  }
}

constexpr double kLargestSpread = 1.25;

double harmonic(Index index, double angle) {
  const Index frequency = index / 2 + 1;
  return index % 2 == 0 ? std::cos(frequency * angle) : std::sin(frequency * angle);
}

// Proposes from the Laplace factor, and accepts by the normal one.
double unit_source(RandomStream& random) {
  while (true) {
    const double proposal = kTclLaplaceScale * random.laplace();
    const double z = proposal / kTclDeviation;
    if (random.uniform() < std::exp(-z * z / 2)) return proposal;
  }
}

}  // namespace

Mixing Mixing::draw(Index latents, RandomStream random) {
  return {{well_conditioned(latents, random), well_conditioned(latents, random)}};
}

Mixing Mixing::draw_deep(Index latents, Index layers, RandomStream random) {
  Mixing mixing{std::vector<Matrix>(layers)};
  for (Matrix& layer : mixing.layers)
    layer = with_singular_values(latents, random,
                                 [&] { return std::pow(10, random.uniform(-0.5, 0.5)); });
  return mixing;
}

Matrix Mixing::apply(const Matrix& sources) const {
  Matrix x = product(sources, transposed(layers.front()));
  for (const Matrix& layer : std::span(layers).subspan(1)) {
    for (double& value : x.values) value = value > 0 ? value : kMixingSlope * value;
    x = product(x, transposed(layer));
  }
  return x;
}

TclDesign design_tcl(Index latents, Index frames) {
  TclDesign design{Matrix(frames, latents), Matrix(frames, latents)};
  for (Index frame = 0; frame < frames; ++frame) {
    kernels::stop_if_cancelled_every(256, frame);
    const double angle = 2 * std::numbers::pi * frame / frames;
    for (Index i = 0; i < latents; ++i) {
      design.locations(frame, i) = harmonic(i, angle);
      design.spreads(frame, i) = std::pow(kLargestSpread, harmonic(latents + i, angle));
    }
  }
  return design;
}

TclSample sample_tcl(const TclDesign& design, Index rows, RandomStream random) {
  TclSample sample{Matrix(rows, design.locations.columns), std::vector<std::int32_t>(rows)};
  for (Index row = 0; row < rows; ++row) {
    const auto frame = static_cast<std::int32_t>(row % design.locations.rows);
    sample.frames[row] = frame;
    for (Index i = 0; i < sample.sources.columns; ++i) {
      sample.sources(row, i) =
          design.locations(frame, i) + design.spreads(frame, i) * unit_source(random);
    }
  }
  return sample;
}

MvclSample sample_mvcl(Index latents, Index rows, RandomStream random) {
  constexpr double kNoise = 0.5;
  MvclSample sample{Matrix(rows, latents), Matrix(rows, latents)};
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < latents; ++i) {
      const double reach = 1 + 0.5 * i / std::max<Index>(1, latents - 1);
      sample.sources(row, i) = random.uniform(-reach, reach);
      const double normal = random.normal();
      sample.noisy(row, i) = sample.sources(row, i) + kNoise * normal * random.laplace();
    }
  }
  return sample;
}

TclSample sample_segments(Index latents, Index segments, Index rows, RandomStream scales,
                          RandomStream random) {
  Matrix deviations(segments, latents);
  for (double& deviation : deviations.values) deviation = scales.uniform(0.01, 3);
  TclSample sample{Matrix(rows, latents), std::vector<std::int32_t>(rows)};
  for_each_cell(sample.sources, [&](Index row, Index i) {
    sample.frames[row] = static_cast<std::int32_t>(row % segments);
    sample.sources(row, i) = deviations(row % segments, i) * random.laplace() / std::numbers::sqrt2;
  });
  return sample;
}

}  // namespace latentsweep::engine
