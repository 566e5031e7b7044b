#include "host/selftest/kernel_checks.hpp"

#include <limits>

#include "host/selftest/comparison.hpp"
#include "kernels/random_problems.hpp"

namespace latentsweep::host {
namespace {

using namespace kernels;

// Odd, so that an index that wraps at a power of two lands on another problem.
constexpr Index kDistinctProblems = 3;

template <class Make>
auto distinct_problems(Index trials, Make make) {
  std::vector<decltype(make(0))> data;
  data.reserve(kDistinctProblems);
  for (std::uint32_t k = 0; k < std::min(trials, kDistinctProblems); ++k) data.push_back(make(k));
  return data;
}

template <class Results, class Compare>
void compare_trials(Comparison& comparison, Index trials, const Results& actual,
                    const Results& expected, Compare compare) {
  comparison.same("the number of results", std::ssize(actual), trials);
  for (Index k = 0; k < trials; ++k) {
    comparison.at_trial(k);
    compare(actual[k], expected[k % expected.size()], k);
  }
}

// For results that take a call of their own: spread over the batch, with both its ends.
bool is_sampled(Index trial, Index trials) {
  return trial % (trials / 16 + 1) == 0 || trial == trials - 1;
}

// Relative errors that rounding explains.
struct NetworkTolerances {
  double values;
  double gradient;
  double movement;  // of the weights in a few steps

