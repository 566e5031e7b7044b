// Damped Newton with a corner in each lane. A lane that finishes takes the next corner, so a slow
// search holds up no other. The outer network's forward pass also serves on its own.
#include "kernels/cpu/targets.hpp"

#include <array>

#include "kernels/cpu/models.hpp"
#include "kernels/drivers/newton.hpp"
#include "kernels/drivers/stencil.hpp"
#include "kernels/shared/cancellation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/probes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/tangent_mlp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

// `y` may be the problem's x, where the network has as many outputs as inputs.
void forward_rows(const ForwardProblem& problem, double* y) {
  constexpr Index kSamples = TangentMlp::kSamples;
  const Index inputs = problem.shape.inputs;
  const Index outputs = problem.shape.outputs;
  TangentMlp network(problem.shape, problem.weights.data());
  const Buffer<double> tile(inputs, kSamples);
  for (Index first = 0; first < problem.rows(); first += kSamples) {
    stop_if_cancelled_every(4 * kSamples, first);
    const Index count = std::min(kSamples, problem.rows() - first);
    for (Index n = 0; n < count; ++n) {
      for (Index i = 0; i < inputs; ++i) tile.row(i)[n] = problem.x[(first + n) * inputs + i];
    }
    const Rows<double> out = network.forward(rows_of(tile));
    for (Index n = 0; n < count; ++n) {
      for (Index i = 0; i < outputs; ++i) y[(first + n) * outputs + i] = out[i][n];
    }
  }
}

class Inverter {
 public:
  Inverter(const ProbeShape& shape, const double* steps, const ProbeProblem& problem,
           const CornerRun& run)
      : shape_(shape), d_(shape.dimensions()), steps_(steps), problem_(problem), run_(run) {}

  void invert_all() {
    for (Index lane = 0; lane < kSamples; ++lane) refill(lane);
    for (Index turn = 0; finished_ < run_.count; ++turn) {
      stop_if_cancelled_every(4, turn);
      advance();
    }
    // Replaces each corner's x by v.
    forward_rows({shape_.outer, problem_.outer, std::span(run_.values, run_.count * d_)},
                 run_.values);
  }

 private:
  using Next = NewtonSearch::Next;
  static constexpr Index kSamples = TangentMlp::kSamples;
  static constexpr Index kStep = kLanes<double>;

  struct Lane {
    Index corner = 0;  // within the run; past its end, the lane is idle
    NewtonSearch search;
    Next next = Next::finished;
  };

  void refill(Index lane) {
    lanes_[lane] = {started_++, {}};
    if (lanes_[lane].corner >= run_.count) return;
    const Corner corner(shape_, steps_, run_.first + lanes_[lane].corner);
    for (Index i = 0; i < d_; ++i) {
      trial_.row(i)[lane] = problem_.points[corner.point * d_ + i];
      target_.row(i)[lane] = corner.shift(i);  // the first evaluation adds the point's own y
    }
  }

  // One evaluation for every lane.
  void advance() {
    const Rows<double> y = inner_.forward(rows_of(trial_));
    bool any_direction = false;
    for (Index lane = 0; lane < kSamples; ++lane) {
      Lane& state = lanes_[lane];
      if (state.corner >= run_.count) continue;
      double squared = 0;
      for (Index i = 0; i < d_; ++i) {
        if (state.search.iterations == 0) target_.row(i)[lane] += y[i][lane];
        const double gap = system(i, d_)[lane] = target_.row(i)[lane] - y[i][lane];
        squared += gap * gap;
      }
      state.next = state.search.take(squared);
      any_direction = any_direction || state.next == Next::new_direction;
    }
    if (any_direction) {
      for (Index c = 0; c < d_; ++c) inner_.derivative(c, {system(0, c), (d_ + 1) * kSamples});
      for (Index n = 0; n < kSamples; n += kStep) solve(n);
    }
    for (Index lane = 0; lane < kSamples; ++lane) {
      if (lanes_[lane].corner < run_.count) move(lane);
    }
  }

