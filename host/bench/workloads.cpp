#include "host/bench/workloads.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/selftest/case_text.hpp"
#include "kernels/random_problems.hpp"
#include "kernels/shared/names.hpp"

namespace latentsweep::host {
namespace {

using namespace kernels;

// The problems of a larger batch repeat. That saves the host's memory, and none of the arithmetic.
constexpr Index kDistinctProblems = 16;

// A check's rows are cut until the serial reference has about this much to do.
constexpr double kReferenceOperations = 1e8;

Index affordable_rows(Index rows, double operations) {
  constexpr double kFewest = 9;
  return std::min<double>(rows, std::max(kFewest, rows * kReferenceOperations / operations));
}

template <class Random, class... Arguments>
auto random_data(Index trials, const Arguments&... arguments) {
  auto data = std::make_shared<std::vector<Random>>();
  for (std::uint32_t seed = 1; seed <= std::min(trials, kDistinctProblems); ++seed) {
    data->emplace_back(arguments..., seed);
  }
  return data;
}

double multiply_adds(const MlpShape& mlp) {
  return mlp.width * (mlp.inputs + (mlp.depth - 1.0) * mlp.width + mlp.outputs);
}

// The networks that bench/peers trains.
ContrastiveShape networks(Index width) {
  return {2, 2, 5, true, width, 3};
}

// Sampling, forward, loss, backward and Adam.
Workload step(const Backend& backend, const WorkloadSizes& sizes, Index width) {
  constexpr Index kRows = 5000;
  const ContrastiveShape shape = networks(width);
  const TrainingPlan plan{sizes.batch, 5e-4, sizes.precision};
  const Index weight_bytes = shape.parameter_count() * Index{sizeof(float)};
  const Index row_bytes = (shape.features + 2) * Index{sizeof(float)};
  // The peers' count: a forward and two backward products for each layer, with u as one-hot.
  const double operations =
      6.0 * plan.batch *
      (multiply_adds(shape.encoder()) + 2 * shape.latents * multiply_adds(shape.scorer()));
  return {
      .name = std::to_string(width),
      .precision = name_of(plan.precision),
      .arithmetic = Arithmetic::float32,
      .operations = operations,
      // The weights and Adam's two moments, in and out.
      .least_bytes = 6.0 * weight_bytes + 1.0 * plan.batch * row_bytes,
      .device_bytes = backend.contrastive_bytes(shape, plan, kRows),
      .host_bytes = weight_bytes + kRows * row_bytes,
      .capacity = backend.contrastive_capacity(shape),
      .check =
          [=, &backend](const Backend& reference, Index trials) {
            check_training({backend, reference}, {shape, affordable_rows(plan.batch, operations),
                                                  trials, plan.precision});
          },
      .start = [=, &backend](Index trials) -> Repeat {
        const auto data = random_data<RandomContrastive>(trials, shape, kRows);
        const std::shared_ptr batch = backend.contrastive(shape, plan, problems_of(*data, trials));
        return [data, batch](Index repeats) {
          if (std::ranges::any_of(batch->train(repeats), &TrainingProgress::diverged)) {
            throw Mismatch("a trial diverged, and so skipped some of the timed steps.");
          }
        };
      }};
}

// One part of the step, as it runs between the others.
template <Part part>
Workload step_part(const Backend& backend, const WorkloadSizes& sizes, Index width) {
  const ContrastiveShape shape = networks(width);
  const double pairs = 2.0 * sizes.batch;
  Workload work = step(backend, sizes, width);
  work.part = part;
  // Training runs the timed code, but an evaluation shows each value that the part computes.
  const Index rows = affordable_rows(sizes.batch, work.operations);
  work.check = [=, &backend, training = work.check](const Backend& reference, Index trials) {
    training(reference, trials);
    const auto check = part == Part::backward ? check_gradient : check_forward;
    check({backend, reference}, {shape, rows, trials, sizes.precision});
  };
  // The weights, on the way back also their gradient, and x, u and r.
  const int passes = part == Part::backward ? 2 : 1;
  work.operations *= passes / 3.0;
  work.least_bytes =
      sizeof(float) * (passes * shape.parameter_count() + sizes.batch * shape.features + 2 * pairs);
  if (part == Part::loss) {
    work.name = std::to_string(sizes.batch);
    work.precision = name_of(Precision::fp32);
    work.operations = 30 * pairs;
    work.least_bytes = 2 * sizeof(float) * pairs;
  }
  return work;
}

// The loss costs the same at every width, and the narrowest spends least on the rest of the step.
Workload loss(const Backend& backend, const WorkloadSizes& sizes) {
  return step_part<Part::loss>(backend, sizes, 4);
}

// Opens a batch at its problems' starting points.
using OpenGplvm = std::function<std::shared_ptr<GplvmBatch>()>;

struct GplvmKernel {
  double operations = 0;
  Index reads = 0;  // numbers
  Index writes = 0;
  decltype(&check_elbo) check = nullptr;
  Index checked_evaluations = 1;
  Repeat (*start)(const OpenGplvm& open) = nullptr;
  Part part = Part::none;
};

Workload gplvm_workload(const Backend& backend, const GplvmShape& shape,
                        const GplvmKernel& kernel) {
  constexpr Index kBytes = sizeof(double);
  return {.name = shape_text(shape),
          .precision = "fp64",
          .arithmetic = Arithmetic::float64,
          .operations = kernel.operations,
          .least_bytes = 1.0 * (kernel.reads + kernel.writes) * kBytes,
          // Psi1 is no part of a fit's footprint.
          .device_bytes = backend.gplvm_bytes(shape, 1) + kernel.writes * kBytes,
          .host_bytes =
              (shape.rows * shape.columns + shape.parameter_count() + 2 * kernel.writes) * kBytes,
          .check =
              [=, &backend](const Backend& reference, Index trials) {
                GplvmShape shorter = shape;
                shorter.rows =
                    affordable_rows(shape.rows, kernel.operations * kernel.checked_evaluations);
                kernel.check({backend, reference}, {shorter, trials});
              },
          .start = [=, &backend](Index trials) -> Repeat {
            const auto cells = std::make_shared<ObservedCells>(ObservedCells::all(shape));
            const auto data = random_data<RandomGplvm>(trials, shape, *cells);
            const OpenGplvm open = [=, &backend] {
              return backend.gplvm(shape, *cells, problems_of(*data, trials));
            };
            // `open` keeps the data alive.
            return [open, repeat = kernel.start(open)](Index repeats) { repeat(repeats); };
          },
          .part = kernel.part};
}

Repeat repeat_elbo(const OpenGplvm& open) {
  return [batch = open()](Index repeats) {
    for (Index i = 0; i < repeats; ++i) {
      for (const ElboValue& value : batch->elbo()) {
        if (!std::isfinite(value.elbo)) throw Mismatch("an ELBO is not finite.");
      }
    }
  };
}

// A finished fit does no work, so then the batch starts again, and makes up what was skipped.
Repeat repeat_lbfgs(const OpenGplvm& open) {
  return [open, batch = open(), spent = Index{0}](Index repeats) mutable {
    constexpr Index kNoLimit = Index{1} << 40;
    while (repeats > 0) {
      const std::vector<LbfgsState> states = batch->optimise(repeats, kNoLimit);
      const Index fewest = std::ranges::min(states, {}, &LbfgsState::evaluations).evaluations;
      if (std::ranges::count(states, LbfgsStatus::failed, &LbfgsState::status) > 0 || fewest == 0) {
        throw Mismatch("a fit failed at its start.");
      }
      repeats -= fewest - std::exchange(spent, fewest);
      if (repeats == 0) break;
      batch.reset();
      batch = open();
      spent = 0;
    }
  };
}

double point_pairs(const GplvmShape& shape) {
  return 1.0 * shape.rows * shape.inducing * shape.inducing;
}

GplvmKernel elbo_kernel(const GplvmShape& shape) {
  return {.operations = point_pairs(shape) * (4 * shape.latents + 40),
          .reads = shape.rows * shape.columns + shape.parameter_count(),
          .writes = shape.parameter_count(),
          .check = check_elbo,
          .start = repeat_elbo};
}

Workload elbo(const Backend& backend, const GplvmShape& shape) {
  GplvmKernel kernel = elbo_kernel(shape);
  if (backend.info().memory_bytes > 0) kernel.part = Part::elbo;
  return gplvm_workload(backend, shape, kernel);
}

// The ELBO with its gradient as a fit runs it: L-BFGS takes the results, and none leaves the
// device.
Workload lbfgs(const Backend& backend, const GplvmShape& shape) {
  GplvmKernel kernel = elbo_kernel(shape);
  kernel.reads += 2 * kLbfgsHistory * shape.parameter_count();
  kernel.check = check_lbfgs;
  kernel.checked_evaluations = kLbfgsHistory;
  kernel.start = repeat_lbfgs;
  return gplvm_workload(backend, shape, kernel);
}

double check_psi_and_elbo(const BackendPair& backends, const GplvmCase& which) {
  return std::max(check_psi(backends, which), check_elbo(backends, which));
}

// The three parts of an evaluation, as they run inside one.
Workload psi(const Backend& backend, const GplvmShape& shape) {
  GplvmKernel kernel = elbo_kernel(shape);
  kernel.part = Part::psi;
  kernel.operations = point_pairs(shape) * (2 * shape.latents + 10);
  kernel.writes = (shape.rows + shape.inducing) * shape.inducing;
  kernel.check = check_psi_and_elbo;
  return gplvm_workload(backend, shape, kernel);
}

Workload algebra(const Backend& backend, const GplvmShape& shape) {
  const Index m = shape.inducing;
  Workload work = elbo(backend, shape);
  work.part = Part::algebra;
  work.operations = 1.0 * m * m * (8 * m + 6 * shape.columns);
  // Kmm, Ψ2 and Ψ1ᵀY in, and the slopes by each out.
  work.least_bytes = 2.0 * sizeof(double) * m * (2 * m + shape.columns);
  return work;
}

Workload psi_gradient(const Backend& backend, const GplvmShape& shape) {
  GplvmKernel kernel = elbo_kernel(shape);
  kernel.part = Part::psi_gradient;
  kernel.operations = point_pairs(shape) * (2 * shape.latents + 30);
  return gplvm_workload(backend, shape, kernel);
}

// Clusters a fit's N latent means, with full covariances, until every start has converged.
Workload mixture(const Backend& backend, const GplvmShape& fit) {
  constexpr Index kComponents = 10;
  constexpr Index kStarts = 10;
  const MixtureShape shape{fit.rows, fit.latents, kComponents, Covariance::full};
  const Index side = shape.dimensions + 1;
  // The least: two steps from each start, each with a triangle of products for a row and component.
  const double operations = 2.0 * kStarts * shape.rows * kComponents * (side * side + 20);
  const Index bytes = shape.rows * (side * sizeof(double) + (kStarts + 1) * sizeof(std::int32_t));
  const Index start_bytes = (3 * shape.rows + 4 * kComponents * side) * (side + 8) * sizeof(double);
  return {.name = shape_text(fit),
          .precision = "fp64",
          .arithmetic = Arithmetic::float64,
          .operations = operations,
          .least_bytes = static_cast<double>(bytes),
          .device_bytes = start_bytes,
          .host_bytes = bytes,
          .check =
              [=, &backend](const Backend& reference, Index trials) {
                constexpr Index kUsualSteps = 20;
                MixtureShape shorter = shape;
                shorter.rows = affordable_rows(shape.rows, operations * kUsualSteps / 2);
                check_mixtures({backend, reference}, {shorter, kStarts, trials});
              },
          .start = [=, &backend](Index trials) -> Repeat {
            const auto data = random_data<RandomMixture>(trials, shape, kStarts);
            return [&backend, data, problems = problems_of(*data, trials)](Index repeats) {
              for (Index i = 0; i < repeats; ++i) backend.mixtures(problems);
            };
          }};
}

// One stencil at each of `batch` points, between two encoders of the step's shape.
Workload probes(const Backend& backend, const WorkloadSizes& sizes, Index width) {
  const MlpShape mlp{2, width, 3, 2};
  if (width < mlp.inputs) {
    throw engine::InputError("--widths has 1, but the probes invert networks of two dimensions.",
                             "Use widths from 2, or leave probes out of --kernels.");
  }
  const ProbeShape shape{mlp, mlp, sizes.batch};
  // The least for each of four corners: the inner network with its Jacobian, again after one
  // Newton step, and the outer network.
  const double operations = 4.0 * shape.points * (mlp.inputs + 3) * 2 * multiply_adds(mlp);
  const Index bytes = (2 * mlp.parameter_count() + shape.points * mlp.inputs) * sizeof(double) +
                      shape.points * (sizeof(PairProbe) + sizeof(PointProbe));
  return {.name = std::to_string(width),
          .precision = "fp64",
          .arithmetic = Arithmetic::float64,
          .operations = operations,
          .least_bytes = static_cast<double>(bytes),
          .device_bytes = backend.probe_bytes(shape, 2),  // as the check has two steps
          .host_bytes = bytes,
          .check =
              [=, &backend](const Backend& reference, Index trials) {
                check_probes({backend, reference},
                             {{mlp, mlp, affordable_rows(shape.points, operations)}, trials});
              },
          .start = [=, &backend](Index trials) -> Repeat {
            const auto data = random_data<RandomProbe>(trials, shape);
            return [&backend, shape, data, problems = problems_of(*data, trials)](Index repeats) {
              constexpr double kSteps[] = {0.05};
              for (Index i = 0; i < repeats; ++i) backend.probe(shape, kSteps, problems);
            };
          }};
}

struct Family {
  const char* name;
  Workload (*at_width)(const Backend&, const WorkloadSizes&, Index) = nullptr;
  Workload (*at_shape)(const Backend&, const GplvmShape&) = nullptr;
  Workload (*once)(const Backend&, const WorkloadSizes&) = nullptr;
};

constexpr Family kFamilies[] = {{.name = "step", .at_width = step},
                                {.name = "forward", .at_width = step_part<Part::forward>},
                                {.name = "loss", .once = loss},
                                {.name = "backward", .at_width = step_part<Part::backward>},
                                {.name = "elbo", .at_shape = elbo},
                                {.name = "lbfgs", .at_shape = lbfgs},
                                {.name = "psi", .at_shape = psi},
                                {.name = "algebra", .at_shape = algebra},
                                {.name = "psi_gradient", .at_shape = psi_gradient},
                                {.name = "probes", .at_width = probes},
                                {.name = "mixture", .at_shape = mixture}};

}  // namespace

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

std::vector<Workload> workloads(const std::string& family, const WorkloadSizes& sizes,
                                const Backend& backend) {
  std::vector<Workload> all;
  for (const auto& [name, at_width, at_shape, once] : kFamilies) {
    if (name != family) continue;
    if (once != nullptr) {
      all.push_back(once(backend, sizes));
    } else if (at_width != nullptr) {
      for (const Index width : sizes.widths) all.push_back(at_width(backend, sizes, width));
    } else {
      for (const GplvmShape& shape : sizes.shapes) all.push_back(at_shape(backend, shape));
    }
  }
  return all;
}

}  // namespace latentsweep::host
