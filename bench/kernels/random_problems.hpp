// Seeded problems of any shape, for the self-test, the benchmarks and the kernels' tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/contrastive.hpp"
#include "kernels/gplvm.hpp"
#include "kernels/mixture.hpp"
#include "kernels/probes.hpp"

namespace latentsweep::kernels {

class Draws {
 public:
  explicit Draws(std::uint32_t seed) : key_{seed, 0} {}

  std::uint32_t word() { return philox(key_, {count_++, 0, 0, 0}).a; }
  double uniform(double low, double high) { return low + (high - low) * word() / 0x1p32; }

 private:
  PhiloxKey key_;
  std::uint32_t count_ = 0;
};

// x leans towards its row's u, so there is something to learn.
struct RandomContrastive {
  std::vector<float> x, u, u_negative, weights;
  std::vector<std::int32_t> categories, negative_categories;
  std::vector<PartnerRange> partners;
  PhiloxKey key;
  std::vector<CategoryRange> ranges;
  std::vector<float> log_priors;
  Regularisation regularisation;

  RandomContrastive(const ContrastiveShape& shape, Index rows, std::uint32_t seed) : key{seed, 77} {
    Draws draws(seed);
    for (Index row = 0; row < rows; ++row) {
      double lean = 0;
      if (shape.categorical) {
        const auto count = static_cast<std::int32_t>(shape.aux);
        categories.push_back(below(draws.word(), count));
        negative_categories.push_back(below(draws.word(), count));
        lean = 2.0 * categories.back() / count - 1;
      }
      for (Index j = 0; j < shape.aux && !shape.categorical; ++j) {
        lean = u.emplace_back(draws.uniform(-1, 1));
        u_negative.emplace_back(draws.uniform(-1, 1));
      }
      for (Index j = 0; j < shape.features; ++j) x.emplace_back(2 * lean + draws.uniform(-1, 1));
    }
    for (Index network = 0; network <= shape.scorers(); ++network) {
      const MlpShape mlp = network == 0 ? shape.encoder() : shape.scorer();
      for (Index layer = 0; layer < mlp.layers(); ++layer) {
        const double limit = 1.5 / std::sqrt(std::max<Index>(mlp.fan_in(layer), 1));
        for (Index i = 0; i < (mlp.fan_in(layer) + 1) * mlp.fan_out(layer); ++i) {
          weights.emplace_back(draws.uniform(-limit, limit));
        }
      }
      for (Index i = mlp.linear_offset(); i < mlp.parameter_count(); ++i)
        weights.emplace_back(draws.uniform(-1, 1) / std::sqrt(mlp.inputs));
    }
    if (shape.head != Head::softmax) return;
    for (Index i = 0; i < shape.groups().head; ++i) weights.emplace_back(draws.uniform(-0.5, 0.5));
    ranges = {{0, static_cast<std::int32_t>(shape.aux), 0}};
    for (Index k = 0; k < shape.aux; ++k)
      log_priors.emplace_back(std::log(draws.uniform(0.5, 1.5) / shape.aux));
  }

  // For a softmax head: thirds of the rows, whose ranges of categories overlap. The last range has
  // one that none of its rows has.
  void divide_into_recordings() {
    const auto rows = static_cast<std::int32_t>(categories.size());
    const std::int32_t all = std::exchange(ranges, {})[0].count;
    const std::vector<float> logs = std::exchange(log_priors, {});
    for (std::int32_t r = 0; r < 3; ++r) {
      const CategoryRange range{r * all / 4, (all + 1) / 2,
                                static_cast<std::int32_t>(log_priors.size())};
      log_priors.insert(log_priors.end(), logs.begin(), logs.begin() + range.count);
      const bool lacks = r == 2 && range.count > 1;
      if (lacks) log_priors.back() = -INFINITY;
      const std::int32_t first = r * rows / 3;
      const std::int32_t end = (r + 1) * rows / 3;
      for (std::int32_t row = first; row < end; ++row) {
        for (auto* own : {&categories[row], &negative_categories[row]})
          *own = range.first + *own % (range.count - (lacks ? 1 : 0));
        ranges.push_back(range);
        partners.push_back({first, end - first});
      }
    }
  }

  ContrastiveProblem problem() const {
    return {x, {u, categories}, partners, weights, key, {ranges, log_priors}, regularisation};
  }
  PairSet pairs() const {
    return {x, {u, categories}, {u_negative, negative_categories}, {ranges, log_priors}};
  }
};

// y is a smooth function of μ, plus noise.
struct RandomGplvm {
  std::vector<double> y, parameters;
  double jitter = 1e-4;
  double hidden_squares = 0;

