// What a sweep gives back as data: its answer, its tables, its remarks and its errors.
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <latentsweep/latentsweep.hpp>
#include <sstream>

#include "tests/host/support.hpp"

namespace latentsweep {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::NanSensitiveDoubleEq;
using ::testing::Pointwise;
using testing::refusal;
using ::testing::StartsWith;

std::string text_of(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

class ApiResult : public ::testing::Test {
 protected:
  Result run(const std::vector<Study>& studies, const Monitor& monitor = {}) const {
    return run_sweep({studies, {{"out", out_}, {"device", "cpu"}, {"trials", 2}}}, monitor);
  }

  // As 0.1.0 left it.
  void copy_old_folder() const {
    fs::copy(LATENTSWEEP_SOURCE_DIR "/tests/host/stores/format_1", out_,
             fs::copy_options::recursive);
  }

  testing::TemporaryFolder root_;
  fs::path out_ = root_ / "out";
  Study width_{"width", {{"generate", "tcl"}, {"widths", {2, 4}}, {"samples", 100}, {"steps", 3}}};
  Study noise_{"noise",
               {{"generate", "clusters"},
                {"samples", 30},
                {"sigmas", {0, 0.5}},
                {"latents", 2},
                {"inducing", 4},
                {"iterations", 5},
                {"max_error", 0.9}}};
};

TEST_F(ApiResult, TheAnswerIsThatOfAnswerJson) {
  const Result result = run({width_, noise_});
  ASSERT_EQ(result.studies.size(), 2);
  for (const StudyResult& study : result.studies) {
    const auto json = nlohmann::json::parse(text_of(out_ / study.name / "answer.json"));
    Answer written;
    for (const auto& item : json.items()) {
      const nlohmann::json& value = item.value();
      AnswerField& field = written[item.key()];
      if (value.is_boolean()) field = value.get<bool>();
      if (value.is_number_integer()) field = value.get<std::int64_t>();
      if (value.is_number_float()) field = value.get<double>();
      if (value.is_string()) field = value.get<std::string>();
    }
    EXPECT_EQ(study.answer, written);
    EXPECT_EQ(load(out_).study(study.name).answer, written);
    EXPECT_GT(written.size(), 2);
    EXPECT_EQ(json.at("trial"), study.recommended);
  }
}

TEST_F(ApiResult, AnEditedAnswerIsKept) {
  run({width_});
  const fs::path file = out_ / "width/answer.json";
  const std::string written = text_of(file);
  std::ofstream(file, std::ios::app) << "mine";
  const auto in_the_way = HasSubstr(file.string() + " is not as a sweep wrote it");
  EXPECT_THAT(refusal([&] { run({width_}); }), in_the_way);
  EXPECT_THAT(refusal([&] { report(out_); }), in_the_way);
  EXPECT_EQ(text_of(file), written + "mine");
  fs::remove(file);
  EXPECT_EQ(run({width_}).trials_run, 0);
  EXPECT_EQ(text_of(file), written);
}

TEST_F(ApiResult, AUsersOwnAnswerInAnOldFolderIsKept) {
  copy_old_folder();
  std::ofstream(out_ / "noise/answer.json") << "mine";
  EXPECT_THAT(refusal([&] { report(out_); }), HasSubstr("answer.json is not as a sweep wrote it"));
  EXPECT_EQ(text_of(out_ / "noise/answer.json"), "mine");
}

TEST_F(ApiResult, TablesComeFromTheStore) {
  const Result result = run({width_});
  const std::vector<double> losses = result.table("trials")["test_loss"].numbers;
  ASSERT_EQ(losses.size(), 4);
  std::ofstream(out_ / "width/trials.csv") << "test_loss\n\"7";
  EXPECT_EQ(load(out_).table("trials")["test_loss"].numbers, losses);
  fs::remove(out_ / "width/trials.csv");

  std::ofstream(out_ / "store/tables/width/trials.bin", std::ios::app) << 'x';
  EXPECT_THAT(refusal([&] { result.table("trials"); }),
              AllOf(StartsWith("the store is damaged"), HasSubstr("run latentsweep report")));
  report(out_);
  EXPECT_EQ(result.table("trials")["test_loss"].numbers, losses);
}

TEST_F(ApiResult, AnOldFolderLoadsWithTheTablesThatAReportStores) {
  copy_old_folder();
  const Result old = load(out_);
  const std::map<std::string, Table> before = {{"width", old.table("trials", "width")},
                                               {"noise", old.table("trials", "noise")}};
  EXPECT_EQ(before.at("noise")["elbo"].numbers, std::vector{-91.54169861847697});
  const Answer& answer = old.study("noise").answer;
  EXPECT_EQ(std::get<std::string>(answer.at("trial")), "noise_gaussian_0_t0");
  EXPECT_THAT(std::get<std::string>(answer.at("reason")), HasSubstr("latentsweep report"));

  const Result renewed = report(out_);
  for (const auto& [study, table] : before) {
    const Table stored = renewed.table("trials", study);
    for (const Column& column : table.columns) {
      SCOPED_TRACE(study + ", " + column.name);
      EXPECT_EQ(stored[column.name].whole, column.whole);
      EXPECT_EQ(stored[column.name].texts, column.texts);
      EXPECT_THAT(stored[column.name].numbers, Pointwise(NanSensitiveDoubleEq(), column.numbers));
    }
  }
}

TEST_F(ApiResult, RemarksComeAsDataJustBeforeTheirSentences) {
  Table lopsided{{{"a"}, {"b"}, {"c"}}};
  for (int i = 0; i < 90; ++i)
    lopsided.columns[i % 3].numbers.push_back((i % 3 == 0 ? 30 : 1) * std::sin(i * i));
  const Study study{"noise",
                    {{"scale", "center"}, {"sigmas", 0}, {"inducing", 4}, {"iterations", 2}},
                    {{"data", lopsided}}};
  std::vector<std::string> sentences;
  std::vector<Remark> warnings;
  int starts = 0;
  const Monitor monitor{.starting =
                            [&](const std::vector<std::string>& said) {
                              ++starts;
                              EXPECT_EQ(std::exchange(sentences, {}), said);
                              EXPECT_THAT(said, Contains(StartsWith("noise: Warning: ")));
                            },
                        .remark =
                            [&](const Remark& remark) {
                              sentences.push_back(remark.sentence());
                              if (remark.kind == Remark::Kind::warning) warnings.push_back(remark);
                            }};
  run({width_, study}, monitor);
  resume(out_, {}, monitor);  // which has them from the store
  EXPECT_EQ(starts, 2);
  ASSERT_EQ(warnings.size(), 2);
  for (const Remark& warning : warnings) {
    EXPECT_EQ(warning.study, "noise");
    EXPECT_THAT(warning.text, AllOf(HasSubstr("dominates"), ::testing::EndsWith("alone.")));
    EXPECT_EQ(warning.remedy, "If the columns' units differ, use --scale standard.");
  }
}

TEST_F(ApiResult, AnErrorHasItsFaultAndItsRemedyApart) {
  const auto error_of = [&](const Study& study) {
    try {
      run({study});
    } catch (const InputError& error) {
      EXPECT_EQ(error.what(), error.fault() + "\n  " + error.remedy());
      return error;
    }
    return InputError("(it was accepted)");
  };
  const InputError unknown = error_of({"noise", {{"sigma", 1}}});
  EXPECT_EQ(unknown.fault(), "noise has no option --sigma.");
  EXPECT_EQ(unknown.remedy(), "Did you mean --sigmas?");

  const InputError placed = error_of({.kind = "noise", .place = "my\n  place"});
  EXPECT_THAT(placed.fault(), ::testing::EndsWith("study \"noise\": There is no data to study."));
  EXPECT_EQ(placed.remedy(), "Give a file, or use --generate clusters.");

  EXPECT_EQ(InputError("alone").fault(), "alone");
  EXPECT_EQ(InputError("alone").remedy(), "");
}

}  // namespace
}  // namespace latentsweep
