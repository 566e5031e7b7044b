// The decisions of the probes' damped Newton inversion, as a state machine that takes one residual
// at a time. Lanes of a vector or of a warp then evaluate together, wherever each is in its search.
#pragma once

#include "kernels/probes.hpp"

namespace latentsweep::kernels {

struct NewtonSearch {
  enum class Next {
    new_direction,  // the trial point is the best so far: solve for the next step there
    shorter_step,   // try `fraction` of the same step
    finished,       // see `status`; if it converged, the trial point is the answer
  };

  ProbeStatus status = ProbeStatus::converged;
  int iterations = 0;
  int halvings = 0;
  double best = 0;
  double fraction = 1;

  // Takes ‖inner(trial) − y‖².
  LATENTSWEEP_PORTABLE Next take(double residual) {
    if (residual <= kNewtonTolerance * kNewtonTolerance) return finish(ProbeStatus::converged);
    if (iterations > 0 && !(residual < best)) {
      fraction /= 2;
      return ++halvings > kNewtonHalvings ? finish(ProbeStatus::stalled) : Next::shorter_step;
    }
    if (iterations++ == kNewtonIterations) return finish(ProbeStatus::iteration_limit);
    best = residual;
    halvings = 0;
    fraction = 1;
    return Next::new_direction;
  }

  LATENTSWEEP_PORTABLE Next finish(ProbeStatus how) {
    status = how;
    return Next::finished;
  }
};

}  // namespace latentsweep::kernels
