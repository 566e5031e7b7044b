// tests/engine/placement_test.cpp also holds the gradient against that of a fit's ELBO.
#include <tbb/task_arena.h>

#include <numbers>
#include <random>

#include "kernels/devices.hpp"
#include "kernels/shared/triangle.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/cancelling.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::kernels {
namespace {

using testing::relative_error;
using Numbers = std::vector<double>;

struct Places {
  Numbers means;
  Numbers variances;
  Numbers bounds = {};
  Numbers gradients = {};
};

// A model of two patterns. Row n lacks its first n mod (D + 1) cells.
struct RandomModel {
  explicit RandomModel(const GplvmShape& sizes) : shape(sizes) {
    for (Index n = 0; n < shape.rows; ++n) {
      std::fill_n(&y[n * shape.columns], n % (shape.columns + 1), NAN);
    }
  }

  Numbers draw(Index count, double low, double high) {
    Numbers numbers(count);
    for (double& number : numbers) number = std::uniform_real_distribution(low, high)(engine);
    return numbers;
  }

  // Takes the rows from `first` on.
  Places place(const Backend& backend, Index iterations, Index first = 0) const {
    GplvmShape part = shape;
    part.rows -= first;
    const Index skipped = first * shape.latents;
    Places places{{start.means.begin() + skipped, start.means.end()},
                  {start.variances.begin() + skipped, start.variances.end()},
                  Numbers(part.rows),
                  Numbers(2 * part.rows * shape.latents)};
    backend.place({part, z, lengthscales, kVariance, kNoise, first_column, weights, explained,
                   std::span(y).subspan(first * shape.columns), iterations},
                  {places.means, places.variances, places.bounds, places.gradients});
    return places;
  }

  // Row n's log-likelihood at the point x, averaged over the function's value there.
  double log_likelihood(Index n, const Numbers& x) const {
    Numbers k(shape.inducing, kVariance);
    for (Index i = 0; i < std::ssize(z); ++i) {
      const Index q = i % shape.latents;
      k[i / shape.latents] *= std::exp(-std::pow((x[q] - z[i]) / lengthscales[q], 2) / 2);
    }
    double sum = 0;
    for (Index d = 0; d < shape.columns; ++d) {
      double residual = y[n * shape.columns + d];
      if (std::isnan(residual)) continue;
      const double* e = &explained[d < first_column[1] ? 0 : triangle(shape.inducing)];
      double variance = kVariance;
      for (Index m = 0; m < shape.inducing; ++m) {
        residual -= weights[d * shape.inducing + m] * k[m];
        for (Index j = 0; j <= m; ++j)
          variance -= (j < m ? 2 : 1) * e[triangle(m) + j] * k[m] * k[j];
      }
      sum -=
          (std::log(2 * std::numbers::pi * kNoise) + (residual * residual + variance) / kNoise) / 2;
    }
    return sum;
  }

