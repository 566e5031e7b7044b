// Finite-difference probes of v = outer ∘ inner⁻¹ for a batch of problems, in float64.
//
// Around y = inner(x) at each point, and for each pair j < k of its coordinates, `inner` is
// inverted at the four corners y ± step·eⱼ ± step·eₖ by damped Newton from x. The values of `outer`
// there give the derivatives of v.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shared/mlp.hpp"

namespace latentsweep::kernels {

inline constexpr double kNewtonTolerance = 1e-9;  // on ‖inner(x) − y‖
inline constexpr int kNewtonIterations = 30;
inline constexpr int kNewtonHalvings = 12;  // of one step, until it lowers the residual

// Both networks map D ≥ 2 numbers to D.
struct ProbeShape {
  MlpShape inner;
  MlpShape outer;
  Index points = 0;

  LATENTSWEEP_PORTABLE constexpr Index dimensions() const { return inner.inputs; }
  LATENTSWEEP_PORTABLE constexpr Index pairs() const {
    return dimensions() * (dimensions() - 1) / 2;
  }
};

struct ProbeProblem {
  std::span<const double> inner;  // weights, laid out as mlp.hpp says
  std::span<const double> outer;
  std::span<const double> points;  // points × D, as inputs of both networks
};

enum class ProbeStatus : std::uint8_t {
  converged,
  singular,  // the Jacobian of `inner` has no inverse, or a value is not finite
  stalled,   // no halving of a step lowered the residual, as at a fold
  iteration_limit,
};

// One stencil. Its status is that of its first corner that failed, and then the numbers are 0.
struct PairProbe {
  ProbeStatus status = ProbeStatus::converged;
  double gamma = 0;           // Σᵢ (∂²vᵢ/∂yⱼ∂yₖ)²
  double jacobian_cross = 0;  // Σᵢ (∂vᵢ/∂yⱼ · ∂vᵢ/∂yₖ)²
};

struct PointProbe {
  Index converged_pairs = 0;
  // The mean over i of Σ 2|JᵢⱼJᵢₖ| / Σ (Jᵢⱼ² + Jᵢₖ²), summed over the converged pairs: 0 where each
  // vᵢ follows one coordinate, and 1 where it follows all equally.
  double leakage = 0;
};

struct ProbeResult {
  std::vector<PairProbe>
      pairs;  // steps × points × pairs, in the order (0,1), (0,2), (1,2), (0,3) …
  std::vector<PointProbe> points;  // steps × points
};

}  // namespace latentsweep::kernels
