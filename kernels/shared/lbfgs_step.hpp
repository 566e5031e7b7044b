// The step of the state machine in lbfgs.hpp. Each back end supplies the vector arithmetic, `Ops`:
//   double dot(const double* a, const double* b)
//   void combine(double* out, double alpha, const double* a, double beta, const double* b)
// where combine sets out = alpha·a + beta·b, and out may be a or b. In a CUDA block every thread
// runs the step on its own copy of the state, and `dot` gives all of them the same number.
#pragma once

#include <cmath>

#include "kernels/shared/lbfgs.hpp"

namespace latentsweep::kernels {
namespace lbfgs_detail {

inline constexpr double kSufficientDecrease = 1e-4;
inline constexpr double kNegligibleGain = 1e-13;  // relative to the value
inline constexpr double kLeastCurvature = 1e-10;  // the cosine between s and y
inline constexpr Index kMostBacktracks = 25;
inline constexpr Index kMostRoundedBacktracks = 3;

LATENTSWEEP_PORTABLE inline bool is_finite(double value) {
  return value - value == 0;  // NOLINT(misc-redundant-expression): false for ±∞ and NaN
}

template <class Ops>
LATENTSWEEP_PORTABLE void copy(Ops& ops, double* out, const double* in) {
  ops.combine(out, 1, in, 0, in);
}

// Sets the direction by the two-loop recursion, or to steepest descent of unit length where there
// is no usable history.
template <class Ops>
LATENTSWEEP_PORTABLE void choose_direction(LbfgsState& state, const LbfgsVectors& v, Ops& ops) {
  double* direction = v.direction();
  state.backtracks = 0;
  state.step = 1;
  if (state.pairs > 0) {
    const Index oldest = state.pairs > kLbfgsHistory ? state.pairs - kLbfgsHistory : 0;
    double alpha[kLbfgsHistory] = {};
    ops.combine(direction, -1, v.gradient(), 0, v.gradient());
    for (Index pair = state.pairs - 1; pair >= oldest; --pair) {
      const Index slot = pair % kLbfgsHistory;
      alpha[slot] = state.inverse_curvature[slot] * ops.dot(v.s(pair), direction);
      const double scale = pair == oldest ? state.hessian_scale : 1;
      ops.combine(direction, scale, direction, -scale * alpha[slot], v.y(pair));
    }
    for (Index pair = oldest; pair < state.pairs; ++pair) {
      const Index slot = pair % kLbfgsHistory;
      const double beta = state.inverse_curvature[slot] * ops.dot(v.y(pair), direction);
      ops.combine(direction, 1, direction, alpha[slot] - beta, v.s(pair));
    }
    state.slope = ops.dot(v.gradient(), direction);
    if (state.slope < 0 && is_finite(state.slope)) return;
    state.pairs = 0;
  }
  const double norm = sqrt(ops.dot(v.gradient(), v.gradient()));
  if (norm == 0) {
    state.status = LbfgsStatus::converged;
    return;
  }
  ops.combine(direction, -1 / norm, v.gradient(), 0, v.gradient());
  state.slope = -norm;
}

// Stores the accepted step as a curvature pair, unless it would make the Hessian indefinite. s and
// y are formed in vectors that are about to be overwritten, so a refused pair evicts nothing.
template <class Ops>
LATENTSWEEP_PORTABLE void remember_step(LbfgsState& state, const LbfgsVectors& v, Ops& ops) {
  double* s = v.point();
  double* y = v.gradient();
  ops.combine(s, 1, v.trial(), -1, s);
  ops.combine(y, 1, v.trial_gradient(), -1, y);
  const double sy = ops.dot(s, y);
  const double yy = ops.dot(y, y);
  if (!(sy > kLeastCurvature * sqrt(ops.dot(s, s) * yy))) {
    // Backtracking cannot lengthen a step, so grow the next one: the curvature here is not
    // positive.
    state.hessian_scale *= 2;
    return;
  }
  copy(ops, v.s(state.pairs), s);
  copy(ops, v.y(state.pairs), y);
  state.inverse_curvature[state.pairs % kLbfgsHistory] = 1 / sy;
  state.hessian_scale = sy / yy;
  ++state.pairs;
}

// Shortens the step to the minimum of the parabola through what is known, kept within 0.1 to 0.5 of
// its length. An exhausted search restarts once from steepest descent.
template <class Ops>
LATENTSWEEP_PORTABLE void backtrack(LbfgsState& state, const LbfgsVectors& v, Ops& ops,
                                    double value) {
  if (++state.backtracks <= kMostBacktracks) {
    const double predicted = state.slope * state.step;
    const double ratio = -predicted / (2 * (value - state.value - predicted));
    state.step *= ratio > 0.5 ? 0.5 : (ratio > 0.1 ? ratio : 0.1);  // NaN gives 0.1
  } else if (state.pairs > 0) {
    state.pairs = 0;
    choose_direction(state, v, ops);
  } else {
    state.status = LbfgsStatus::converged;
  }
}

LATENTSWEEP_PORTABLE inline void judge_window(LbfgsState& state, const LbfgsLimit& limit) {
  const Index beyond = state.iterations - limit.iterations;
  if (beyond > 0 && beyond % limit.window() != 0) return;
  if (state.late_gain > limit.material_gain && state.iterations + limit.window() <= limit.cap) {
    state.late_gain = 0;
  } else {
    state.status = LbfgsStatus::iteration_limit;
  }
}

// Only the limit on iterations is sure to mean the same without the rounding.
LATENTSWEEP_PORTABLE inline void leave_rounding(LbfgsState& state) {
  if (state.status == LbfgsStatus::iteration_limit) state.resumed = state.status;
  state.status = LbfgsStatus::running;
  state.exact = state.remeasuring = true;
  state.step = 0;
}

}  // namespace lbfgs_detail

// Takes the value to minimise at `trial`, with its gradient in `trial_gradient`, and moves `trial`
// on. A value that is not finite, as after a failed Cholesky factorisation, makes it step back.
template <class Ops>
LATENTSWEEP_PORTABLE void lbfgs_step(LbfgsState& state, const LbfgsVectors& v, Ops& ops,
                                     double value, const LbfgsLimit& limit) {
  using namespace lbfgs_detail;
  const bool first = state.evaluations++ == 0 || state.remeasuring;
  state.remeasuring = false;
  const bool usable =
      is_finite(value) && is_finite(ops.dot(v.trial_gradient(), v.trial_gradient()));
  if (first && !usable) {
    state.status = LbfgsStatus::failed;
  } else if (first ||
             (usable && value <= state.value + kSufficientDecrease * state.step * state.slope)) {
    if (!first) {
      const double gain = state.value - value;
      remember_step(state, v, ops);
      if (++state.iterations > limit.iterations - limit.window()) state.late_gain += gain;
      if (gain <= kNegligibleGain * fabs(value)) state.status = LbfgsStatus::converged;
    }
    state.value = value;
    copy(ops, v.point(), v.trial());
    copy(ops, v.gradient(), v.trial_gradient());
    if (first) state.status = state.resumed;
    if (state.status == LbfgsStatus::running && state.iterations >= limit.iterations &&
        (!first || state.iterations == 0)) {
      judge_window(state, limit);
    }
    if (state.status == LbfgsStatus::running) choose_direction(state, v, ops);
  } else {
    backtrack(state, v, ops, value);
  }
  if (state.rounds(limit) &&
      (state.status != LbfgsStatus::running || state.backtracks > kMostRoundedBacktracks))
    leave_rounding(state);
  if (state.status == LbfgsStatus::running) {
    ops.combine(v.trial(), 1, v.point(), state.step, v.direction());
  }
}

}  // namespace latentsweep::kernels
