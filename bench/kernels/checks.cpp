#include "bench/kernels/checks.hpp"

#include <limits>

#include "bench/kernels/comparison.hpp"

namespace latentsweep::bench {
namespace {

using namespace kernels;

// The trusted back end's share of a batch whose seeds come in turn.
template <class Item>
std::span<const Item> distinct(const std::vector<Item>& all) {
  return std::span(all).first(std::min(std::ssize(all), kDistinctProblems));
}

// For results that take a call of their own: spread over the batch, with both its ends.
bool is_sampled(Index trial, Index trials) {
  return trial % (trials / 16 + 1) == 0 || trial == trials - 1;
}

bool has_kinks(const ContrastiveShape& shape) {
  return shape.activation != Activation::tanh || shape.head == Head::softmax;
}

// Relative errors that rounding explains.
struct NetworkTolerances {
  double values;
  double gradient;
  double movement;  // of the weights in a few steps

  explicit NetworkTolerances(const NetworkCase& which) {
    const bool kinked = has_kinks(which.shape);
    if (which.precision == Precision::fp32) {
      // 2⁻²⁴ for each addition, in sums of thousands of terms that partly cancel. Adam's first
      // steps follow a gradient's sign, and a sampled pair may put a unit on its kink.
      values = gradient = 1e-4;
      movement = kinked ? 2e-2 : 1e-3;
      return;
    }
    // Each layer of h and of φ rounds both its factors, and the way back does so again. TF32 may
    // truncate. About `unit` of all rectifiers change side, which moves a gradient by its root.
    const double unit = which.precision == Precision::tf32 ? 0x1p-10 : 0x1p-8;
    values = 4 * unit * which.shape.encoder().layers();
    movement = gradient = 2 * values + (kinked ? 2 * std::sqrt(unit) : 0);
  }
};

// Returns the outputs, and lowers `nearest` to the least distance of a rectifier from its kink.
std::vector<double> trace_kinks(const MlpShape& mlp, const float* weights,
                                std::vector<double> values, double& nearest) {
  const std::vector<double> x = values;
  const double left_slope = mlp.activation == Activation::relu ? 0 : kLeakySlope;
  for (Index layer = 0; layer < mlp.layers(); ++layer) {
    std::vector<double> next(mlp.fan_out(layer));
    for (Index unit = 0; unit < mlp.fan_out(layer); ++unit) {
      const float* row = weights + mlp.weight_offset(layer) + unit * mlp.fan_in(layer);
      double sum = weights[mlp.bias_offset(layer) + unit];
      for (Index i = 0; i < mlp.fan_in(layer); ++i) sum += row[i] * values[i];
      const bool hidden = layer < mlp.depth;
      const bool smooth = mlp.activation == Activation::tanh;
      for (Index i = 0; i < mlp.inputs && !hidden && mlp.linear_path; ++i)
        sum += weights[mlp.linear_offset() + unit * mlp.inputs + i] * x[i];
      if (hidden && !smooth) nearest = std::min(nearest, std::abs(sum));
      next[unit] = !hidden ? sum : smooth ? std::tanh(sum) : std::max(sum, left_slope * sum);
    }
    values = std::move(next);
  }
  return values;
}

double nearest_kink(const ContrastiveShape& shape, const RandomContrastive& data, Index row) {
  double nearest = INFINITY;
  const float* x = &data.x[row * shape.features];
  const std::vector<double> y =
      trace_kinks(shape.encoder(), data.weights.data(), {x, x + shape.features}, nearest);
  if (shape.head == Head::softmax) {
    for (const double h : y) nearest = std::min(nearest, std::abs(h));
    return nearest;
  }
  for (const AuxRows& u : {data.pairs().positive, data.pairs().negative}) {
    std::vector<double> input(1 + shape.aux);
    for (Index j = 0; j < shape.aux; ++j) {
      input[1 + j] = shape.categorical ? (u.categories[row] == j ? 1.0F : 0.0F)
                                       : u.values[row * shape.aux + j];
    }
    for (Index latent = 0; latent < shape.latents; ++latent) {
      input[0] = y[latent];
      trace_kinks(shape.scorer(), &data.weights[shape.scorer_offset(latent)], input, nearest);
    }
  }
  return nearest;
}

// Within float32's rounding of a kink either slope is right, and two right gradients differ widely.
void move_off_kinks(const ContrastiveShape& shape, RandomContrastive& data) {
  constexpr double kMargin = 4e-6;
  constexpr int kMostMoves = 16;
  for (Index row = 0; row * shape.features < std::ssize(data.x); ++row) {
    for (int move = 0; move < kMostMoves && nearest_kink(shape, data, row) < kMargin; ++move) {
      data.x[row * shape.features] += 0.125F;
    }
  }
}

// The problems differ in their number of rows, and the second draws partners from part of them.
Problems<NetworkCase> uneven_networks(const NetworkCase& which, bool off_kinks) {
  return {which, seeds_in_turn(which.trials), [&](RandomContrastive& data, Seed seed) {
            const auto rows = static_cast<std::int32_t>(divide_up(which.rows * (5 - seed), 4));
            if (rows < which.rows) data = {which.shape, rows, seed};
            which.vary(data, seed);
            if (seed == 2 && data.partners.empty())
              data.partners.assign(rows, {rows / 2, rows - rows / 2});
            if (off_kinks) move_off_kinks(which.shape, data);
          }};
}

double check_evaluation(const BackendPair& backends, const NetworkCase& which, Gradient gradient) {
  constexpr Index kMostRowsAStep = 256;
  const bool kinked = gradient == Gradient::compute && has_kinks(which.shape);
  const bool kinks_avoided = kinked && which.precision == Precision::fp32;
  const Problems problems = uneven_networks(which, kinks_avoided);
  const std::vector<PairSet> pairs = pair_sets(problems);
  const Index rows = std::min(which.rows, kMostRowsAStep);
  const NetworkTolerances tolerance(which);
  Comparison check;
  const auto compare = [&](const auto& actual, const auto& expected) {
    // An output sums terms of about 1, and they may cancel in every row.
    check.each("h(x)", actual.y, expected.y, tolerance.values, 1);
    check.each("r of a true pair", actual.r_positive, expected.r_positive, tolerance.values, 1);
    check.each("r of a shuffled pair", actual.r_negative, expected.r_negative, tolerance.values, 1);
    check.one("the loss", actual.loss, expected.loss, tolerance.values);
    if (kinked && !kinks_avoided) {
      check.overall("the gradient", actual.gradient, expected.gradient, tolerance.gradient);
    } else {
      check.each("the gradient", actual.gradient, expected.gradient, tolerance.gradient);
    }
  };
  const auto tested =
      backends.tested.contrastive(which.shape, {rows, 0, which.precision}, problems.all);
  const auto trusted = backends.trusted.contrastive(which.shape, {rows, 0}, distinct(problems.all));
  return check.by_trial(which.trials, tested->evaluate(pairs, gradient),
                        trusted->evaluate(distinct(pairs), gradient), compare);
}

std::vector<double> movement(const std::vector<float>& weights, std::span<const float> start) {
  std::vector<double> moved(weights.begin(), weights.end());
  for (std::size_t i = 0; i < std::min(moved.size(), start.size()); ++i) moved[i] -= start[i];
  return moved;
}

// The same problems on both back ends.
struct GplvmBatches {
  // Random inducing points may nearly coincide, and this measures the arithmetic, not Kmm.
  static constexpr double kJitter = 0.01;

