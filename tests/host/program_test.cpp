// End to end, through the real program.
#include <sys/wait.h>

#include <cmath>
#include <random>

#include "host/text/files.hpp"
#include "host/text/words.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using testing::Record;

struct Ending {
  int status = 0;
  std::string out;
  std::string err;
};

// Three distant classes in four columns.
std::string clusters_csv() {
  std::mt19937 random(1);
  std::string csv = "kind,a,b,c,d\n";
  for (int row = 0; row < 90; ++row) {
    csv += "<i>" + std::to_string(row % 3);
    for (int column = 0; column < 4; ++column) {
      csv += ',' + std::to_string((row % 3 == column ? 8 : 0) + random() * 0x1p-32);
    }
    csv += '\n';
  }
  return csv;
}

constexpr const char* kBothStudies = R"(
trials = 3
[[width]]
generate = "tcl"
widths = [3, 70]
samples = 300
steps = 20
[[width]]
name = "recorded"
data = "in/cells.csv"
label = "kind"
widths = 5
steps = 20
[[noise]]
data = "in/cells.csv"
label = 1
sigmas = "0:0.6:0.3"
inducing = 7
iterations = 15
)";

class Program : public ::testing::Test {
 protected:
  Program() {
    write_file(folder_ / "in/cells.csv", clusters_csv());
    write_file(folder_ / "both.toml", kBothStudies);
  }

  // Runs a script in the test's folder, in which `latentsweep` is the program.
  Ending shell(const std::string& script) const {
    const std::filesystem::path programs = std::filesystem::path(LATENTSWEEP_PROGRAM).parent_path();
    const std::string command = "cd " + shell_word((folder_ / "").string()) +
                                " && PATH=" + shell_word(programs.string()) + ":$PATH && (" +
                                script + ") >stdout 2>stderr";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), read_file(folder_ / "stdout"), read_file(folder_ / "stderr")};
  }

  Ending run(const std::string& arguments, int expected_status = 0) const {
    Ending ending = shell("latentsweep " + arguments);
    EXPECT_EQ(ending.status, expected_status) << arguments << '\n' << ending.err;
    return ending;
  }

  // Without the times, which alone may differ between runs.
  std::vector<Record> trials(const std::string& study_folder) const {
    std::vector<Record> records =
        testing::csv_records(read_file(folder_ / study_folder / "trials.csv"));
    for (Record& record : records) record.erase("seconds");
    EXPECT_FALSE(records.empty());
    return records;
  }

  void expect_same_numbers(const std::string& first, const std::string& second) const {
    for (const std::string study : {"/width", "/recorded", "/noise"}) {
      EXPECT_EQ(trials(first + study), trials(second + study));
      EXPECT_EQ(read_file(folder_ / (first + study) / "summary.csv"),
                read_file(folder_ / (second + study) / "summary.csv"));
    }
  }

  testing::TemporaryFolder folder_;
};

TEST_F(Program, DescribesItself) {
  EXPECT_THAT(run("--version").out, ::testing::MatchesRegex("latentsweep [0-9.]+\n"));
  EXPECT_THAT(run("--help").out, HasSubstr("latentsweep noise "));
  EXPECT_THAT(run("width --help").out, HasSubstr("--train-rows"));
  EXPECT_THAT(run("devices").out, ::testing::StartsWith("cpu ("));
}

TEST_F(Program, WritesTablesAndAReport) {
  const Ending ending = run("noise in/cells.csv --label kind --sigmas 0,0.3 --trials 2");
  EXPECT_THAT(ending.err, HasSubstr("90 rows of 4 features, with 3 distinct labels"));
  EXPECT_THAT(ending.err, HasSubstr("Device: cpu"));  // never the emulator
  EXPECT_THAT(ending.out, HasSubstr("p_false"));
  EXPECT_THAT(ending.out,
              HasSubstr("Report: " + (folder_ / "results/report.html").string() + '\n'));
  EXPECT_THAT(read_file(folder_ / "results/report.html"), HasSubstr("<svg"));
  const std::vector<Record> rows = trials("results/noise");
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[2].at("sigma"), "0.3");
  for (const Record& row : rows) EXPECT_EQ(row.at("p_false"), "0");
}

TEST_F(Program, SaysHowToAddTrialsToASweepOfPipedData) {
  run("noise - --label 1 --sigmas 0 --iterations 2 --trials 1 --out out < in/cells.csv");
  EXPECT_THAT(run("run out --trials 2", 2).err,
              EndsWith("pipe its data in again, and give the option to latentsweep run "
                       "out/spec.toml --out out\n"));
  EXPECT_THAT(run("run out/spec.toml --out out --trials 2 < in/cells.csv").err,
              HasSubstr("Ran 1 of 1 trial"));
}

