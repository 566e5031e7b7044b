// What a store relies on: trials that depend on their settings alone, and summaries of trials that
// are on disk, partly missing, or very many.
#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "engine/noise/budget.hpp"
#include "engine/width/width_study.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/cancelling.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

struct Case {
  std::string kind;
  std::string options;  // of three grid points
  std::optional<Data> data = {};

  Opened open() const { return open_study(kind, options, data); }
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

// `reads` counts the calls for its arrays.
Trial as_stored(Trial result, std::atomic<Index>& reads) {
  const auto disk = std::make_shared<const Arrays>(std::exchange(result.kept, {}));
  result.stored = [disk, &reads] {
    ++reads;
    Arrays listed;
    for (const auto& [name, array] : *disk) {
      listed[name] = {array.shape, {}, [disk, values = &array.values] { return *values; }};
    }
    return listed;
  };
  return result;
}

// `count` trials at the first point, which repeat three real ones, and none at the others.
std::vector<Trials> many_stored(const Opened& opened, Index count, std::atomic<Index>& reads) {
  Trials real;
  for (Trial& trial : run_trials(opened, 0, 3)) real.push_back(as_stored(trial, reads));
  std::vector<Trials> results(opened.grid.size());
  for (Index k = 0; k < count; ++k) results[0].emplace_back(real[k % 3]).id = {1, k};
  return results;
}

void expect_same_trial(const Opened& opened, const Trial& a, const Trial& b) {
  EXPECT_EQ(a.scores, b.scores);
  EXPECT_EQ(opened.explain(a), opened.explain(b));
  ASSERT_EQ(a.kept.size(), b.kept.size());
  for (const auto& [name, array] : a.kept) {
    EXPECT_TRUE(array.values == b.kept.at(name).values) << name;
  }
}

TEST(StoredTrials, DependOnNoOtherGridPoint) {
  for (Case wide : cases()) {
    SCOPED_TRACE(wide.options);
    const auto narrow = wide.open();
    wide.options += wide.kind == "width" ? " widths=9,4 steps=2,4 restarts=2,1 depth=2,1"
                                         : " sigmas=2,0.6 latents=3,2 noise=laplace,gaussian";
    const Opened opened = wide.open();
    const Index last = opened.grid.size() - 1;
    run_trials(opened, 0, 2);  // fills whatever the study remembers
    expect_same_trial(opened, run_trials(narrow, 2, 2)[1], run_trials(opened, last, 3)[1]);
  }
}

TEST(StoredTrials, DependOnNoOptionThatIsMarkedForTheSummary) {
  const std::map<std::string, std::string> changes = {{"max_error", "0.1"},
                                                      {"calibrate", "0.3,0.6"},
                                                      {"inherent_noise", "0.2"},
                                                      {"subset_simulations", "2"}};
  for (const host::StudyKind& kind : host::study_kinds()) {
    for (const host::Option& option : kind.options) {
      ASSERT_EQ(option.summary_only, changes.contains(option.key)) << option.key;
      for (const Case& plain : cases()) {
        if (!option.summary_only || plain.kind != kind.name) continue;
        Case changed = plain;
        changed.options += ' ' + option.key + '=' + changes.at(option.key);
        SCOPED_TRACE(changed.options);
        const Opened opened = plain.open();
        expect_same_trial(opened, run_trials(opened, 1, 1)[0], run_trials(changed.open(), 1, 1)[0]);
      }
    }
  }
}

TEST(StoredTrials, AreSummarisedAsThoseInMemoryWhicheverAreMissing) {
  const auto cpu = kernels::open_cpu();
  for (const Case& one : cases()) {
    const Opened opened = one.open();
    const std::vector<Trials> whole = run_grid(opened, 3);
    // A bit for each of the nine trials: all, none, one, a point's, a shard's, no noise-free fit.
    for (const unsigned present : {0777U, 0U, 0020U, 0700U, 0525U, 0350U}) {
      SCOPED_TRACE(one.options + ", trials " + std::to_string(present));
      std::atomic<Index> reads = 0;
      std::vector<Trials> held(3);
      std::vector<Trials> stored(3);
      for (unsigned k = 0; k < 9; ++k) {
        if ((present >> k & 1U) == 0) continue;
        Trial trial = whole[k / 3][k % 3];
        if (k == 8) trial = made_trial(trial.id.trial, {}, TrialStatus::failed);
        held[k / 3].push_back(trial);
        stored[k / 3].push_back(as_stored(trial, reads));
      }
      const host::Findings expected = opened.findings(held, *cpu);
      const host::Findings found = opened.findings(stored, *cpu);
      for (std::size_t point = 0; point < 3; ++point) {
        for (std::size_t k = 0; k < held[point].size(); ++k) {
          EXPECT_EQ(stored[point][k].scores, held[point][k].scores);
        }
      }
      EXPECT_EQ(found.recommended.has_value(), present != 0);
      EXPECT_EQ(found.conclusion, expected.conclusion);
      EXPECT_THAT(found.conclusion, Not(Contains(HasSubstr("nan"))));
      EXPECT_THAT(found.notes, Not(Contains(HasSubstr("the first"))));
      EXPECT_EQ(found.answer, expected.answer);
      EXPECT_EQ(cells_of(found.summary_columns).rows, cells_of(expected.summary_columns).rows);
      ASSERT_EQ(found.tables.size(), expected.tables.size());
      for (const auto& [name, table] : expected.tables) {
        EXPECT_EQ(cells_of(found.tables.at(name)).rows, cells_of(table).rows) << name;
        EXPECT_EQ(cells_of(table).rows.empty(), present == 0 && name != "methods") << name;
      }
    }
  }
}

// The search is what a cancellation stops here.
TEST(StoredTrials, ArePlannedAndSummarisedWithoutSearchingForSigmaStar) {
  const Opened opened = open_study("width", "generate=tcl widths=2");
  std::vector<Trials> none(1);
  EXPECT_FALSE(stops_at_once([&] {
    EXPECT_THAT(opened.findings(none, *kernels::open_cpu()).notes,
                Not(Contains(HasSubstr("bound"))));
  }));

  const Theory planned(opened.as<WidthStudy>().grid()[0]);
  const kernels::ContrastiveShape shape{2, 2, 5, true, 2, 1};
  const std::vector<float> ones(shape.parameter_count(), 1);
  const FittedModel model{shape, ones, std::span(ones).first(2), {}, {}, {}};
  EXPECT_TRUE(stops_at_once([&] { planned.bound_scores(model); }));
  EXPECT_GT(planned.bound_scores(model).at("sigma_star"), 0);
  EXPECT_FALSE(stops_at_once([&] { planned.bound_scores(model); }));
}

TEST(ManyTrials, OfAWidthStudyAreComparedAndListedByASample) {
  const Opened opened = width_of_file().open();
  std::atomic<Index> reads = 0;
  std::vector<Trials> results = many_stored(opened, 20'000, reads);
  const host::Findings findings = opened.findings(results, *kernels::open_cpu());
  EXPECT_LT(reads, 1000);
  EXPECT_TRUE(results[0][199].scores.contains("agreement"));
  EXPECT_FALSE(results[0][200].scores.contains("agreement"));
  EXPECT_EQ(cells_of(findings.tables.at("curves")).rows.size(), 4 * 3333);
  EXPECT_THAT(findings.notes, Contains(HasSubstr("compare the first 200 trials")));
  EXPECT_THAT(findings.notes, Contains(HasSubstr("curves.csv has the first 3333 trials")));
}

TEST(ManyTrials, OfANoiseStudyAreTabulatedByASample) {
  const Opened opened = noise_of_file(2).open();
  std::atomic<Index> reads = 0;
  std::vector<Trials> results = many_stored(opened, 20'000, reads);
  const host::Findings findings = opened.findings(results, *kernels::open_cpu());
  EXPECT_LT(reads, 3400);
  EXPECT_THAT(findings.notes, Contains(HasSubstr("are over the first 3333 trials")));
  EXPECT_THAT(findings.notes, Contains(HasSubstr("resample 250 groups")));
}

TEST(ManyTrials, WithoutLabelsAreAllScoredAndLeaveNoClustersInMemory) {
  const Opened opened = noise_of_file(0, " clusters=2").open();
  std::atomic<Index> reads = 0;
  std::vector<Trials> results = many_stored(opened, 4000, reads);
  opened.findings(results, *kernels::open_cpu());
  EXPECT_EQ(results[0].back().scores.at("disagreement"), results[0][0].scores.at("disagreement"));
  EXPECT_TRUE(results[0].back().kept.empty());

  const auto by_bic = noise_of_file(0, " clustering=full").open();
  results = many_stored(by_bic, 70, reads);
  by_bic.findings(results, *kernels::open_cpu());
  EXPECT_TRUE(results[0].back().scores.contains("disagreement"));
  EXPECT_TRUE(results[0].back().kept.empty());
}

TEST(ManyTrials, ResampledInGroupsGiveTheMeansStandardError) {
  constexpr Index kTrials = 10'100;
  const Matrix rates = gaussian(kTrials, 1);
  std::vector<Trials> results(2);
  for (Index k = 0; k < kTrials; ++k) {
    for (const int level : {0, 1}) {
      results[level].push_back(made_trial(5 * k, {{"p", rates(k, 0) + level}}));
    }
  }
  const RateCurve curve({{.sigma = 0}, {.sigma = 1}}, {0, 1}, results, "p");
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
