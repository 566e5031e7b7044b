// What a folder's store keeps and gives back: resuming, shards, checkpoints and damage.
#include "host/store/store.hpp"
#include "host/sweep/recorder.hpp"

#include "host/store/data.hpp"
#include "host/store/running.hpp"
#include "host/sweep/remainder.hpp"
#include "tests/host/gain_sweep.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using testing::refusal;

std::map<fs::path, std::string> files_in(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
  }
  return files;
}

class Resume : public GainSweep {
 protected:
  // The batch with this number, from 0, is cut short.
  void stop_at(int batch) {
    script_.during_batch = [this, batch](engine::Snapshots&) mutable { stop_ = batch-- <= 0; };
  }

  void go_on() {
    stop_ = false;
    script_.during_batch = [](engine::Snapshots&) {};
  }
};

TEST_F(Resume, ComputesOnlyWhatIsNew) {
  EXPECT_EQ(computed(""), 6);
  const std::string table = read("out/gain/trials.csv");
  EXPECT_EQ(computed(""), 0);
  EXPECT_EQ(read("out/gain/trials.csv"), table);
  EXPECT_EQ(computed("gains = [20, 5, 10]"), 3);
  EXPECT_EQ(computed("gains = [20, 5, 10]\ntrials = 4"), 3);
  EXPECT_THAT(said_, Not(Contains(HasSubstr("other data or options"))));
  EXPECT_EQ(computed("name = 'renamed'\ncaption = 'new'"), 0);
  EXPECT_EQ(computed("offset = 7\n[[gain]]\nname = 'twin'\noffset = 7\ntrials = 4"), 8);
}

TEST_F(Resume, ChangedDataOrOptionsReuseAndDestroyNothing) {
  const std::string keys = "data = 'a.csv'\nlabel = 'k'\ntruth = 's.csv'\n";
  const std::string data = read("a.csv");
  write("s.csv", "s\n1\n2\n");
  const std::string first = sweep(keys).status.sweep;
  const std::string table = read("out/gain/trials.csv");

  EXPECT_EQ(computed(keys + "offset = 1e-300"), 6);
  EXPECT_THAT(said_, Contains(HasSubstr("--sweep " + first)));
  EXPECT_EQ(computed(keys + "seed = 2"), 6);
  EXPECT_EQ(computed(keys + "drop = 't'"), 6);
  write("s.csv", "s\n1\n3\n");
  EXPECT_EQ(computed(keys), 6);
  write("a.csv", ",k,t,x,y\n=r1,p,7,1,2\nr2,p,8,3,4\n");
  EXPECT_EQ(computed(keys), 6);
  write("a.csv", ",k,t,x,y\n=r1,p,7,1,2\nr2,p,8,3,4.000000000000001\n");
  EXPECT_EQ(computed(keys), 6);

  fs::remove(root_ / "a.csv");
  report(first);
  EXPECT_EQ(read("out/gain/trials.csv"), table);
  EXPECT_EQ(read("out/gain/names.csv"), "name\n'=r1\nr2\n");
  write("moved.csv", data + "\n");
  write("s.csv", "s\n1\n2\n");
  EXPECT_EQ(computed("data = 'moved.csv'\nlabel = 2\ntruth = 's.csv'"), 0);
}

TEST_F(Resume, RetriesOnlyFailedTrials) {
  EXPECT_EQ(sweep("").status.failed, 2);
  EXPECT_THAT(sweep_status(out_, "").text, HasSubstr("\n  gain_20_t2: it diverged\n"));
  script_.failing_trial = -1;
  EXPECT_EQ(computed(""), 0);
  EXPECT_EQ(computed("", "retry_failed = true"), 2);
  EXPECT_EQ(sweep_status(out_, "").done, 6);
  EXPECT_EQ(computed("", "retry_failed = true"), 0);
}

TEST_F(Resume, AStoppedRecomputationGoesOnAndThenReplacesTheOldTrials) {
  sweep("");
  script_.failing_trial = 0;
  stop_at(4);
  const SweepOutcome stopped = sweep("", "recompute = true\nthreads = 1");
  EXPECT_TRUE(stopped.cancelled);
  EXPECT_EQ(stopped.status.left, 2);
  EXPECT_EQ(testing::csv_records(read("out/gain/trials.csv")).size(), 4);
  go_on();
  EXPECT_EQ(computed("caption = 'another sweep of the same trials'"), 2);
  EXPECT_THAT(
      sweep_status(out_, "").text,
      HasSubstr("again:\n  gain_10_t0: it diverged\n  gain_20_t0: it diverged\nOther sweeps"));
}

