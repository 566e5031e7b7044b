// The corners of the probes' stencils, and the differences that are taken over them.
#pragma once

#include <cmath>

#include "kernels/probes.hpp"

namespace latentsweep::kernels {

// Corners are numbered by step, point and pair, and then run (+,+), (+,−), (−,+), (−,−).
inline constexpr Index kCorners = 4;

struct Corner {
  Index point = 0;
  Index j = 0;
  Index k = 1;
  double j_shift = 0;
  double k_shift = 0;

  LATENTSWEEP_PORTABLE Corner(const ProbeShape& shape, const double* steps, Index number) {
    const Index stencil = number / kCorners;
    const double step = steps[stencil / shape.pairs() / shape.points];
    point = stencil / shape.pairs() % shape.points;
    for (j = stencil % shape.pairs(); j >= k; ++k) j -= k;
    j_shift = number % kCorners < 2 ? step : -step;
    k_shift = number % 2 == 0 ? step : -step;
  }

  // How far coordinate i of the corner lies from the point's.
  LATENTSWEEP_PORTABLE double shift(Index i) const {
    return i == j ? j_shift : (i == k ? k_shift : 0);
  }
};

// Takes the status of each corner around one point, and the D values of v there. Fills `pairs`.
// First derivatives are the stencil's central differences too, so all are exact for a quadratic.
LATENTSWEEP_PORTABLE inline PointProbe apply_stencils(const ProbeShape& shape, double step,
                                                      const ProbeStatus* statuses, const double* v,
                                                      PairProbe* pairs) {
  const Index d = shape.dimensions();
  PointProbe point;
  for (Index pair = 0; pair < shape.pairs(); ++pair) {
    pairs[pair] = {};
    for (Index corner = kCorners - 1; corner >= 0; --corner) {
      const ProbeStatus status = statuses[pair * kCorners + corner];
      if (status != ProbeStatus::converged) pairs[pair].status = status;
    }
    if (pairs[pair].status == ProbeStatus::converged) ++point.converged_pairs;
  }
  for (Index i = 0; i < d; ++i) {
    double shared = 0;
    double total = 0;
    for (Index pair = 0; pair < shape.pairs(); ++pair) {
      if (pairs[pair].status != ProbeStatus::converged) continue;
      const double* at = v + pair * kCorners * d + i;
      const double along = at[0] - at[3 * d];
      const double across = at[d] - at[2 * d];
      const double by_j = (along + across) / (4 * step);
      const double by_k = (along - across) / (4 * step);
      const double mixed = ((at[0] - at[d]) - (at[2 * d] - at[3 * d])) / (4 * step * step);
      pairs[pair].gamma += mixed * mixed;
      pairs[pair].jacobian_cross += by_j * by_k * by_j * by_k;
      shared += 2 * fabs(by_j * by_k);
      total += by_j * by_j + by_k * by_k;
    }
    if (total > 0) point.leakage += shared / total / static_cast<double>(d);
  }
  return point;
}

}  // namespace latentsweep::kernels
