#include "bench/kernels/workloads.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace latentsweep::bench {
namespace {

using namespace kernels;

template <class Case>
Problems<Case> timed_problems(const Case& which, Index trials) {
  constexpr Index kDistinct = 16;
  return {which, seeds_in_turn(trials, kDistinct)};
}

// A check's rows are cut until the serial reference has about 10⁸ operations to do.
Index affordable_rows(Index rows, double operations) {
  constexpr double kFewest = 9;
  return std::min<double>(rows, std::max(kFewest, rows * 1e8 / operations));
}

auto checked_by(auto which, auto... checks) {
  return [=](const BackendPair& backends, Index trials) mutable {
    which.trials = trials;
    (checks(backends, which), ...);
  };
}

double multiply_adds(const MlpShape& mlp) {
  return mlp.width * (mlp.inputs + (mlp.depth - 1.0) * mlp.width + mlp.outputs) +
         (mlp.linear_path ? mlp.inputs * mlp.outputs : 0);
}

// These are the models that bench/peers trains.
ContrastiveShape paper_model(Index width, Index aux = 5, bool categorical = true) {
  return {2, 2, aux, categorical, width, 3};
}
ContrastiveShape tuned_model(Index width) {
  return {
      5, 5, 40, true, width, 2, Activation::relu, EncoderParts::network_and_linear, Head::softmax};
}

// Sampling, forward, loss, backward and Adam, or one part of that as it runs between the others.
// The tuned model is timed with its schedule, weight decay and input noise.
Workload step_workload(const Backend& backend, const WorkloadSizes& sizes,
                       const ContrastiveShape& shape, Part part) {
  constexpr Index kRows = 5000;
  const bool tuned = shape.head == Head::softmax;
  const TrainingPlan plan{sizes.batch, 5e-4, sizes.precision,
                          tuned ? RateSchedule{Index{1} << 40, 900} : RateSchedule{}};
  const Index weight_bytes = shape.parameter_count() * Index{sizeof(float)};
  const Index row_bytes = (shape.features + 2) * Index{sizeof(float)};
  // The peers' count: a forward and two backward products for each layer, with u as one-hot.
  const double operations =
      6.0 * plan.batch *
      (multiply_adds(shape.encoder()) + 2 * shape.scorers() * multiply_adds(shape.scorer()) +
       shape.groups().head);
  const NetworkCase checked{shape, affordable_rows(plan.batch, operations), 1, plan.precision};
  const auto start = [=, &backend](Index trials) -> Repeat {
    Problems problems = timed_problems(NetworkCase{shape, kRows}, trials);
    for (ContrastiveProblem& problem : problems.all) {
      if (tuned) problem.regularisation = {1, 0.75};
    }
    const std::shared_ptr batch = backend.contrastive(shape, plan, problems.all);
    return [problems, batch](Index repeats) {
      if (std::ranges::any_of(batch->train(repeats), &TrainingProgress::diverged)) {
        throw Mismatch("a trial diverged, and so skipped some of the timed steps.");
      }
    };
  };
  Workload work{.name = std::to_string(shape.width),
                .precision = plan.precision,
                .operations = operations,
                // The weights and Adam's two moments, in and out.
                .least_bytes = 6.0 * weight_bytes + 1.0 * plan.batch * row_bytes,
                .device_bytes = backend.contrastive_bytes(shape, plan, kRows),
                .host_bytes = weight_bytes + kRows * row_bytes,
                .capacity = backend.contrastive_capacity(shape, plan.precision),
                .check = checked_by(checked, check_training),
                .start = start,
                .part = part};
  if (part == Part::none) return work;

  // Training runs the timed code, but an evaluation shows each value that the part computes.
  const bool back = part == Part::backward;
  work.check = checked_by(checked, check_training, back ? check_gradient : check_forward);
  // The weights, on the way back also their gradient, and x, u and r.
  const double passes = back ? 2 : 1;
  const double pairs = 2.0 * plan.batch;
  work.operations *= passes / 3;
  work.least_bytes = passes * weight_bytes + plan.batch * row_bytes + sizeof(float) * pairs;
  if (part == Part::loss) {
    work.name = std::to_string(plan.batch);
    work.precision = Precision::fp32;
    work.operations = 30 * pairs;
    work.least_bytes = 2 * sizeof(float) * pairs;
  }
  return work;
}

// Opens a batch at its problems' starting points, and keeps their data alive.
using OpenGplvm = std::function<std::shared_ptr<GplvmBatch>()>;

Repeat repeat_elbo(const OpenGplvm& open) {
  return [open, batch = open()](Index repeats) {
    for (Index i = 0; i < repeats; ++i) {
      for (const ElboValue& value : batch->elbo()) {
        if (!std::isfinite(value.elbo)) throw Mismatch("an ELBO is not finite.");
      }
    }
  };
}

// A finished fit does no work, so then the batch starts again, and makes up what was skipped. It
// also does once a fit has left split precision.
Repeat repeat_lbfgs(const OpenGplvm& open, const GplvmCase& which) {
  return [open, which, batch = open(), spent = Index{0}](Index repeats) mutable {
    constexpr Index kNoLimit = Index{1} << 40;
    while (repeats > 0) {
      const std::vector<LbfgsState> states = batch->optimise(repeats, which.limit(kNoLimit));
      const Index fewest = std::ranges::min(states, {}, &LbfgsState::evaluations).evaluations;
      if (std::ranges::count(states, LbfgsStatus::failed, &LbfgsState::status) > 0 || fewest == 0) {
        throw Mismatch("a fit failed at its start.");
      }
      repeats -= fewest - std::exchange(spent, fewest);
      if (repeats == 0 && std::ranges::none_of(states, &LbfgsState::exact)) break;
      batch.reset();
      batch = open();
      spent = 0;
    }
  };
}

// The ELBO with its gradient, or one part of that as it runs inside. Where `fitting`, L-BFGS takes
// the results, and none leaves the device.
Workload bound_workload(const Backend& backend, const GplvmShape& shape, Part part,
                        bool fitting = false, bool split = false) {
  constexpr Index kBytes = sizeof(double);
  const auto [n, d, q, m] = shape;
  const Index held = n * d + shape.parameter_count();
  const Index history = fitting ? 2 * kLbfgsHistory * shape.parameter_count() : 0;
  const Index writes = part == Part::psi ? (n + m) * m : shape.parameter_count();
  // For each row and pair of inducing points.
  const Index forward = part == Part::psi_gradient ? 0 : 2 * q + 10;
  const Index backward = part == Part::psi ? 0 : 2 * q + 30;
  const double operations = 1.0 * n * m * m * (forward + backward);
  const GplvmCase checked{
      .shape = {affordable_rows(n, operations * (fitting ? kLbfgsHistory : 1)), d, q, m},
      .split = split};
  const auto start = [=, &backend](Index trials) {
    const OpenGplvm open = [&backend, shape, cells = ObservedCells::all(shape),
                            problems = timed_problems(GplvmCase{shape}, trials)] {
      return backend.gplvm(shape, cells, problems.all);
    };
    return fitting ? repeat_lbfgs(open, checked) : repeat_elbo(open);
  };
  Workload work{.name = shape_text(shape),
                .operations = operations,
                .least_bytes = 1.0 * (held + history + writes) * kBytes,
                // Psi1 is no part of a fit's footprint.
                .device_bytes = backend.gplvm_bytes(shape, 1) + writes * kBytes,
                .host_bytes = (held + 2 * writes) * kBytes,
                .check = checked_by(checked, fitting ? check_lbfgs : check_elbo),
                .start = start,
                .part = part};
  if (part == Part::psi) work.check = checked_by(checked, check_psi, check_elbo);
  if (part == Part::algebra) {
    work.operations = 1.0 * m * m * (8 * m + 6 * d);
    // Kmm, Ψ2 and Ψ1ᵀY in, and the slopes by each out.
    work.least_bytes = 2.0 * kBytes * m * (2 * m + d);
  }
  return work;
}

// Of a kernel that keeps nothing between calls.
auto repeating(auto which, auto call) {
  return [=](Index trials) -> Repeat {
    return [call, problems = timed_problems(which, trials)](Index repeats) {
      for (Index i = 0; i < repeats; ++i) call(problems.all);
    };
  };
}

// Clusters a fit's N latent means, with full covariances, until every start has converged.
Workload mixture_workload(const Backend& backend, const GplvmShape& fit) {
  constexpr Index kComponents = 10;
  constexpr Index kStarts = 10;
  constexpr Index kUsualSteps = 20;
  const MixtureCase timed{{fit.rows, fit.latents, kComponents, Covariance::full}, kStarts};
  const Index side = fit.latents + 1;
  // The least: two steps from each start, each with a triangle of products for a row and component.
  const double operations = 2.0 * kStarts * fit.rows * kComponents * (side * side + 20);
  const Index bytes = fit.rows * (side * sizeof(double) + (kStarts + 1) * sizeof(std::int32_t));
  const Index start_bytes = (3 * fit.rows + 4 * kComponents * side) * (side + 8) * sizeof(double);
  MixtureCase checked = timed;
  checked.shape.rows = affordable_rows(fit.rows, operations * kUsualSteps / 2);
  return {.name = shape_text(fit),
          .operations = operations,
          .least_bytes = static_cast<double>(bytes),
          .device_bytes = start_bytes,
          .host_bytes = bytes,
          .check = checked_by(checked, check_mixtures),
          .start = repeating(timed, [&backend](const auto& all) { backend.mixtures(all); })};
}

// One stencil at each of `points`, between two encoders of the step's shape.
Workload probe_workload(const Backend& backend, Index points, Index width) {
  const MlpShape mlp{2, width, 3, 2};
  const ProbeShape shape{mlp, mlp, points};
  // The least for each of four corners: the inner network with its Jacobian, again after one
  // Newton step, and the outer network.
  const double operations = 4.0 * points * (mlp.inputs + 3) * 2 * multiply_adds(mlp);
  const Index bytes = (2 * mlp.parameter_count() + points * mlp.inputs) * sizeof(double) +
                      points * (sizeof(PairProbe) + sizeof(PointProbe));
  const ProbeCase checked{{mlp, mlp, affordable_rows(points, operations)}};
  const auto call = [=, &backend](const auto& all) { backend.probe(shape, std::array{0.05}, all); };
  return {.name = std::to_string(width),
          .operations = operations,
          .least_bytes = static_cast<double>(bytes),
          .device_bytes = backend.probe_bytes(shape, 2),  // as the check has two steps
          .host_bytes = bytes,
          .check = checked_by(checked, check_probes),
          .start = repeating(ProbeCase{shape}, call)};
}

}  // namespace