  ObservedCells cells;
  Problems<GplvmCase> problems;
  std::unique_ptr<GplvmBatch> tested;
  std::unique_ptr<GplvmBatch> trusted;
  double tolerance;  // of whatever passes through Kmm⁻¹ twice; its condition is up to M / jitter

  GplvmBatches(const BackendPair& backends, const GplvmCase& which)
      : cells(which.cells()),
        problems(which, seeds_in_turn(which.trials),
                 [&](RandomGplvm& data, Seed seed) {
                   data.jitter = which.singular && seed == 2 ? -10 : kJitter * seed;
                 }),
        tested(backends.tested.gplvm(which.shape, cells, problems.all)),
        trusted(backends.trusted.gplvm(which.shape, cells, distinct(problems.all))),
        tolerance(1e-8 + 16 * std::numeric_limits<double>::epsilon() *
                             std::pow(which.shape.inducing / kJitter, 2)) {}

  bool singular(Index trial) const { return problems.all[trial].jitter < 0; }
};

// Each kind of parameter has a scale of its own.
void compare_parts(Comparison& comparison, const std::string& what, const GplvmShape& shape,
                   std::span<const double> actual, std::span<const double> expected,
                   double tolerance) {
  comparison.same("the number of parameters", actual.size(), expected.size());
  const std::pair<const char*, Index> ends[] = {{"mu", shape.z_offset()},
                                                {"Z", shape.s_offset()},
                                                {"S", shape.lengthscale_offset()},
                                                {"lengthscales", shape.kernel_variance_offset()},
                                                {"kernel variance", shape.noise_variance_offset()},
                                                {"noise variance", shape.parameter_count()}};
  Index first = 0;
  for (const auto& [part, end] : ends) {
    comparison.each(what + part, actual.subspan(first, end - first),
                    expected.subspan(first, end - first), tolerance);
    first = end;
  }
}

}  // namespace

double check_forward(const BackendPair& backends, const NetworkCase& which) {
  return check_evaluation(backends, which, Gradient::skip);
}

double check_gradient(const BackendPair& backends, const NetworkCase& which) {
  return check_evaluation(backends, which, Gradient::compute);
}

// Each call's loss shows that the same rows were drawn; the weights' movement shows Adam.
double check_training(const BackendPair& backends, const NetworkCase& which) {
  // Adam moves every weight by about the rate, and so a wide layer's outputs by `width` times that.
  const double rate = std::min(1e-3, 0.02 / std::max<Index>(which.shape.width, 1));
  const Problems problems = uneven_networks(which, false);
  const auto tested = backends.tested.contrastive(
      which.shape, {which.rows, rate, which.precision, which.schedule()}, problems.all);
  const auto trusted = backends.trusted.contrastive(
      which.shape, {which.rows, rate, Precision::fp32, which.schedule()}, distinct(problems.all));
  const NetworkTolerances tolerance(which);
  Comparison check;
  const auto compare = [&](const TrainingProgress& actual, const TrainingProgress& expected) {
    check.one("the loss", actual.loss, expected.loss, tolerance.values);
    check.same("the number of steps", actual.steps, expected.steps);
    check.same("the flag of divergence", actual.diverged, false);
  };
  for (const Index steps : {1, 2}) {
    check.by_trial(which.trials, tested->train(steps), trusted->train(steps), compare);
  }
  for (check.trial = 0; check.trial < which.trials; ++check.trial) {
    if (!is_sampled(check.trial, which.trials)) continue;
    const std::span start = problems.all[check.trial].weights;
    check.overall("the change of the weights", movement(tested->weights(check.trial), start),
                  movement(trusted->weights(check.trial % kDistinctProblems), start),
                  tolerance.movement);
  }
  return check.largest_error;
}

double check_psi(const BackendPair& backends, const GplvmCase& which) {
  constexpr double kTolerance = 1e-10;  // sums of positive terms, each good to about 10⁻¹⁴
  const GplvmBatches batches(backends, which);
  Comparison check;
  const auto compare = [&](const PsiStatistics& actual, const PsiStatistics& expected) {
    check.each("psi0", actual.psi0, expected.psi0, kTolerance);
    check.each("Psi1", actual.psi1, expected.psi1, kTolerance);
    check.each("Psi2", actual.psi2, expected.psi2, kTolerance);
  };
  return check.by_trial(which.trials, batches.tested->psi(), batches.trusted->psi(), compare);
}

double check_elbo(const BackendPair& backends, const GplvmCase& which) {
  const GplvmBatches batches(backends, which);
  Comparison check;
  const auto compare = [&](const ElboValue& actual, const ElboValue& expected) {
    if (batches.singular(check.trial)) {
      if (std::isnan(actual.elbo)) return;
      check.fail(fmt::format("the ELBO is {}, and should be NaN", actual.elbo));
    }
    check.one("the ELBO", actual.elbo, expected.elbo, batches.tolerance);
    check.one("the KL term", actual.kl, expected.kl, batches.tolerance);
    compare_parts(check, "the gradient of ", which.shape, actual.gradient, expected.gradient,
                  batches.tolerance);
  };
  return check.by_trial(which.trials, batches.tested->elbo(), batches.trusted->elbo(), compare);
}

// The history of ten pairs wraps around, and the fits reach their limit at different evaluations.
double check_lbfgs(const BackendPair& backends, const GplvmCase& which) {
  // Each iteration builds on the errors before. Float32's pass through Kmm⁻¹, so they get few.
  const LbfgsLimit limit = which.limit(which.split ? 2 : 13);
  const GplvmBatches batches(backends, which);
  const double tolerance = which.split
                               ? 0x1p-24 * (100 + which.shape.inducing / GplvmBatches::kJitter)
                               : 100 * batches.tolerance;
  Comparison check;
  const auto compare = [&](const LbfgsState& actual, const LbfgsState& expected) {
    check.same("the status", actual.status, expected.status);
    if (batches.singular(check.trial)) return;
    check.same("the number of iterations", actual.iterations, expected.iterations);
    check.one("the ELBO", -actual.value, -expected.value, tolerance);
  };
  for (const Index evaluations : {which.split ? 1 : 3, 20}) {
    check.by_trial(which.trials, batches.tested->optimise(evaluations, limit),
                   batches.trusted->optimise(evaluations, limit), compare);
  }
  for (check.trial = 0; check.trial < which.trials; ++check.trial) {
    if (!is_sampled(check.trial, which.trials)) continue;
    compare_parts(check, "the fitted ", which.shape, batches.tested->parameters(check.trial),
                  batches.trusted->parameters(check.trial % kDistinctProblems), tolerance);
  }
  return check.largest_error;
}

double check_probes(const BackendPair& backends, const ProbeCase& which) {
  const std::vector steps{0.05, 0.1};
  // A corner is good to Newton's tolerance, and a second difference divides four of them by
  // 4·step².
  const double tolerance = 4 * kNewtonTolerance / (steps[0] * steps[0]);
  const Problems problems(which, seeds_in_turn(which.trials));
  Comparison check;
  Index converged = 0;
  const auto compare = [&](const ProbeResult& actual, const ProbeResult& expected) {
    const Trace wanted = trace_of(expected);
    for (const auto& [name, values] : trace_of(actual)) {
      check.each(name, values, wanted.at(name), tolerance, 1);
    }
    for (std::size_t i = 0; i < expected.pairs.size(); ++i) {
      check.same("a stencil's status", actual.pairs[i].status, expected.pairs[i].status);
    }
    for (std::size_t i = 0; i < expected.points.size(); ++i) {
      check.same("a point's number of converged stencils", actual.points[i].converged_pairs,
                 expected.points[i].converged_pairs);
      converged += expected.points[i].converged_pairs;
    }
  };
  check.by_trial(which.trials, backends.tested.probe(which.shape, steps, problems.all),
                 backends.trusted.probe(which.shape, steps, distinct(problems.all)), compare);
  if (converged == 0) throw Mismatch("no stencil converged, so no number was compared.");
  return check.largest_error;
}

double check_mixtures(const BackendPair& backends, const MixtureCase& which) {
  constexpr double kTolerance = 1e-8;  // each of up to 200 steps builds on the errors before
  const Problems problems(which, seeds_in_turn(which.trials, kDistinctProblems, 0));
  Comparison check;
  const auto compare = [&](const MixtureResult& actual, const MixtureResult& expected) {
    const std::vector<double>& likelihoods = actual.log_likelihoods;
    check.each("the log-likelihood", likelihoods, expected.log_likelihoods, kTolerance, 1);
    check.same<Index>("the best start", actual.best,
                      std::ranges::max_element(likelihoods) - likelihoods.begin());
    if (!is_sampled(check.trial, which.trials)) return;
    // Rounding may choose between starts that end in the same fit, with its components renamed.
    MixtureProblem best = problems.all[check.trial];
    best.starts = best.start(actual.best);
    const Partition partition = actual.best == expected.best
                                    ? expected.partition
                                    : backends.trusted.mixtures({&best, 1})[0].partition;
    check.each("the cluster", actual.partition.clusters, partition.clusters, 0);
    check.each("the probability", actual.partition.probabilities, partition.probabilities,
               kTolerance);
  };
  return check.by_trial(which.trials, backends.tested.mixtures(problems.all),
                        backends.trusted.mixtures(distinct(problems.all)), compare);
}

}  // namespace latentsweep::bench
