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
  [[ $word == --array=0-* ]] || continue
  for ((i = 0; i <= ${word#*0-}; ++i)); do
    [[ $i == "$LOST_TASK" ]] || SLURM_ARRAY_TASK_ID=$i sh "$script" &>>"${script%/*}/shard-$i.log"
  done
  exit 0
done
sh "$script" &>>"${script%/*}/report.log"
)mock";

class Submit : public ::testing::Test {
 protected:
  Submit() {
    write_file(folder_ / "sweep.toml", kSpec);
    write_file(folder_ / "mock/sbatch", kSbatch);
    fs::permissions(folder_ / "mock/sbatch", fs::perms::owner_all);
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

TEST_F(Submit, SendsAnArrayAndAReportJobThatFollowsWhateverHappens) {
  submit("--shards 3 --threads 2 --memory 1G");
  EXPECT_THAT(err_, HasSubstr("will run on CPUs"));
  EXPECT_THAT(out_, HasSubstr("Job array 101: 4 trials in 3 shards.\nJob 102 "));
  EXPECT_THAT(words(1), IsSupersetOf({"--array=0-2", "--requeue", "--open-mode=append"}));
  EXPECT_THAT(words(1), Not(Contains(HasSubstr("gpu:"))));
  EXPECT_THAT(read_file(words(1).back()), HasSubstr("--device cpu --threads 2 --memory 1G\n"));
  EXPECT_THAT(words(2), Contains("--dependency=afterany:101"));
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

TEST_F(Submit, OnlyTheTasksHoldGpus) {
  write_file(folder_ / "sweep.toml", std::string("device = \"cpu\"") + kSpec);
  submit(
      "--shards 2 --gpus-per-shard 2 -- --gres tmp:1G --mem-per-gpu=8G --exclusive -Hp gpu "
      "--acc=lab -t5 -d afterok:7",
      0, "SBATCH_GPUS=4 SBATCH_WAIT=1 SBATCH_QOS=long SBATCH_EXCLUSIVE=1");
  EXPECT_THAT(err_, Not(HasSubstr("CPUs")));
  EXPECT_THAT(read_file(words(1).back()), HasSubstr("--device cuda"));
  constexpr int kDefaults = 6;
  const Words array = words(1);
  EXPECT_THAT(Words(array.begin() + kDefaults, array.end() - 2),
              ElementsAre("--array=0-1", "--mem-per-gpu=8G", "--exclusive", "-H", "-p", "gpu",
                          "--acc=lab", "-t5", "-d", "afterok:7", "--gres=gpu:2,tmp:1G"));
  const Words report = words(2);
  EXPECT_THAT(Words(report.begin() + kDefaults, report.end() - 2),
              ElementsAre("-p", "gpu", "--acc=lab", "-t5", "--dependency=afterany:101"));
  EXPECT_EQ(read_file(of_call(1, ".variables")), "SBATCH_EXCLUSIVE=1\nSBATCH_QOS=long\n");
  EXPECT_EQ(read_file(of_call(2, ".variables")), "SBATCH_QOS=long\n");
}

TEST_F(Submit, AsksForCpusWithTheCardsUnlessTheUserDoes) {
  submit("--shards 2 --gpus-per-shard 4");
  EXPECT_THAT(words(1), Contains("--cpus-per-task=16"));
  EXPECT_THAT(words(2), Not(Contains(StartsWith("--cpus"))));
  submit("--shards 2 --gpus-per-shard 4 -- --cpus-per-g 2");
  EXPECT_THAT(words(3), Not(Contains(StartsWith("--cpus-per-task"))));
}

TEST_F(Submit, VariablesCountAsTheOptionsThatTheyStandFor) {
  submit("--shards 2", 0,
         "SBATCH_ARRAY_INX=1 SBATCH_GRES=gpu:1 SBATCH_MEM_PER_CPU=1 SBATCH_MEM_PER_GPU=2 "
         "SBATCH_MEM_PER_NODE=3 SBATCH_TIMELIMIT=4");
  EXPECT_EQ(
      read_file(of_call(1, ".variables")),
      "SBATCH_MEM_PER_CPU=1\nSBATCH_MEM_PER_GPU=2\nSBATCH_MEM_PER_NODE=3\nSBATCH_TIMELIMIT=4\n");
  EXPECT_EQ(read_file(of_call(2, ".variables")),
            "SBATCH_MEM_PER_CPU=1\nSBATCH_MEM_PER_NODE=3\nSBATCH_TIMELIMIT=4\n");
}

TEST_F(Submit, GpusMayBeAskedForInSbatchsOwnWords) {
  submit("--shards 2 -- --gres=gpu:a100:1");
  EXPECT_THAT(words(1), Contains("--gres=gpu:a100:1"));
  EXPECT_THAT(read_file(words(1).back()), HasSubstr("--device cuda"));
  EXPECT_THAT(words(2), Not(Contains(StartsWith("--gres"))));
}

TEST_F(Submit, BadInputSubmitsAndWritesNothing) {
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"", "submit needs --shards"},
           {"--shards 0", "too small"},
           {"--shards 2 --shard 0/2", "no option --shard."},
           {"--shards 2 --partition gpu", "after a --"},
           {"--shards 2 --device cuda", "Add --gpus-per-shard 1"},
           {"--shards 2 --device cpu --gpus-per-shard 1", "the device is cpu"},
           {"--shards 2 --gpus-per-shard 1 -- -G1", "both ask for GPUs"},
           {"--shards 2 --gpus-per-shard 1 -- --gres=tmp:1,gpu", "both ask for GPUs"},
           {"--shards 2 -- --array=0-9", "--shards sets"},
           {"--shards 2 -- --arr 0-9", "--shards sets"},
           {"--shards 2 -- -Ha0-9", "--shards sets"},
           {"--shards 2 -- -W", "Put --wait before"},
           {"--shards 2 -- --wrap=true", "cannot pass --wrap"},
           {"--shards 2 -- --exclusive job.sh", "\"job.sh\", after the --, is not an option"},
           {"--shards 2 -- -p", "-p needs a value"},
           {"--shards 2 -- --time --hold", "--time needs a value"}}) {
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

TEST_F(Submit, ARefusedReportJobNamesTheArrayAndTheCommand) {
  on_call(2, "echo 'too many jobs' >&2; exit 1");
  submit("--shards 2 --wait", 1);
  EXPECT_THAT(err_, HasSubstr("took job array 101, but not its report job.\n  too many jobs"));
  EXPECT_THAT(err_, HasSubstr("latentsweep report " + (folder_ / "out").string() + " --sweep "));
  EXPECT_FALSE(was_called(3));
}

TEST_F(Submit, AReportJobThatAGpuPartitionRefusesGoesElsewhereOnTheArraysCluster) {
  on_call(1, "echo Welcome; echo '77;north'; exit 0");
  on_call(2, "echo QOSMinGRES >&2; exit 1");
  submit("--shards 2 --gpus-per-shard 1 -- --partition=gpu -A lab -M north,south", 0,
         "SBATCH_QOS=gpu");
  EXPECT_THAT(err_, HasSubstr("QOSMinGRES"));
  EXPECT_THAT(words(3), IsSupersetOf({"lab", "--clusters=north", "--dependency=afterany:77"}));
  EXPECT_THAT(words(3), Not(Contains("--partition=gpu")));
  EXPECT_EQ(read_file(of_call(3, ".variables")), "");
}

TEST_F(Submit, ALostTaskFailsTheWaitAndTheSameCommandMakesItGood) {
  submit("--shards 4 --wait", 1, "RUN_JOBS=1 LOST_TASK=2");
  EXPECT_THAT(err_, HasSubstr("left 1 trial of 4 unfinished"));
  submit("--shards 4 --wait", 0, "RUN_JOBS=1");
  EXPECT_THAT(out_, HasSubstr("1 trial in"));
  EXPECT_NE(words(1).back(), words(3).back());
  EXPECT_EQ(trials("out").size(), 4);

  submit("--shards 4 --wait", 0, "RUN_JOBS=1");
  EXPECT_THAT(words(5).back(), ::testing::EndsWith("report.sh"));
  EXPECT_THAT(words(5), Not(Contains(StartsWith("--dependency"))));
}

TEST_F(Submit, TheWaitFailsWithoutAReport) {
  on_call(2, "RUN_JOBS=");  // as when it is cancelled in the queue
  submit("--shards 2 --wait", 1, "RUN_JOBS=1");
  EXPECT_THAT(err_, HasSubstr("the report job did not."));
  on_call(3, "echo 103; echo killed >\"$(dirname \"${!#}\")/report.log\"; exit 1");
  submit("--shards 2 --wait", 1);
  EXPECT_THAT(err_, HasSubstr("the report job ended with status 1."));
  on_call(4, "echo 104; kill $$");
  submit("--shards 2 --wait", 1);
  EXPECT_THAT(err_, HasSubstr("The jobs go on."));
}

TEST_F(Submit, FailedTrialsGiveStatus3) {
  write_file(folder_ / "sweep.toml", std::string(kSpec) + "learning_rate = 1e30\n");
  submit("--shards 2 --wait", 3, "RUN_JOBS=1");
  submit("--shards 2 --retry-failed");
  EXPECT_THAT(out_, HasSubstr("4 trials in"));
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
  jobs.folder = "/100%j";
  EXPECT_THAT(array_command(jobs), Contains("--output=/100%%j/shard-%a.log"));
  jobs.folder = "/a\\100%j";
  EXPECT_THAT(array_command(jobs), Contains("--output=/a\\\\100%j/shards.log"));
}

}  // namespace
}  // namespace latentsweep::host
