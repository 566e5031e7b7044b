// Tables and the report where trials are many, failed or missing.
#include "host/report/files.hpp"
#include "host/text/files.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using ::testing::HasSubstr;

// The first grid point has no trial. At the second every tenth fails, and the others' loss is 1.
SweepResults sweep(Index trials) {
  SweepResults results;
  StudyResults& study = results.studies.emplace_back();
  study.name = "demo";
  study.axis_names = {"size"};
  study.score_names = {"loss"};
  study.findings.headline_scores = {"loss"};
  study.findings.curves = {{"size", "loss", "Loss", "Size", "Loss"}};
  study.points = {{{Index{4}}, {}}, {{Index{8}}, {}}};
  for (Index k = 0; k < trials; ++k) {
    Trial& trial = study.points[1].trials.emplace_back();
    trial.id = {1, 3 * k};
    trial.result.scores["loss"] = k % 10 == 0 ? 99 : 1;
    if (k % 10 == 0) trial.result.status = engine::TrialStatus::failed;
  }
  return results;
}

TEST(LargeResults, CountFailedTrialsAndKeepTheReportSmall) {
  const testing::TemporaryFolder root;
  const std::string small = read_file(write_results(root / "small", sweep(2000)));
  const std::string large = read_file(write_results(root / "large", sweep(20'000)));
  EXPECT_LT(large.size(), small.size() + 100);
  EXPECT_THAT(large, HasSubstr("2,000 of 20,000 trials failed"));
  EXPECT_THAT(large, HasSubstr("the first 50 of each grid point"));
  EXPECT_EQ(read_file(root / "large/demo/summary.csv"),
            "size,trials,failed,loss_mean,loss_sd,loss_low,loss_high\n"
            "4,0,0,,,,\n"
            "8,20000,2000,1,0,1,1\n");
  EXPECT_EQ(testing::csv_records(read_file(root / "large/demo/trials.csv")).size(), 20'000);
}

TEST(LargeResults, ManyStudiesWithWideGridsStayUnderFiveMegabytes) {
  const testing::TemporaryFolder root;
  SweepResults results = sweep(50);
  StudyResults study = results.studies[0];
  study.axis_names = {"size", "rate"};
  const std::vector<Trial> trials = study.points[1].trials;
  study.points.clear();
  for (Index i = 0; i < Index{8} * 70; ++i) study.points.push_back({{1 + i / 8, i % 8}, trials});
  study.findings.conclusion.assign(1000, "A sentence.");
  results.studies.assign(6, study);
  const Series cloud{"", Series::Look::points, 1, {2000, {1, 1}}};
  for (std::size_t i = 0; i < results.studies.size(); ++i) {
    results.studies[i].name += std::to_string(i);
    for (const char* name : {"near", "far"}) {
      results.studies[i].findings.figures.push_back({name, "", "", "x", "y"});
      results.studies[i].findings.figures.back().panels.assign(5, {"", {cloud}});
    }
  }
  const std::string html = read_file(write_results(root / "", results));
  EXPECT_LT(html.size(), 5'000'000);
  for (const char* part : {"6 of the 8 settings", "30 values of size", "at 60 of 560 grid points",
                           "And 900 more.", "More figures: <a href=\"demo5/figures/far.svg\""}) {
    EXPECT_TRUE(html.find(part) != std::string::npos) << part;
  }
  EXPECT_TRUE(exists(root / "demo5/figures/far.svg"));
}

TEST(LargeResults, RowsReachTheDiskAsTheyAreMade) {
  const testing::TemporaryFolder root;
  SweepResults results = sweep(2);
  std::uintmax_t drafted = 0;
  const auto more_rows = [&](const engine::CellTable::RowSink& sink) {
    for (Index i = 0; i < 100'000; ++i) sink({Index{7}});
    for (const auto& entry : std::filesystem::directory_iterator(root / "demo")) {
      if (is_draft(entry.path())) drafted = entry.file_size();
    }
  };
  results.studies[0].findings.tables["long"] = {{"n"}, {{Index{1}}, {engine::Cell()}}, more_rows};
  write_results(root / "", results);
  EXPECT_GT(drafted, 0);
  const std::string csv = read_file(root / "demo/long.csv");
  EXPECT_THAT(csv, ::testing::StartsWith("n\n1\n\"\"\n7\n7\n"));
  EXPECT_EQ(csv.size(), 7 + 200'000);
}

TEST(LargeResults, ATableThatCannotBeMadeCostsNoOtherFile) {
  const testing::TemporaryFolder root;
  SweepResults results = sweep(2);
  results.studies[0].findings.tables["curves"] = {
      {"n"}, {}, [](const engine::CellTable::RowSink&) { throw std::range_error("damaged"); }};
  EXPECT_THROW(write_results(root / "", results), std::range_error);
  EXPECT_TRUE(exists(root / "report.html") && exists(root / "demo/summary.csv"));
  EXPECT_FALSE(exists(root / "demo/curves.csv"));
}

}  // namespace
}  // namespace latentsweep::host
