#include <numeric>
#include <random>

#include "engine/numerics/clustering.hpp"
#include "engine/numerics/metrics.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using testing::check_property;
using testing::gaussian;

RandomStream stream() {
  return {{1, 0}, Purpose::tie_breaking};
}

struct Blobs {
  Matrix x;
  std::vector<std::int32_t> classes;
};

// Overlapping classes of unequal size and spread, from a generator that is a line of Python too:
// state = state · 48271 mod (2³¹ − 1), from 1. The values that tests expect on these come from
// scikit-learn 1.9 and SciPy.
Blobs blobs(Index rows, int classes) {
  std::minstd_rand engine;
  const auto uniform = [&] { return engine() / 2147483647.0; };
  Blobs data{Matrix(rows, 3), {}};
  for (Index i = 0; i < rows; ++i) {
    const auto k = static_cast<std::int32_t>(classes * std::pow(uniform(), 2));
    data.classes.push_back(k);
    for (Index j = 0; j < 3; ++j) {
      const double deviation = uniform() + uniform() + uniform() - 1.5;
      data.x(i, j) = 0.5 * std::cos(k * (j + 1)) + (1 + k) * deviation;
    }
    data.x(i, 1) = 10 * (data.x(i, 1) + data.x(i, 0));
  }
  return data;
}

// Trains on the first rows, and tests on the 2,000 after them.
void expect_errors(int classes, Index rows, ClassifierErrors expected) {
  const Blobs data = blobs(rows + 2000, classes);
  const auto middle = data.x.values.begin() + 3 * rows;
  const ClassifierErrors errors = classifier_errors(
      Matrix(rows, 3, {data.x.values.begin(), middle}), std::span(data.classes).first(rows),
      Matrix(2000, 3, {middle, data.x.values.end()}), std::span(data.classes).last(2000));
  EXPECT_NEAR(errors.svm, expected.svm, 0.0011);
  EXPECT_NEAR(errors.logistic, expected.logistic, 0.0011);
  EXPECT_NEAR(errors.knn, expected.knn, 0.0011);
}

TEST(Classifiers, MatchScikitLearn) {
  expect_errors(2, 1000, {0.132, 0.135, 0.1055});
  expect_errors(5, 1000, {0.4545, 0.429, 0.336});
  expect_errors(5, 30, {0.4625, 0.473, 0.5665});  // so few rows that the penalty matters
}

TEST(Classifiers, CopeWithAbsentClassesAndConstantFeatures) {
  using Classes = std::vector<std::int32_t>;
  const Matrix held_out(4, 1, {-1, 1, 1, 1});
  const Matrix apart(4, 1, {-1, -1, 1, 1});
  const ClassifierErrors absent =
      classifier_errors(apart, Classes{4, 4, 2, 2}, held_out, Classes{4, 2, 2, 0});
  EXPECT_EQ(absent.svm, 0.25);
  EXPECT_EQ(absent.logistic, 0.25);
  for (const Classes& classes : {Classes{1, 1, 1, 1}, Classes{0, 1, 1, 1}}) {
    const ClassifierErrors majority =
        classifier_errors(Matrix(4, 1), classes, held_out, Classes{1, 0, 1, 1});
    EXPECT_EQ((std::vector{majority.svm, majority.logistic, majority.knn}), std::vector(3, 0.25));
  }
}

TEST(Neighbours, MatchBruteForce) {
  const Matrix points = gaussian(300, 4, 1);
  const Matrix queries = gaussian(20, 4, 2);
  std::vector<Index> expected;
  for (Index i = 0; i < queries.rows; ++i) {
    std::map<double, Index> by_distance;
    for (Index row = 0; row < points.rows; ++row) {
      by_distance[squared_distance(points.row(row), queries.row(i))] = row;
    }
    auto next = by_distance.begin();
    for (int n = 0; n < 7; ++n) expected.push_back((next++)->second);
  }
  EXPECT_EQ(nearest_rows(points, queries, 7), expected);
}

