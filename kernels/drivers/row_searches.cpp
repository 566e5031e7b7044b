#include "kernels/drivers/row_searches.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/minimise.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::kernels {
namespace {

bool is_missing(double cell) {
  return std::isnan(cell);
}

void add_multiple(double* to, double factor, const double* from, Index count) {
  for (Index i = 0; i < count; ++i) to[i] += factor * from[i];
}

// Adds `sign` times the chosen columns' weights on ψ2/v².
void add_pair_weights(const PlacementProblem& problem, double sign,
                      const std::function<bool(Index)>& chosen, double* pairs) {
  const Index inducing = problem.shape.inducing;
  const double factor =
      sign * problem.kernel_variance * problem.kernel_variance / problem.noise_variance;
  std::vector<double> sum(triangle(inducing));
  for (Index p = 0; p + 1 < std::ssize(problem.first_column); ++p) {
    double count = 0;
    for (Index d = problem.first_column[p]; d < problem.first_column[p + 1]; ++d) {
      if (!chosen(d)) continue;
      stop_if_cancelled();
      ++count;
      const double* w = &problem.weights[d * inducing];
      for (Index m = 0; m < inducing; ++m) add_multiple(&sum[triangle(m)], -w[m], w, m + 1);
    }
    if (count == 0) continue;
    add_multiple(sum.data(), count, &problem.explained[p * sum.size()], std::ssize(sum));
  }
  // A pair off the diagonal stands for its mirror image too.
  for (Index m = 0; m < inducing; ++m) sum[triangle(m) + m] /= 2;
  add_multiple(pairs, factor, sum.data(), std::ssize(sum));
}

// Some consecutive rows. At a bound's maximum the curvature is 1/S in μ and about ½ in log S, so a
// search runs over μ/√S and log(S)/√2, with the S of its start.
class RowGroup {
 public:
  RowGroup(const PlacementProblem& problem, const PlacedRows& placed, Index first, Index count)
      : problem_(problem),
        placed_(placed),
        first_(first),
        shape_{count, problem.shape.columns, problem.shape.latents, problem.shape.inducing},
        constants_(count),
        parameters_(shape_.parameter_count()),
        searches_(count, {2 * shape_.latents, kPlacementTolerance, problem.iteration_limit}) {
    std::ranges::copy(problem.inducing, &parameters_[shape_.z_offset()]);
    std::ranges::copy(problem.lengthscales, &parameters_[shape_.lengthscale_offset()]);
    parameters_[shape_.kernel_variance_offset()] = problem.kernel_variance;
  }

  // `complete` holds the pairs' weights for a row without missing cells.
  void place(std::span<const double> complete, const MakeRowBounds& make) {
    const TermWeights weights = weigh(complete);
    const std::unique_ptr<RowBounds> bounds = make(weights);
    std::vector<double> values(shape_.rows);
    std::vector<double> gradient(parameters_.size());
    std::vector<Index> running(shape_.rows);
    std::iota(running.begin(), running.end(), 0);
    while (!running.empty()) {
      stop_if_cancelled();
      for (const Index n : running) move_to(n, searches_[n].vectors().trial());
      bounds->evaluate(running, parameters_, values, gradient);
      std::vector<Index> unfinished;
      for (const Index n : running) {
        double* slopes = searches_[n].vectors().trial_gradient();
        for (Index j = 0; j < 2 * shape_.latents; ++j) {
          slopes[j] = -gradient[place_of(n, j)] * rate(n, j);
        }
        if (searches_[n].step(-(constants_[n] + values[n]))) unfinished.push_back(n);
      }
      running = std::move(unfinished);
    }
    for (Index n = 0; n < shape_.rows; ++n) finish(n);
  }