  RandomGplvm(const GplvmShape& shape, const ObservedCells& cells, std::uint32_t seed)
      : hidden_squares(0.1 * (1 + seed % 3) * shape.rows * cells.hidden_columns) {
    Draws draws(seed);
    for (Index i = 0; i < shape.parameter_count(); ++i) {
      parameters.push_back(i < shape.s_offset()             ? draws.uniform(-2, 2)
                           : i < shape.lengthscale_offset() ? draws.uniform(0.05, 0.5)
                                                            : draws.uniform(0.7, 1.5));
    }
    for (Index n = 0; n < shape.rows; ++n) {
      for (Index g = 0; g < cells.patterns(); ++g) {
        for (Index j = cells.first_column[g]; j < cells.first_column[g + 1]; ++j) {
          const double signal = std::sin(parameters[n * shape.latents + j % shape.latents] + j);
          y.push_back(cells.observed[g * shape.rows + n] * (signal + draws.uniform(-0.3, 0.3)));
        }
      }
    }
  }

  GplvmProblem problem() const { return {y, parameters, jitter, hidden_squares}; }
};

// One pattern is complete; where there are more, each misses about a quarter of the rows.
inline ObservedCells random_cells(const GplvmShape& shape, Index patterns,
                                  Index hidden_columns = 0) {
  ObservedCells cells;
  cells.hidden_columns = hidden_columns;
  Draws draws(5);
  for (Index g = 0; g <= patterns; ++g) cells.first_column.push_back(g * shape.columns / patterns);
  for (Index i = 0; i < patterns * shape.rows; ++i) {
    cells.observed.push_back(patterns == 1 || draws.uniform(0, 1) > 0.25 ? 1 : 0);
  }
  return cells;
}

// The identity through the first D units of each layer, or through a linear path, plus random
// weights of size `mixing`.
inline std::vector<double> near_identity_weights(const MlpShape& shape, double mixing,
                                                 std::uint32_t seed) {
  std::vector<double> weights(shape.parameter_count());
  Draws draws(seed);
  for (double& w : weights)
    w = draws.uniform(-mixing, mixing) / std::sqrt(std::max(shape.width, shape.inputs));
  if (shape.linear_path) {
    for (Index i = 0; i < shape.inputs; ++i)
      weights[shape.linear_offset() + i * (shape.inputs + 1)] += 1;
    return weights;
  }
  for (Index layer = 0; layer < shape.layers(); ++layer) {
    for (Index i = 0; i < shape.inputs; ++i) {
      weights[shape.weight_offset(layer) + i * shape.fan_in(layer) + i] += 1;
    }
  }
  return weights;
}

// `inner` can be inverted around most of the points. Both networks are at least D wide.
struct RandomProbe {
  std::vector<double> inner, outer, points;

  RandomProbe(const ProbeShape& shape, std::uint32_t seed)
      : inner(near_identity_weights(shape.inner, 0.25, 3 * seed)),
        outer(near_identity_weights(shape.outer, 1.5, 3 * seed + 1)),
        points(shape.points * shape.dimensions()) {
    Draws draws(3 * seed + 2);
    for (double& x : points) x = draws.uniform(0.3, 0.7);
  }

  ProbeProblem problem() const { return {inner, outer, points}; }
};

// Overlapping, slanted clusters, and starts that put a third of the rows in a random component. Of
// every three starts, the second leaves the last component empty and some rows unassigned, and the
// third gives that component a single row.
struct RandomMixture {
  MixtureShape shape;
  std::vector<double> points;
  std::vector<std::int32_t> starts;

  RandomMixture(const MixtureShape& mixture, Index start_count, std::uint32_t seed)
      : shape(mixture) {
    Draws draws(seed);
    const auto count = static_cast<std::int32_t>(shape.components);
    for (Index n = 0; n < shape.rows; ++n) {
      const double slant = draws.uniform(-0.5, 0.5);
      for (Index j = 0; j < shape.dimensions; ++j) {
        points.push_back(std::sin((n % count + 1) * (j + 2)) + slant + draws.uniform(-0.5, 0.5));
      }
    }
    for (Index start = 0; start < start_count; ++start) {
      for (Index n = 0; n < shape.rows; ++n) {
        std::int32_t k = draws.word() % 3 == 0 ? below(draws.word(), count) : n % count;
        if (start % 3 > 0 && k > 0 && k == count - 1) k = kUnassigned;
        if (n == 0) k = start % 3 == 2 ? count - 1 : 0;
        starts.push_back(k);
      }
    }
  }

  MixtureProblem problem() const { return {shape, 0.01, points, starts}; }
};

// A batch of `count` problems that takes each of `data` in turn.
template <class Random>
auto problems_of(const std::vector<Random>& data, Index count) {
  std::vector<decltype(data.front().problem())> problems;
  problems.reserve(count);
  for (Index k = 0; k < count; ++k) problems.push_back(data[k % data.size()].problem());
  return problems;
}

}  // namespace latentsweep::kernels
