// A sweep's input, its findings and `transform`, with a made-up kind of study.
#include "host/cli/arguments.hpp"
#include "host/store/data.hpp"
#include "host/sweep/machine.hpp"
#include "tests/host/gain_sweep.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;

TEST_F(GainSweep, JoinsFilesAndKeepsSideColumnsAligned) {
  write("b,1.csv", "y,x,t,k\n6,5,NA,q\n8,7,9,r\n10,9,7,s\n12,11,8,p\n");
  write("truth.csv", ",s,word\n1,0.1,u\n2,0.2,v\n3,0.3,w\n4,nan,w\n5,0.5,null\n6,0.6,u\n");
  sweep(
      "data = ['a.csv', 'b,1.csv']\nlabel = 'k'\ntags = 't'\ntruth = 'truth.csv'\nmissing = "
      "'drop'");
  EXPECT_THAT(seen_.columns, ElementsAre("x", "y"));
  EXPECT_THAT(seen_.values, ElementsAre(1, 2, 3, 4, 9, 10, 11, 12));
  EXPECT_THAT(seen_.row_names, ElementsAre("a.csv:=r1", "a.csv:r2", "b,1.csv:3", "b,1.csv:4"));
  EXPECT_THAT(seen_.files.names, ElementsAre("a.csv", "b,1.csv"));
  EXPECT_THAT(seen_.files.classes, ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(seen_.labels.names, ElementsAre("p", "q", "s"));
  EXPECT_THAT(seen_.labels.classes, ElementsAre(0, 1, 2, 0));
  EXPECT_THAT(seen_.side.at("tags").at(0).numbers, ElementsAre(7, 8, 7, 8));
  EXPECT_THAT(seen_.side.at("tags").at(0).categories.classes, ElementsAre(0, 1, 0, 1));
  const std::vector<SideColumn>& truth = seen_.side.at("truth");
  ASSERT_EQ(truth.size(), 2);
  EXPECT_THAT(truth[0].numbers, ElementsAre(0.1, 0.2, 0.5, 0.6));
  EXPECT_THAT(truth[1].categories.names, ElementsAre("u", "v", "null"));
  EXPECT_THAT(truth[1].numbers, ElementsAre());
  EXPECT_EQ(read_spec(root_ / "out/spec.toml").studies[0].options.at("data").size(), 2);
}

TEST_F(GainSweep, RefusesInputThatDoesNotGoTogether) {
  write("short.csv", "s\n1\n");
  write("gap.csv", "s\n\n1\n");
  write("more.csv", "t,x,y,z\n1,2,3,4\n");
  for (const auto& [keys, message] : std::map<std::string, std::string>{
           {"data = 'a.csv'\ntruth = 'short.csv'", "short.csv has 1 row below its header, and"},
           {"data = 'a.csv'\ntruth = 'gap.csv'",
            "gap.csv has 1 missing cell; the first is at line 2"},
           {"data = ['a.csv', 'more.csv']", "more.csv has the feature \"z\""},
           {"data = ['more.csv', 'a.csv']", "more.csv has the feature \"z\""},
           {"data = ['a.csv', './a.csv']", "are the same file"},
           {"data = 'a.csv'\ntags = 'tt'", "no column \"tt\", which --tags names"},
           {"data = 'a.csv'\ntags = ['t', 3]", "--tags names column \"t\" twice"},
           {"data = 'a.csv'\ntags = 't'\ncolumns = 't,x'", "both --columns and --tags"},
           {"tags = 't'", "it applies to a data file"}}) {
    EXPECT_THAT(refusal([this, &keys = keys] { sweep(keys); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] {
                parse_arguments({"gain", "a.csv", "--offset", "4", "8"});
              }),
              HasSubstr("\"8\" is no file"));
}

TEST_F(GainSweep, WritesItsFindings) {
  EXPECT_THAT(sweep().study().conclusion,
              ElementsAre("Use a gain of 20.", "The recommended fit is trial gain_20_t1."));
  EXPECT_EQ(testing::csv_records(read("out/gain/trials.csv")).at(4).at("rank"), "101");
  const std::vector<testing::Record> summary = testing::csv_records(read("out/gain/summary.csv"));
  EXPECT_EQ(summary.at(0).at("floor"), "-500.5");
  EXPECT_EQ(summary.at(1).at("floor"), "");
  EXPECT_EQ(read("out/gain/names.csv"), "name\n'=r1\nr2\n");
  EXPECT_EQ(read("out/gain/answer.json"),
            "{\n  \"gain\": 20,\n  \"reason\": null,\n  \"trial\": \"gain_20_t1\"\n}\n");

  const std::string html = read("out/report.html");
  EXPECT_LT(html.find("gain_20_t1."), html.find("<svg"));
  EXPECT_LT(html.find("<th>loss"), html.find("<details>"));
  EXPECT_LT(html.find("<details>"), html.find("<th>rank"));
  for (const char* part :
       {" The &#60;floor&#62;<", " Ranks<", ">-400<", "<td>-500.5", "names.csv"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
}

TEST_F(GainSweep, AFailedSummaryKeepsTheTrialsAndReplacesNothingBetter) {
  script_.broken_summary = true;
  EXPECT_TRUE(sweep().error);
  EXPECT_EQ(testing::csv_records(read("out/gain/trials.csv")).at(4).at("loss"), "21");
  EXPECT_THAT(read("out/report.html"), HasSubstr("no luck"));
  EXPECT_THAT(read("out/gain/answer.json"), HasSubstr("no luck"));
  EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr("recommends no fit"));
  EXPECT_EQ(place("x,y\n1,2\n", "gain_10_t0"), "first,tagged\n10,0\n");

  script_.broken_summary = false;
  EXPECT_FALSE(sweep().error);
  script_.broken_summary = true;
  EXPECT_TRUE(sweep().studies.empty());
  EXPECT_EQ(place("x,y\n1,2\n"), "first,tagged\n21,0\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(root_ / "out/store/segments"), {}), 1);
}

TEST_F(GainSweep, TransformFindsFeaturesByName) {
  sweep();
  EXPECT_EQ(place(read("a.csv")), "first,tagged\n21,1\n63,1\n");
  EXPECT_EQ(place("other,y,x,k\n5,0,2,\n", "gain_10_t1"), "first,tagged\n22,0\n");
  EXPECT_EQ(place("t,y,x\n,0,2\n"), "first,tagged\n42,0\n");
  EXPECT_THAT(place("x,z\n1,2\n"), HasSubstr("lacks 1 of the model's 2 features: \"y\""));
  EXPECT_THAT(place("x,y\n1,2\n1,\n"), HasSubstr("line 3, column \"y\""));
  EXPECT_THAT(place("x,y,x\n1,2,3\n"), HasSubstr("both called \"x\""));
  EXPECT_THAT(place("x,y\n1,2\n", "gain_30_t0"), HasSubstr("no trial \"gain_30_t0\""));
  EXPECT_THAT(place("x,y\n1,2\n", "gain_10_t2"), HasSubstr("has no model: it diverged"));
  EXPECT_THAT(place("x,y\n1,2\n", "", "gian"), HasSubstr("Did you mean gain?"));
  kind_.transform = {};
  EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr("cannot place new rows"));
}

TEST_F(GainSweep, TransformReplaysTheOptionsOfTheChosenStudy) {
  write("latin.csv", "\xB5V,y\n1,2\n");
  sweep(
      "data = 'latin.csv'\nencoding = 'latin1'\nmissing = 'drop'\noffset = 2\n[[gain]]\nname = "
      "'generated'");
  const std::string rows = "\xB5V,y\n1,NA\n2,0\n";
  EXPECT_THAT(place(rows), HasSubstr("several studies: gain, generated"));
  EXPECT_EQ(place(rows, "", "gain"), "first,tagged\n,\n44,0\n");
  EXPECT_EQ(place("p,q\n3,0\n", "generated_10_t0"), "first,tagged\n30,0\n");
}

TEST_F(GainSweep, TransformTakesItsOwnRuleForMissingCells) {
  EXPECT_THAT(refusal([&] { sweep("data = 'a.csv'\nmissing = 'model'"); }), HasSubstr("model"));
  sweep();
  const std::string rows = "x,y\n1,\n2,0\n";
  EXPECT_THAT(place(rows), HasSubstr("or use --missing drop"));
  EXPECT_EQ(place(rows, "", "", "drop"), "first,tagged\n,\n42,0\n");
  EXPECT_THAT(place(rows, "", "", "model"), HasSubstr("cannot place rows with missing cells"));
  kind_.models_missing_cells = true;
  EXPECT_EQ(place(rows, "", "", "model"), "first,tagged\n21,0\n42,0\n");
}

TEST_F(GainSweep, TransformReplaysTransposingAndModellingAndNeedsNoLabels) {
  kind_.models_missing_cells = true;
  write("genes.txt", "c\td\nx\t1\t2\ny\t\t4\n");
  write("k.txt", "1\n2\n");
  write("s.txt", "0.5 0.25\n0.75 1\n");
  sweep(
      "data = 'genes.txt'\ntranspose = true\nlabels = 'k.txt'\ntruth = 's.txt'\nmissing = 'model'");
  EXPECT_THAT(seen_.values, ElementsAre(1, ::testing::IsNan(), 2, 4));
  EXPECT_THAT(seen_.side.at("truth").at(1).numbers, ElementsAre(0.25, 1));
  EXPECT_THAT(read("out/spec.toml"), HasSubstr(data_hash(seen_)));
  fs::remove(root_ / "k.txt");
  EXPECT_EQ(place("e\tf\ny\tNA\t0\nx\t3\t1\n"), "first,tagged\n63,0\n21,0\n");
}

TEST_F(GainSweep, TransformMatchesUnnamedColumnsOnlyWherePositionsHold) {
  write("bare.txt", "7 0.5 0.25\n8 1.5 1\n");
  sweep("data = 'bare.txt'\nlabel = 1");
  EXPECT_EQ(place("7 2 0\n"), "first,tagged\n42,0\n");
  EXPECT_EQ(place("2 0\n"), "first,tagged\n42,0\n");
  EXPECT_THAT(place("9 7 2 0\n"), HasSubstr("4 columns and no header, and the model's file had 3"));
  EXPECT_THAT(place("k x y\n7 2 0\n"), HasSubstr("had no header"));
}

TEST(Machine, TakesTheTightestLimitOfItsOwnControlGroups) {
  const testing::TemporaryFolder mount;
  write_file(mount / "jobs/memory.max", "500\n");
  write_file(mount / "jobs/7/memory.max", "900\n");
  write_file(mount / "jobs/7/step/memory.max", "max\n");
  write_file(mount / "memory/old/memory.limit_in_bytes", "300\n");
  EXPECT_EQ(cgroup_memory_limit("0::/jobs/7/step\n", mount / ""), 500);
  EXPECT_EQ(cgroup_memory_limit("5:cpu:/jobs\n4:io,memory:/old/a\n0::/\n", mount / ""), 300);
  EXPECT_EQ(cgroup_memory_limit("5:cpu:/old\n0::/other\n", mount / ""), std::nullopt);
}

TEST(Examples, EverySpecParses) {
  Index specs = 0;
  for (const auto& entry : fs::directory_iterator(LATENTSWEEP_SOURCE_DIR "/examples")) {
    const fs::path& path = entry.path();
    if (path.extension() != ".toml") continue;
    SweepRequest request = read_spec(path);
    complete(request);
    ++specs;
  }
  EXPECT_GT(specs, 0);
}

}  // namespace
}  // namespace latentsweep::host
