#include "engine/width/tcl_density.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kCurvature = 1 / (kTclDeviation * kTclDeviation);
constexpr double kSlope = 1 / kTclLaplaceScale;

// The search's length: an evaluation costs about (2D)³, and the whole a fraction of a second.
constexpr double kSearchWork = 1e8;
constexpr double kMostEvaluations = 6000;
constexpr Index kMovesPerSource = 100;  // before the search starts afresh

// ∫ exp(−kCurvature·t²/2 − kSlope·|t|) dt, by completing the square on each side.
double unit_mass() {
  const double shift = kSlope * kTclDeviation / std::numbers::sqrt2;
  return kTclDeviation * std::sqrt(2 * std::numbers::pi) * std::exp(shift * shift) *
         std::erfc(shift);
}

struct Witness {
  std::vector<double> s;
  std::vector<Index> frames;
  double sigma = 0;
};

double smallest_singular_value(const Matrix& w) {
  return std::sqrt(std::max(0.0, symmetric_spectrum(transposed_product(w, w)).values.back()));
}

// Evenly spaced frames keep the design's harmonics orthogonal, so they are a good start.
Witness random_start(const TclDesign& design, RandomStream& random) {
  const Index frames = design.locations.rows;
  const Index chosen = 2 * design.locations.columns + 1;
  Witness start{std::vector<double>(design.locations.columns), {}};
  for (double& value : start.s) value = random.uniform(-1, 1);
  const Index first = random.below(frames);
  for (Index k = 0; k < chosen; ++k) start.frames.push_back((first + k * frames / chosen) % frames);
  return start;
}

// W jumps wherever a source passes a frame's location, so gradients are of no use. A move shifts
// one source, by a length of any order from 0.01 to 2, or changes one frame.
Witness random_move(Witness from, Index frames, RandomStream& random) {
  if (random.uniform() < 0.7) {
    double& value = from.s[random.below(std::ssize(from.s))];
    const double length = std::pow(10, random.uniform(-2, 0.3));
    value += length * random.normal();
    return from;
  }
  const Index frame = random.below(frames);
  const auto held = std::ranges::find(from.frames, frame);
  if (held == from.frames.end()) {
    from.frames[random.below(std::ssize(from.frames))] = frame;
  } else {
    std::swap(*held, from.frames.front());
  }
  return from;
}

}  // namespace

TclDensity::TclDensity(const TclDesign& design)
    : locations_(design.locations),
      inverse_spreads_(design.spreads),
      log_normalisers_(design.spreads.rows) {
  const double mass = unit_mass();
  for (Index frame = 0; frame < locations_.rows; ++frame) {
    for (double& spread : inverse_spreads_.row(frame)) {
      log_normalisers_[frame] += std::log(mass * spread);
      spread = 1 / spread;
    }
  }
}

void TclDensity::log_densities(std::span<const double> s, std::span<double> by_frame) const {
  for (Index frame = 0; frame < locations_.rows; ++frame) {
    double energy = log_normalisers_[frame];
    for (Index i = 0; i < locations_.columns; ++i) {
      const double t = std::abs(s[i] - locations_(frame, i)) * inverse_spreads_(frame, i);
      energy += t * (kCurvature * t / 2 + kSlope);
    }
    by_frame[frame] = -energy;
  }
}

void TclDensity::log_ratios(std::span<const double> s, std::span<double> by_frame) const {
  log_densities(s, by_frame);
  const double largest = std::ranges::max(by_frame);
  double sum = 0;
  for (const double value : by_frame) sum += std::exp(value - largest);
  const double log_marginal = largest + std::log(sum / locations_.rows);  // frames are equal
  for (double& value : by_frame) value -= log_marginal;
}

Matrix variability_matrix(const TclDesign& design, std::span<const double> s,
                          std::span<const Index> frames) {
  const Index latents = design.locations.columns;
  const auto derivatives = [&](Index frame, Index i) {
    const double spread = design.spreads(frame, i);
    const double t = (s[i] - design.locations(frame, i)) / spread;
    return std::pair(-(kCurvature * t + std::copysign(kSlope, t)) / spread,
                     -kCurvature / (spread * spread));
  };
  Matrix w(2 * latents, std::ssize(frames) - 1);
  for (Index i = 0; i < latents; ++i) {
    const auto [base_first, base_second] = derivatives(frames[0], i);
    for (Index k = 0; k < w.columns; ++k) {
      const auto [first, second] = derivatives(frames[k + 1], i);
      w(i, k) = first - base_first;
      w(latents + i, k) = second - base_second;
    }
  }
  return w;
}

double best_variability(const TclDesign& design) {
  const Index frames = design.locations.rows;
  const Index latents = design.locations.columns;
  if (frames <= 2 * latents) return 0;
  const auto evaluations =
      static_cast<Index>(std::clamp(kSearchWork / std::pow(2 * latents, 3), 1.0, kMostEvaluations));
  RandomStream random({}, Purpose::variability);
  Witness current;
  double best = 0;
  for (Index count = 0; count < evaluations; ++count) {
    kernels::stop_if_cancelled();
    const bool afresh = count % (kMovesPerSource * latents) == 0;
    Witness next = afresh ? random_start(design, random) : random_move(current, frames, random);
    next.sigma = smallest_singular_value(variability_matrix(design, next.s, next.frames));
    best = std::max(best, next.sigma);
    if (afresh || next.sigma > current.sigma) current = std::move(next);
  }
  return best;
}

}  // namespace latentsweep::engine
