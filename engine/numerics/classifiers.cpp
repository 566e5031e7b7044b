#include "engine/numerics/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/shared/minimise.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kGradientTolerance = 1e-5;  // of the objective divided by the number of rows
constexpr Index kIterationLimit = 300;

struct Examples {
  Matrix x;
  std::vector<Index> classes;  // from 0, each of them present
  Index class_count = 0;
};

// Minimises ½‖w‖² + Σ loss(row, scores) over `count` linear scores, which is C = 1. The loss
// replaces the scores with its derivatives. Each row of the result is the weights and then the
// intercept.
template <class Loss>
Matrix fit_linear(const Matrix& x, Index count, bool penalise_intercept, Loss loss) {
  const Index width = x.columns + 1;
  std::vector<double> scores(count);
  const auto objective = [&](std::span<const double> weights, std::span<double> gradient) {
    std::ranges::copy(weights, gradient.begin());
    for (Index k = 0; k < count && !penalise_intercept; ++k) gradient[k * width + x.columns] = 0;
    double value = dot(gradient, gradient) / 2;
    for (Index i = 0; i < x.rows; ++i) {
      kernels::stop_if_cancelled_every(256, i);
      const std::span<const double> row = x.row(i);
      for (Index k = 0; k < count; ++k) {
        const double* w = &weights[k * width];
        scores[k] = std::inner_product(row.begin(), row.end(), w, w[x.columns]);
      }
      value += loss(i, std::span(scores));
      for (Index k = 0; k < count; ++k) {
        const double slope = scores[k];
        for (Index j = 0; j < x.columns; ++j) gradient[k * width + j] += slope * row[j];
        gradient[k * width + x.columns] += slope;
      }
    }
    for (double& entry : gradient) entry /= x.rows;
    return value / x.rows;
  };
  return {count, width,
          kernels::minimise(objective, count * width, kGradientTolerance, kIterationLimit)};
}

// Two classes take one score, which is positive for the second.
Index score_count(const Examples& examples) {
  return examples.class_count == 2 ? 1 : examples.class_count;
}

// The squared hinge, for each class against the rest.
Matrix fit_svm(const Examples& examples) {
  const Index count = score_count(examples);
  return fit_linear(examples.x, count, true, [&](Index row, std::span<double> scores) {
    const Index own = examples.classes[row] - (examples.class_count - count);
    double loss = 0;
    for (Index k = 0; k < count; ++k) {
      const double sign = k == own ? 1 : -1;
      const double shortfall = std::max(0.0, 1 - sign * scores[k]);
      loss += shortfall * shortfall;
      scores[k] = -2 * sign * shortfall;
    }
    return loss;
  });
}

// The softmax's cross-entropy. With two classes, the first has a fixed score of 0.
Matrix fit_logistic(const Examples& examples) {
  const Index count = score_count(examples);
  const bool binary = count < examples.class_count;
  return fit_linear(examples.x, count, false, [&](Index row, std::span<double> scores) {
    const Index own = examples.classes[row] - (binary ? 1 : 0);
    const double own_score = own >= 0 ? scores[own] : 0;
    const double top = binary ? std::max(0.0, scores[0]) : std::ranges::max(scores);
    double total = binary ? std::exp(-top) : 0;
    for (double& score : scores) {
      score = std::exp(score - top);
      total += score;
    }
    for (Index k = 0; k < count; ++k) scores[k] = scores[k] / total - (k == own ? 1 : 0);
    return top + std::log(total) - own_score;
  });
}

Index first_largest(std::span<const double> values) {
  return std::ranges::max_element(values) - values.begin();
}

std::vector<Index> predict_linear(const Matrix& weights, const Matrix& x) {
  std::vector<Index> predictions(x.rows);
  std::vector<double> scores(weights.rows);
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index k = 0; k < weights.rows; ++k) {
      scores[k] = dot(x.row(i), weights.row(k)) + weights(k, x.columns);
    }
    predictions[i] = weights.rows == 1 ? Index{scores[0] > 0} : first_largest(scores);
  }
  return predictions;
}

std::vector<Index> predict_by_vote(const Examples& examples, const Matrix& x) {
  const Index count = std::min(kVotingNeighbours, examples.x.rows);
  const std::vector<Index> neighbours = nearest_rows(examples.x, x, count);
  std::vector<Index> predictions(x.rows);
  std::vector<double> votes(examples.class_count);
  for (Index i = 0; i < x.rows; ++i) {
    std::ranges::fill(votes, 0);
    for (Index n = 0; n < count; ++n) ++votes[examples.classes[neighbours[i * count + n]]];
    predictions[i] = first_largest(votes);
  }
  return predictions;
}

// In many dimensions a tree prunes nothing, and every vote costs a pass over the training rows. So
// of very many held-out rows only a sample is voted on, which estimates the same error.
std::vector<Index> rows_to_vote_on(const std::vector<Index>& held_out, const Matrix& training) {
  constexpr Index kMostPrunedDimensions = 8;
  constexpr Index kMostPairs = 60'000'000;
  constexpr Index kFewestVotes = 1000;
  const Index most = std::max(kFewestVotes, kMostPairs / training.rows);
  if (training.columns <= kMostPrunedDimensions || std::ssize(held_out) <= most) return held_out;
  return random_rows(std::ssize(held_out), most, {{}, Purpose::votes});
}

}  // namespace

ClassifierErrors classifier_errors(Matrix training, std::span<const std::int32_t> training_classes,
                                   Matrix held_out,
                                   std::span<const std::int32_t> held_out_classes) {
  subtract_from_rows(held_out, column_means(training));
  multiply_columns(held_out, inverse_deviations(column_variances(training)));

  std::vector<std::int32_t> present(training_classes.begin(), training_classes.end());
  std::sort(present.begin(), present.end());
  present.erase(std::unique(present.begin(), present.end()), present.end());
  Examples examples{z_scored(std::move(training)), {}, std::ssize(present)};
  for (const std::int32_t label : training_classes) {
    examples.classes.push_back(std::ranges::lower_bound(present, label) - present.begin());
  }

  const std::vector<Index> all = indices_below(held_out.rows);
  const auto error = [&](const std::vector<Index>& predictions, const std::vector<Index>& rows) {
    double wrong = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      wrong += present[predictions[i]] == held_out_classes[rows[i]] ? 0 : 1;
    }
    return wrong / rows.size();
  };
  if (examples.class_count == 1) {
    const double only = error(std::vector<Index>(held_out.rows), all);
    return {only, only, only};
  }
  const std::vector<Index> voted = rows_to_vote_on(all, examples.x);
  return {error(predict_linear(fit_svm(examples), held_out), all),
          error(predict_linear(fit_logistic(examples), held_out), all),
          error(predict_by_vote(examples, select_rows(held_out, voted)), voted)};
}

}  // namespace latentsweep::engine