TEST_F(Resume, AShardsStoppedRecomputationGoesOn) {
  sweep("");
  stop_at(1);
  sweep("", "recompute = true\nthreads = 1\nshard = '0/2'");
  go_on();
  EXPECT_EQ(computed("", "shard = '1/2'"), 0);
  EXPECT_EQ(computed("", "shard = '0/2'"), 2);
}

TEST_F(Resume, AReportThatBeganEarlyKeepsTheFinishedTables) {
  sweep("", "shard = '0/2'");
  bool overtaken = false;
  script_.during_summary = [&] {
    if (!std::exchange(overtaken, true)) sweep("", "shard = '1/2'");
  };
  EXPECT_EQ(report().status.left, 0);
  EXPECT_EQ(testing::csv_records(read("out/gain/trials.csv")).size(), 6);
}

TEST_F(Resume, APlannedRecomputationIsDoneOnce) {
  sweep("data = 'a.csv'");
  Listener listener;
  const SweepOutcome planned =
      record_sweep(request("data = 'a.csv'", "recompute = true"), listener);
  EXPECT_EQ(planned.trials_to_run, 6);
  fs::remove(root_ / "a.csv");
  EXPECT_EQ(computed_from_store(planned.status.sweep), 6);
  EXPECT_EQ(computed_from_store(planned.status.sweep), 0);
  EXPECT_THAT(refusal([&] { computed_from_store("other"); }), HasSubstr(planned.status.sweep));
}

TEST_F(Resume, ShardsJoinAndTheMissingOnesAreNamed) {
  EXPECT_TRUE(sweep("", "shard = '1/3'").studies.empty());
  EXPECT_EQ(report().status.missing,
            "4 of 6 trials are missing, from shards 0/3, 2/3: gain_10_t0, gain_10_t2, gain_20_t0, "
            "gain_20_t2.");
  EXPECT_THAT(read("out/report.html"), HasSubstr("from shards 0/3, 2/3"));
  EXPECT_EQ(computed("", "shard = '0/3'"), 2);
  EXPECT_EQ(computed("", "shard = '8/9'"), 0);
  EXPECT_FALSE(sweep("", "shard = '2/3'").studies.empty());
  EXPECT_EQ(testing::csv_records(read("out/gain/trials.csv")).size(), 6);

  for (const char* shard : {"0/2", "1/2"}) {
    EXPECT_EQ(computed("", std::string("recompute = true\nshard = '") + shard + "'"), 3);
  }
  EXPECT_EQ(sweep_status(out_, "").left, 0);
}

TEST_F(Resume, ATrialGoesOnFromItsCheckpointUnlessThatIsDamagedOrRecomputed) {
  const std::vector<std::byte> state = {std::byte{'\n'}, std::byte{0}, std::byte{7}};
  const auto save_and_stop = [&](const std::string& keys) {
    script_.during_batch = [&](engine::Snapshots& snapshots) {
      if (snapshots.due() && !stop_.exchange(true)) snapshots.save(0, 3, state);
    };
    EXPECT_TRUE(sweep(keys, "threads = 1\ncheckpoint_seconds = 0").cancelled);
    go_on();
  };
  const auto resumed = [&](const std::string& keys, const std::string& top) {
    int count = 0;
    script_.during_batch = [&](engine::Snapshots& snapshots) {
      count += snapshots.resuming() && snapshots.load(0) == state ? 1 : 0;
      EXPECT_FALSE(snapshots.due());
    };
    EXPECT_EQ(computed(keys, "threads = 1\ncheckpoint_seconds = 1e6\n" + top), 6);
    EXPECT_THAT(names_in(out_ / "store/checkpoints"), IsEmpty());
    return count;
  };
  save_and_stop("");
  EXPECT_EQ(resumed("", ""), 1);
  save_and_stop("seed = 2");
  EXPECT_EQ(resumed("seed = 2", "recompute = true"), 0);
  save_and_stop("seed = 3");
  for (const auto& [path, bytes] : files_in(out_ / "store/checkpoints"))
    write_file(path, bytes + 'x');
  EXPECT_EQ(resumed("seed = 3", ""), 0);
}

