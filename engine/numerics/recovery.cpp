#include "engine/numerics/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/numerics/linear_algebra.hpp"
#include "kernels/shared/long_arrays.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kJitter = 1e-10;  // in standard deviations
constexpr Index kBins = 16;

// One z-scored variable, sorted once for all the scores.
struct Variable {
  bool constant = false;
  std::vector<double> sorted;      // with ties broken
  std::vector<Index> rows;         // the row at each position
  std::vector<Index> positions;    // the position of each row
  std::vector<double> mean_ranks;  // of each row; tied rows share theirs
};

Variable sort_variable(std::span<const double> values, RandomStream& jitter) {
  const Index size = std::ssize(values);
  const Matrix z = z_scored(Matrix(size, 1, {values.begin(), values.end()}));
  std::vector<std::pair<double, Index>> entries(size);
  for (Index row = 0; row < size; ++row) entries[row] = {z.values[row], row};
  kernels::cancellable_sort(entries, std::less());

  Variable variable{entries.front().first == entries.back().first,
                    {},
                    {},
                    std::vector<Index>(size),
                    std::vector<double>(size)};
  for (Index first = 0, last = 0; first < size; first = last) {
    while (last < size && entries[last].first == entries[first].first) ++last;
    for (Index i = first; i < last; ++i) {
      variable.mean_ranks[entries[i].second] = (first + last - 1) / 2.0;
    }
  }
  // Every value is jittered, as on a lattice distances tie even where values do not.
  for (auto& entry : entries) entry.first += kJitter * jitter.uniform(-1, 1);
  if (!std::is_sorted(entries.begin(), entries.end()))
    kernels::cancellable_sort(entries, std::less());
  for (const auto& [value, row] : entries) {
    variable.positions[row] = std::ssize(variable.rows);
    variable.sorted.push_back(value);
    variable.rows.push_back(row);
  }
  return variable;
}

// ψ(n) + γ = 1 + 1/2 + … + 1/(n−1), at index n. Euler's γ cancels wherever these are used.
std::vector<double> shifted_digammas(Index largest) {
  std::vector<double> table(largest + 1);
  for (Index n = 2; n <= largest; ++n) table[n] = table[n - 1] + 1.0 / (n - 1);
  return table;
}

// The number of values strictly within `radius` of the one at `position`, itself included. Both
// ends are found by doubling and then halving, as they are mostly near.
Index count_within(std::span<const double> sorted, Index position, double radius) {
  const auto reach = [&](Index direction, Index room) {
    const auto inside = [&](Index offset) {
      return std::abs(sorted[position + direction * offset] - sorted[position]) < radius;
    };
    Index stride = 8;
    while (stride <= room && inside(stride)) stride *= 2;
    Index offset = 0;
    for (stride /= 2; stride > 0; stride /= 2) {
      const Index next = std::min(offset + stride, room);
      offset = inside(next) ? next : offset;
    }
    return offset;
  };
  return 1 + reach(-1, position) + reach(1, std::ssize(sorted) - 1 - position);
}

// Finds each point's k-th neighbour in the maximum norm by walking outwards along a, until the gap
// in a alone rules out anything nearer. For dependent variables that is a few steps.
double kraskov(const Variable& a, const Variable& b, Index neighbours) {
  if (a.constant || b.constant) return 0;
  const Index size = std::ssize(a.sorted);
  const std::vector<double>& x = a.sorted;
  std::vector<double> y(size);
  for (Index i = 0; i < size; ++i) y[i] = b.sorted[b.positions[a.rows[i]]];

  const std::vector<double> digamma = shifted_digammas(size);
  std::vector<double> nearest(neighbours);  // ascending
  double sum = 0;
  for (Index i = 0; i < size; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    double radius = std::numeric_limits<double>::infinity();
    std::ranges::fill(nearest, radius);
    const auto visit = [&](Index j) {
      if (j < 0 || j >= size) return false;
      const double gap = std::abs(x[j] - x[i]);
      double distance = std::max(gap, std::abs(y[j] - y[i]));
      if (distance < radius) {
        for (double& held : nearest) {
          const double smaller = std::min(held, distance);
          distance = std::max(held, distance);
          held = smaller;
        }
        radius = nearest.back();
      }
      return gap < radius;
    };
    bool left = true;
    bool right = true;
    for (Index offset = 1; left || right; ++offset) {
      left = left && visit(i - offset);
      right = right && visit(i + offset);
    }
    sum += digamma[count_within(x, i, radius)] +
           digamma[count_within(b.sorted, b.positions[a.rows[i]], radius)];
  }
  return std::max(0.0, digamma[neighbours] + digamma[size] - sum / size);
}

