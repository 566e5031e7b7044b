// Gaussian mixtures fitted by EM, in float64, for a batch of problems with many starts each.
//
// A step is an M-step, from the start's components or the last responsibilities, and then an
// E-step. docs/kernels.md has the formulas.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

inline constexpr double kMixtureTolerance = 1e-3;  // on a step's change of the mean log-likelihood
inline constexpr int kMixtureSteps = 200;
// A component this far below a row's best, in log density, would have under 1e-6 of the row and
// gets none. That is most of them, which makes the M-step cheap.
inline constexpr double kNegligibleLogDensity = -14;
inline constexpr double kLeastMass = 1e-15;  // keeps a component without rows defined

// In a start, a row that has no say in the first M-step.
inline constexpr std::int32_t kUnassigned = -1;

enum class Covariance : std::uint8_t { full, tied, diagonal, spherical, pooled };

// A pooled covariance is a component's own, with this many more rows that have the tied one.
inline constexpr double kPooledRows = 100;

struct MixtureShape {
  Index rows = 0;
  Index dimensions = 0;  // may be 0
  Index components = 0;
  Covariance covariance = Covariance::full;
};

// The problems of a batch may differ in everything.
struct MixtureProblem {
  MixtureShape shape;
  double ridge = 0;  // positive; added to the diagonal of every covariance
  // rows × dimensions, about the origin: moments are taken there, and an empty component sits
  // there.
  std::span<const double> points;
  // starts × rows: each row's first component. Every start assigns at least one row.
  std::span<const std::int32_t> starts;

  Index start_count() const { return std::ssize(starts) / shape.rows; }
  std::span<const std::int32_t> start(Index k) const {
    return starts.subspan(k * shape.rows, shape.rows);
  }
};

struct Partition {
  std::vector<std::int32_t> clusters;  // from 0; a cluster may be empty
  std::vector<double> probabilities;   // of each row's cluster
};

struct MixtureResult {
  std::vector<double> log_likelihoods;  // each start's, as a mean over the rows
  Index best = 0;                       // the most likely start; the earliest wins a tie
  Partition partition;                  // each row's most probable component in that fit
};

}  // namespace latentsweep::kernels