TEST(Checkpoints, ABatchResumesWholeOrNotAtAll) {
  const testing::TemporaryFolder root;
  const std::vector<engine::TrialId> trials = {{1, 0}, {1, 1}, {1, 2}, {1, 3}};
  {
    Checkpoints checkpoints(root / "", "build", 0);
    const auto batch = checkpoints.snapshots("key", trials, "card");
    for (const Index k : {0, 1, 2}) batch->save(k, k / 2, {});
  }
  const auto resumes = [&](const char* owner, const char* device, int first, int count) {
    Checkpoints checkpoints(root / "", owner, 0);
    return checkpoints.snapshots("key", std::span(trials).subspan(first, count), device)
        ->resuming();
  };
  EXPECT_TRUE(resumes("build", "card", 0, 2));
  EXPECT_TRUE(resumes("build", "card", 2, 1));
  EXPECT_FALSE(resumes("build", "card", 1, 2));
  EXPECT_FALSE(resumes("build", "card", 2, 2));
  EXPECT_FALSE(resumes("build", "cpu", 0, 2));
  EXPECT_FALSE(resumes("other", "card", 0, 2));
}

TEST_F(Resume, ADamagedStoreIsRefusedAndLeftAlone) {
  sweep();
  sweep("data = 'a.csv'\nlabel = 'k'\ntags = 3", "retry_failed = true");
  std::vector<std::string> paths;
  for (const auto& [path, bytes] : files_in(out_ / "store")) {
    // Every sweep writes its tables anew.
    const bool is_table = path.parent_path().parent_path().filename() == "tables";
    if (path.parent_path().filename() != "sweeps" && !is_table) paths.push_back(path);
  }
  testing::check_property(100, [&] {
    const fs::path path = *rc::gen::resize(100, rc::gen::elementOf(paths));
    const std::string whole = read_file(path);
    std::string changed = whole;
    const std::size_t at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, whole.size()));
    changed[at] ^= 1;
    if (*rc::gen::arbitrary<bool>()) changed.resize(at);
    write_file(path, changed);
    const auto before = files_in(out_);
    const std::vector<std::string> answers = {refusal([&] { sweep(); }),
                                              refusal([&] { report(); })};
    const bool untouched = files_in(out_) == before;
    write_file(path, whole);
    RC_ASSERT(untouched);
    for (const std::string& answer : answers) {
      RC_ASSERT(answer.starts_with("the store is damaged: " + path.string()));
    }
  });
}

TEST_F(Resume, ADamagedModelPlacesNoRowsAndIsComputedAgainOnceRemoved) {
  sweep("", "threads = 1");
  const double model = 21;
  const std::string bytes(reinterpret_cast<const char*>(&model), sizeof model);
  for (auto [path, contents] : files_in(segments_path(out_))) {
    const std::size_t at = contents.find(bytes);
    if (at == std::string::npos) continue;
    contents[at] ^= 1;
    write_file(path, contents);
    EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr("does not match its checksum"));
    fs::remove(path);
  }
  EXPECT_GT(computed(""), 0);
  EXPECT_EQ(place("x,y\n1,2\n"), "first,tagged\n21,0\n");
}

TEST_F(Resume, ANewerStoreOrOneWithoutItsManifestIsRefusedAndLeftAlone) {
  EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr("holds no sweep"));
  sweep();
  const auto expect_refusal = [&](const char* message) {
    const auto before = files_in(out_);
    EXPECT_THAT(place("x,y\n1,2\n"), HasSubstr(message));
    EXPECT_THAT(refusal([&] { sweep(); }), HasSubstr(message));
    EXPECT_THAT(refusal([&] { sweep_status(out_, ""); }), HasSubstr(message));
    EXPECT_EQ(files_in(out_), before);
  };
  write("out/store/manifest.json", R"({"format": 2})");
  expect_refusal("has format 2, and this program reads up to 1");
  fs::remove(out_ / "store/manifest.json");
  expect_refusal("manifest.json: it is missing");
}

TEST_F(Resume, TakesNoFolderOfOthersButOneThatAKillLeft) {
  for (const char* name : {"out/notes.txt", "out/.hidden.tmp", "out/store/prices.csv",
                           "out/store/data/mine.csv", "out/store/manifest.json", "out"}) {
    write(name, "mine");
    EXPECT_THAT(refusal([&] { sweep(); }), HasSubstr("Give --out a new or empty folder."));
    EXPECT_EQ(read(name), "mine");
    fs::remove_all(out_);
  }
  const std::string draft = "out/store/sweeps/.a.json." + unique_word() + ".tmp";
  write(draft, "{");
  fs::last_write_time(root_ / draft, fs::file_time_type::clock::now() - std::chrono::hours(2));
  EXPECT_EQ(computed(""), 6);
  EXPECT_FALSE(fs::exists(root_ / draft));
}

