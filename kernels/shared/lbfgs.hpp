// L-BFGS with a backtracking line search, as a state machine that takes one evaluation at a time.
// All problems of a batch can then be evaluated together, wherever each is in its own search, and
// the same step runs on a core or in a CUDA block, next to the vectors.
#pragma once

#include "kernels/shared/portable.hpp"

namespace latentsweep::kernels {

inline constexpr Index kLbfgsHistory = 10;

enum class LbfgsStatus {
  running,
  converged,        // a step gained next to nothing, or not even steepest descent found one
  iteration_limit,  // see `late_gain`
  failed,           // the start has no finite value and gradient
};

// After `iterations`, a search that still gains more than `material_gain` in a window goes on, a
// window at a time, up to `cap`.
struct LbfgsLimit {
  LATENTSWEEP_PORTABLE constexpr LbfgsLimit(Index least, Index most = 0, double gain = 0)
      : iterations(least), cap(most), material_gain(gain) {}

  LATENTSWEEP_PORTABLE constexpr Index window() const { return divide_up(iterations, 20); }

  Index iterations;
  Index cap;
  double material_gain;
  // The first evaluations may be rounded, as split precision does. A search leaves that for good
  // once a step needs several backtracks, and its last value is never rounded.
  bool rounded = false;
};

struct LbfgsState {
  LbfgsStatus status = LbfgsStatus::running;
  Index iterations = 0;
  Index evaluations = 0;
  double value = 0;      // at `point`
  double late_gain = 0;  // the decrease over the last window of the limit

  // Once `exact`, it first takes `point` again, and then goes on with the status `resumed`.
  bool exact = false;
  bool remeasuring = false;
  LbfgsStatus resumed = LbfgsStatus::running;

  double step = 0;
  double slope = 0;  // gradient · direction
  Index backtracks = 0;
  Index pairs = 0;  // curvature pairs stored since the last restart; the newest ten are kept
  double hessian_scale = 0;
  double inverse_curvature[kLbfgsHistory] = {};  // 1 / (s · y)

  LATENTSWEEP_PORTABLE bool rounds(const LbfgsLimit& limit) const {
    return limit.rounded && !exact;
  }
};

// One problem's vectors, each of `size` numbers, in one array of `count() * size`.
struct LbfgsVectors {
  double* data = nullptr;
  Index size = 0;

  LATENTSWEEP_PORTABLE static constexpr Index count() { return 5 + 2 * kLbfgsHistory; }
  // The best point so far.
  LATENTSWEEP_PORTABLE double* point() const { return data; }
  // Where to evaluate next. At first it holds the start, as `point` does.
  LATENTSWEEP_PORTABLE double* trial() const { return data + size; }
  // The caller puts the gradient at `trial` here.
  LATENTSWEEP_PORTABLE double* trial_gradient() const { return data + 2 * size; }
  LATENTSWEEP_PORTABLE double* gradient() const { return data + 3 * size; }
  LATENTSWEEP_PORTABLE double* direction() const { return data + 4 * size; }
  LATENTSWEEP_PORTABLE double* s(Index pair) const {
    return data + (5 + pair % kLbfgsHistory) * size;
  }
  LATENTSWEEP_PORTABLE double* y(Index pair) const { return s(pair) + kLbfgsHistory * size; }
};

}  // namespace latentsweep::kernels