  static constexpr double kVariance = 1.3;
  static constexpr double kNoise = 0.4;
  GplvmShape shape;
  std::mt19937 engine{1};
  Numbers z = draw(shape.inducing * shape.latents, -2, 2);
  Numbers lengthscales = draw(shape.latents, 1, 2);
  std::vector<Index> first_column = {0, 2, shape.columns};
  Numbers weights = draw(shape.columns * shape.inducing, -0.5, 0.5);
  Numbers explained = draw(2 * triangle(shape.inducing), -0.02, 0.02);
  Numbers y = draw(shape.rows * shape.columns, -1, 1);
  Places start{draw(shape.rows * shape.latents, -1, 1), draw(shape.rows* shape.latents, 0.1, 0.8)};
};

class Placing : public testing::BackendTest {};

TEST_P(Placing, TheBoundIsTheIntegralThatDefinesIt) {
  const RandomModel model({7, 5, 2, 4});
  Numbers expected;
  for (Index n = 0; n < model.shape.rows; ++n) {
    const double* mu = &model.start.means[2 * n];
    const double* s = &model.start.variances[2 * n];
    // The trapezoidal rule converges exponentially on a Gaussian's integrands.
    constexpr double kStep = 0.25;
    double bound = 0;
    for (int i = -32; i <= 32; ++i) {
      for (int j = -32; j <= 32; ++j) {
        const double a = i * kStep;
        const double b = j * kStep;
        const Numbers x = {mu[0] + a * std::sqrt(s[0]), mu[1] + b * std::sqrt(s[1])};
        const double log_q = -(a * a + b * b + std::log(s[0] * s[1])) / 2;
        const double log_prior = -(x[0] * x[0] + x[1] * x[1]) / 2;
        bound += kStep * kStep * std::exp(-(a * a + b * b) / 2) / (2 * std::numbers::pi) *
                 (model.log_likelihood(n, x) + log_prior - log_q);
      }
    }
    expected.push_back(bound);
  }
  const Places places = model.place(*backend_, 0);
  EXPECT_LT(relative_error(places.bounds, expected), 1e-11);
  EXPECT_EQ(places.means, model.start.means);
  EXPECT_EQ(places.variances, model.start.variances);
}

TEST_P(Placing, TheGradientMatchesFiniteDifferences) {
  RandomModel model({6, 5, 3, 7});
  const Index latents = model.shape.latents;
  const Numbers gradients = model.place(*backend_, 0).gradients;
  Numbers differences(gradients.size());
  const Places centre = model.start;
  for (Index j = 0; j < 2 * latents; ++j) {
    for (const double step : {1e-5, -1e-5}) {
      model.start = centre;
      Numbers& moved = j < latents ? model.start.means : model.start.variances;
      for (Index n = 0; n < model.shape.rows; ++n) moved[n * latents + j % latents] += step;
      const Numbers bounds = model.place(*backend_, 0).bounds;
      for (Index n = 0; n < model.shape.rows; ++n) {
        differences[2 * n * latents + j] += bounds[n] / (2 * step);
      }
    }
  }
  EXPECT_LT(relative_error(gradients, differences), 1e-7);
}

// With 130 inducing points the CPU does not keep its terms, and a card's threads each take several.
TEST_P(Placing, LargerShapesMatchTheReference) {
  for (const GplvmShape shape : {GplvmShape{70, 3, 1, 1}, {5, 9, 11, 33}, {3, 4, 2, 130}}) {
    const RandomModel model(shape);
    const Places actual = model.place(*backend_, 0);
    const Places expected = model.place(*open_reference(), 0);
    EXPECT_LT(relative_error(actual.bounds, expected.bounds), 1e-12) << shape.inducing;
    EXPECT_LT(relative_error(actual.gradients, expected.gradients), 1e-11) << shape.inducing;
  }
}

TEST_P(Placing, EachRowEndsAtAMaximumWhateverTheOtherRowsAndThreads) {
  const RandomModel model({37, 5, 2, 6});
  const Places before = model.place(*backend_, 0);
  const Places all = model.place(*backend_, 300);
  for (Index n = 0; n < model.shape.rows; ++n) EXPECT_GT(all.bounds[n], before.bounds[n]);
  for (const double slope : all.gradients) EXPECT_LT(std::abs(slope), 1e-2);
  EXPECT_LT(relative_error(all.means, model.place(*open_reference(), 300).means), 1e-6);
  // The last row is complete, and so alone it takes the path of a complete table.
  for (const Index count : {1, 9}) {
    Places few;
    tbb::task_arena(1).execute([&] { few = model.place(*backend_, 300, 37 - count); });
    EXPECT_EQ(few.means, Numbers(all.means.end() - 2 * count, all.means.end()));
    EXPECT_EQ(few.variances, Numbers(all.variances.end() - 2 * count, all.variances.end()));
  }
  EXPECT_TRUE(model.place(*backend_, 300, 37).means.empty());
  EXPECT_TRUE(testing::stops_at_once([&] { model.place(*backend_, 300); }));
}

LATENTSWEEP_TEST_ON(Placing, testing::backend_names());

}  // namespace
}  // namespace latentsweep::kernels