std::vector<Workload> workloads(Family family, const WorkloadSizes& sizes, const Backend& backend) {
  using enum Family;
  // The loss costs the same at every width, and the narrowest spends least on the rest of the step.
  if (family == loss) return {step_workload(backend, sizes, paper_model(4), Part::loss)};
  std::vector<Workload> all;
  for (const Index width : sizes.widths) {
    if (family == step)
      all.push_back(step_workload(backend, sizes, paper_model(width), Part::none));
    if (family == tuned_step)
      all.push_back(step_workload(backend, sizes, tuned_model(width), Part::none));
    if (family == continuous_step)
      all.push_back(step_workload(backend, sizes, paper_model(width, 2, false), Part::none));
    if (family == category_step)
      all.push_back(step_workload(backend, sizes, paper_model(width, 60), Part::none));
    if (family == forward)
      all.push_back(step_workload(backend, sizes, paper_model(width), Part::forward));
    if (family == backward)
      all.push_back(step_workload(backend, sizes, paper_model(width), Part::backward));
    if (family == probes) all.push_back(probe_workload(backend, sizes.batch, width));
  }
  const Part without_download = backend.info().memory_bytes > 0 ? Part::elbo : Part::none;
  for (const GplvmShape& shape : sizes.shapes) {
    if (family == elbo) all.push_back(bound_workload(backend, shape, without_download));
    if (family == lbfgs) all.push_back(bound_workload(backend, shape, Part::none, true));
    if (family == split_lbfgs)
      all.push_back(bound_workload(backend, shape, Part::none, true, true));
    if (family == psi) all.push_back(bound_workload(backend, shape, Part::psi));
    if (family == algebra) all.push_back(bound_workload(backend, shape, Part::algebra));
    if (family == psi_gradient) all.push_back(bound_workload(backend, shape, Part::psi_gradient));
    if (family == mixture) all.push_back(mixture_workload(backend, shape));
  }
  return all;
}

}  // namespace latentsweep::bench