// Σ n log n over a grid of equally filled bins: the binned mutual information, up to a constant and
// a factor. It orders pairs as the estimator does, at a hundredth of the cost.
double binned_dependence(const Variable& a, const Variable& b) {
  const Index size = std::ssize(a.sorted);
  kernels::stop_if_cancelled();
  const double bins_per_row = static_cast<double>(kBins) / size;
  const auto bin = [&](Index position) { return static_cast<Index>(position * bins_per_row); };
  Matrix counts(kBins, kBins);
  for (Index row = 0; row < size; ++row) ++counts(bin(a.positions[row]), bin(b.positions[row]));
  double sum = 0;
  for (const double count : counts.values) sum += count > 0 ? count * std::log(count) : 0;
  return sum;
}

std::vector<Variable> sort_columns(const Matrix& x, RandomStream& jitter) {
  const Matrix columns = transposed(x);
  std::vector<Variable> variables;
  variables.reserve(x.columns);
  for (Index j = 0; j < x.columns; ++j) variables.push_back(sort_variable(columns.row(j), jitter));
  return variables;
}

Matrix z_scored_ranks(std::span<const Variable> variables) {
  Matrix ranks(std::ssize(variables[0].sorted), std::ssize(variables));
  for_each_cell(ranks, [&](Index i, Index j) { ranks(i, j) = variables[j].mean_ranks[i]; });
  return z_scored(std::move(ranks));
}

// These take z-scored ranks.
Matrix absolute_correlations(const Matrix& a, const Matrix& b) {
  Matrix correlations = transposed_product(a, b);
  for (double& value : correlations.values) value = std::min(1.0, std::abs(value) / a.rows);
  return correlations;
}

double matched_mean(const Matrix& gains) {
  return best_total(gains) / std::min(gains.rows, gains.columns);
}

double matched_correlation(const Matrix& a, const Matrix& b) {
  return matched_mean(absolute_correlations(a, b));
}

Matrix ranks_of(const Matrix& x) {
  RandomStream jitter({}, Purpose::tie_breaking);  // mean ranks do not depend on it
  return z_scored_ranks(sort_columns(x, jitter));
}

double matched_sizes(Matrix components, const Matrix& ranks, Matrix sources) {
  Matrix columns = transposed(components);
  for (Index j = 0; j < components.columns; ++j) {
    const double median = quantile(columns.row(j), 0.5);
    for (Index i = 0; i < components.rows; ++i)
      components(i, j) = std::abs(components(i, j) - median);
  }
  for (double& value : sources.values) value = std::abs(value);
  const Matrix sizes = ranks_of(sources);
  Matrix gains = absolute_correlations(ranks, sizes);
  const Matrix folded = absolute_correlations(ranks_of(components), sizes);
  for_each_cell(gains,
                [&](Index i, Index j) { gains(i, j) = std::max(gains(i, j), folded(i, j)); });
  return matched_mean(gains);
}

}  // namespace

double mutual_information(std::span<const double> a, std::span<const double> b, Index neighbours,
                          RandomStream jitter) {
  const Variable first = sort_variable(a, jitter);
  return kraskov(first, sort_variable(b, jitter), neighbours);
}

double information_ceiling(Index rows, Index neighbours) {
  const std::vector<double> digamma = shifted_digammas(rows);
  return digamma[rows] - digamma[neighbours];
}

Recovery score_recovery(const Matrix& components, const Matrix& sources, RandomStream jitter) {
  const std::vector<Variable> learnt = sort_columns(components, jitter);
  const std::vector<Variable> truth = sort_columns(sources, jitter);

  Matrix dependence(components.columns, sources.columns);
  for_each_cell(dependence, [&](Index i, Index j) {
    dependence(i, j) = binned_dependence(learnt[i], truth[j]);
  });
  const bool spare_components = components.columns > sources.columns;
  const std::vector<Index> partner =
      best_assignment(spare_components ? transposed(dependence) : dependence);
  double information = 0;
  for (Index k = 0; k < std::ssize(partner); ++k) {
    information += spare_components ? kraskov(truth[k], learnt[partner[k]], kInformationNeighbours)
                                    : kraskov(truth[partner[k]], learnt[k], kInformationNeighbours);
  }
  const Matrix ranks = z_scored_ranks(learnt);
  return {information / partner.size(), matched_correlation(ranks, z_scored_ranks(truth)),
          matched_sizes(components, ranks, sources)};
}

bool are_redundant(const Matrix& components) {
  constexpr double kLeastVariance = 0.01;
  const auto is_flat = [](const Matrix& z) {
    return !(symmetric_spectrum(transposed_product(z, z)).values.back() > kLeastVariance * z.rows);
  };
  return is_flat(z_scored(components)) || is_flat(ranks_of(components));
}

Matrix matched_correlations(std::span<const Matrix> sets) {
  std::vector<Matrix> ranks;
  for (const Matrix& set : sets) ranks.push_back(ranks_of(set));
  Matrix correlations(std::ssize(sets), std::ssize(sets));
  for (Index a = 0; a < correlations.rows; ++a) {
    for (Index b = 0; b <= a; ++b) {
      correlations(a, b) = correlations(b, a) = matched_correlation(ranks[a], ranks[b]);
    }
  }
  return correlations;
}

}  // namespace latentsweep::engine