TEST_F(Program, ModelsThatTogetherPassALimitOnAFilesSizeAreKept) {
  // In blocks of 512 bytes: 2 MB, where the models take 3.
  const Ending ending = shell(
      "ulimit -f 4096; latentsweep width --generate tcl --widths 256 --steps 1 --trials 6 "
      "--samples 100 --batch 8 --probe-points 0 --device cpu --out out");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_EQ(trials("out/width").size(), 6);
}

TEST_F(Program, BadInputGivesStatus2AndWritesNothing) {
  write_file(folder_ / "typo.csv", clusters_csv() + "x,1,2,3..,4\n");
  write_file(folder_ / "short.csv", "s,t\n1,2\n3,5\n");
  write_file(folder_ / "late.toml", std::string(kBothStudies) + "latents = 9\n");
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"widht", "Did you mean width?"},
           {"width --generate tcl --widht 4", "Did you mean --widths?"},
           {"width --generate tcl --widths -1", "--widths: \"-1\" is too small."},
           {"width --generate tcl --memory 1k", "Raise --memory"},
           {"width", "--generate"},
           {"width in/cells.csv --aux-file short.csv",
            "2 rows below its header, and the data in in/cells.csv has 90"},
           {"width in/cells.csv --sources short.csv", "--sources short.csv has 2 rows"},
           {"width in/cells.csv in/../in/cells.csv", "are the same file"},
           {"noise in/cells.csv typo.csv", "takes one file"},
           {"noise absent.csv", "cannot read absent.csv"},
           {"noise in", "in is a folder"},
           {"noise typo.csv", "typo.csv, line 92, column \"c\""},
           {"noise in/cells.csv --label knd", "Did you mean kind?"},
           {"run late.toml", "late.toml, line 14, study \"noise\": --latents"}}) {
    const Ending ending = run(arguments + " --out out", 2);
    EXPECT_THAT(ending.err, ::testing::StartsWith("error: "));
    EXPECT_THAT(ending.err, HasSubstr(message));
    EXPECT_EQ(ending.out, "");
    EXPECT_FALSE(exists(folder_ / "out")) << arguments;
  }
}

TEST_F(Program, WhatCannotRunGivesStatus1BeforeTraining) {
  const std::string endless = "width --generate tcl --widths 4 --steps 1e9 ";
  EXPECT_THAT(run(endless + "--out both.toml/out", 1).err, HasSubstr("cannot write both.toml/out"));
  EXPECT_THAT(run(endless + "--out out --device cuda:99", 1).err, HasSubstr("GPU"));
  EXPECT_FALSE(exists(folder_ / "out"));
}

TEST_F(Program, ADivergingTrialFailsAlone) {
  const Ending ending =
      run("width --generate tcl --widths 8 --samples 300 --steps 30 --trials 2 --learning-rate "
          "0.001,1e30 --quiet --out out",
          3);
  const std::vector<Record> rows = trials("out/width");
  ASSERT_EQ(rows.size(), 4);
  for (const Record& row : rows) {
    const bool sane = row.at("learning_rate") == "0.001";
    EXPECT_EQ(row.at("status"), sane ? "ok" : "failed");
    EXPECT_EQ(row.at("mi").empty(), !sane);
    EXPECT_EQ(ending.err.find(row.at("id")) == std::string::npos, sane);
  }
}

TEST_F(Program, OneAndTwoThreadsAgreeBitForBit) {
  run("run both.toml --device cpu --threads 1 --out one");
  run("run both.toml --device cpu --threads 2 --out two");
  expect_same_numbers("one", "two");
}

TEST_F(Program, TheWrittenSpecRepeatsTheSweepFromAnywhere) {
  run("run both.toml --device cpu --seed 5 --trials 2 --out first");
  EXPECT_EQ(shell("cd in && latentsweep run ../first/spec.toml --out ../second").status, 0);
  expect_same_numbers("first", "second");
  EXPECT_EQ(read_file(folder_ / "first/spec.toml"), read_file(folder_ / "second/spec.toml"));
}

class Transform : public Program {
 protected:
  static constexpr const char* kBrief = " --widths 5 --steps 20 --trials 2 --latents 2 --out out";

  // Returns the names of the embedding's rows from `first` on, which `file` must reproduce.
  std::vector<std::string> expect_embedding(const std::string& file, std::size_t first = 0) const {
    std::vector<Record> expected =
        testing::csv_records(read_file(folder_ / "out/width/embedding.csv"));
    std::vector<std::string> names;
    for (const Record& row : testing::csv_records(run("transform out " + file).out)) {
      Record& wanted = expected.at(first + names.size());
      names.push_back(wanted.at("name"));
      wanted.erase("name");
      EXPECT_EQ(row, wanted);
    }
    return names;
  }
};

