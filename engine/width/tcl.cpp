#include "engine/width/tcl.hpp"

#include <cmath>
#include <numbers>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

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

}  // namespace latentsweep::engine
