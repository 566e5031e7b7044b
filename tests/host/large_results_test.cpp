// Tables and the report where trials are many, failed or missing.
#include "host/sweep/summary.hpp"
#include "host/text/files.hpp"
#include "tests/host/made_up_results.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using ::testing::HasSubstr;

// The first grid point has no trial. At the second every tenth fails, and the others' loss is 1.
SweepResults sweep_of_many(Index trials) {
  StudyResults demo{.name = "demo", .grid = grid_of({{"size", {4, 8}}}), .score_names = {"loss"}};
  demo.findings.headline_scores = {"loss"};
  demo.findings.curves = {ReportCurve{{"size", "loss", "Loss", "Size", "Loss"}}};
  demo.trials.resize(2);
  for (Index k = 0; k < trials; ++k) {
    engine::Trial& added = demo.trials[1].emplace_back();
    added.id = {1, 3 * k};
    added.scores["loss"] = k % 10 == 0 ? 99 : 1;
    if (k % 10 == 0) added.status = engine::TrialStatus::failed;
  }
  return {{demo}, "", trials, trials};
}

// Returns the report's path.
std::filesystem::path write_results(const std::filesystem::path& folder,
                                    const SweepResults& results) {
  Outputs outputs(folder, "");
  publish(folder, {.id = "0123456789ab", .device = "cpu"}, 0, results, outputs);
  return folder / "report.html";
}

TEST(LargeResults, CountFailedTrialsAndKeepTheReportSmall) {
  const testing::TemporaryFolder root;
  const std::string small = read_file(write_results(root / "small", sweep_of_many(2000)));
  const std::string large = read_file(write_results(root / "large", sweep_of_many(20'000)));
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
  SweepResults results = sweep_of_many(50);
  StudyResults wide = results.studies[0];
  wide.grid = grid_of({{"size", whole_numbers(1, 70)}, {"rate", whole_numbers(0, 7)}});
  wide.trials.assign(wide.grid.size(), results.studies[0].trials[1]);
  wide.findings.conclusion.assign(1000, "A sentence.");
  results.studies.assign(6, wide);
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
  SweepResults results = sweep_of_many(2);
  std::uintmax_t drafted = 0;
  results.studies[0].findings.tables["long"] = [&](const TableSink& sink) {
    sink({{Column{"n", {1, NAN}}}});
    for (Index i = 0; i < 100; ++i) sink({{Column{"n", std::vector<double>(1000, 7)}}});
    for (const auto& entry : std::filesystem::directory_iterator(root / "demo")) {
      if (is_draft(entry.path())) drafted = entry.file_size();
    }
  };
  write_results(root / "", results);
  EXPECT_GT(drafted, 0);
  const std::string csv = read_file(root / "demo/long.csv");
  EXPECT_THAT(csv, ::testing::StartsWith("n\n1\n\"\"\n7\n7\n"));
  EXPECT_EQ(csv.size(), 7 + 200'000);
}

TEST(LargeResults, ATableThatCannotBeMadeCostsNoOtherFile) {
  const testing::TemporaryFolder root;
  SweepResults results = sweep_of_many(2);
  results.studies[0].findings.tables["curves"] = [](const TableSink&) {
    throw std::range_error("damaged");
  };
  EXPECT_THROW(write_results(root / "", results), std::range_error);
  EXPECT_TRUE(exists(root / "report.html") && exists(root / "demo/summary.csv"));
  EXPECT_FALSE(exists(root / "demo/curves.csv"));
}

}  // namespace
}  // namespace latentsweep::host
