// A case of each family of kernels, and the batch of random problems that it stands for.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "bench/kernels/random_problems.hpp"

namespace latentsweep::bench {

using Seed = std::uint32_t;

struct NetworkCase {
  kernels::ContrastiveShape shape;
  Index rows = 0;  // of a step, and of the longest set evaluated
  Index trials = 1;
  kernels::Precision precision = kernels::Precision::fp32;

  kernels::RandomContrastive draw(Seed seed) const { return {shape, rows, seed}; }

  // All but the paper's model are also checked with a schedule, and with odd seeds regularised.
  bool tuned() const { return shape.encoder().linear_path || shape.head == kernels::Head::softmax; }
  kernels::RateSchedule schedule() const {
    return tuned() ? kernels::RateSchedule{5, 2} : kernels::RateSchedule{};
  }
  void vary(kernels::RandomContrastive& data, Seed seed) const {
    if (tuned() && seed % 2 == 1) data.regularisation = {2, 0.5};
    if (!data.ranges.empty() && seed % 3 != 1) data.divide_into_recordings();
  }
};

struct GplvmCase {
  kernels::GplvmShape shape;
  Index trials = 1;
  Index patterns = 1;     // of missing cells
  bool singular = false;  // whether the second problem has no Cholesky factor
  Index hidden_columns = 0;
  bool split = false;  // precision, in a fit

  kernels::LbfgsLimit limit(Index iterations) const {
    kernels::LbfgsLimit found(iterations);
    found.rounded = split;
    return found;
  }

  kernels::ObservedCells cells() const {
    return kernels::random_cells(shape, patterns, hidden_columns);
  }
  kernels::RandomGplvm draw(Seed seed) const { return {shape, cells(), seed}; }
};

struct ProbeCase {
  kernels::ProbeShape shape;
  Index trials = 1;

  kernels::RandomProbe draw(Seed seed) const { return {shape, seed}; }
};

struct MixtureCase {
  kernels::MixtureShape shape;
  Index starts = 1;
  Index trials = 1;

  kernels::RandomMixture draw(Seed seed) const { return {shape, starts, seed}; }
};

using AnyCase = std::variant<NetworkCase, GplvmCase, ProbeCase, MixtureCase>;

// As logs and tables name them.
std::string case_text(const AnyCase& which);
std::string shape_text(const kernels::GplvmShape& shape);  // "437x48x10x50"

// Odd, so that an index that wraps at a power of two lands on another problem.
inline constexpr Index kDistinctProblems = 3;

// A large batch repeats a few problems. That saves memory, and none of the arithmetic.
std::vector<Seed> seeds_in_turn(Index trials, Index distinct = kDistinctProblems, Seed first = 1);

// A problem for each seed. Copies share the data, and keep it alive.
template <class Case>
struct Problems {
  using Random = decltype(Case().draw(0));

  Problems(const Case& which, const std::vector<Seed>& seeds)
      : Problems(which, seeds, [](Random& /*drawn*/, Seed /*seed*/) {}) {}

  // `alter(drawn, seed)` is called once for each distinct seed.
  Problems(const Case& which, const std::vector<Seed>& seeds, const auto& alter) {
    std::map<Seed, std::shared_ptr<Random>> drawn;
    for (const Seed seed : seeds) {
      if (!drawn.contains(seed)) {
        drawn[seed] = std::make_shared<Random>(which.draw(seed));
        alter(*drawn[seed], seed);
      }
      all.push_back(data.emplace_back(drawn[seed])->problem());
    }
  }

  std::vector<std::shared_ptr<const Random>> data;
  std::vector<decltype(std::declval<Random>().problem())> all;
};

std::vector<kernels::PairSet> pair_sets(const Problems<NetworkCase>& problems);

}  // namespace latentsweep::bench