  void move(Index lane) {
    Lane& state = lanes_[lane];
    if (state.next == Next::new_direction) {
      double squared = 0;
      for (Index i = 0; i < d_; ++i) {
        best_.row(i)[lane] = trial_.row(i)[lane];
        const double step = direction_.row(i)[lane] = system(i, d_)[lane];
        squared += step * step;
      }
      if (!std::isfinite(squared)) state.next = state.search.finish(ProbeStatus::singular);
    }
    if (state.next != Next::finished) {
      for (Index i = 0; i < d_; ++i) {
        trial_.row(i)[lane] = best_.row(i)[lane] + state.search.fraction * direction_.row(i)[lane];
      }
      return;
    }
    run_.statuses[state.corner] = state.search.status;
    for (Index i = 0; i < d_; ++i) run_.values[state.corner * d_ + i] = trial_.row(i)[lane];
    ++finished_;
    refill(lane);
  }

  // Entry (r, c) of the Jacobian, whose column D is the residual, and after `solve` the step.
  double* system(Index r, Index c) const { return system_.row(r * (d_ + 1) + c); }

  // Gaussian elimination in the vector of lanes from n. Each lane exchanges its own rows.
  void solve(Index n) const {
    const Index d = d_;
    const auto row = [&](Index r) { return Rows<double>{system(r, 0) + n, kSamples}; };
    for (Index c = 0; c < d; ++c) {
      const Rows<double> top = row(c);
      for (Index r = c + 1; r < d; ++r) {
        const Rows<double> other = row(r);
        const auto larger = hn::Abs(load(other[c])) > hn::Abs(load(top[c]));
        if (hn::AllFalse(Tag<double>(), larger)) continue;
        for (Index k = c; k <= d; ++k) {
          const Vec<double> upper = load(top[k]);
          const Vec<double> lower = load(other[k]);
          store(top[k], hn::IfThenElse(larger, lower, upper));
          store(other[k], hn::IfThenElse(larger, upper, lower));
        }
      }
      for (Index r = c + 1; r < d; ++r) {
        const Rows<double> other = row(r);
        const Vec<double> factor = load(other[c]) / load(top[c]);
        for (Index k = c + 1; k <= d; ++k)
          store(other[k], hn::NegMulAdd(factor, load(top[k]), load(other[k])));
      }
    }
    for (Index r = d - 1; r >= 0; --r) {
      Vec<double> rest = load(row(r)[d]);
      for (Index k = r + 1; k < d; ++k)
        rest = hn::NegMulAdd(load(row(r)[k]), load(row(k)[d]), rest);
      store(row(r)[d], rest / load(row(r)[r]));
    }
  }

  ProbeShape shape_;
  Index d_;
  const double* steps_;
  ProbeProblem problem_;
  CornerRun run_;
  Index started_ = 0;
  Index finished_ = 0;
  TangentMlp inner_{shape_.inner, problem_.inner.data()};
  std::array<Lane, kSamples> lanes_;
  Buffer<double> target_{d_, kSamples};
  Buffer<double> trial_{d_, kSamples};
  Buffer<double> best_{d_, kSamples};
  Buffer<double> direction_{d_, kSamples};
  Buffer<double> system_{d_ * (d_ + 1), kSamples};
};

void invert_run(const ProbeShape& shape, const double* steps, const ProbeProblem& problem,
                const CornerRun& run) {
  Inverter(shape, steps, problem, run).invert_all();
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace latentsweep::kernels::cpu {

HWY_EXPORT(forward_rows);
HWY_EXPORT(invert_run);

void forward(std::int64_t target, const ForwardProblem& problem, double* y) {
  for_target(HWY_DISPATCH_TABLE(forward_rows), target)(problem, y);
}

void invert_corners(std::int64_t target, const ProbeShape& shape, const double* steps,
                    const ProbeProblem& problem, const CornerRun& run) {
  for_target(HWY_DISPATCH_TABLE(invert_run), target)(shape, steps, problem, run);
}

Index invert_corners_bytes(const ProbeShape& shape) {
  const auto rows = [](const MlpShape& mlp) { return (mlp.depth + 2) * mlp.width + mlp.outputs; };
  const Index d = shape.dimensions();
  return (rows(shape.inner) + rows(shape.outer) + d * (d + 6)) * 4 * kLineBytes;
}

}  // namespace latentsweep::kernels::cpu
#endif