// As the components of a dead network do. Visiting every copy would take 10¹⁰ distances.
TEST(Neighbours, AmongEqualPointsAreTheEarliest) {
  Matrix points(100'000, 2);
  points(77, 0) = 1;
  points(99'999, 0) = 1;
  Matrix queries(100'000, 2);
  queries(0, 0) = 0.9;
  std::vector<Index> nearest = nearest_rows(points, queries, 2);
  std::sort(nearest.begin(), nearest.begin() + 2);
  EXPECT_EQ(nearest[0], 77);
  EXPECT_EQ(nearest[1], 99'999);
  for (Index i = 1; i < queries.rows; ++i) ASSERT_EQ(nearest[2 * i] + nearest[2 * i + 1], 0 + 1);
}

TEST(Assignment, MatchesBruteForce) {
  check_property(300, [] {
    const Index rows = *rc::gen::inRange(1, 7);
    Matrix gains = gaussian(rows, *rc::gen::inRange<Index>(rows, 7), *rc::gen::inRange(0, 9999));
    for (double& gain : gains.values) gain = std::round(3 * gain);
    std::vector<Index> order(gains.columns);
    std::iota(order.begin(), order.end(), 0);
    double best = -1e9;
    do {
      double total = 0;
      for (Index row = 0; row < rows; ++row) total += gains(row, order[row]);
      best = std::max(best, total);
    } while (std::next_permutation(order.begin(), order.end()));
    RC_ASSERT(best_total(gains) == best && best_total(transposed(gains)) == best);
  });
}

TEST(MutualInformation, MatchesTheClosedFormForGaussians) {
  for (const double rho : {0.0, 0.5, -0.9, 0.999}) {
    const std::vector<double> a = gaussian(20000, 1, 1).values;
    std::vector<double> b = gaussian(20000, 1, 2).values;
    for (std::size_t i = 0; i < b.size(); ++i) {
      b[i] = 1e6 * (rho * a[i] + std::sqrt(1 - rho * rho) * b[i]);
    }
    EXPECT_NEAR(mutual_information(a, b, 5, stream()), -std::log(1 - rho * rho) / 2, 0.03) << rho;
  }
}

double digamma(double x) {
  return (std::lgamma(x + 1e-4) - std::lgamma(x - 1e-4)) / 2e-4;
}

TEST(MutualInformation, MatchesItsDefinition) {
  check_property(40, [] {
    const Index rows = *rc::gen::inRange(8, 150);
    const Index k = *rc::gen::inRange(1, 7);
    Matrix x = gaussian(rows, 2, *rc::gen::inRange(0, 9999));
    for (Index i = 0; i < rows; ++i) x(i, 1) += 2 * x(i, 0) * x(i, 0);
    const Matrix z = transposed(z_scored(x));
    double expected = digamma(k) + digamma(rows);
    for (Index i = 0; i < rows; ++i) {
      std::vector<double> distances(rows);
      for (Index j = 0; j < rows; ++j) {
        distances[j] = std::max(std::abs(z(0, j) - z(0, i)), std::abs(z(1, j) - z(1, i)));
      }
      std::sort(distances.begin(), distances.end());
      for (const Index axis : {0, 1}) {
        const auto near = [&](double value) { return std::abs(value - z(axis, i)) < distances[k]; };
        expected -= digamma(std::ranges::count_if(z.row(axis), near)) / rows;
      }
    }
    const double actual = mutual_information(z.row(0), z.row(1), k, stream());
    RC_ASSERT(std::abs(actual - std::max(0.0, expected)) < 1e-6);
  });
}

TEST(MutualInformation, HandlesTiesConstantsAndCopies) {
  std::vector<double> four_values(4000);
  std::vector<double> unrelated(4000);
  for (int i = 0; i < 4000; ++i) {
    four_values[i] = i % 4;
    unrelated[i] = i % 5;
  }
  const std::vector<double> smooth = gaussian(4000, 1).values;
  EXPECT_NEAR(mutual_information(four_values, four_values, 5, stream()), std::log(4), 0.03);
  EXPECT_NEAR(mutual_information(four_values, unrelated, 5, stream()), 0, 0.03);
  EXPECT_EQ(mutual_information(std::vector<double>(4000, 0.1), smooth, 5, stream()), 0);
  EXPECT_NEAR(information_ceiling(4000, 5), digamma(4000) - digamma(5), 1e-6);
  const double of_itself = mutual_information(smooth, smooth, 5, stream());
  EXPECT_LE(of_itself, information_ceiling(4000, 5));
  EXPECT_GT(of_itself, information_ceiling(4000, 5) - 0.25);
}

TEST(Recovery, SeesThroughPermutationsAndComponentwiseMaps) {
  const Matrix sources = gaussian(2000, 3);
  Matrix learnt(2000, 3);
  for (Index i = 0; i < 2000; ++i) {
    learnt(i, 0) = -sources(i, 2);
    learnt(i, 1) = std::sinh(sources(i, 0));
    learnt(i, 2) = sources(i, 1);
  }
  EXPECT_NEAR(score_recovery(learnt, sources, stream()).mcc, 1, 1e-12);
  // A fold hides a source from correlation, but not from mutual information.
  for (double& value : learnt.values) value = std::abs(value);
  const Recovery folded = score_recovery(learnt, sources, stream());
  EXPECT_LT(folded.mcc, 0.1);
  EXPECT_GT(folded.mi, 4.5);
  const Recovery dead = score_recovery(Matrix(2000, 3), sources, stream());
  EXPECT_EQ(dead.mi, 0);
  EXPECT_EQ(dead.mcc, 0);
}

TEST(Recovery, TiedRanksMatchSciPy) {
  const Blobs data = blobs(500, 4);
  Matrix rounded(500, 1);
  for (Index i = 0; i < 500; ++i) rounded(i, 0) = std::round(data.x(i, 0));
  const Matrix classes(500, 1, {data.classes.begin(), data.classes.end()});
  EXPECT_NEAR(score_recovery(rounded, classes, stream()).mcc, 0.2458126365238254, 1e-12);
}

TEST(Partitions, MatchScikitLearnAndCounting) {
  const Blobs data = blobs(500, 4);
  std::vector<std::int32_t> clusters(500);
  for (Index i = 0; i < 500; ++i) {
    clusters[i] = (data.x(i, 0) > 0 ? 1 : 0) + (data.x(i, 2) > 0.5 && data.x(i, 1) > 0 ? 2 : 0);
  }
  EXPECT_NEAR(compare_partitions(data.classes, clusters).ari, 0.09716622152145056, 1e-12);
  EXPECT_NEAR(compare_partitions(data.classes, clusters).nmi, 0.11944563850576885, 1e-12);

  const std::vector<std::int32_t> classes = {0, 0, 0, 0, 0, 1, 1, 2};
  EXPECT_EQ(compare_partitions(classes, std::vector{1, 1, 1, 0, 0, 1, 1, 2}).p_false, 3.0 / 8);
  const Agreement renamed = compare_partitions(classes, std::vector{2, 2, 2, 2, 2, 0, 0, 1});
  EXPECT_EQ(renamed.p_false, 0);
  EXPECT_EQ(renamed.ari, 1);
  EXPECT_NEAR(renamed.nmi, 1, 1e-12);
  const Agreement lumped = compare_partitions(classes, std::vector(8, 0));
  EXPECT_EQ((std::vector{lumped.p_false, lumped.ari, lumped.nmi}), (std::vector{0.375, 0.0, 0.0}));
}

TEST(Kmeans, EndsWithEachCentreAtTheMeanOfTheRowsNearestToIt) {
  const Matrix points = gaussian(90, 3);
  RandomStream random = stream();
  const auto [centres, clusters] = kmeans(points, 7, random);
  const std::vector<Index> nearest = nearest_rows(centres, points, 1);
  EXPECT_TRUE(std::ranges::equal(clusters, nearest));
  for (Index k = 0; k < 7; ++k) {
    std::vector<Index> members;
    for (Index i = 0; i < points.rows; ++i) {
      if (nearest[i] == k) members.push_back(i);
    }
    ASSERT_FALSE(members.empty());
    EXPECT_LT(squared_distance(centres.row(k), column_means(select_rows(points, members))), 1e-24);
  }
}

kernels::MixtureResult reference_mixture(const Matrix& x, Clusterer shape, Index components,
                                         std::span<const std::int32_t> start, double ridge) {
  const auto covariance = static_cast<kernels::Covariance>(shape);
  const kernels::MixtureProblem problem{
      {x.rows, x.columns, components, covariance}, ridge, x.values, start};
  return kernels::open_reference()->mixtures({&problem, 1})[0];
}

// GaussianMixture with reg_covar=0.01, started at the classes' weights, means and covariances, and
// read at the parameters of its last E-step.
TEST(Mixture, MatchesScikitLearnFromTheSameStart) {
  struct Expected {
    Clusterer shape;
    double log_likelihood;
    double bic;
    double mean_probability;
    std::vector<Index> sizes;
  };
  using enum Clusterer;
  const Expected cases[] = {
      {full, -6.649685908705333, 6892.055624543798, 0.799273089077764, {282, 90, 79, 49}},
      {tied, -6.960223255921081, 7090.730025987947, 0.8116891706595664, {428, 39, 5, 28}},
      {diagonal, -6.957540527738344, 7125.334946395744, 0.7700573990328758, {284, 105, 68, 43}},
      {spherical, -9.028768331306154, 9146.845885176175, 0.9624865185047529, {165, 214, 82, 39}}};
  const Blobs data = blobs(500, 4);
  for (const Expected& expected : cases) {
    SCOPED_TRACE(static_cast<int>(expected.shape));
    const auto [likelihoods, best, partition] =
        reference_mixture(data.x, expected.shape, 4, data.classes, 0.01);
    const double log_likelihood = likelihoods[best];
    const auto covariance = static_cast<kernels::Covariance>(expected.shape);
    EXPECT_NEAR(log_likelihood, expected.log_likelihood, 1e-5);
    EXPECT_NEAR(bic({500, 3, 4, covariance}, log_likelihood), expected.bic, 1e-2);
    EXPECT_NEAR(column_means(Matrix(500, 1, partition.probabilities))[0], expected.mean_probability,
                1e-5);
    for (int k = 0; k < 4; ++k)
      EXPECT_EQ(std::ranges::count(partition.clusters, k), expected.sizes[k]);
  }
}

constexpr Clusterer kClusterers[] = {Clusterer::full, Clusterer::tied, Clusterer::diagonal,
                                     Clusterer::spherical, Clusterer::kmeans};

// Round classes of variance 1 on a line, `gap` apart; row i has the class i % classes.
Blobs beads(Index rows, int classes, double gap) {
  Blobs data{gaussian(rows, 3), {}};
  for (std::int32_t i = 0; i < rows; ++i) {
    data.classes.push_back(i % classes);
    data.x(i, 0) += gap * (i % classes);
  }
  return data;
}

Partition find_on_cpu(const Matrix& x, Clusterer clusterer, Index count) {
  const ClusterRequest request{x, clusterer, count, stream()};
  return find_clusters({&request, 1}, *kernels::open_cpu())[0];
}

double p_false(const Blobs& data, Clusterer clusterer, Index count) {
  return compare_partitions(data.classes, find_on_cpu(data.x, clusterer, count).clusters).p_false;
}

TEST(Clusterers, SeparateLongThinClustersInAnyUnitsUnlessRound) {
  for (const double unit : {1e-8, 1e8}) {
    Blobs data = beads(150, 3, 0);
    for (Index i = 0; i < 150; ++i) data.x(i, 1) = 0.05 * data.x(i, 1) + data.classes[i];
    multiply_columns(data.x, std::vector{unit, unit, 1e-9 * unit});
    EXPECT_EQ(p_false(data, Clusterer::full, 3), 0);
    EXPECT_EQ(p_false(data, Clusterer::tied, 3), 0);
    EXPECT_EQ(p_false(data, Clusterer::diagonal, 3), 0);
    EXPECT_GT(p_false(data, Clusterer::spherical, 3), 0.1);
    EXPECT_GT(p_false(data, Clusterer::kmeans, 3), 0.1);
  }
}

// Any number of components on a few points, each repeated: every component collapses or is empty.
TEST(Clusterers, SurviveFewerDistinctRowsThanClusters) {
  check_property(30, [] {
    const Index distinct = testing::draw_up_to(4);
    const Index rows = distinct * testing::draw_up_to(9);
    Blobs data{Matrix(rows, distinct), {}};
    for (Index i = 0; i < rows; ++i) {
      data.classes.push_back(i % distinct);
      data.x(i, i % distinct) = 1;
    }
    const Index count = std::min(rows, distinct - 1 + testing::draw_up_to(4));
    for (const Clusterer clusterer : kClusterers) {
      const Partition found = find_on_cpu(data.x, clusterer, count);
      RC_ASSERT(compare_partitions(data.classes, found.clusters).p_false == 0);
      for (const double p : found.probabilities) RC_ASSERT(p > 0.999 && p <= 1);
    }
  });
}

TEST(Clusterers, ReturnTheMostLikelyStart) {
  const Matrix x = normalised(blobs(200, 5).x);
  for (const Clusterer shape : std::span(kClusterers).first(4)) {
    std::map<double, Partition> fits;
    for (Index start = 0; start < 100; ++start) {
      RandomStream random = stream().branch(start);
      const kernels::MixtureResult fit =
          reference_mixture(x, shape, 5, seed_centres(x, 5, random).clusters, 0.002 * 3);
      fits.emplace(fit.log_likelihoods[0], fit.partition);
    }
    const Partition found = find_on_cpu(x, shape, 5);
    EXPECT_EQ(compare_partitions(fits.rbegin()->second.clusters, found.clusters).p_false, 0);
    EXPECT_GT(compare_partitions(fits.begin()->second.clusters, found.clusters).p_false, 0);
  }
}

// Two classes 4 apart have the Bayes error Φ(−2). The rows are sorted, so that the first few
// thousand would be no sample.
TEST(Clusterers, ReachTheBayesErrorOnALongTableFromASample) {
  Blobs data = beads(12'000, 1, 0);
  for (Index i = 6000; i < 12'000; ++i) {
    data.classes[i] = 1;
    data.x(i, 0) += 4;
  }
  for (const Clusterer clusterer : kClusterers) {
    EXPECT_NEAR(p_false(data, clusterer, 2), std::erfc(std::sqrt(2)) / 2, 0.005);
  }
}

TEST(Clusterers, GiveTheSameAloneAsInABatchOfLongAndShortTables) {
  const Matrix short_table = beads(60, 3, 4).x;
  const Matrix long_table = beads(4100, 2, 8).x;
  const ClusterRequest requests[] = {{short_table, Clusterer::kmeans, 3, stream()},
                                     {short_table, Clusterer::full, 4, stream()},
                                     {long_table, Clusterer::tied, 2, stream()}};
  const std::vector<Partition> together = find_clusters(requests, *kernels::open_cpu());
  for (std::size_t k = 0; k < std::size(requests); ++k) {
    const Partition alone =
        find_on_cpu(requests[k].points, requests[k].clusterer, requests[k].count);
    EXPECT_EQ(std::ssize(together[k].clusters), requests[k].points.rows);
    EXPECT_EQ(together[k].clusters, alone.clusters);
    EXPECT_EQ(together[k].probabilities, alone.probabilities);
  }
}

TEST(Clusterers, BicFindsTheNumberOfClasses) {
  const auto cpu = kernels::open_cpu();
  for (const Clusterer clusterer : kClusterers) {
    for (const int classes : {2, 7}) {
      EXPECT_EQ(choose_cluster_count(beads(500, classes, 12).x, clusterer, stream(), *cpu),
                classes);
    }
    EXPECT_EQ(choose_cluster_count(Matrix(4, 2), clusterer, stream(), *cpu), 1);
  }
}

TEST(Partitions, ScoresIgnoreNamesAndAgreeWithTheConfusionTable) {
  check_property(200, [] {
    const Index rows = 1 + testing::draw_up_to(40);
    const Index class_count = testing::draw_up_to(6);
    const Index cluster_count = testing::draw_up_to(6);
    RandomStream random = stream().branch(testing::draw_up_to(9999));
    const std::vector<Index> names = random.permutation(cluster_count);
    std::vector<std::int32_t> classes(rows);
    std::vector<std::int32_t> clusters(rows);
    std::vector<std::int32_t> renamed(rows);
    for (Index i = 0; i < rows; ++i) {
      classes[i] = random.below(class_count);
      clusters[i] = random.below(cluster_count);
      renamed[i] = names[clusters[i]];
    }
    const Agreement a = compare_partitions(classes, clusters);
    const Agreement b = compare_partitions(renamed, classes);
    RC_ASSERT(a.p_false == b.p_false && std::abs(a.ari - b.ari) + std::abs(a.nmi - b.nmi) < 1e-12);
    RC_ASSERT(a.p_false >= 0 && a.p_false < 1 && a.ari <= 1 && a.nmi >= 0 && a.nmi <= 1);
    const Matrix table = confusion_table(classes, class_count, clusters);
    double right = 0;
    for (Index c = 0; c < class_count; ++c) {
      right += table(c, c);
      RC_ASSERT(std::reduce(table.row(c).begin(), table.row(c).end()) ==
                std::ranges::count(classes, c));
    }
    RC_ASSERT((rows - right) / rows == a.p_false);
  });
}

TEST(Neighbours, LeaveOneOutMatchesBruteForceWithCopies) {
  Matrix points = gaussian(1500, 3);
  for (double& value : points.values) value = std::round(4 * value);
  const std::vector<Index> nearest = nearest_other_rows(points);
  for (Index i = 0; i < points.rows; ++i) {
    double least = 1e9;
    for (Index j = 0; j < points.rows; ++j) {
      if (j != i) least = std::min(least, squared_distance(points.row(i), points.row(j)));
    }
    ASSERT_NE(nearest[i], i);
    ASSERT_EQ(squared_distance(points.row(i), points.row(nearest[i])), least);
  }
}

}  // namespace
}  // namespace latentsweep::engine
