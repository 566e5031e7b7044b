#include "engine/noise/cluster_scores.hpp"

#include <gmock/gmock.h>

#include <latentsweep/errors.hpp>
#include "engine/numerics/arrays.hpp"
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
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAreArray;

constexpr Index kRows = 90;

Labels three_classes() {
  return testing::as_table(Matrix(kRows, 1), 3).labels;
}

// Dimension 3 sets class 0 apart, and dimension 2 class 1. Dimension 0 is loud noise, which the
// lengthscales silence, and dimension 1 is faint noise.
Matrix latent_means() {
  Matrix means = gaussian(kRows, 4);
  for (Index i = 0; i < kRows; ++i) {
    means(i, 0) *= 100;
    means(i, 3) += i % 3 == 0 ? 30 : 0;
    means(i, 2) += i % 3 == 1 ? 30 : 0;
  }
  return means;
}

Options asking(Values clustering, Index clusters) {
  Options options;
  options.set("clustering", std::move(clustering));
  if (clusters > 0) options.set("clusters", {clusters});
  return options;
}

Options full(Index clusters) {
  return asking({std::string("full")}, clusters);
}

TrialResult scored(const Options& options, const Labels& labels = three_classes(),
                   const std::vector<double>& lengthscales = {1000, 3, 1, 2},
                   const Matrix& y = gaussian(kRows, 6, 5)) {
  TrialResult result;
  cluster_fits(options, std::array{cluster_input(latent_means(), lengthscales, y, {1, 0})},
               std::array{&result}, *kernels::open_cpu());
  score_clusters(options, labels, result);
  return result;
}

TEST(ClusterScores, FillEveryColumnFromTheScaledMeans) {
  const Options options = asking({std::string("tied"), std::string("kmeans")}, 3);
  const TrialResult result = scored(options);
  const std::vector<std::string> names = cluster_score_names(options);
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
  const TrialResult result = scored(full(3), three_classes(), {1000, 1, 3, 2});
  EXPECT_EQ(result.scores.at("nn_errors"), 0);
  EXPECT_NEAR(result.scores.at("nn_errors_2d"), 30, 15);
}

TEST(ClusterScores, TheBaselineClustersTheData) {
  Matrix y = centred(latent_means());
  multiply_columns(y, std::vector{0.01, 1.0, 1.0, 1.0});
  const TrialResult result = scored(full(3), three_classes(), {1, 1, 1e9, 1e9}, y);
  EXPECT_EQ(result.scores.at("pca_p_false"), 0);
  EXPECT_EQ(result.scores.at("pca_ari"), 1);
  EXPECT_GT(result.scores.at("p_false"), 0.5);
}

TEST(ClusterScores, AClassWithoutAClusterIsWrong) {
  const TrialResult result = scored(full(2));
  EXPECT_EQ(result.scores.at("p_false"), 1.0 / 3);
  const Matrix confusion = engine::kept_matrix(result.kept, "cluster_confusion");
  const double size = confusion(0, 0) + confusion(0, 1) + confusion(0, 2) + confusion(0, 3);
  EXPECT_THAT((std::vector{confusion(0, 0), confusion(1, 1), confusion(2, 2)}),
              UnorderedElementsAreArray({size, size, 0.0}));
}

TEST(ClusterScores, WithoutLabelsBicChoosesAndClustersServeAsClasses) {
  const Options options = full(0);
  EXPECT_THAT(cluster_score_names(options), Contains("clusters"));
  TrialResult result = scored(options);
  EXPECT_EQ(result.scores.at("clusters"), 3);
  const Labels two = as_labels(kept_partition(scored(full(2)).kept));
  EXPECT_THAT(two.names, ElementsAre("1", "2"));
  score_clusters(options, two, result);
  EXPECT_EQ(result.scores.at("p_false"), 1.0 / 3);
  const Matrix confusion = kept_matrix(result.kept, "cluster_confusion");
  EXPECT_EQ(confusion(0, 2) + confusion(1, 2), 30);  // the rows of the cluster left over
}

TEST(ClusterScores, OptionsAreCheckedAgainstTheTable) {
  const CheckedTable table{"cells.csv", Matrix(kRows, 2), three_classes()};
  std::vector<std::string> remarks;
  const auto resolved = [&](Options options) {
    resolve_cluster_options(options, table, remarks);
    return options.get<Index>("clusters");
  };
  EXPECT_EQ(resolved(full(0)), 3);
  EXPECT_TRUE(remarks.empty());
  EXPECT_EQ(resolved(full(kRows)), kRows);
  EXPECT_THAT(remarks, ElementsAre(HasSubstr("90 clusters cannot be matched one to one with 3")));
  EXPECT_THAT([&] { resolved(full(91)); },
              ThrowsMessage<InputError>(HasSubstr("91, but cells.csv has only 90 rows")));
}

TEST(ClusterScores, DamagedArraysAreRefused) {
  TrialResult result = scored(full(3));
  result.kept["cluster_nearest"] = as_array(std::vector<double>(kRows, kRows));
  EXPECT_THROW(score_clusters(full(3), three_classes(), result), InputError);
  EXPECT_THROW(kept_partition({}), InputError);
}

TEST(ClusterScores, TablesAverageTheTrialsThatWereScored) {
  const Labels labels{{"a,b", "empty", "c"}, {0, 0, 0, 0, 2, 2}};
  const auto trial = [&](const std::vector<double>& clusters) {
    TrialResult result;
    for (const char* name : {"index", "index_pca", "nearest", "nearest_2d"}) {
      result.kept[std::string("cluster_") + name] = as_array(clusters);
    }
    score_clusters(full(3), labels, result);
    return result;
  };
  TrialResult failed{TrialStatus::failed, "", {}};
  score_clusters(full(3), labels, failed);
  const std::vector<std::vector<TrialResult>> results = {
      {}, {trial({1, 1, 1, 0, 0, 0}), failed, trial({0, 0, 0, 2, 1, 1})}};
  const auto study = testing::create_study("noise", "generate=clusters sigmas=0,0.5");
  Findings findings;
  add_cluster_findings(*study, labels, results, findings);

  using Row = std::vector<Cell>;
  ASSERT_THAT(findings.tables, ElementsAre(Key("classes"), Key("confusion")));
  EXPECT_THAT(findings.tables["classes"].header,
              ElementsAre("noise", "sigma", "class", "rows", "p_false_mean", "p_false_sd"));
  EXPECT_THAT(findings.tables["classes"].rows,
              ElementsAre(Row{"gaussian", 0.5, "a,b", Index{4}, 0.25, 0.0},
                          Row{"gaussian", 0.5, "c", Index{2}, 0.0, 0.0}));
  EXPECT_THAT(findings.tables["confusion"].rows,
              ElementsAre(Row{"gaussian", 0.5, "a,b", "a,b", 3.0, 0.75},
                          Row{"gaussian", 0.5, "a,b", "c", 0.5, 0.125},
                          Row{"gaussian", 0.5, "a,b", Cell(), 0.5, 0.125},
                          Row{"gaussian", 0.5, "c", "c", 2.0, 1.0}));
}

}  // namespace
}  // namespace latentsweep::engine
