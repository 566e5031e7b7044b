// `latentsweep submit`, through the real program and a mock of sbatch. tests/scripts/slurm_test.sh
// has a real Slurm.
#include <sys/wait.h>

#include "host/cli/slurm/slurm.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;
using Words = std::vector<std::string>;

constexpr const char* kSpec = R"(
trials = 2
[[width]]
generate = "tcl"
widths = [3, 5]
samples = 100
steps = 2
probe_points = 0
)";

// Records call N in N.words and N.variables, and runs N.hook if there is one. With RUN_JOBS it runs
// the job at once, somewhere else.
constexpr const char* kSbatch = R"mock(#!/bin/bash
here=$(dirname "$0") call=1
while [[ -e $here/$call.words ]]; do ((++call)); done
printf '%s\0' "$@" >"$here/$call.words"
env | grep ^SBATCH_ | sort >"$here/$call.variables"
[[ ! -e $here/$call.hook ]] || . "$here/$call.hook"
echo "$((100 + call))"
[[ $RUN_JOBS ]] || exit 0
script=${!#}
cd /
for word; do
  [[ $word == --array=* ]] || continue
  ranges=${word#*=}
  for range in ${ranges//,/ }; do
    for i in $(seq "${range%-*}" "${range#*-}"); do
      [[ $i != "$LOST_TASK" ]] &&
        SLURM_ARRAY_TASK_ID=$i sh "$script" &>>"${script%/*}/shard-$i.log" ||
        touch "$here/$call.failed"
    done
  done
  exit 0
done
[[ ! -e $here/$((call - 1)).failed ]] || sh "$script" &>>"${script%/*}/report.log"
)mock";

class Submit : public ::testing::Test {
 protected:
  Submit() {
    write_file(folder_ / "sweep.toml", kSpec);
    mock("sbatch", kSbatch);
  }

  void mock(const std::string& program, std::string_view script) {
    write_file(folder_ / "mock" / program, script);
    fs::permissions(folder_ / "mock" / program, fs::perms::owner_all);
  }

  // `variables` stand before the command. scripts/sanitize.sh says why there is a zone.
  void run(const std::string& arguments, int expected_status = 0,
           const std::string& variables = "") {
    const std::string command = "cd " + shell_word((folder_ / "").string()) +
                                " && env -i TZ=UTC PATH=\"$PWD/mock:$PATH\" " + variables + ' ' +
                                shell_word(LATENTSWEEP_PROGRAM) + ' ' + arguments +
                                " >stdout 2>stderr";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    out_ = read_file(folder_ / "stdout");
    err_ = read_file(folder_ / "stderr");
    EXPECT_EQ(WEXITSTATUS(status), expected_status) << arguments << '\n' << err_;
  }

  void submit(const std::string& arguments, int expected_status = 0,
              const std::string& variables = "") {
    run("submit sweep.toml --out out " + arguments, expected_status, variables);
  }

  fs::path of_call(int call, const char* ending) const {
    return folder_ / ("mock/" + std::to_string(call) + ending);
  }
  void on_call(int call, const char* script) const { write_file(of_call(call, ".hook"), script); }
  bool was_called(int call) const { return fs::exists(of_call(call, ".words")); }
  Words words(int call) const {
    Words all = split(read_file(of_call(call, ".words")), '\0');
    all.pop_back();
    return all;
  }

  std::vector<testing::Record> trials(const std::string& out) const {
    auto records = testing::csv_records(read_file(folder_ / out / "width/trials.csv"));
    for (testing::Record& record : records) record.erase("seconds");
    return records;
  }

  testing::TemporaryFolder folder_;
  std::string out_;
  std::string err_;
};

TEST_F(Submit, SendsAnArrayAndAReportJobThatFollowsAFailure) {
  submit("--shards 3 --threads 2 --memory 1G");
  EXPECT_THAT(err_, HasSubstr("will run on CPUs"));
  EXPECT_THAT(out_, HasSubstr("Job array 101: 3 of 3 shards, with 4 trials left"));
  EXPECT_THAT(words(1), IsSupersetOf({"--array=0-2", "--requeue", "--open-mode=append"}));
  EXPECT_THAT(words(1), Not(Contains(HasSubstr("gpu:"))));
  EXPECT_THAT(read_file(words(1).back()), HasSubstr(" --threads 2 --memory 1G\n"));
  EXPECT_THAT(words(2), IsSupersetOf({"--dependency=afternotok:101", "--kill-on-invalid-dep=yes"}));
  EXPECT_THAT(words(2), Not(Contains("--wait")));
  EXPECT_FALSE(was_called(3));
}

TEST_F(Submit, JobsGiveALocalRunsNumbersInAnyFolder) {
  run("run sweep.toml --out local --device cpu --trials 3");
  const std::string out = "-it's \"a\" $(touch x) `b` 100%j\\\n#SBATCH *";
  on_call(1, "rm sweep.toml");
  run("submit sweep.toml --shards 4 --trials 3 --wait --out=" + shell_word(out), 0, "RUN_JOBS=1");
  EXPECT_THAT(out_, HasSubstr("Report: "));
  EXPECT_EQ(trials(out).size(), 6);
  EXPECT_EQ(trials(out), trials("local"));
}

TEST_F(Submit, TheReportJobCanRunWhereverATaskCan) {
  write_file(folder_ / "sweep.toml", std::string("device = \"cpu\"") + kSpec);
  submit(
      "--shards 2 --gpus-per-shard 2 -- --gres tmp:1G --mem-per-gpu=8G --exclusive -Hp gpu "
      "--acc=lab -t5 -d afterok:7",
      0, "SBATCH_GPUS=4 SBATCH_WAIT=1 SBATCH_QOS=long SBATCH_EXCLUSIVE=1");
  EXPECT_THAT(err_, Not(HasSubstr("CPUs")));
  EXPECT_THAT(read_file(words(1).back()), HasSubstr("device=cuda"));
  const Words array = words(1);
  EXPECT_THAT(Words(array.begin() + 6, array.end() - 2),
              ElementsAre("--array=0-1", "--mem-per-gpu=8G", "--exclusive", "-H", "-p", "gpu",
                          "--acc=lab", "-t5", "-d", "afterok:7", "--gres=gpu:2,tmp:1G"));
  const Words report = words(2);
  EXPECT_THAT(Words(report.begin() + 4, report.end() - 3),
              ElementsAre("--mem-per-gpu=8G", "--exclusive", "-p", "gpu", "--acc=lab", "-t5", "-d",
                          "afterok:7", "--gres=gpu:2,tmp:1G", "--job-name=latentsweep-report",
                          StartsWith("--output="), "--dependency=afternotok:101"));
  for (const int call : {1, 2})
    EXPECT_EQ(read_file(of_call(call, ".variables")), "SBATCH_EXCLUSIVE=1\nSBATCH_QOS=long\n");
}

TEST_F(Submit, AsksForCpusWithTheCardsUnlessTheUserDoes) {
  submit("--shards 2 --gpus-per-shard 4");
  EXPECT_THAT(words(1), Contains("--cpus-per-task=16"));
  submit("--shards 2 --gpus-per-shard 4 -- --cpus-per-g 2");
  EXPECT_THAT(words(3), Not(Contains(StartsWith("--cpus-per-task"))));
  submit("--shards 2 -- --gres=gpu:a100:4 --exclusive=user");
  EXPECT_THAT(words(5), Contains("--cpus-per-gpu=4"));
  submit("--shards 2 --device cpu -- --gres=gpu:0");
  EXPECT_THAT(words(7), Not(Contains(StartsWith("--cpus"))));
}

TEST_F(Submit, VariablesCountAsTheOptionsThatTheyStandFor) {
  submit("--shards 2", 0,
         "SBATCH_ARRAY_INX=1 SBATCH_GRES=gpu:1 SBATCH_MEM_PER_CPU=1 SBATCH_MEM_PER_GPU=2 "
         "SBATCH_MEM_PER_NODE=3 SBATCH_TIMELIMIT=4");
  EXPECT_EQ(
      read_file(of_call(1, ".variables")),
      "SBATCH_MEM_PER_CPU=1\nSBATCH_MEM_PER_GPU=2\nSBATCH_MEM_PER_NODE=3\nSBATCH_TIMELIMIT=4\n");
}

TEST_F(Submit, ATaskUsesWhatSlurmGaveIt) {
  const auto device_after = [&](const std::string& options, const std::string& given) {
    for (const int call : {1, 2}) fs::remove(of_call(call, ".words"));
    on_call(1, ("export " + given + "=0").c_str());
    // As from inside another job, whose card is not the task's.
    submit("--shards 1 --recompute --wait -- " + options, 0, "RUN_JOBS=1 SLURM_JOB_GPUS=3");
    return trials("out").at(0).at("device");
  };
  EXPECT_EQ(device_after("--gres=gpu:0", "NOTHING"), "cpu");
  EXPECT_EQ(device_after("--tres-per-task=gres/gpu=1", "SLURM_JOB_GPUS"), "emulated");
  EXPECT_EQ(device_after("--gres=shard:1", "SLURM_SHARDS_ON_NODE"), "emulated");

  submit("--shards 1 --recompute --wait --device cuda -- --gres=gpu:0", 1, "RUN_JOBS=1");
  EXPECT_THAT(read_file(folder_ / "out/store/jobs/4/shard-0.log"),
              HasSubstr("gave this task no GPU"));
}

TEST_F(Submit, BadInputSubmitsAndWritesNothing) {
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"", "submit needs --shards"},
           {"--shards 0", "too small"},
           {"--shards 2 --shard 0/2", "no option --shard."},
           {"--shards 2 --partition gpu", "after a --"},
           {"--shards 2 --device cuda", "Add --gpus-per-shard 1"},
           {"--shards 2 --device cpu --gpus-per-shard 1", "the device is cpu"},
           {"--shards 2 --device cpu -- --gres=gpu:4", "the device is cpu"},
           {"--shards 2 --gpus-per-shard 1 -- -G1", "both ask for GPUs"},
           {"--shards 2 --gpus-per-shard 1 -- --gres=tmp:1,gpu", "both ask for GPUs"},
           {"--shards 2 -- --array=0-9", "--shards sets"},
           {"--shards 2 -- --arr 0-9", "--shards sets"},
           {"--shards 2 -- -Ha0-9", "--shards sets"},
           {"--shards 2 -- -W", "Put --wait before"},
           {"--shards 2 -- --wrap=true", "cannot pass --wrap"},
           {"--shards 2 -- --exclusive job.sh", "\"job.sh\", after the --, is not an option"},
           {"--shards 2 -- -p", "-p needs a value"},
           {"--shards 2 -- --gres --hold", "--gres needs a value"}}) {
    submit(arguments, 2);
    EXPECT_THAT(err_, HasSubstr(message)) << arguments;
  }
  write_file(folder_ / "sweep.toml", std::string("shard = \"0/2\"") + kSpec);
  submit("--shards 2", 2);
  EXPECT_THAT(err_, HasSubstr("the spec names a shard"));
  write_file(folder_ / "sweep.toml", "[[noise]]\ndata = \"absent.csv\"\n");
  submit("--shards 2", 2);
  EXPECT_THAT(err_, HasSubstr("absent.csv"));
  EXPECT_FALSE(was_called(1));
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(Submit, WithoutSbatchOnlyADryRunWorks) {
  submit("--shards 2", 1, "PATH=empty");
  EXPECT_THAT(err_, HasSubstr("sbatch is not on PATH"));
  submit("--shards 9 --dry-run", 0, "PATH=empty");
  EXPECT_THAT(out_, HasSubstr("--array=0-3"));  // a shard for each trial
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(Submit, ARefusedArrayGivesSbatchsReasonAndNoReportJob) {
  on_call(1, "echo 'sbatch: error: invalid account' >&2; exit 1");
  submit("--shards 2", 1);
  EXPECT_THAT(err_, HasSubstr("refused the job array, with status 1.\n  sbatch: error: invalid"));
  on_call(2, "echo Welcome; exit 0");
  submit("--shards 2", 1);
  EXPECT_THAT(err_, HasSubstr("sbatch named no job.\n  Welcome"));
  EXPECT_FALSE(was_called(3));
}

TEST_F(Submit, ARefusedReportJobCostsNoReport) {
  on_call(2, "echo 'too many jobs' >&2; exit 1");
  submit("--shards 2 --wait", 1, "RUN_JOBS=1 LOST_TASK=1");
  EXPECT_THAT(err_, HasSubstr("took job array 101, but not its report job.\n  too many jobs"));
  EXPECT_THAT(err_, HasSubstr("latentsweep report " + (folder_ / "out").string() + " --sweep "));
  EXPECT_EQ(trials("out").size(), 2);
}

TEST_F(Submit, TheReportJobGoesToTheArraysCluster) {
  on_call(1, "echo Welcome; echo '77;north'; exit 0");
  submit("--shards 2 -- -M north,south");
  EXPECT_THAT(words(2), IsSupersetOf({"--clusters=north", "--dependency=afternotok:77"}));
}

TEST_F(Submit, ALostTaskFailsTheWaitAndTheSameCommandMakesItGood) {
  submit("--shards 4 --wait", 1, "RUN_JOBS=1 LOST_TASK=2");
  EXPECT_THAT(err_, HasSubstr("left 1 trial of 4 unfinished"));
  EXPECT_THAT(read_file(folder_ / "out/store/jobs/1/report.log"), HasSubstr("Report: "));
  submit("--shards 4 --wait", 0, "RUN_JOBS=1");
  EXPECT_THAT(words(3), Contains("--array=2"));
  EXPECT_NE(words(1).back(), words(3).back());
  EXPECT_EQ(trials("out").size(), 4);

  fs::remove(folder_ / "out/report.html");
  submit("--shards 4");
  EXPECT_FALSE(was_called(5));
  EXPECT_TRUE(fs::exists(folder_ / "out/report.html"));
}

TEST_F(Submit, WhatIsQueuedOrRunningIsNotSubmittedAgain) {
  mock("squeue", "#!/bin/sh\ncase $* in *--jobs=101*) echo \"$BUSY\";; esac\n");
  submit("--shards 4");
  submit("--shards 4", 0, "BUSY='0\n1\n2\n3'");
  EXPECT_THAT(err_, HasSubstr("already queued or running"));
  EXPECT_FALSE(was_called(3));
  submit("--shards 4", 0, "BUSY='1\n2'");
  EXPECT_THAT(words(3), Contains("--array=0,3"));
  // Of another split, a shard is sent if any of its trials is in no busy one.
  submit("--shards 2", 0, "BUSY='0\n1\n2'");
  EXPECT_THAT(words(5), Contains(::testing::MatchesRegex("--array=[01]")));
}

TEST_F(Submit, AQueueThatDoesNotAnswerIsNotAnEmptyOne) {
  mock("squeue", "#!/bin/sh\necho \"$SAYS$SQUEUE_QOS\" >&2; exit 1\n");
  submit("--shards 2");
  submit("--shards 2", 1, "SAYS='Socket timed out' SQUEUE_QOS=long");
  EXPECT_THAT(err_, HasSubstr("Socket timed out\n"));
  EXPECT_FALSE(was_called(3));
  submit("--shards 2", 0, "SAYS='slurm_load_jobs error: Invalid job id specified'");
  EXPECT_THAT(words(3), Contains("--array=0-1"));
}

TEST_F(Submit, ASignalToSbatchEndsOnlyTheWait) {
  on_call(2, "echo 102; kill $$");
  submit("--shards 2 --wait", 1);
  EXPECT_THAT(err_, HasSubstr("The jobs go on."));
}

TEST_F(Submit, FailedTrialsGiveStatus3) {
  write_file(folder_ / "sweep.toml", std::string(kSpec) + "learning_rate = 1e30\n");
  submit("--shards 2 --wait", 3, "RUN_JOBS=1");
  submit("--shards 2 --retry-failed");
  EXPECT_THAT(out_, HasSubstr("4 trials left"));
}

TEST_F(Submit, ARequeuedTaskDoesNotRecomputeAgain) {
  run("run sweep.toml --out out --device cpu");
  on_call(1, "SLURM_ARRAY_TASK_ID=0 sh \"${!#}\" &>first.log");
  submit("--shards 1 --recompute --wait", 0, "RUN_JOBS=1");
  EXPECT_THAT(read_file(folder_ / "first.log"), HasSubstr("Ran 4 "));
  EXPECT_THAT(read_file(folder_ / "out/store/jobs/1/shard-0.log"), HasSubstr("Ran 0 "));
}

TEST(SlurmJobs, ALogsPathIsNoPatternToSlurm) {
  slurm::Jobs jobs;
  jobs.tasks = {0, 1, 2, 5, 7, 8};
  EXPECT_THAT(array_command(jobs), Contains("--array=0-2,5,7-8"));
  jobs.folder = "/100%j";
  EXPECT_THAT(array_command(jobs), Contains("--output=/100%%j/shard-%a.log"));
  jobs.folder = "/a\\100%j";
  EXPECT_THAT(array_command(jobs), Contains("--output=/a\\\\100%j/shards.log"));
}

}  // namespace
}  // namespace latentsweep::host