TEST_F(Transform, ReproducesTheEmbeddingWithOrWithoutTheLabels) {
  const Ending ending = run(std::string("width in/cells.csv --label 1") + kBrief);
  EXPECT_THAT(ending.out,
              ::testing::ContainsRegex(
                  "fit is trial width_.*_t[01]\\.\n\nwidth: means.*\n\nReport: .*html\n$"));
  EXPECT_EQ(expect_embedding("in/cells.csv").size(), 90);
  shell("awk -F, -v OFS=, '{print $5, $2, $4, $3}' in/cells.csv > new.csv");
  EXPECT_EQ(expect_embedding("new.csv").size(), 90);
  shell("cut -d, -f1-4 in/cells.csv > new.csv");
  EXPECT_THAT(run("transform out new.csv", 2).err, HasSubstr("4 features: \"d\""));
  run("transform out in/cells.csv > /dev/full", 1);
}

TEST_F(Transform, ReproducesEachOfSeveralFiles) {
  shell("awk -F, -v OFS=, 'NR > 1 {$2 *= 3} NR < 82 {print $5, $2, $4, $3}' in/cells.csv > b.csv");
  run(std::string("width in/cells.csv b.csv --frames 5") + kBrief);
  EXPECT_EQ(expect_embedding("in/cells.csv").at(89), "cells.csv:90");
  EXPECT_EQ(expect_embedding("b.csv", 90).at(79), "b.csv:80");
}

TEST_F(Transform, NamesEveryRowOnRequest) {
  run(std::string("width in/cells.csv --label 1 --missing drop") + kBrief);
  const auto names = [this](const std::string& csv) {
    write_file(folder_ / "new.csv", csv);
    std::vector<std::string> found;
    for (const Record& row : testing::csv_records(run("transform out new.csv --names").out)) {
      found.push_back(row.at("name") + (row.at("latent_1").empty() ? " is empty" : ""));
    }
    return found;
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(names("a,b,c,d\n1,2,3,4\n5,6,7,9\n"), ElementsAre("1", "2"));
  EXPECT_THAT(names("a,b,c,d\n1,2,3,4\n5,,7,8\n4,3,2,0\n"), ElementsAre("1", "2 is empty", "3"));
  EXPECT_THAT(names(",a,b,c,d\nx,,2,3,4\n=y,5,6,7,8\n"), ElementsAre("x is empty", "'=y"));
  EXPECT_THAT(run("transform out new.csv").err, HasSubstr("Left empty: 1 row with missing cells"));
}

TEST_F(Transform, NeedsNoAuxiliaryColumn) {
  run(std::string("width in/cells.csv --aux kind") + kBrief);
  shell("cut -d, -f2- in/cells.csv > new.csv");
  EXPECT_EQ(expect_embedding("new.csv").size(), 90);
}

// The store is committed, and these numbers come from NumPy reading it.
TEST_F(Transform, OpensAStoreOfFormat1) {
  const std::string command = "transform " +
                              shell_word(LATENTSWEEP_SOURCE_DIR "/tests/host/stores/format_1") +
                              " new.csv --study width";
  write_file(folder_ / "new.csv", "p,q\n0.5,-1\n");
  const Record row = testing::csv_records(run(command).out).at(0);
  EXPECT_NEAR(std::stod(row.at("latent_1")), 0.621189233, 1e-6);
  EXPECT_NEAR(std::stod(row.at("latent_2")), 0.665961344, 1e-6);
  write_file(folder_ / "new.csv", "p,q,r\n1,2,3\n");
  EXPECT_THAT(run(command, 2).err, HasSubstr("3 feature columns"));
}

TEST_F(Program, TheQuickSelftestPassesOnTheCpu) {
  EXPECT_THAT(run("selftest --device cpu --quick").out,
              ::testing::AllOf(HasSubstr("against reference"), EndsWith(" checks on cpu.\n")));
}

using SlowProgram = Program;

TEST_F(SlowProgram, TheCpuPassesTheSelftestAtACardsShapes) {
  EXPECT_THAT(run("selftest --device cpu --large").out,
              ::testing::AllOf(HasSubstr("66,001 trials: ok"), EndsWith(" checks on cpu.\n")));
}

TEST_F(Program, TheSelftestFailsWithoutTheDeviceAskedFor) {
  EXPECT_EQ(run("selftest --device cuda:99", 1).out, "");
}

TEST_F(Program, BenchWritesAFileThatItCanCompare) {
  run("bench --device cpu --widths 4 --shapes 19x5x3x7 --seconds 0.001 --json a.json");
  EXPECT_THAT(run("bench --compare a.json a.json").out, HasSubstr("1.00x"));
}

class EmulatedGpu : public Program {
 protected:
  void SetUp() override {
    if (LATENTSWEEP_EMULATED == 0) GTEST_SKIP() << "This build has no emulated CUDA device.";
  }

  // `file` is one of the shared data sets, or empty.
  void expect_agreement(const std::string& study, const std::string& file,
                        const std::string& options, const std::vector<std::string>& scores) const {
    std::string command = study + ' ' + options;
    if (!file.empty()) {
      const std::filesystem::path path = testing::shared_file("data/" + file);
      if (!exists(path)) GTEST_SKIP() << path << " is absent.";
      command += ' ' + shell_word(path.string());
    }
    run(command + " --device cpu --out cpu");
    run(command + " --device cuda --out cuda");
    const std::vector<Record> expected = trials("cpu/" + study);
    const std::vector<Record> actual = trials("cuda/" + study);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].at("device"), "emulated");
      EXPECT_EQ(expected[i].at("device"), "cpu");
      for (const std::string& score : scores) {
        const double wanted = std::stod(expected[i].at(score));
        EXPECT_NEAR(std::stod(actual[i].at(score)), wanted, 1e-3 * std::min(1.0, std::abs(wanted)))
            << score << " of " << actual[i].at("id");
      }
    }
  }

  // Two networks that only guess would agree too.
  void expect_widest_has_learnt() const {
    EXPECT_LT(std::stod(trials("cuda/width").back().at("train_loss")), std::log(2.0) - 0.005);
  }
};