TEST(Segment, TrialsComeBackExactly) {
  const testing::TemporaryFolder root;
  const engine::Arrays kept = {{"empty", {{0, 4}, std::vector<float>()}},
                               {"matrix", {{3, 1}, std::vector{0.1F, -1e-40F, 2.0F}}},
                               {"scalar", {{}, std::vector{0.1}}}};
  using engine::Trial;
  const std::vector<Trial> trials = {
      {engine::TrialStatus::failed, {}, {}, {}, {3, 0}, "\xB5 \"broke\"", "cpu", 0},
      {{}, {}, {{"loss", 0.1 + 0.2}, {"mi", 5e-324}}, kept, {3, 1}, "", "card", 1.0 / 3},
      {engine::TrialStatus::not_converged, {}, {{"mi", -1}}, kept, {3, 7}, "", "cpu", 2}};
  SegmentDraft draft;
  for (const Trial& trial : trials) draft.add({"key", "", 3, trial.device}, trial);
  std::move(draft).write(segments_path(root / ""), {});

  const Store store(root / "", Segment::Check::every_byte);
  for (const Trial& given : trials) {
    const Trial found = store.find("key", given.id.trial)->load();
    const auto facts = [](const Trial& t) {
      return std::tie(t.id.seed, t.status, t.message, t.scores, t.device, t.seconds);
    };
    EXPECT_TRUE(facts(found) == facts(given));
    const engine::Arrays arrays = found.arrays();
    EXPECT_EQ(arrays.size(), given.kept.size());
    for (const auto& [name, array] : given.kept) {
      EXPECT_EQ(arrays.at(name).shape, array.shape);
      EXPECT_TRUE(arrays.at(name).read() == array.values) << name;
    }
  }
}

TEST(StoredTable, ComesBackExactly) {
  const testing::TemporaryFolder root;
  const engine::Labels two = {{"a", "\xB5"}, {1, 0}};
  const Data given{"in.csv", 2,
                   {"x"},    {NAN, 0.1 + 0.2},
                   two,      {"r1", "r2"},
                   two,      {{"aux", {{"u", two, {-0.0, 1e-310}}}}}};
  const PackedTable packed(given);
  packed.write_unless_in(root / "");
  const Data found = read_stored_table(root / "", packed.name());
  EXPECT_EQ(data_hash(found), data_hash(given));
  EXPECT_EQ(found.row_names, given.row_names);
  EXPECT_EQ(found.files.names, given.files.names);
}

TEST(Shares, HoldEveryTrialOnceAndDifferByAtMostOneTrialsCost) {
  testing::check_property(100, [] {
    const auto between = [](int low, int high) {
      return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
    };
    Plan plan;
    plan.studies.resize(between(1, 3));
    for (PlannedStudy& study : plan.studies) {
      study.trials = between(1, 9);
      study.points.resize(between(1, 5));
      for (PlannedPoint& point : study.points) point = {{}, unique_word(), 1.0 * between(0, 50)};
    }
    std::vector<double> loads(between(1, 12));
    std::set<std::pair<std::string, Index>> dealt;
    double longest = 0;
    for (Index shard = 0; shard < std::ssize(loads); ++shard) {
      for (const Work& work : share_of(plan, {shard, std::ssize(loads)})) {
        const PlannedPoint& point = plan.studies[work.job].points[work.point];
        for (const Index trial : work.trials) RC_ASSERT(dealt.emplace(point.key, trial).second);
        loads[shard] += point.cost * work.trials.size();
        longest = std::max(longest, point.cost);
      }
    }
    RC_ASSERT(std::ssize(dealt) == plan.trials());
    RC_ASSERT(std::ranges::max(loads) - std::ranges::min(loads) <= longest);
  });
}

TEST(Commits, FourHoursTakeUnderAThousandAndRiskOnePerCent) {
  const host::Seconds second(1);
  int commits = 0;
  for (host::Seconds now(0); now < std::chrono::hours(4); ++commits) {
    const host::Seconds wait = host::commit_interval(second, now);
    EXPECT_LE(wait.count(), std::max(1.0, now.count() / 100));
    now += wait;
  }
  EXPECT_LT(commits, 1000);
}

}  // namespace
}  // namespace latentsweep::host