  explicit NetworkTolerances(const NetworkCase& which) {
    const bool kinked = which.shape.activation != Activation::tanh;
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
  const double left_slope = mlp.activation == Activation::relu ? 0 : kLeakySlope;
  for (Index layer = 0; layer < mlp.layers(); ++layer) {
    std::vector<double> next(mlp.fan_out(layer));
    for (Index unit = 0; unit < mlp.fan_out(layer); ++unit) {
      const float* row = weights + mlp.weight_offset(layer) + unit * mlp.fan_in(layer);
      double sum = weights[mlp.bias_offset(layer) + unit];
      for (Index i = 0; i < mlp.fan_in(layer); ++i) sum += row[i] * values[i];
      const bool hidden = layer < mlp.depth;
      if (hidden) nearest = std::min(nearest, std::abs(sum));
      next[unit] = hidden && sum < 0 ? left_slope * sum : sum;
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
std::vector<RandomContrastive> network_problems(const NetworkCase& which) {
  return distinct_problems(which.trials, [&](std::uint32_t k) {
    const Index rows = divide_up(which.rows * (4 - k), 4);
    RandomContrastive data(which.shape, rows, k + 1);
    const auto half = static_cast<std::int32_t>(rows / 2);
    if (k == 1) data.partners.assign(rows, {half, static_cast<std::int32_t>(rows - half)});
    return data;
  });
}

double check_evaluation(const BackendPair& backends, const NetworkCase& which, Gradient gradient) {
  std::vector<RandomContrastive> data = network_problems(which);
  const bool kinked = gradient == Gradient::compute && which.shape.activation != Activation::tanh;
  const bool kinks_avoided = kinked && which.precision == Precision::fp32;
  if (kinks_avoided) {
    for (RandomContrastive& one : data) move_off_kinks(which.shape, one);
  }
  const auto evaluate = [&](const Backend& backend, Index trials, Precision precision) {
    constexpr Index kMostRowsAStep = 256;
    std::vector<PairSet> pairs(trials);
    for (Index k = 0; k < trials; ++k) pairs[k] = data[k % data.size()].pairs();
    const TrainingPlan plan{std::min(which.rows, kMostRowsAStep), 0, precision};
    return backend.contrastive(which.shape, plan, problems_of(data, trials))
        ->evaluate(pairs, gradient);
  };
  const NetworkTolerances tolerance(which);
  Comparison comparison;
  compare_trials(comparison, which.trials, evaluate(backends.tested, which.trials, which.precision),
                 evaluate(backends.trusted, std::ssize(data), Precision::fp32),
                 [&](const auto& actual, const auto& expected, Index) {
                   // An output sums terms of about 1, and they may cancel in every row.
                   comparison.each("h(x)", actual.y, expected.y, tolerance.values, 1);
                   comparison.each("r of a true pair", actual.r_positive, expected.r_positive,
                                   tolerance.values, 1);
                   comparison.each("r of a shuffled pair", actual.r_negative, expected.r_negative,
                                   tolerance.values, 1);
                   comparison.one("the loss", actual.loss, expected.loss, tolerance.values);
                   if (kinked && !kinks_avoided) {
                     comparison.overall("the gradient", actual.gradient, expected.gradient,
                                        tolerance.gradient);
                   } else {
                     comparison.each("the gradient", actual.gradient, expected.gradient,
                                     tolerance.gradient);
                   }
                 });
  return comparison.largest_error();
}

std::vector<double> movement(ContrastiveBatch& batch, Index trial,
                             const std::vector<float>& start) {
  const std::vector<float> weights = batch.weights(trial);
  std::vector<double> moved(weights.begin(), weights.end());
  for (std::size_t i = 0; i < std::min(moved.size(), start.size()); ++i) moved[i] -= start[i];
  return moved;
}

// The same problems on both back ends.
struct GplvmBatches {
  // Random inducing points may nearly coincide, and this measures the arithmetic, not Kmm.
  static constexpr double kJitter = 0.01;

  ObservedCells cells;
  std::vector<RandomGplvm> data;
  std::unique_ptr<GplvmBatch> tested;
  std::unique_ptr<GplvmBatch> trusted;
  double tolerance;  // of whatever passes through Kmm⁻¹ twice; its condition is up to M / jitter

  GplvmBatches(const BackendPair& backends, const GplvmCase& which)
      : cells(random_cells(which.shape, which.patterns)),
        data(distinct_problems(which.trials,
                               [&](std::uint32_t k) {
                                 RandomGplvm one(which.shape, cells, k + 1);
                                 one.jitter = which.singular && k == 1 ? -10 : kJitter * (k + 1);
                                 return one;
                               })),
        tested(backends.tested.gplvm(which.shape, cells, problems_of(data, which.trials))),
        trusted(backends.trusted.gplvm(which.shape, cells, problems_of(data, std::ssize(data)))),
        tolerance(1e-8 + 16 * std::numeric_limits<double>::epsilon() *
                             std::pow(which.shape.inducing / kJitter, 2)) {}

  bool singular(Index trial) const { return data[trial % data.size()].jitter < 0; }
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

template <class Record>
std::vector<double> column(const std::vector<Record>& records, double Record::*member) {
  std::vector<double> values(records.size());
  std::ranges::transform(records, values.begin(), member);
  return values;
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
  const double rate = std::min(1e-3, 0.02 / which.shape.width);
  const std::vector<RandomContrastive> data = network_problems(which);
  const auto tested = backends.tested.contrastive(which.shape, {which.rows, rate, which.precision},
                                                  problems_of(data, which.trials));
  const auto trusted = backends.trusted.contrastive(which.shape, {which.rows, rate},
                                                    problems_of(data, std::ssize(data)));
  const NetworkTolerances tolerance(which);
  Comparison comparison;
  for (const Index steps : {1, 2}) {
    compare_trials(comparison, which.trials, tested->train(steps), trusted->train(steps),
                   [&](const auto& actual, const auto& expected, Index) {
                     comparison.one("the loss", actual.loss, expected.loss, tolerance.values);
                     comparison.same("the number of steps", actual.steps, expected.steps);
                     comparison.same("the flag of divergence", actual.diverged, false);
                   });
  }
  for (Index k = 0; k < which.trials; ++k) {
    if (!is_sampled(k, which.trials)) continue;
    const Index original = k % std::ssize(data);
    const std::vector<float>& start = data[original].weights;
    comparison.at_trial(k);
    comparison.overall("the change of the weights", movement(*tested, k, start),
                       movement(*trusted, original, start), tolerance.movement);
  }
  return comparison.largest_error();
}

double check_psi(const BackendPair& backends, const GplvmCase& which) {
  constexpr double kTolerance = 1e-10;  // sums of positive terms, each good to about 10⁻¹⁴
  const GplvmBatches batches(backends, which);
  Comparison comparison;
  compare_trials(comparison, which.trials, batches.tested->psi(), batches.trusted->psi(),
                 [&](const auto& actual, const auto& expected, Index) {
                   comparison.each("psi0", actual.psi0, expected.psi0, kTolerance);
                   comparison.each("Psi1", actual.psi1, expected.psi1, kTolerance);
                   comparison.each("Psi2", actual.psi2, expected.psi2, kTolerance);
                 });
  return comparison.largest_error();
}

double check_elbo(const BackendPair& backends, const GplvmCase& which) {
  const GplvmBatches batches(backends, which);
  Comparison comparison;
  compare_trials(comparison, which.trials, batches.tested->elbo(), batches.trusted->elbo(),
                 [&](const auto& actual, const auto& expected, Index k) {
                   if (batches.singular(k)) {
                     if (std::isnan(actual.elbo)) return;
                     comparison.fail(fmt::format("the ELBO is {}, and should be NaN", actual.elbo));
                   }
                   comparison.one("the ELBO", actual.elbo, expected.elbo, batches.tolerance);
                   comparison.one("the KL term", actual.kl, expected.kl, batches.tolerance);
                   compare_parts(comparison, "the gradient of ", which.shape, actual.gradient,
                                 expected.gradient, batches.tolerance);
                 });
  return comparison.largest_error();
}

// The history of ten pairs wraps around, and the fits reach their limit at different evaluations.
double check_lbfgs(const BackendPair& backends, const GplvmCase& which) {
  constexpr Index kIterations = 13;
  const GplvmBatches batches(backends, which);
  const double tolerance = 100 * batches.tolerance;  // each iteration builds on the errors before
  Comparison comparison;
  for (const Index evaluations : {3, 20}) {
    compare_trials(comparison, which.trials, batches.tested->optimise(evaluations, kIterations),
                   batches.trusted->optimise(evaluations, kIterations),
                   [&](const auto& actual, const auto& expected, Index k) {
                     comparison.same("the status", actual.status, expected.status);
                     if (batches.singular(k)) return;
                     comparison.same("the number of iterations", actual.iterations,
                                     expected.iterations);
                     comparison.one("the ELBO", -actual.value, -expected.value, tolerance);
                   });
  }
  for (Index k = 0; k < which.trials; ++k) {
    if (!is_sampled(k, which.trials)) continue;
    comparison.at_trial(k);
    compare_parts(comparison, "the fitted ", which.shape, batches.tested->parameters(k),
                  batches.trusted->parameters(k % std::ssize(batches.data)), tolerance);
  }
  return comparison.largest_error();
}

double check_probes(const BackendPair& backends, const ProbeCase& which) {
  const std::vector steps{0.05, 0.1};
  // A corner is good to Newton's tolerance, and a second difference divides four of them by
  // 4·step².
  const double tolerance = 4 * kNewtonTolerance / (steps[0] * steps[0]);
  const auto data = distinct_problems(
      which.trials, [&](std::uint32_t k) { return RandomProbe(which.shape, k + 1); });
  Comparison comparison;
  Index converged = 0;
  compare_trials(
      comparison, which.trials,
      backends.tested.probe(which.shape, steps, problems_of(data, which.trials)),
      backends.trusted.probe(which.shape, steps, problems_of(data, std::ssize(data))),
      [&](const auto& actual, const auto& expected, Index) {
        comparison.each("gamma", column(actual.pairs, &PairProbe::gamma),
                        column(expected.pairs, &PairProbe::gamma), tolerance, 1);
        comparison.each("jacobian_cross", column(actual.pairs, &PairProbe::jacobian_cross),
                        column(expected.pairs, &PairProbe::jacobian_cross), tolerance, 1);
        comparison.each("leakage", column(actual.points, &PointProbe::leakage),
                        column(expected.points, &PointProbe::leakage), tolerance, 1);
        for (std::size_t i = 0; i < expected.pairs.size(); ++i) {
          comparison.same("a stencil's status", actual.pairs[i].status, expected.pairs[i].status);
        }
        for (std::size_t i = 0; i < expected.points.size(); ++i) {
          comparison.same("a point's number of converged stencils",
                          actual.points[i].converged_pairs, expected.points[i].converged_pairs);
          converged += expected.points[i].converged_pairs;
        }
      });
  if (converged == 0) throw Mismatch("no stencil converged, so no number was compared.");
  return comparison.largest_error();
}

double check_mixtures(const BackendPair& backends, const MixtureCase& which) {
  constexpr double kTolerance = 1e-8;  // each of up to 200 steps builds on the errors before
  const auto data = distinct_problems(
      which.trials, [&](std::uint32_t k) { return RandomMixture(which.shape, which.starts, k); });
  const std::vector<MixtureProblem> problems = problems_of(data, which.trials);
  Comparison comparison;
  compare_trials(
      comparison, which.trials, backends.tested.mixtures(problems),
      backends.trusted.mixtures(problems_of(data, std::ssize(data))),
      [&](const auto& actual, const auto& expected, Index k) {
        const std::vector<double>& likelihoods = actual.log_likelihoods;
        comparison.each("the log-likelihood", likelihoods, expected.log_likelihoods, kTolerance, 1);
        comparison.same<Index>("the best start", actual.best,
                               std::ranges::max_element(likelihoods) - likelihoods.begin());
        if (!is_sampled(k, which.trials)) return;
        // Rounding may choose between starts that end in the same fit, with its components renamed.
        MixtureProblem best = problems[k];
        best.starts = best.start(actual.best);
        const Partition partition = actual.best == expected.best
                                        ? expected.partition
                                        : backends.trusted.mixtures({&best, 1})[0].partition;
        comparison.each("the cluster", actual.partition.clusters, partition.clusters, 0);
        comparison.each("the probability", actual.partition.probabilities, partition.probabilities,
                        kTolerance);
      });
  return comparison.largest_error();
}

}  // namespace latentsweep::host
