#include "engine/noise/cluster_scores.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "engine/numerics/linear_algebra.hpp"
#include "host/report/noise/findings.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"

namespace latentsweep::engine {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::gaussian;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::UnorderedElementsAreArray;

constexpr Index kClusteredRows = 90;

Labels three_classes() {
  return testing::as_table(Matrix(kClusteredRows, 1), 3).labels;
}

// Dimension 3 sets class 0 apart, and dimension 2 class 1. Dimension 0 is loud noise, which the
// lengthscales silence, and dimension 1 is faint noise.
Matrix latent_means() {
  Matrix means = gaussian(kClusteredRows, 4);
  for (Index i = 0; i < kClusteredRows; ++i) {
    means(i, 0) *= 100;
    means(i, 3) += i % 3 == 0 ? 30 : 0;
    means(i, 2) += i % 3 == 1 ? 30 : 0;
  }
  return means;
}

NoiseSettings with_clusters(std::optional<Index> count, Method method = Method::full) {
  return {.latents = 4, .clustering = {method}, .clusters = count};
}

void score(const NoiseSettings& settings, const Labels& labels, Trial& result) {
  score_clusters(
      settings, [&](Method) -> const Labels& { return labels; }, kAgainstClasses, result);
}

Trial scored(const NoiseSettings& settings, const Labels& labels = three_classes(),
             const std::vector<double>& lengthscales = {1000, 3, 1, 2},
             const Matrix& y = gaussian(kClusteredRows, 6, 5), double elbo = 0) {
  Trial result{.scores = {{kElbo, elbo}},
               .kept = {{"gplvm_means", as_array(latent_means())},
                        {"gplvm_lengthscales", as_array(lengthscales)}}};
  const NoisyTable table = noisy_table(NoiseData(Preprocessed{{y}}), settings, {});
  cluster_fits(settings, std::array{&table}, std::array{&result}, *kernels::open_cpu());
  result.scores.erase(kElbo);
  score(settings, labels, result);
  return result;
}

// The pooled mixture on Gaussian noise is next to one Gaussian, and so L_B is known to a few nats.
TEST(ClusterScores, AutoTakesTheLatentSpaceWhereTheElboIsAboveThePlainLikelihood) {
  Matrix y = gaussian(kClusteredRows, 6, 5);
  multiply_columns(y, std::vector{50.0, 50.0, 50.0, 50.0, 5.0, 5.0});
  double likelihood = 0;
  for (const double variance : principal_axes(centred(y), 6, 0).values)
    likelihood -= kClusteredRows * (std::log(2 * std::numbers::pi * variance) + 1) / 2;
  for (const double lead : {-30.0, 30.0}) {
    const Trial result = scored(with_clusters(3, Method::automatic), three_classes(),
                                {1000, 3, 1, 2}, y, likelihood + lead);
    EXPECT_EQ(result.scores.at(kAutoUsedGplvm), lead > 0 ? 1 : 0);
    // The components are noise, and the run on them may not undo what the latent space found.
    EXPECT_EQ(result.scores.at("p_false") <= 0.25, lead > 0);
  }
}

TEST(ClusterScores, FillEveryColumnFromTheScaledMeans) {
  const NoiseSettings settings{.clustering = {Method::tied, Method::kmeans}, .clusters = 3};
  const Trial result = scored(settings);
  const std::vector<std::string> names = cluster_score_names(settings, kAgainstClasses);
  EXPECT_THAT(names, ElementsAre("p_false", "ari", "nmi", "p_false_kmeans", "nn_errors",
                                 "nn_errors_2d", "pca_p_false", "pca_ari"));
  EXPECT_EQ(result.scores.size(), names.size());
  for (const char* name : {"p_false", "p_false_kmeans", "nn_errors", "nn_errors_2d"}) {
    EXPECT_EQ(result.scores.at(name), 0) << name;
  }
  EXPECT_EQ(result.scores.at("ari"), 1);
  EXPECT_GT(result.scores.at("pca_p_false"), 0.5);  // its data is noise
  EXPECT_THAT(kept_partition(result.kept, settings, Method::tied).probabilities, Each(1));
}

TEST(ClusterScores, ThePlaneIsThatOfTheShortestLengthscales) {
  // It holds dimensions 1 and 3, in which classes 1 and 2 are alike: half their 60 rows err.
  const Trial result = scored(with_clusters(3), three_classes(), {1000, 1, 3, 2});
  EXPECT_EQ(result.scores.at("nn_errors"), 0);
  EXPECT_NEAR(result.scores.at("nn_errors_2d"), 30, 15);
}

TEST(ClusterScores, TheBaselineClustersTheData) {
  Matrix y = centred(latent_means());
  multiply_columns(y, std::vector{0.01, 1.0, 1.0, 1.0});
  const Trial result = scored(with_clusters(3), three_classes(), {1, 1, 1e9, 1e9}, y);
  EXPECT_EQ(result.scores.at("pca_p_false"), 0);
  EXPECT_EQ(result.scores.at("pca_ari"), 1);
  EXPECT_GT(result.scores.at("p_false"), 0.5);
}

TEST(ClusterScores, AClassWithoutAClusterIsWrong) {
  const Trial result = scored(with_clusters(2));
  EXPECT_EQ(result.scores.at("p_false"), 1.0 / 3);
  const Matrix confusion =
      confusion_table(three_classes().classes, 3,
                      kept_partition(result.kept, with_clusters(2), Method::full).clusters);
  const double size = confusion(0, 0) + confusion(0, 1) + confusion(0, 2) + confusion(0, 3);
  EXPECT_THAT((std::vector{confusion(0, 0), confusion(1, 1), confusion(2, 2)}),
              UnorderedElementsAreArray({size, size, 0.0}));
}

TEST(ClusterScores, WithoutLabelsBicChoosesAndClustersServeAsClasses) {
  const NoiseSettings settings = with_clusters({});
  Trial result = scored(settings);
  EXPECT_EQ(result.scores.at("clusters"), 3);
  const Labels two =
      as_labels(kept_partition(scored(with_clusters(2)).kept, settings, Method::full));
  EXPECT_THAT(two.names, ElementsAre("1", "2"));
  score(settings, two, result);
  EXPECT_EQ(result.scores.at("p_false"), 1.0 / 3);
  const Matrix confusion =
      confusion_table(two.classes, 2, kept_partition(result.kept, settings, Method::full).clusters);
  EXPECT_EQ(confusion(0, 2) + confusion(1, 2), 30);  // the rows of the cluster left over
}

TEST(ClusterScores, OptionsAreCheckedAgainstTheTable) {
  const testing::Data table = testing::as_table(gaussian(kClusteredRows, 2), 3);
  const testing::Opened usual = testing::open_study("noise", "", table);
  EXPECT_EQ(usual.as<NoiseStudy>().grid()[0].clusters, 3);
  EXPECT_THAT(usual.remarks, Not(Contains(HasSubstr("clusters"))));
  const testing::Opened most = testing::open_study("noise", "clusters=90", table);
  EXPECT_EQ(most.as<NoiseStudy>().grid()[0].clusters, kClusteredRows);
  EXPECT_THAT(most.remarks, Contains(HasSubstr("90 clusters cannot be matched one to one with 3")));
  EXPECT_THAT(testing::refusal("noise", "clusters=91", table),
              HasSubstr("91, but data.csv has only 90 rows"));
}

TEST(ClusterScores, DamagedArraysAreRefused) {
  Trial result = scored(with_clusters(3));
  result.kept["cluster_nearest"] = as_array(std::vector<double>(kClusteredRows, kClusteredRows));
  EXPECT_THROW(score(with_clusters(3), three_classes(), result), DamagedModel);
  EXPECT_THROW(kept_partition({}, {}, Method::pca), DamagedModel);
}

TEST(ClusterScores, TablesAverageTheTrialsThatWereScored) {
  const Labels labels{{"a,b", "empty", "c"}, {0, 0, 0, 0, 2, 2}};
  ClassTally tally(3);
  tally.add(labels, hard_partition({1, 1, 1, 0, 0, 0}));
  tally.add(labels, hard_partition({0, 0, 0, 2, 1, 1}));
  const std::vector<ClassOutcome> outcomes = tally.outcomes(1);
  ASSERT_EQ(outcomes.size(), 2U);
  EXPECT_EQ(outcomes[0].point, 1);
  EXPECT_EQ(outcomes[0].rows, 4);
  EXPECT_EQ(outcomes[0].rate.mean, 0.25);
  EXPECT_EQ(outcomes[0].assigned,
            (std::vector<std::pair<Index, double>>{{0, 3}, {2, 0.5}, {3, 0.5}}));
  EXPECT_EQ(outcomes[1].label, 2);

  // The presenter gets them in place of a small sweep's own.
  const testing::Opened opened = testing::open_study(
      "noise", "sigmas=0,0.5 inducing=2 iterations=2", testing::as_table(gaussian(9, 2), 3));
  const auto& study = opened.as<NoiseStudy>();
  std::vector<testing::Trials> results = testing::run_grid(opened, 1);
  results[0].clear();
  NoiseAnswer answer = study.answer(results, *kernels::open_cpu());
  answer.classes = labels;
  answer.outcomes = outcomes;
  const auto tables = host::noise_findings({study, opened.grid, results, answer, {}}, {}).tables;

  using testing::Cell;
  using testing::cells_of;
  using testing::Row;
  ASSERT_THAT(tables,
              ElementsAre(Key("classes"), Key("confusion"), Key("embedding"), Key("methods")));
  EXPECT_THAT(cells_of(tables.at("classes")).header,
              ElementsAre("noise", "sigma", "class", "rows", "p_false_mean", "p_false_sd"));
  EXPECT_THAT(cells_of(tables.at("classes")).rows,
              ElementsAre(Row{"gaussian", 0.5, "a,b", Index{4}, 0.25, 0.0},
                          Row{"gaussian", 0.5, "c", Index{2}, 0.0, 0.0}));
  EXPECT_THAT(cells_of(tables.at("confusion")).rows,
              ElementsAre(Row{"gaussian", 0.5, "a,b", "a,b", 3.0, 0.75},
                          Row{"gaussian", 0.5, "a,b", "c", 0.5, 0.125},
                          Row{"gaussian", 0.5, "a,b", Cell(), 0.5, 0.125},
                          Row{"gaussian", 0.5, "c", "c", 2.0, 1.0}));
}

}  // namespace
}  // namespace latentsweep::engine
