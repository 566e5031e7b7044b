// What a store relies on: trials that depend on their settings alone, and summaries of trials that
// are on disk, partly missing, or very many.
#include <gmock/gmock.h>
#include <tbb/task_group.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "engine/noise/budget.hpp"
#include "engine/width/theory.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

struct Case {
  std::string kind;
  std::string options;  // of three grid points
  std::optional<Table> data = {};

  std::unique_ptr<Study> create() const { return create_study(kind, options, data); }
};

const char* const kWidths = "widths=2,3,4 depth=1 steps=4 batch=8 probe_points=3";
const char* const kLevels = "sigmas=0,0.3,0.6 latents=2 inducing=3 iterations=3 max_error=0.3";

Case width_of_file() {
  return {"width", kWidths, as_table(gaussian(100, 2))};
}

Case noise_of_file(int classes, const std::string& more = "") {
  return {"noise", kLevels + more, as_table(gaussian(16, 3), classes)};
}

std::vector<Case> cases() {
  return {{"width", kWidths + std::string(" generate=tcl samples=50")},
          width_of_file(),
          {"noise", kLevels + std::string(" generate=clusters samples=18")},
          noise_of_file(2),
          noise_of_file(0),
          noise_of_file(0, " clusters=2")};
}

std::vector<Results> run_all(const Study& study, Index trials) {
  std::vector<Results> results;
  for (Index point = 0; point < std::ssize(study.grid()); ++point) {
    Results& at_point = results.emplace_back(run_trials(study, point, trials));
    for (Index k = 0; k < trials; ++k) at_point[k].id = {1, k};
  }
  return results;
}

// `opened` counts the calls for its arrays.
TrialResult as_stored(TrialResult result, std::atomic<Index>& opened) {
  const auto disk = std::make_shared<const Arrays>(std::exchange(result.kept, {}));
  result.stored = [disk, &opened] {
    ++opened;
    Arrays listed;
    for (const auto& [name, array] : *disk) {
      listed[name] = {array.shape, {}, [disk, values = &array.values] { return *values; }};
    }
    return listed;
  };
  return result;
}

std::vector<std::vector<Cell>> all_rows(const CellTable& table) {
  std::vector<std::vector<Cell>> rows = table.rows;
  if (table.more_rows) table.more_rows([&](const std::vector<Cell>& row) { rows.push_back(row); });
  return rows;
}

// `count` trials at the first point, which repeat three real ones, and none at the others.
std::vector<Results> many_stored(const Study& study, Index count, std::atomic<Index>& opened) {
  Results real;
  for (TrialResult& trial : run_trials(study, 0, 3)) real.push_back(as_stored(trial, opened));
  std::vector<Results> results(study.grid().size());
  for (Index k = 0; k < count; ++k) results[0].emplace_back(real[k % 3]).id = {1, k};
  return results;
}

void expect_same_trial(const TrialResult& a, const TrialResult& b) {
  EXPECT_EQ(a.scores, b.scores);
  EXPECT_EQ(a.message, b.message);
  ASSERT_EQ(a.kept.size(), b.kept.size());
  for (const auto& [name, array] : a.kept) {
    EXPECT_TRUE(array.values == b.kept.at(name).values) << name;
  }
}

TEST(StoredTrials, DependOnNoOtherGridPoint) {
  for (Case wide : cases()) {
    SCOPED_TRACE(wide.options);
    const auto narrow = wide.create();
    wide.options += wide.kind == "width" ? " widths=9,4 steps=2,4 restarts=2,1 depth=2,1"
                                         : " sigmas=2,0.6 latents=3,2 noise=laplace,gaussian";
    const auto study = wide.create();
    const Index last = std::ssize(study->grid()) - 1;
    run_trials(*study, 0, 2);  // fills whatever the study remembers
    expect_same_trial(run_trials(*narrow, 2, 2)[1], run_trials(*study, last, 3)[1]);
  }
}

TEST(StoredTrials, DependOnNoOptionThatIsMarkedForTheSummary) {
  const std::map<std::string, std::string> changes = {{"max_error", "0.1"},
                                                      {"calibrate", "0.3,0.6"},
                                                      {"inherent_noise", "0.2"},
                                                      {"subset_simulations", "2"}};
  for (const StudyKind& kind : study_kinds()) {
    for (const OptionSpec& option : kind.options) {
      ASSERT_EQ(option.summary_only, changes.contains(option.key)) << option.key;
      for (const Case& plain : cases()) {
        if (!option.summary_only || plain.kind != kind.name) continue;
        Case changed = plain;
        changed.options += ' ' + option.key + '=' + changes.at(option.key);
        SCOPED_TRACE(changed.options);
        expect_same_trial(run_trials(*plain.create(), 1, 1)[0],
                          run_trials(*changed.create(), 1, 1)[0]);
      }
    }
  }
}

