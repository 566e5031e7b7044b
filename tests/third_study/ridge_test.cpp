// All that the ridge study gets from the host, through the program and the public API.
#include <sys/wait.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <latentsweep/latentsweep.hpp>

#include "host/text/files.hpp"
#include "host/text/words.hpp"
#include "tests/host/support.hpp"

namespace latentsweep {
namespace {

using ::testing::AllOf;
using testing::csv_records;
using ::testing::HasSubstr;

constexpr int kRows = 20;
constexpr int kFolds = 5;

// Every cell has few digits, so that its text is exact.
struct Row {
  explicit Row(int i) : a(i * 7 % 11 / 4.0), b(i * 5 % 13 / 8.0), y(3 + a - b + i * i % 13 / 4.0) {}

  double a, b, y;
};

// The same regression by another way: coordinate descent on the rows as they are.
struct Line {
  Line(double penalty, int fold) {
    for (int pass = 0; pass < 1000; ++pass) {
      descend(intercept, 0, fold, [](const Row&) { return 1.0; });
      descend(a, penalty, fold, [](const Row& row) { return row.a; });
      descend(b, penalty, fold, [](const Row& row) { return row.b; });
    }
  }

  double at(const Row& row) const { return intercept + a * row.a + b * row.b; }

  void descend(double& weight, double penalty, int fold, double (*feature)(const Row&)) const {
    double slope = -penalty * weight;
    double curvature = penalty;
    for (int i = 0; i < kRows; ++i) {
      if (i % kFolds == fold) continue;
      slope += feature(Row(i)) * (Row(i).y - at(Row(i)));
      curvature += std::pow(feature(Row(i)), 2);
    }
    weight += slope / curvature;
  }

  double intercept = 0, a = 0, b = 0;
};

double held_out_error(double penalty, int fold) {
  const Line line(penalty, fold);
  double sum = 0;
  for (int i = fold; i < kRows; i += kFolds) sum += std::pow(Row(i).y - line.at(Row(i)), 2);
  return sum * kFolds / kRows;
}

// The lowest mean error, and its penalty.
std::pair<double, double> best_of(const std::vector<double>& penalties) {
  std::pair<double, double> best = {HUGE_VAL, 0};
  for (const double penalty : penalties) {
    double mean = 0;
    for (int fold = 0; fold < kFolds; ++fold) mean += held_out_error(penalty, fold) / kFolds;
    best = std::min(best, {mean, penalty});
  }
  return best;
}

class ThirdStudy : public ::testing::Test {
 protected:
  ThirdStudy() {
    std::string csv = "a,b,y\n";
    for (int i = 0; i < kRows; ++i) {
      const auto [a, b, y] = Row(i);
      csv += std::to_string(a) + ',' + std::to_string(b) + ',' + std::to_string(y) + '\n';
      table_.columns[0].numbers.push_back(a);
      table_.columns[1].numbers.push_back(b);
      table_.columns[2].numbers.push_back(y);
    }
    host::write_file(folder_ / "rows.csv", csv);
  }

  // Returns all that it printed.
  std::string run(const std::string& arguments, int expected_status = 0) const {
    const std::string command = "cd " + host::shell_word((folder_ / "").string()) + " && " +
                                host::shell_word(LATENTSWEEP_PROGRAM) + ' ' + arguments +
                                " >stdout 2>stderr";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    EXPECT_EQ(WEXITSTATUS(status), expected_status) << arguments << '\n' << read("stderr");
    return read("stdout") + read("stderr");
  }

  std::string read(const std::string& name) const { return host::read_file(folder_ / name); }