 private:
  // Also sets the constants.
  TermWeights weigh(std::span<const double> complete) {
    const auto [rows, columns, latents, inducing] = shape_;
    const double v = problem_.kernel_variance;
    const double noise = problem_.noise_variance;
    TermWeights weights{shape_, std::vector<double>(rows * inducing), {}, {}};
    Index sets = 0;
    Index complete_set = -1;
    for (Index n = 0; n < rows; ++n) {
      stop_if_cancelled();
      const double* y = &problem_.y[(first_ + n) * columns];
      Index observed = 0;
      for (Index d = 0; d < columns; ++d) {
        if (is_missing(y[d])) continue;
        ++observed;
        add_multiple(&weights.singles[n * inducing], y[d] * v / noise,
                     &problem_.weights[d * inducing], inducing);
        constants_[n] -= (y[d] * y[d] + v) / (2 * noise);
      }
      constants_[n] -= 0.5 * observed * std::log(2 * std::numbers::pi * noise);
      if (observed == columns && complete_set >= 0) {
        weights.set_of.push_back(complete_set);
        continue;
      }
      if (observed == columns) complete_set = sets;
      weights.set_of.push_back(sets++);
      weights.pairs.resize(sets * complete.size());
      double* pairs = &weights.pairs[(sets - 1) * complete.size()];
      // Takes the missing columns away or adds the others, whichever are fewer.
      const bool subtract = 2 * observed > columns;
      if (subtract) std::ranges::copy(complete, pairs);
      add_pair_weights(
          problem_, subtract ? -1 : 1, [&](Index d) { return is_missing(y[d]) == subtract; },
          pairs);
    }
    return weights;
  }

  // Coordinate j of a row's search is one of its Q means, or after those one of its variances.
  Index place_of(Index n, Index j) const {
    return n * shape_.latents + j % shape_.latents + (j < shape_.latents ? 0 : shape_.s_offset());
  }

  double& start(Index n, Index j) const {
    const std::span<double> values = j < shape_.latents ? placed_.means : placed_.variances;
    return values[(first_ + n) * shape_.latents + j % shape_.latents];
  }

  // The derivative of a parameter by its coordinate.
  double rate(Index n, Index j) const {
    return j < shape_.latents ? std::sqrt(start(n, shape_.latents + j))
                              : std::numbers::sqrt2 * parameters_[place_of(n, j)];
  }

  void move_to(Index n, const double* point) {
    for (Index j = 0; j < 2 * shape_.latents; ++j) {
      parameters_[place_of(n, j)] = j < shape_.latents
                                        ? start(n, j) + rate(n, j) * point[j]
                                        : start(n, j) * std::exp(std::numbers::sqrt2 * point[j]);
    }
  }

  void finish(Index n) {
    const LbfgsVectors vectors = searches_[n].vectors();
    move_to(n, vectors.point());
    if (!placed_.bounds.empty()) placed_.bounds[first_ + n] = -searches_[n].state().value;
    for (Index j = 0; j < vectors.size && !placed_.gradients.empty(); ++j) {
      placed_.gradients[(first_ + n) * vectors.size + j] = -vectors.gradient()[j] / rate(n, j);
    }
    for (Index j = 0; j < vectors.size; ++j) start(n, j) = parameters_[place_of(n, j)];
  }

  const PlacementProblem& problem_;
  const PlacedRows& placed_;
  Index first_;
  GplvmShape shape_;
  std::vector<double> constants_;
  std::vector<double> parameters_;
  std::vector<SmallSearch> searches_;
};

}  // namespace

Index rows_with_triangles(const GplvmShape& shape, Index most) {
  constexpr Index kMostNumbers = Index{1} << 23;
  return std::clamp<Index>(kMostNumbers / triangle(shape.inducing), 1, most);
}

void place_in_groups(const PlacementProblem& problem, const PlacedRows& placed, Index most_rows,
                     const MakeRowBounds& make, ForEach for_each) {
  const GplvmShape& shape = problem.shape;
  std::vector<double> complete(triangle(shape.inducing));
  add_pair_weights(
      problem, 1, [](Index /*column*/) { return true; }, complete.data());
  const Index size = std::ranges::any_of(problem.y, is_missing)
                         ? rows_with_triangles(shape, most_rows)
                         : most_rows;
  for_each(divide_up(shape.rows, size), [&](Index k) {
    RowGroup(problem, placed, k * size, std::min(size, shape.rows - k * size))
        .place(complete, make);
  });
}

}  // namespace latentsweep::kernels
