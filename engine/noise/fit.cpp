#include "engine/noise/fit.hpp"

#include <tuple>

#include "engine/core/pacing.hpp"
#include "engine/core/snapshots.hpp"

namespace latentsweep::engine {

static auto packed_fields(GplvmFit& fit) {
  auto& [status, late_gain, elbo, iterations, parameters, jitter] = fit;
  return std::tie(status, late_gain, elbo, iterations, parameters, jitter);
}

namespace {

using kernels::LbfgsState;
using kernels::LbfgsStatus;

// The bound creeps up for thousands of iterations after the fit has stopped changing in any way
// that matters. This gain for each cell of the table, in nats, over the last twentieth of the
// iterations, is what a change of 0.2% in the noise variance would bring.
constexpr double kMaterialGain = 1e-3;
constexpr double kLargerJitters[] = {1e-6, 1e-4, 1e-2};
// A snapshot's stage is the attempt: the first, one for each larger jitter, and then this.
constexpr Index kFinished = 1 + std::ssize(kLargerJitters);

GplvmFit judge(const LbfgsState& state, std::vector<double> parameters, double material_gain) {
  GplvmFit fit{TrialStatus::ok, state.late_gain, -state.value, state.iterations,
               std::move(parameters)};
  const auto finite = [](double value) { return std::isfinite(value); };
  if (state.status == LbfgsStatus::failed || !finite(fit.elbo) ||
      !std::ranges::all_of(fit.parameters, finite)) {
    fit.status = TrialStatus::failed;
  } else if (state.status == LbfgsStatus::iteration_limit && state.late_gain > material_gain) {
    fit.status = TrialStatus::not_converged;
  }
  return fit;
}

Index count_observed(const kernels::ObservedCells& cells, Index rows) {
  Index count = rows * cells.hidden_columns;
  for (Index p = 0; p < cells.patterns(); ++p) {
    const auto observed = std::span(cells.observed).subspan(p * rows, rows);
    count += std::ranges::count(observed, 1) * (cells.first_column[p + 1] - cells.first_column[p]);
  }
  return count;
}

// Calls `pause` with the share that is done after each call of the batch.
std::vector<LbfgsState> optimise(kernels::GplvmBatch& batch, Pace pace, kernels::LbfgsLimit limit,
                                 const ProgressCallback& pause) {
  const auto running = [](const LbfgsState& state) { return state.status == LbfgsStatus::running; };
  while (true) {
    const Index evaluations = pace.steps();
    std::vector<LbfgsState> states =
        pace.timed(evaluations, [&] { return batch.optimise(evaluations, limit); });
    Index done = 0;
    for (const LbfgsState& state : states) {
      done += running(state) ? std::min(state.iterations, limit.iterations) : limit.iterations;
    }
    pause(static_cast<double>(done) / (std::ssize(states) * limit.iterations));
    if (std::ranges::none_of(states, running)) return states;
  }
}

// The problems of one attempt.
struct Attempt {
  static constexpr Index kAbsent = -1;

  Attempt(Index number, std::span<const kernels::GplvmProblem> all, std::span<const GplvmFit> fits)
      : places(all.size(), kAbsent) {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const double jitter = number == 0 ? all[k].jitter : kLargerJitters[number - 1];
      if (number > 0 && (fits[k].status != TrialStatus::failed || jitter <= fits[k].jitter))
        continue;
      places[k] = std::ssize(problems);
      problems.push_back({all[k].y, all[k].parameters, jitter, all[k].hidden_squares});
    }
  }

  std::vector<kernels::GplvmProblem> problems;
  std::vector<Index> places;  // among those, of each of all the problems
};

}  // namespace

double evaluation_seconds(const kernels::GplvmShape& shape, Index patterns) {
  const double m = shape.inducing;
  const double psi2 = shape.rows * m * (m + 1) / 2 * (shape.latents + 9 + patterns);
  const double algebra = 5 * m * m * m * patterns + 2 * m * shape.rows * shape.columns;
  return 1e-5 + 1.2e-10 * (psi2 + algebra);
}

std::vector<GplvmFit> fit_gplvms(const kernels::Backend& backend, const kernels::GplvmShape& shape,
                                 const kernels::ObservedCells& cells,
                                 std::span<const kernels::GplvmProblem> problems,
                                 Iterations iterations, const ProgressCallback& progress,
                                 Snapshots* snapshots) {
  const Index count = std::ssize(problems);
  kernels::LbfgsLimit limit(iterations.least, iterations.cap,
                            kMaterialGain * count_observed(cells, shape.rows));
  limit.rounded = iterations.split;
  // A snapshot holds a problem's fit from the attempts before, and its state in the current one.
  std::vector<GplvmFit> fits(count);
  const Index resumed = resumed_stage(snapshots);
  if (resumed > kFinished) throw kernels::SnapshotMismatch();
  for (Index k = 0; k < count && resumed > 0; ++k) {
    std::vector<std::byte> state;  // loaded again below, so that only one is in memory at a time
    load_trial(*snapshots, k, resumed, fits[k], state);
    if (std::ssize(fits[k].parameters) != shape.parameter_count())
      throw kernels::SnapshotMismatch();
  }

  for (Index stage = std::max<Index>(resumed, 0); stage < kFinished; ++stage) {
    const Attempt attempt(stage, problems, fits);
    if (attempt.problems.empty()) continue;
    const std::vector<Index>& places = attempt.places;
    const auto batch = backend.gplvm(shape, cells, attempt.problems);
    for (Index k = 0; k < count && stage == resumed; ++k) {
      if (places[k] == Attempt::kAbsent) continue;
      std::vector<std::byte> state;
      load_trial(*snapshots, k, stage, fits[k], state);
      batch->restore(places[k], state);
    }
    const Pace pace(evaluation_seconds(shape, cells.patterns()), std::ssize(attempt.problems),
                    backend.info());
    const std::vector<LbfgsState> states = optimise(*batch, pace, limit, [&](double done) {
      progress(stage == 0 ? done : 1);
      if (!is_due(snapshots)) return;
      for (Index k = 0; k < count; ++k) {
        save_trial(
            *snapshots, k, stage, fits[k],
            places[k] == Attempt::kAbsent ? std::vector<std::byte>() : batch->save(places[k]));
      }
    });
    for (Index k = 0; k < count; ++k) {
      if (places[k] == Attempt::kAbsent) continue;
      fits[k] = judge(states[places[k]], batch->parameters(places[k]), limit.material_gain);
      fits[k].jitter = attempt.problems[places[k]].jitter;
    }
  }
  return fits;
}

void save_finished(std::span<const GplvmFit> fits, Snapshots* snapshots) {
  if (!is_due(snapshots)) return;
  for (Index k = 0; k < std::ssize(fits); ++k) {
    save_trial(*snapshots, k, kFinished, fits[k], std::vector<std::byte>());
  }
}

std::vector<kernels::GplvmProblem> as_fitted(std::span<const kernels::GplvmProblem> problems,
                                             std::span<const GplvmFit> fits) {
  std::vector<kernels::GplvmProblem> fitted(fits.size());
  for (std::size_t k = 0; k < fits.size(); ++k) {
    if (fits[k].status == TrialStatus::failed) continue;
    fitted[k] = {problems[k].y, fits[k].parameters, fits[k].jitter, problems[k].hidden_squares};
  }
  return fitted;
}

}  // namespace latentsweep::engine