TEST(StoredTrials, AreSummarisedAsThoseInMemoryWhicheverAreMissing) {
  const auto cpu = kernels::open_cpu();
  for (const Case& one : cases()) {
    const auto study = one.create();
    const std::vector<Results> whole = run_all(*study, 3);
    // A bit for each of the nine trials: all, none, one, a point's, a shard's, no noise-free fit.
    for (const unsigned present : {0777U, 0U, 0020U, 0700U, 0525U, 0350U}) {
      SCOPED_TRACE(one.options + ", trials " + std::to_string(present));
      std::atomic<Index> opened = 0;
      std::vector<Results> held(3);
      std::vector<Results> stored(3);
      for (unsigned k = 0; k < 9; ++k) {
        if ((present >> k & 1U) == 0) continue;
        TrialResult trial = whole[k / 3][k % 3];
        if (k == 8) trial = {TrialStatus::failed, "It failed.", {}, {}, trial.id};
        held[k / 3].push_back(trial);
        stored[k / 3].push_back(as_stored(trial, opened));
      }
      const Findings expected = study->summarise(held, *cpu);
      const Findings found = study->summarise(stored, *cpu);
      for (std::size_t point = 0; point < 3; ++point) {
        for (std::size_t k = 0; k < held[point].size(); ++k) {
          EXPECT_EQ(stored[point][k].scores, held[point][k].scores);
        }
      }
      stored.clear();  // the tables outlive the results
      EXPECT_EQ(found.recommended.has_value(), present != 0);
      EXPECT_EQ(found.conclusion, expected.conclusion);
      EXPECT_THAT(found.conclusion, Not(Contains(HasSubstr("nan"))));
      EXPECT_THAT(found.notes, Not(Contains(HasSubstr("the first"))));
      EXPECT_EQ(found.summary_columns.rows, expected.summary_columns.rows);
      ASSERT_EQ(found.tables.size(), expected.tables.size());
      for (const auto& [name, table] : expected.tables) {
        EXPECT_EQ(all_rows(found.tables.at(name)), all_rows(table)) << name;
        EXPECT_EQ(all_rows(table).empty(), present == 0) << name;
      }
    }
  }
}

// Were sigma* searched for at once, the cancellation would make this throw.
TEST(StoredTrials, ArePlannedAndSummarisedWithoutSearchingForSigmaStar) {
  const auto study = create_study("width", "generate=tcl widths=2");
  TclDesign design = design_tcl(2, 5);
  tbb::task_group group;
  bool planned = false;
  group.run_and_wait([&] {
    group.cancel();
    const Theory theory(study->resolved_options(), std::move(design));
    planned = theory.notes({}).empty();
  });
  EXPECT_TRUE(planned);
}

TEST(ManyTrials, OfAWidthStudyAreComparedAndListedByASample) {
  const auto study = width_of_file().create();
  std::atomic<Index> opened = 0;
  std::vector<Results> results = many_stored(*study, 20'000, opened);
  const Findings findings = study->summarise(results, *kernels::open_cpu());
  EXPECT_LT(opened, 1000);
  EXPECT_TRUE(results[0][199].scores.contains("agreement"));
  EXPECT_FALSE(results[0][200].scores.contains("agreement"));
  EXPECT_EQ(all_rows(findings.tables.at("curves")).size(), 4 * 3333);
  EXPECT_THAT(findings.notes, Contains(HasSubstr("compare the first 200 trials")));
  EXPECT_THAT(findings.notes, Contains(HasSubstr("curves.csv has the first 3333 trials")));
}

TEST(ManyTrials, OfANoiseStudyAreTabulatedByASample) {
  const auto study = noise_of_file(2).create();
  std::atomic<Index> opened = 0;
  std::vector<Results> results = many_stored(*study, 20'000, opened);
  const Findings findings = study->summarise(results, *kernels::open_cpu());
  EXPECT_LT(opened, 3400);
  EXPECT_THAT(findings.notes, Contains(HasSubstr("are over the first 3333 trials")));
  EXPECT_THAT(findings.notes, Contains(HasSubstr("resample 250 groups")));
}

TEST(ManyTrials, WithoutLabelsAreAllScoredAndLeaveNoClustersInMemory) {
  const auto study = noise_of_file(0, " clusters=2").create();
  std::atomic<Index> opened = 0;
  std::vector<Results> results = many_stored(*study, 4000, opened);
  study->summarise(results, *kernels::open_cpu());
  EXPECT_EQ(results[0].back().scores.at("disagreement"), results[0][0].scores.at("disagreement"));
  EXPECT_TRUE(results[0].back().kept.empty());

  const auto by_bic = noise_of_file(0).create();
  results = many_stored(*by_bic, 70, opened);
  by_bic->summarise(results, *kernels::open_cpu());
  EXPECT_TRUE(results[0].back().scores.contains("disagreement"));
  EXPECT_THAT(results[0].back().kept, ::testing::ElementsAre(::testing::Key("cluster_confusion")));
}

TEST(ManyTrials, ResampledInGroupsGiveTheMeansStandardError) {
  constexpr Index kTrials = 10'100;
  const Matrix rates = gaussian(kTrials, 1);
  std::vector<Results> results(2);
  for (Index k = 0; k < kTrials; ++k) {
    for (const int level : {0, 1}) {
      results[level].push_back({TrialStatus::ok, "", {{"p", rates(k, 0) + level}}, {}, {1, 5 * k}});
    }
  }
  const std::vector<GridPoint> grid = {{{std::string("gaussian"), 0.0}},
                                       {{std::string("gaussian"), 1.0}}};
  const RateCurve curve =
      rate_curves(std::vector<std::string>{"noise", "sigma"}, grid, results, "p").at(0);
  EXPECT_EQ(std::ssize(curve.groups), kMostTrialGroups);
  EXPECT_NEAR(curve.means[0].value_or(NAN), column_means(rates)[0], 1e-12);
  Matrix means(0, 1);
  for (const MeanRates& one : curve.resample()) {
    EXPECT_NEAR(one[1].value_or(NAN) - one[0].value_or(NAN), 1, 1e-9);  // the levels stay paired
    means.values.push_back(one[0].value_or(NAN));
    ++means.rows;
  }
  // 250 groups and 1,000 resamples find a deviation to 5%, and this allows three times that.
  EXPECT_NEAR(std::sqrt(column_variances(means)[0] * kTrials), 1, 0.15);
}

}  // namespace
}  // namespace latentsweep::testing
