#include "engine/noise/cluster_scores.hpp"

#include <gmock/gmock.h>

#include "engine/numerics/arrays.hpp"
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

NoiseSettings with_clusters(Index count) {
  return {.clusters = count};
}

Trial scored(const NoiseSettings& settings, const Labels& labels = three_classes(),
             const std::vector<double>& lengthscales = {1000, 3, 1, 2},
             const Matrix& y = gaussian(kClusteredRows, 6, 5)) {
  Trial result;
  cluster_fits(settings, std::array{cluster_input(latent_means(), lengthscales, y, {1, 0})},
               std::array{&result}, *kernels::open_cpu());
  score_clusters(settings, labels, kAgainstClasses, result);
  return result;
}

TEST(ClusterScores, FillEveryColumnFromTheScaledMeans) {
  const NoiseSettings settings{.clustering = {Clusterer::tied, Clusterer::kmeans}, .clusters = 3};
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
  EXPECT_THAT(kept_partition(result.kept).probabilities, Each(1));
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
  const Matrix confusion = engine::kept_matrix(result.kept, "cluster_confusion");
  const double size = confusion(0, 0) + confusion(0, 1) + confusion(0, 2) + confusion(0, 3);
  EXPECT_THAT((std::vector{confusion(0, 0), confusion(1, 1), confusion(2, 2)}),
              UnorderedElementsAreArray({size, size, 0.0}));
}

TEST(ClusterScores, WithoutLabelsBicChoosesAndClustersServeAsClasses) {
  const NoiseSettings settings;
  EXPECT_THAT(cluster_score_names(settings, kAgainstClasses), Contains("clusters"));
  Trial result = scored(settings);
  EXPECT_EQ(result.scores.at("clusters"), 3);
  const Labels two = as_labels(kept_partition(scored(with_clusters(2)).kept));
  EXPECT_THAT(two.names, ElementsAre("1", "2"));
  score_clusters(settings, two, kAgainstClasses, result);
  EXPECT_EQ(result.scores.at("p_false"), 1.0 / 3);
  const Matrix confusion = kept_matrix(result.kept, "cluster_confusion");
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
  EXPECT_THROW(score_clusters(with_clusters(3), three_classes(), kAgainstClasses, result),
               DamagedModel);
  EXPECT_THROW(kept_partition({}), DamagedModel);
}

TEST(ClusterScores, TablesAverageTheTrialsThatWereScored) {
  const Labels labels{{"a,b", "empty", "c"}, {0, 0, 0, 0, 2, 2}};
  const auto trial = [&](const std::vector<double>& clusters) {
    Trial result;
    for (const char* name : {"index", "index_pca", "nearest", "nearest_2d"}) {
      result.kept[std::string("cluster_") + name] = as_array(clusters);
    }
    score_clusters(with_clusters(3), labels, kAgainstClasses, result);
    return result;
  };
  std::vector<testing::Trials> made = {
      {}, {trial({1, 1, 1, 0, 0, 0}), {TrialStatus::failed}, trial({0, 0, 0, 2, 1, 1})}};
  const std::vector<ClassOutcome> outcomes = class_outcomes(made, 3);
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
  const auto tables = host::noise_findings({study, opened.grid, results, answer}, {}).tables;

  using testing::Cell;
  using testing::cells_of;
  using testing::Row;
  ASSERT_THAT(tables, ElementsAre(Key("classes"), Key("confusion"), Key("embedding")));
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
