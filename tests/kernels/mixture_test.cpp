// The mixtures of every back end against the reference, which tests/engine/metrics_test.cpp holds
// against scikit-learn.
#include <tbb/task_arena.h>

#include <numbers>

#include "bench/kernels/random_problems.hpp"
#include "kernels/devices.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::kernels {
namespace {

using testing::relative_error;
using enum Covariance;

constexpr Covariance kCovariances[] = {full, tied, diagonal, spherical, pooled};

// Relative to 1 at least, since without dimensions the log-likelihood is 0.
double likelihood_error(std::vector<double> actual, std::vector<double> expected) {
  actual.push_back(1);
  expected.push_back(1);
  return relative_error(actual, expected);
}

class Mixtures : public testing::BackendTest {
 protected:
  void expect_reference(const std::vector<RandomMixture>& data) const {
    const std::vector<MixtureProblem> problems = problems_of(data, std::ssize(data));
    const std::vector<MixtureResult> actual = backend_->mixtures(problems);
    const std::vector<MixtureResult> expected = open_reference()->mixtures(problems);
    ASSERT_EQ(actual.size(), problems.size());
    for (std::size_t k = 0; k < problems.size(); ++k) {
      SCOPED_TRACE(k);
      const std::vector<double>& likelihoods = actual[k].log_likelihoods;
      ASSERT_LT(likelihood_error(likelihoods, expected[k].log_likelihoods), 1e-9);
      ASSERT_EQ(actual[k].best, std::ranges::max_element(likelihoods) - likelihoods.begin());
      // Rounding may choose between starts that end in the same fit, with its components renamed.
      MixtureProblem best = problems[k];
      best.starts = best.start(actual[k].best);
      const Partition partition = open_reference()->mixtures({&best, 1})[0].partition;
      EXPECT_EQ(actual[k].partition.clusters, partition.clusters);
      EXPECT_LT(relative_error(actual[k].partition.probabilities, partition.probabilities), 1e-8);
    }
  }
};

// Three starts include one with an empty component and one with a collapsed one.
TEST_P(Mixtures, MatchTheReferenceInOneBatchOfOddShapes) {
  std::vector<RandomMixture> data;
  for (const Covariance covariance : kCovariances) {
    for (const auto& [rows, dimensions, components] :
         {std::array<Index, 3>{1, 1, 1}, {9, 0, 2}, {129, 1, 4}, {261, 5, 7}, {70, 17, 3}}) {
      data.emplace_back(MixtureShape{rows, dimensions, components, covariance}, 3, data.size());
    }
  }
  expect_reference(data);
}

TEST_P(Mixtures, MatchTheReferenceAtRandomShapes) {
  Draws draws(3);
  const auto up_to = [&](Index most) { return 1 + draws.word() % most; };
  std::vector<RandomMixture> data;
  for (std::uint32_t k = 0; k < 30; ++k) {
    const MixtureShape shape{up_to(150), up_to(9), up_to(13), kCovariances[k % 5]};
    data.emplace_back(shape, up_to(3), k);
  }
  expect_reference(data);
}

// Neither tile fits in a card's shared memory.
TEST_P(Mixtures, MatchTheReferenceWithManyDimensionsOrComponents) {
  expect_reference({{{7, 256, 2, full}, 1, 1}, {{140, 2, 231, diagonal}, 1, 2}});
}

// On the emulated card these take two waves, whose starts stop in mid-pass and are launched again.
TEST_P(Mixtures, MatchTheReferenceOverManyStarts) {
  expect_reference({{{1300, 12, 9, tied}, 2, 1}, {{11, 1, 2, full}, 131, 2}});
}

TEST_P(Mixtures, OneComponentIsTheClosedForm) {
  const std::vector<double> points = {-2, -1, 2, 1, -2, 1, 2, -1};  // variances 4 and 1
  const std::vector<std::int32_t> starts = {0, 0, 0, 0, 0, 0, 0, 0};
  for (const Covariance covariance : kCovariances) {
    const MixtureProblem problem{{4, 2, 1, covariance}, 0.5, points, starts};
    const MixtureResult result = backend_->mixtures({&problem, 1}).at(0);
    const double x = covariance == spherical ? 3 : 4.5;
    const double y = covariance == spherical ? 3 : 1.5;
    const double expected = -std::log(2 * std::numbers::pi) - (std::log(x * y) + 4 / x + 1 / y) / 2;
    EXPECT_LT(relative_error(result.log_likelihoods, std::vector(2, expected)), 1e-13);
    EXPECT_EQ(result.best, 0);  // the earlier of two equals
  }
  EXPECT_TRUE(backend_->mixtures({}).empty());
}

TEST_P(Mixtures, DependOnNeitherThreadsNorTheBatch) {
  const std::vector<RandomMixture> data = {{{40, 3, 2, diagonal}, 2, 1}, {{133, 4, 5, full}, 6, 2}};
  const std::vector<MixtureProblem> problems = problems_of(data, 2);
  const MixtureResult together =
      tbb::task_arena(2).execute([&] { return backend_->mixtures(problems)[1]; });
  const MixtureResult alone = tbb::task_arena(1).execute([&] {
    return backend_->mixtures({&problems[1], 1})[0];
  });
  EXPECT_EQ(together.log_likelihoods, alone.log_likelihoods);
  EXPECT_EQ(together.partition.clusters, alone.partition.clusters);
  EXPECT_EQ(together.partition.probabilities, alone.partition.probabilities);
}

LATENTSWEEP_TEST_ON(Mixtures, testing::tuned_backend_names());

}  // namespace
}  // namespace latentsweep::kernels
