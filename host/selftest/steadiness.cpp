#include "host/selftest/steadiness.hpp"

#include <array>
#include <map>
#include <utility>

#include "host/selftest/comparison.hpp"
#include "kernels/random_problems.hpp"

namespace latentsweep::host {
namespace {

using namespace kernels;

// A batch is given by its problems' seeds. This one's network diverges, and its GPLVM is singular.
using Seeds = std::vector<std::uint32_t>;
constexpr std::uint32_t kBroken = 9;

Seeds usual_seeds(Index trials) {
  Seeds seeds(trials);
  for (Index k = 0; k < trials; ++k) seeds[k] = 1 + k % 3;
  return seeds;
}

// All that one problem yields, by name.
struct Trace {
  template <class Values>
  void add(const char* name, const Values& values) {
    results[name].insert(results[name].end(), values.begin(), values.end());
  }

  std::map<std::string, std::vector<double>> results;
};

enum class Run { straight, restored };

template <class Random>
class Problems {
 public:
  template <class Make>
  Problems(const Seeds& seeds, Make make) {
    for (const std::uint32_t seed : seeds) {
      if (!data_.contains(seed)) data_.emplace(seed, make(seed));
      all.push_back(data_.at(seed).problem());
    }
  }
  const Random& with_seed(std::uint32_t seed) const { return data_.at(seed); }

  std::vector<decltype(std::declval<Random>().problem())> all;