  testing::TemporaryFolder folder_;
  Table table_{{{"a"}, {"b"}, {"y"}}};
};

TEST_F(ThirdStudy, HasHelpAndChecksItsOptions) {
  EXPECT_THAT(run("--help"), AllOf(HasSubstr("ridge [FILE]"), HasSubstr("noise [FILE]")));
  EXPECT_THAT(run("ridge --help"),
              AllOf(HasSubstr("--penalties LIST"), HasSubstr("one row in N (default 5)"),
                    HasSubstr("--target COLUMN"), HasSubstr("latentsweep ridge houses.csv")));
  EXPECT_THAT(run("completion bash"), HasSubstr("--penalties"));
  EXPECT_THAT(run("ridge rows.csv --penalites 1", 2), HasSubstr("Did you mean --penalties?"));
  EXPECT_THAT(run("ridge rows.csv --penalties -1", 2), HasSubstr("\"-1\" is too small"));
  EXPECT_THAT(run("ridge rows.csv", 2), HasSubstr("nothing to predict"));
  EXPECT_THAT(run("ridge rows.csv --target y --folds 21", 2), HasSubstr("at least 21 numbers"));
}

TEST_F(ThirdStudy, ItsCommandWritesTablesAnAnswerAndAReport) {
  const std::string said = run("ridge rows.csv --target y --penalties 0,2,100 --out out");
  const std::vector<testing::Record> trials = csv_records(read("out/ridge/trials.csv"));
  ASSERT_EQ(trials.size(), 15);
  for (const testing::Record& trial : trials) {
    EXPECT_NEAR(std::stod(trial.at("test_error")),
                held_out_error(std::stod(trial.at("penalty")), std::stoi(trial.at("trial"))), 1e-9);
  }
  const auto [error, penalty] = best_of({0, 2, 100});
  ASSERT_EQ(penalty, 2);
  const auto answer = nlohmann::json::parse(read("out/ridge/answer.json"));
  EXPECT_EQ(answer.at("penalty"), penalty);
  EXPECT_NEAR(answer.at("error"), error, 1e-9);
  EXPECT_EQ(answer.at("trial"), "ridge_2_t0");
  EXPECT_THAT(said, HasSubstr("Use a penalty of 2."));
  EXPECT_THAT(read("out/report.html"), AllOf(HasSubstr("Use a penalty of 2."), HasSubstr("<svg"),
                                             HasSubstr("Held-out error")));
}

TEST_F(ThirdStudy, RunsFromASpecBesideAnotherAndResumes) {
  host::write_file(folder_ / "sweep.toml",
                   "[[ridge]]\ndata = 'rows.csv'\ntarget = 'y'\npenalties = [2, 100]\n"
                   "[[width]]\ngenerate = 'tcl'\nwidths = 4\nsamples = 100\nsteps = 2\ntrials = 1");
  EXPECT_THAT(run("run sweep.toml --out out"), HasSubstr("Ran 11 of 11 trials"));
  const std::string trials = read("out/ridge/trials.csv");
  EXPECT_THAT(run("run out/spec.toml --out out"), HasSubstr("Ran 0 of 0 trials"));
  EXPECT_EQ(read("out/ridge/trials.csv"), trials);  // with the seconds that each took

  EXPECT_THAT(run("ridge rows.csv --target y --penalties 2,100,7 --shard 0/2 --out out"),
              ::testing::ContainsRegex("Ran [23] of [23] trials"));
  std::filesystem::remove(folder_ / "rows.csv");
  EXPECT_THAT(run("run out"), ::testing::ContainsRegex("Ran [23] of [23] trials"));
  EXPECT_THAT(read("out/ridge/trials.csv"), ::testing::StartsWith(trials));
  EXPECT_THAT(run("status out"), HasSubstr("15 done"));
}

TEST_F(ThirdStudy, TransformsNewRows) {
  run("ridge rows.csv --target y --penalties 0,2,100 --out out");
  host::write_file(folder_ / "new.csv", "b,a\n0.625,1.75\n");
  const auto predicted = [&](const std::string& flags) {
    run("transform out new.csv" + flags);
    return std::stod(csv_records(read("stdout")).at(0).at("prediction"));
  };
  EXPECT_NEAR(predicted(""), Line(2, 0).at(Row(1)), 1e-9);
  EXPECT_NEAR(predicted(" --trial ridge_100_t3"), Line(100, 3).at(Row(1)), 1e-9);
}

TEST_F(ThirdStudy, IsCalledFromCpp) {
  Study study{"ridge", {{"target", "y"}, {"penalties", {0, 2, 100}}}, {{"data", table_}}};
  const Result result = run_sweep({{study}});
  const Answer& answer = result.study().answer;
  EXPECT_EQ(std::get<double>(answer.at("penalty")), 2);
  EXPECT_NEAR(std::get<double>(answer.at("error")), best_of({2}).first, 1e-9);
  EXPECT_NEAR(result.table("trials")["test_error"].numbers.at(14), held_out_error(100, 4), 1e-9);

  study.options["penalties"] = 7;
  const Model model = Model::from_bytes(Model::fit(study).to_bytes());
  EXPECT_NEAR(model.transform(table_)["prediction"].numbers.at(6), Line(7, 0).at(Row(6)), 1e-9);
}

TEST_F(ThirdStudy, ItsFaultsComeInWords) {
  table_.columns[1].numbers = table_.columns[0].numbers;
  const Result result =
      run_sweep({{{"ridge", {{"target", "y"}, {"penalties", 0}}, {{"data", table_}}}}});
  EXPECT_EQ(result.status.failed, 5);
  EXPECT_EQ(result.study().failed.at(0),
            "ridge_0_t0: The features do not determine the weights. Use --penalties above 0.");
  EXPECT_EQ(result.study().answer.at("penalty"), AnswerField());
  EXPECT_THAT(std::get<std::string>(result.study().answer.at("reason")), HasSubstr("no trial"));
}

}  // namespace
}  // namespace latentsweep