TEST_F(EmulatedGpu, PassesTheQuickSelftestUnderItsOwnName) {
  EXPECT_THAT(run("selftest --quick").out,
              ::testing::AllOf(HasSubstr(" checks on cpu.\nTesting emulated"),
                               EndsWith(" checks on emulated.\n")));
}

TEST_F(EmulatedGpu, IsNotTimed) {
  EXPECT_THAT(run("bench --device cuda", 1).err, HasSubstr("the device is emulated"));
}

TEST_F(EmulatedGpu, AgreesWithTheCpuOnQpcr) {
  expect_agreement("noise", "guo_qpcr.csv",
                   "--label 1 --sigmas 0,0.3,0.6 --trials 2 --latents 3 --inducing 8 --iterations "
                   "5 --precision fp64",
                   {"elbo", "noise_variance"});
}

TEST_F(EmulatedGpu, TransformsAsTheCpuDoes) {
  run("run both.toml --device cpu --trials 1 --out out");
  for (const std::string study : {"recorded", "noise"}) {
    const auto placed = [&](const char* device) {
      std::vector<double> cells;
      const Ending ending = run("transform out in/cells.csv --study " + study + device);
      for (const Record& row : testing::csv_records(ending.out)) {
        for (const auto& [name, cell] : row) cells.push_back(std::stod(cell));
      }
      return cells;
    };
    const std::vector<double> expected = placed("");
    ASSERT_EQ(expected.size(), study == "noise" ? 90 * 8 : 90 * 4);
    EXPECT_EQ(placed(" --device cpu"), expected);
    EXPECT_LT(testing::relative_error(placed(" --device cuda"), expected), 1e-6) << study;
    EXPECT_THAT(run("transform out in/cells.csv --device cuda:99 --study " + study, 1).err,
                HasSubstr("GPU"));
  }
}

// Training goes just far enough for the loss to leave chance. Further on, or at a higher learning
// rate, ReLUs that flip amplify rounding, and even two runs on the CPU part by more than 1e-3.
TEST_F(EmulatedGpu, AgreesWithTheCpuOnEeg) {
  expect_agreement("width", "eeg_eye_state.csv",
                   "--label class --frames 60 --latents 5 --train-rows 12000 --split random "
                   "--widths 8,32 --trials 1 --steps 200 --batch 64",
                   {"train_loss", "test_loss"});
  if (!IsSkipped()) expect_widest_has_learnt();
}

TEST_F(EmulatedGpu, AgreesWithTheCpuOnTcl) {
  expect_agreement("width", "",
                   "--generate tcl --widths 4,32 --samples 1000 --trials 2 --steps 150 --batch 64",
                   {"train_loss", "test_loss"});
  expect_widest_has_learnt();
}

}  // namespace
}  // namespace latentsweep::host
