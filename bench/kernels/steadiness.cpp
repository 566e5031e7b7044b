// A back end against itself: what must not change a problem's results.
#include <array>

#include "bench/kernels/comparison.hpp"

namespace latentsweep::bench {
namespace {

using namespace kernels;

// A batch is given by its problems' seeds. This one's network diverges, and its GPLVM is singular.
using Seeds = std::vector<Seed>;
constexpr Seed kBroken = 9;

enum class Run { straight, restored };

std::vector<double> widened(const auto& values) {
  return {values.begin(), values.end()};
}

template <class Batch>
std::unique_ptr<Batch> moved(Batch& old, std::unique_ptr<Batch> fresh, Index problems) {
  for (Index k = 0; k < problems; ++k) fresh->restore(k, old.save(k));
  return fresh;
}

std::vector<Trace> traces(const Backend& backend, NetworkCase which, const Seeds& seeds, Run run) {
  const TrainingPlan plan{which.rows, 1e-4, which.precision, which.schedule()};
  // Of one length, since a card cuts an evaluation's sums by the batch's longest set.
  which.rows += 2;
  const Problems problems(which, seeds, [&](RandomContrastive& data, Seed seed) {
    which.vary(data, seed);
    if (seed == kBroken) std::ranges::fill(data.weights, NAN);
  });
  const auto open = [&] { return backend.contrastive(which.shape, plan, problems.all); };
  auto batch = open();
  batch->train(1);
  if (run == Run::restored) batch = moved(*batch, open(), std::ssize(seeds));
  const std::vector<TrainingProgress> progress = batch->train(2);
  std::vector<Trace> all;
  for (const ContrastiveEvaluation& value :
       batch->evaluate(pair_sets(problems), Gradient::compute)) {
    const Index k = std::ssize(all);
    all.push_back({{"the loss", {progress[k].loss, value.loss}},
                   {"the number of steps", {1.0 * progress[k].steps}},
                   {"h(x)", widened(value.y)},
                   {"the gradient", widened(value.gradient)},
                   {"the weight", widened(batch->weights(k))}});
  }
  return all;
}

// A straight fit takes one call, so that a card keeps a broken problem's slot to the end.
std::vector<Trace> traces(const Backend& backend, GplvmCase which, const Seeds& seeds, Run run) {
  constexpr Index kHalf = 3;  // evaluations
  constexpr Index kIterations = 100;
  const ObservedCells cells = which.cells();
  const Problems problems(which, seeds, [](RandomGplvm& data, Seed seed) {
    data.jitter = seed == kBroken ? -10 : 0.01;
  });
  const auto open = [&] { return backend.gplvm(which.shape, cells, problems.all); };
  auto batch = open();
  if (run == Run::restored) {
    batch->optimise(kHalf, which.limit(kIterations));
    batch = moved(*batch, open(), std::ssize(seeds));
  }
  const std::vector<LbfgsState> states =
      batch->optimise(run == Run::restored ? kHalf : 2 * kHalf, which.limit(kIterations));
  std::vector<Trace> all;
  for (const ElboValue& value : batch->elbo()) {
    const LbfgsState& state = states[all.size()];
    all.push_back({{"the ELBO", {-state.value, value.elbo}},
                   {"the number of steps", {1.0 * state.iterations, 1.0 * state.evaluations}},
                   {"the gradient", value.gradient},
                   {"the parameter", batch->parameters(std::ssize(all))}});
  }
  return all;
}

std::vector<Trace> traces(const Backend& backend, ProbeCase which, const Seeds& seeds, Run) {
  const auto results = backend.probe(which.shape, std::array{0.05}, Problems(which, seeds).all);
  std::vector<Trace> all(results.size());
  std::ranges::transform(results, all.begin(), trace_of);
  return all;
}

std::vector<Trace> traces(const Backend& backend, MixtureCase which, const Seeds& seeds, Run) {
  std::vector<Trace> all;
  for (const MixtureResult& result : backend.mixtures(Problems(which, seeds).all)) {
    all.push_back({{"the log-likelihood", result.log_likelihoods},
                   {"the cluster", widened(result.partition.clusters)},
                   {"the probability", result.partition.probabilities}});
  }
  return all;
}

std::vector<Trace> any_traces(const Backend& backend, const AnyCase& which, const Seeds& seeds,
                              Run run = Run::straight) {
  return std::visit([&](const auto& one) { return traces(backend, one, seeds, run); }, which);
}

Seeds usual_seeds(const AnyCase& which) {
  return std::visit([](const auto& one) { return seeds_in_turn(one.trials); }, which);
}

// What a card's choice of kernels by the batch's length may change. Probes and mixtures have none.
double rounding_on_card(const AnyCase& which) {
  const auto* const network = std::get_if<NetworkCase>(&which);
  if (network == nullptr) return std::holds_alternative<GplvmCase>(which) ? 1e-5 : 0;
  // Another order of summing may put a rectifier on the other side of its kink.
  const bool smooth = network->shape.activation == Activation::tanh;
  return network->precision == Precision::fp32 && smooth ? 1e-3 : 5e-2;
}

void compare_traces(Comparison& check, const char* how, const Trace& actual, const Trace& expected,
                    double tolerance = 0) {
  for (const auto& [name, values] : expected) {
    check.overall(fmt::format("{}, {}", how, name), actual.at(name), values, tolerance);
  }
}

double check_second_run(const Backend& backend, const AnyCase& which, Run run, const char* how) {
  const Seeds seeds = usual_seeds(which);
  const std::vector<Trace> first = any_traces(backend, which, seeds);
  Comparison check;
  return check.by_trial(std::ssize(seeds), any_traces(backend, which, seeds, run), first,
                        [&](auto& a, auto& b) { compare_traces(check, how, a, b); });
}

}  // namespace

Trace trace_of(const ProbeResult& result) {
  Trace trace;
  for (const PairProbe& pair : result.pairs) {
    trace["gamma"].push_back(pair.gamma);
    trace["jacobian_cross"].push_back(pair.jacobian_cross);
  }
  for (const PointProbe& point : result.points) trace["leakage"].push_back(point.leakage);
  return trace;
}

double check_repeating(const BackendPair& backends, const AnyCase& which) {
  return check_second_run(backends.tested, which, Run::straight, "when repeated");
}

double check_restoring(const BackendPair& backends, const AnyCase& which) {
  return check_second_run(backends.tested, which, Run::restored, "when restored");
}

double check_independence(const BackendPair& backends, const AnyCase& which) {
  const auto middle_of = [&](const Seeds& seeds) {
    return any_traces(backends.tested, which, seeds).at(seeds.size() / 2);
  };
  const Seeds usual = usual_seeds(which);
  const Index middle = std::ssize(usual) / 2;
  Seeds others(usual.size(), kBroken);
  for (std::size_t k = 1; k < others.size(); k += 2) others[k] = 4;
  others[middle] = usual[middle];

  const Trace expected = middle_of(usual);
  const bool on_card = backends.tested.info().memory_bytes > 0;
  Comparison check{.trial = middle};
  compare_traces(check, "among other problems", middle_of(others), expected);
  compare_traces(check, "when alone", middle_of({usual[middle]}), expected,
                 on_card ? rounding_on_card(which) : 0);
  return check.largest_error;
}

}  // namespace latentsweep::bench