 private:
  std::map<std::uint32_t, Random> data_;
};

template <class Batch>
std::unique_ptr<Batch> moved(Batch& old, std::unique_ptr<Batch> fresh, Index problems) {
  for (Index k = 0; k < problems; ++k) fresh->restore(k, old.save(k));
  return fresh;
}

std::vector<Trace> traces(const Backend& backend, const NetworkCase& which, const Seeds& seeds,
                          Run run) {
  const Problems<RandomContrastive> problems(seeds, [&](std::uint32_t seed) {
    // Of one length, since a card cuts an evaluation's sums by the batch's longest set.
    RandomContrastive data(which.shape, which.rows + 2, seed);
    if (seed == kBroken) std::ranges::fill(data.weights, NAN);
    return data;
  });
  const auto open = [&] {
    return backend.contrastive(which.shape, {which.rows, 1e-4, which.precision}, problems.all);
  };
  auto batch = open();
  batch->train(1);
  if (run == Run::restored) batch = moved(*batch, open(), std::ssize(seeds));
  const std::vector<TrainingProgress> progress = batch->train(2);
  std::vector<PairSet> pairs;
  for (const std::uint32_t seed : seeds) pairs.push_back(problems.with_seed(seed).pairs());
  const std::vector<ContrastiveEvaluation> evaluations = batch->evaluate(pairs, Gradient::compute);

  std::vector<Trace> all(seeds.size());
  for (Index k = 0; k < std::ssize(all); ++k) {
    all[k].add("the loss", std::array{progress[k].loss, evaluations[k].loss});
    all[k].add("the number of steps", std::array{progress[k].steps});
    all[k].add("h(x)", evaluations[k].y);
    all[k].add("the gradient", evaluations[k].gradient);
    all[k].add("the weight", batch->weights(k));
  }
  return all;
}

// A straight fit takes one call, so that a card keeps a broken problem's slot to the end.
std::vector<Trace> traces(const Backend& backend, const GplvmCase& which, const Seeds& seeds,
                          Run run) {
  constexpr Index kHalf = 3;  // evaluations
  constexpr Index kIterations = 100;
  const ObservedCells cells = random_cells(which.shape, which.patterns);
  const Problems<RandomGplvm> problems(seeds, [&](std::uint32_t seed) {
    RandomGplvm data(which.shape, cells, seed);
    data.jitter = seed == kBroken ? -10 : 0.01;
    return data;
  });
  const auto open = [&] { return backend.gplvm(which.shape, cells, problems.all); };
  auto batch = open();
  if (run == Run::restored) {
    batch->optimise(kHalf, kIterations);
    batch = moved(*batch, open(), std::ssize(seeds));
  }
  const std::vector<LbfgsState> states =
      batch->optimise(run == Run::restored ? kHalf : 2 * kHalf, kIterations);
  const std::vector<ElboValue> values = batch->elbo();

  std::vector<Trace> all(seeds.size());
  for (Index k = 0; k < std::ssize(all); ++k) {
    all[k].add("the ELBO", std::array{-states[k].value, values[k].elbo});
    all[k].add("the number of steps", std::array{states[k].iterations, states[k].evaluations});
    all[k].add("the gradient", values[k].gradient);
    all[k].add("the parameter", batch->parameters(k));
  }
  return all;
}

std::vector<Trace> traces(const Backend& backend, const ProbeCase& which, const Seeds& seeds,
                          Run /*run*/) {
  const Problems<RandomProbe> problems(
      seeds, [&](std::uint32_t seed) { return RandomProbe(which.shape, seed); });
  std::vector<Trace> all;
  for (const ProbeResult& result : backend.probe(which.shape, std::array{0.05}, problems.all)) {
    Trace& trace = all.emplace_back();
    for (const PairProbe& pair : result.pairs) {
      trace.add("gamma", std::array{pair.gamma});
      trace.add("jacobian_cross", std::array{pair.jacobian_cross});
    }
    for (const PointProbe& point : result.points) trace.add("leakage", std::array{point.leakage});
  }
  return all;
}

std::vector<Trace> traces(const Backend& backend, const MixtureCase& which, const Seeds& seeds,
                          Run /*run*/) {
  const Problems<RandomMixture> problems(
      seeds, [&](std::uint32_t seed) { return RandomMixture(which.shape, which.starts, seed); });
  std::vector<Trace> all;
  for (const MixtureResult& result : backend.mixtures(problems.all)) {
    Trace& trace = all.emplace_back();
    trace.add("the log-likelihood", result.log_likelihoods);
    trace.add("the cluster", result.partition.clusters);
    trace.add("the probability", result.partition.probabilities);
  }
  return all;
}

// What a card's choice of kernels by the batch's length may change. Probes and mixtures have none.
double rounding_on_card(const NetworkCase& which) {
  // Another order of summing may put a rectifier on the other side of its kink.
  const bool smooth = which.shape.activation == Activation::tanh;
  return which.precision == Precision::fp32 && smooth ? 1e-3 : 5e-2;
}
double rounding_on_card(const GplvmCase& /*which*/) {
  return 1e-5;
}
double rounding_on_card(const auto& /*which*/) {
  return 0;
}

void compare(Comparison& comparison, const std::string& how, const Trace& actual,
             const Trace& expected, double tolerance = 0) {
  for (const auto& [name, values] : expected.results) {
    comparison.overall(fmt::format("{}, {}", how, name), actual.results.at(name), values,
                       tolerance);
  }
}

template <class Case>
double check_second_run(const Backend& backend, const Case& which, Run run, const char* how) {
  const Seeds seeds = usual_seeds(which.trials);
  const std::vector<Trace> first = traces(backend, which, seeds, Run::straight);
  const std::vector<Trace> second = traces(backend, which, seeds, run);
  Comparison comparison;
  for (Index k = 0; k < which.trials; ++k) {
    comparison.at_trial(k);
    compare(comparison, how, second.at(k), first.at(k));
  }
  return comparison.largest_error();
}

}  // namespace

template <class Case>
double check_repeating(const BackendPair& backends, const Case& which) {
  return check_second_run(backends.tested, which, Run::straight, "when repeated");
}

template <class Case>
double check_restoring(const BackendPair& backends, const Case& which) {
  return check_second_run(backends.tested, which, Run::restored, "when restored");
}

template <class Case>
double check_independence(const BackendPair& backends, const Case& which) {
  const auto middle_of = [&](const Seeds& seeds) {
    return traces(backends.tested, which, seeds, Run::straight).at(seeds.size() / 2);
  };
  const Index middle = which.trials / 2;
  const Seeds usual = usual_seeds(which.trials);
  Seeds others(which.trials, kBroken);
  for (Index k = 1; k < which.trials; k += 2) others[k] = 4;
  others[middle] = usual[middle];

  const Trace expected = middle_of(usual);
  const bool on_card = backends.tested.info().memory_bytes > 0;
  Comparison comparison;
  comparison.at_trial(middle);
  compare(comparison, "among other problems", middle_of(others), expected);
  compare(comparison, "when alone", middle_of({usual[middle]}), expected,
          on_card ? rounding_on_card(which) : 0);
  return comparison.largest_error();
}

template double check_repeating(const BackendPair&, const NetworkCase&);
template double check_repeating(const BackendPair&, const GplvmCase&);
template double check_repeating(const BackendPair&, const ProbeCase&);
template double check_repeating(const BackendPair&, const MixtureCase&);
template double check_independence(const BackendPair&, const NetworkCase&);
template double check_independence(const BackendPair&, const GplvmCase&);
template double check_independence(const BackendPair&, const ProbeCase&);
template double check_independence(const BackendPair&, const MixtureCase&);
template double check_restoring(const BackendPair&, const NetworkCase&);
template double check_restoring(const BackendPair&, const GplvmCase&);

}  // namespace latentsweep::host
