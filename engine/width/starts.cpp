#include "engine/width/starts.hpp"

#include <cmath>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

void draw_network(const kernels::MlpShape& shape, RandomStream& random,
                  std::vector<float>& weights) {
  const auto draw = [&](Index count, Index fan_in) {
    const double bound = 1 / std::sqrt(fan_in);
    for (Index i = 0; i < count; ++i)
      weights.push_back(static_cast<float>(random.uniform(-bound, bound)));
  };
  for (Index layer = 0; layer < shape.layers(); ++layer) {
    const Index count = (shape.fan_in(layer) + 1) * shape.fan_out(layer);
    if (layer == shape.depth && shape.linear_path) {
      weights.resize(weights.size() + count);
      draw(shape.outputs * shape.inputs, shape.inputs);
    } else {
      draw(count, shape.fan_in(layer));
    }
  }
}

// The `count` components that say most about the category, if each is a Laplace variable with a
// centre and a spread of its own in every one. Others may be far from Gaussian and yet stationary.
std::vector<Index> most_informative(const Matrix& components,
                                    std::span<const std::int32_t> categories, Index count) {
  const auto log_spreads = [](const Matrix& rows) {
    Matrix sizes = centred(rows);
    for (double& value : sizes.values) value = std::abs(value);
    std::vector<double> spreads = column_means(sizes);
    for (double& spread : spreads) spread = std::log(spread + 1e-3);  // a single row has none
    return spreads;
  };
  std::vector<double> gains = log_spreads(components);
  for (const std::vector<Index>& block : blocks_of(components.rows, categories)) {
    const std::vector<double> own = log_spreads(select_rows(components, block));
    for (Index j = 0; j < components.columns; ++j)
      gains[j] -= own[j] * block.size() / components.rows;
  }
  std::vector<Index> order = indices_below(components.columns);
  std::ranges::stable_sort(order, std::greater(), [&](Index j) { return gains[j]; });
  order.resize(count);
  return order;
}

// A row for each component: its weights, and then the bias that centres it. There are fewer than
// `latents` only where the rows vary in fewer directions.
Matrix ica_unmixing(const Observations& rows, Index latents, RandomStream random) {
  constexpr Index kMostRows = 50'000;          // more would take longer than the training
  constexpr double kRoundingVariance = 1e-10;  // of the largest, well above float32's rounding
  constexpr Index kMostCandidates = 32;
  const Index features = std::ssize(rows.x) / rows.rows;
  const std::vector<Index> used = random_rows(rows.rows, kMostRows, random.branch(0));
  const std::vector<float> cells = pick(rows.x, features, used);
  Matrix x(std::ssize(cells) / features, features, {cells.begin(), cells.end()});
  const std::vector<double> means = column_means(x);
  subtract_from_rows(x, means);
  // Whitened again, since the scaling may be another, or may have left out directions.
  Spectrum axes = principal_axes(x, features, kRoundingVariance);
  const Index found = std::min(latents, axes.vectors.columns);
  if (found == 0) return {};
  multiply_columns(axes.vectors, inverse_deviations(axes.values));
  const std::vector<std::int32_t> categories = pick(rows.u.categories, 1, used);
  const Index candidates =
      categories.empty() ? found : std::max(found, std::min(kMostCandidates, axes.vectors.columns));
  Matrix map =
      product(axes.vectors, fastica_rotation(product(x, axes.vectors), candidates, random));
  if (candidates > found)
    map = select_columns(map, most_informative(product(x, map), categories, found));
  map = transposed(map);
  Matrix components(found, features + 1);
  for (Index i = 0; i < found; ++i) {
    std::ranges::copy(map.row(i), components.row(i).begin());
    components(i, features) = -dot(map.row(i), means);
  }
  return components;
}

}  // namespace

std::vector<float> initial_weights(const kernels::ContrastiveShape& shape, RandomStream random) {
  std::vector<float> weights;
  weights.reserve(shape.parameter_count());
  draw_network(shape.encoder(), random, weights);
  for (Index i = 0; i < shape.scorers(); ++i) draw_network(shape.scorer(), random, weights);
  // Among equal categories h's gradient is 0, and Adam would make a full step of its rounding.
  while (std::ssize(weights) < shape.parameter_count())
    weights.push_back(static_cast<float>(random.uniform(-0.01, 0.01)));
  return weights;
}

void IcaStarts::apply(const kernels::ContrastiveShape& shape, const Observations& rows,
                      TrialId trial, Index restart, std::span<float> weights) const {
  const Matrix components = known_.get({trial.seed, trial.trial, rows.rows, restart}, [&] {
    return ica_unmixing(rows, shape.latents,
                        RandomStream(trial, Purpose::ica_start).branch(restart));
  });
  const kernels::MlpShape h = shape.encoder();
  for_each_cell(components, [&](Index i, Index j) {
    weights[j < h.inputs ? h.linear_offset() + i * h.inputs + j : h.bias_offset(h.depth) + i] =
        static_cast<float>(components(i, j));
  });
}

}  // namespace latentsweep::engine
