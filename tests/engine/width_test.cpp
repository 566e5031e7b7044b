#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include <latentsweep/errors.hpp>

#include "engine/numerics/arrays.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/width/generators.hpp"
#include "engine/width/kept_model.hpp"
#include "engine/width/width_study.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/forwarding_backend.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using engine::Matrix;
using engine::TrialStatus;
using engine::WidthStudy;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

double best_score(const Trials& results, const std::string& name) {
  double best = 0;
  for (const auto& result : results) best = std::max(best, result.scores.at(name));
  return best;
}

struct WidthSweep : Finished {
  WidthSweep(const std::string& options, std::optional<Data> data, Index trials = 2)
      : Finished("width", options, std::move(data), trials) {}

  std::vector<Row> embedded() const {
    std::vector<Row> rows = table("embedding").rows;
    for (Row& row : rows) row.erase(row.begin());
    return rows;
  }

  std::vector<Row> transformed(Data rows) const { return transform(std::move(rows)).rows; }
};

// Adds a side column of numbers, which are also its categories.
Data with(Data table, const std::string& key, const std::function<double(Index row)>& value) {
  host::SideColumn& column = table.side[key].emplace_back();
  column.name = key;
  std::map<double, std::int32_t> classes;
  for (Index row = 0; row < table.rows; ++row) {
    const auto [entry, is_new] = classes.try_emplace(value(row), classes.size());
    if (is_new) column.categories.names.push_back(std::to_string(entry->first));
    column.categories.classes.push_back(entry->second);
    column.numbers.push_back(entry->first);
  }
  return table;
}

// Three recordings of 100 rows that take turns, each in its own units.
Data interleaved() {
  Matrix x = gaussian(300, 2);
  for (Index i = 0; i < x.rows; ++i) {
    for (double& value : x.row(i)) value = value * (1 + 50 * (i % 3)) + 1000 * (i % 3);
  }
  return with(as_table(x), "group", [](Index row) { return row % 3; });
}

engine::TrialData trial_data(const std::string& options, const std::optional<Data>& table,
                             Index trial = 0) {
  const Opened opened = open_study("width", options, table);
  const auto& study = opened.as<WidthStudy>();
  return study.data().of_trial(study.grid()[0], {1, trial});
}

void expect_same_latents(const Row& a, const Row& b) {
  ASSERT_EQ(a.size(), b.size());
  for (std::size_t j = 0; j < a.size(); ++j) {
    EXPECT_NEAR(std::get<double>(a[j]), std::get<double>(b[j]), 1e-12);
  }
}

struct PlanWatcher final : ForwardingBackend {
  using ForwardingBackend::ForwardingBackend;

  std::unique_ptr<kernels::ContrastiveBatch> contrastive(
      const kernels::ContrastiveShape& shape, const kernels::TrainingPlan& plan,
      std::span<const kernels::ContrastiveProblem> problems) const override {
    precisions.insert(plan.precision);
    return ForwardingBackend::contrastive(shape, plan, problems);
  }

  mutable std::set<kernels::Precision> precisions;
};

TEST(WidthStudy, ALowerPrecisionReachesThePlanAndIsRemarkedOn) {
  using enum kernels::Precision;
  const auto cpu = kernels::open_cpu();
  const engine::TrialId trial{1, 0};
  for (const auto& [name, precision] : {std::pair{"fp32", fp32}, {"tf32", tf32}, {"bf16", bf16}}) {
    const Opened opened =
        open_study("width", std::string("generate=tcl widths=8 steps=1 precision=") + name);
    const PlanWatcher watcher(*cpu);
    opened.study->run(
        0, {&trial, 1}, watcher, [](double /*done*/) {}, nullptr);
    EXPECT_THAT(watcher.precisions, ElementsAre(precision));
    EXPECT_THAT(opened.remarks,
                Contains(HasSubstr("stays float32")).Times(precision == fp32 ? 0 : 1));
  }
}

TEST(WidthStudy, ListsBecomeAxes) {
  const Opened opened = open_study("width", "generate=tcl widths=8,4 learning_rate=0.1,0.2,0.3");
  EXPECT_THAT(opened.grid.names(), ElementsAre("width", "samples", "steps", "learning_rate"));
  const std::vector<std::string> scores = opened.study->score_names();
  EXPECT_THAT(std::vector(scores.begin(), scores.begin() + 6),
              ElementsAre("train_loss", "test_loss", "mi", "mcc", "mcc_abs", "gamma"));
  ASSERT_EQ(opened.grid.size(), 6);
  EXPECT_EQ(opened.grid.values(4), (host::Values{Index{4}, Index{5000}, Index{3000}, 0.2}));
  EXPECT_GT(opened.study->cost(0), opened.study->cost(3));
  const auto backend = kernels::open_reference();
  EXPECT_GT(opened.study->footprint(0, *backend).device_bytes,
            opened.study->footprint(3, *backend).device_bytes);
}

TEST(WidthStudy, RefusesWhatCannotWorkWithTheNumbers) {
  const Data table = as_table(gaussian(100, 3), 2);
  const auto generated = [](const char* options) { return refusal("width", options); };
  const auto recorded = [&](const char* options) { return refusal("width", options, table); };
  EXPECT_THAT(generated(""), HasSubstr("--generate tcl"));
  EXPECT_THAT(generated("generate=tcl split=random"), HasSubstr("--split divides a file"));
  EXPECT_THAT(generated("generate=tcl train_rows=50"), HasSubstr("--train-rows divides a file"));
  EXPECT_THAT(generated("generate=tcl samples=100,9"), HasSubstr("9 is too few for 5 frames"));
  EXPECT_THAT(generated("generate=tcl widths=4,8,4"),
              HasSubstr("--widths: \"4\" is in the list twice"));
  EXPECT_THAT(recorded("generate=tcl"), HasSubstr("Both data.csv and --generate tcl"));
  EXPECT_THAT(recorded("samples=50"), HasSubstr("Leave --samples out"));
  EXPECT_THAT(recorded("frames=30"), HasSubstr("100 rows, too few for 30 frames"));
  EXPECT_THAT(recorded("frames=300"), HasSubstr("100 rows, too few for 300 frames"));
  EXPECT_THAT(recorded("train_rows=100 split=random"), ContainsRegex("is 100, .* at most 99"));
  EXPECT_THAT(recorded("train_rows=80"), ContainsRegex("is 80, .* at most 70"));
  EXPECT_THAT(recorded("train_rows=9"), HasSubstr("9 is too few for 5 frames"));
  EXPECT_THAT(recorded("latents=4"), ContainsRegex("is 4, .* only 3 columns"));
  EXPECT_THAT(refusal("width", "latents=3", as_table(product(gaussian(100, 2), gaussian(2, 4)))),
              ContainsRegex("is 3, .* rank 2"));
}

TEST(WidthStudy, SaysWhatItAssumesAndWhatToBewareOf) {
  const Data table = as_table(gaussian(200, 3), 3);
  const auto blocked = open_study("width", "recipe=paper", table);
  EXPECT_THAT(blocked.remarks, Contains(HasSubstr("cut into 5 frames")));
  EXPECT_THAT(blocked.remarks, Contains(HasSubstr("5 frames cannot identify 3 components")));
  EXPECT_THAT(open_study("width", "", as_table(gaussian(200, 1))).remarks,
              Contains(HasSubstr("Looking for 1 component;")));
  Matrix x = gaussian(400, 1);
  for (Index i = 0; i < x.rows; ++i) x(i, 0) += 0.05 * i;
  const Data drifting = as_table(x);
  const auto conclusion = [&](const std::string& split) {
    return WidthSweep("widths=0 steps=99 split=" + split, drifting).findings.conclusion;
  };
  EXPECT_THAT(conclusion("blocked"), Not(Contains(HasSubstr("--split middle"))));
  EXPECT_THAT(conclusion("random"), Contains(HasSubstr("memorising")));
  EXPECT_THAT(conclusion("ordered"), Contains(HasSubstr("--split middle")));

  const WidthSweep ordered("recipe=paper split=ordered widths=3 steps=5 batch=999", table);
  const engine::Trial& result = ordered.results[0][0];
  EXPECT_FALSE(result.scores.contains("test_loss"));
  EXPECT_EQ(result.status, TrialStatus::ok);
  EXPECT_EQ(std::any_cast<engine::LearntNothing>(result.faults.at(0)).loss,
            result.scores.at("train_loss"));
  EXPECT_THAT(ordered.opened.explain(result), HasSubstr("Nothing was learnt"));
  for (const auto& curve : ordered.findings.curves) {
    EXPECT_TRUE(result.scores.contains(curve.score) || curve.score.starts_with("between_"));
  }
}

TEST(WidthStudy, WithoutASplitEveryRowTrains) {
  const Data table = as_table(gaussian(10, 2));
  const engine::TrialData data = trial_data("split=none", table);
  EXPECT_EQ(data.training.rows, 10);
  EXPECT_THAT(data.training.u.categories, ElementsAre(0, 0, 1, 1, 2, 2, 3, 3, 4, 4));
  EXPECT_EQ(data.held_out.rows, 0);
  EXPECT_EQ(trial_data("split=none group=g", interleaved()).training.rows, 300);

  const WidthSweep sweep("split=none widths=8 steps=5 restarts=2", as_table(gaussian(60, 2)));
  EXPECT_FALSE(sweep.fit().scores.contains("test_loss"));
  EXPECT_TRUE(sweep.fit().scores.contains("agreement"));
  EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("No rows are held out")));

  EXPECT_THAT(refusal("width", "split=none train_rows=10", table), HasSubstr("keeps them whole"));
  EXPECT_THAT(refusal("width", "split=none sources=s",
                      with(table, "sources", [](Index row) { return row; })),
              HasSubstr("no rows to score the sources on"));
}

TEST(WidthStudy, RefusesAnAuxiliaryVariableOrRecordingsThatCannotWork) {
  const Data plain = as_table(gaussian(100, 2));
  const auto given = [&](const char* options, const std::function<double(Index)>& u) {
    return refusal("width", options, with(plain, "aux", u));
  };
  const auto thirds = [](Index row) { return row % 3; };
  EXPECT_THAT(given("aux=u", [](Index) { return 7; }), HasSubstr("1 value in all 100 rows"));
  EXPECT_THAT(given("aux=u", [](Index) { return 0.5; }), HasSubstr("never varies"));
  EXPECT_THAT(given("aux=u", [](Index row) { return row; }), HasSubstr("100 different values"));
  EXPECT_EQ(given("aux=u aux_type=continuous", [](Index row) { return row; }), "");
  EXPECT_THAT(given("aux=u frames=5", thirds), HasSubstr("Both --aux and --frames"));
  EXPECT_THAT(given("aux=u aux_file=f", thirds), HasSubstr("Both --aux and --aux-file"));
  EXPECT_THAT(given("aux_type=continuous", thirds), HasSubstr("none was given"));
  EXPECT_THAT(given("split=group", thirds), HasSubstr("are 1 recording"));
  EXPECT_THAT(given("recipe=paper split=ordered restarts=2", thirds),
              HasSubstr("--restarts 2 chooses"));
  EXPECT_EQ(given("aux=u split=ordered restarts=2", thirds), "");
  Data text = with(plain, "aux", thirds);
  text.side["aux"][0].numbers.clear();
  EXPECT_THAT(refusal("width", "aux=u aux_type=continuous", text), HasSubstr("holds text"));

  EXPECT_THAT(refusal("width", "group=g aux=u", with(interleaved(), "aux", thirds)),
              HasSubstr("within each of the 3 recordings"));
  EXPECT_THAT(refusal("width", "group=g split=group train_rows=50", interleaved()),
              HasSubstr("keeps them whole"));
  EXPECT_THAT(refusal("width", "group=g", with(plain, "group", [](Index row) { return row / 91; })),
              ContainsRegex("group .1.* has 9 rows, too few for 5 frames"));
  EXPECT_THAT(refusal("width", "generate=mvcl frames=5"), HasSubstr("mvcl has no frames"));
  EXPECT_THAT(refusal("width", "generate=tcl sources=s"), HasSubstr("--sources describes a file"));
}

TEST(WidthData, CategoriesAreJointAndEachIsBothLearntAndTested) {
  const Data table = with(with(as_table(gaussian(200, 2)), "aux", [](Index i) { return i / 100; }),
                          "aux", [](Index i) { return i / 50 % 2; });
  const auto remarks = open_study("width", "aux=a,b", table).remarks;
  EXPECT_THAT(remarks, Contains(HasSubstr("categorical, with 4 joint values")));
  EXPECT_THAT(remarks, Contains(HasSubstr("4 values of u cannot identify 2 components")));
  // Categories that are frames are split as frames are.
  const engine::TrialData own = trial_data("aux=a,b", table);
  const engine::TrialData framed = trial_data("frames=4", table);
  EXPECT_EQ(own.training.x, framed.training.x);
  EXPECT_EQ(own.held_out.x, framed.held_out.x);
  EXPECT_EQ(own.held_out.u.categories, framed.held_out.u.categories);
  EXPECT_EQ(trial_data("aux=a,b train_rows=61", table).training.rows, 61);

  // Only the 10 held-out rows of the third category have a u that was trained on.
  const std::string ordered = "aux=a,b split=ordered train_rows=140 widths=4 steps=20";
  const engine::TrialData data = trial_data(ordered, table);
  EXPECT_EQ(data.held_out.rows, 60);
  ASSERT_EQ(data.held_out.paired_rows, 10);
  EXPECT_EQ(data.held_out.u.categories[9], 2);
  // Their true and shuffled pairs are the same, which no network can tell apart.
  EXPECT_GE(WidthSweep(ordered, table).fit().scores.at("test_loss"), std::log(2) - 1e-9);
}

TEST(WidthData, RecordingsKeepTheirFramesScalingAndNegativesApart) {
  for (const std::string negatives : {"fresh", "fixed"}) {
    const engine::TrialData data = trial_data(
        "recipe=paper group=g frames=4 scale=standard negatives=" + negatives, interleaved());
    const std::vector<std::int32_t>& frames = data.training.u.categories;
    ASSERT_EQ(data.training.rows, 3 * 76);
    EXPECT_EQ(std::set(frames.begin(), frames.end()).size(), 12U);
    for (Index row = 0; row < data.training.rows; ++row) {
      const auto [first, count] = data.partners.at(row);
      EXPECT_EQ(count, negatives == "fixed" ? 1 : 76);
      EXPECT_EQ(frames[first] / 4, frames[row] / 4);
      EXPECT_EQ(frames[first + count - 1] / 4, frames[row] / 4);
      EXPECT_TRUE(count > 1 || frames[first] == data.training.shuffled_u.categories[row]);
    }
    for (const engine::Observations* part : {&data.training, &data.held_out}) {
      for (Index row = 0; row < part->rows; ++row) {
        EXPECT_EQ(part->shuffled_u.categories[row] / 4, part->u.categories[row] / 4);
      }
    }
    std::vector<Index> last(76);
    std::iota(last.begin(), last.end(), 2 * 76);
    EXPECT_NEAR(column_means(select_rows(data.training.features(), last))[0], 0, 1e-6);
    EXPECT_NEAR(column_variances(select_rows(data.training.features(), last))[0], 1, 1e-6);
  }
}

TEST(WidthData, TheBaselinesDoNotSufferFromEachRecordingsUnits) {
  const Matrix sources = gaussian(300, 2);
  Data table = interleaved();
  for (const Index j : {0, 1})
    table = with(table, "sources", [&](Index i) { return sources(i, j); });
  const auto raw_mcc = [&](const std::string& options) {
    return WidthSweep("group=g sources=s widths=2 steps=1 learning_rate=1e-9 " + options, table, 1)
        .fit()
        .scores.at("raw_mcc");
  };
  EXPECT_GT(raw_mcc("scale=robust"), 0.95);
  EXPECT_GT(raw_mcc("scale=standard split=group"), 0.95);
  EXPECT_LT(raw_mcc("scale=none"), 0.6);
  const Matrix alone = trial_data("", as_table(Matrix(300, 2, table.values))).training.clipped;
  EXPECT_GT(column_means(alone)[0], 900);
}

TEST(WidthData, AGroupSplitHoldsOutEachRecordingInTurn) {
  const Data table = with(interleaved(), "sources", [](Index row) { return row % 3; });
  for (Index trial = 0; trial < 4; ++trial) {
    const engine::TrialData data = trial_data("group=g split=group sources=s", table, trial);
    EXPECT_EQ(data.held_out.sources.values, std::vector<double>(100, trial % 3));
    EXPECT_EQ(data.held_out.paired_rows, 0);
    EXPECT_EQ(std::ranges::max(data.training.u.categories), 9);
  }
  const Data own = with(table, "aux", [](Index row) { return row % 5; });
  EXPECT_EQ(trial_data("group=g split=group aux=u", own).held_out.paired_rows, 100);
}

TEST(WidthData, TheSecondViewHasItsMomentsAndIsWhitened) {
  const auto [sources, noisy] = engine::sample_mvcl(3, 100000, {{1, 0}, engine::Purpose::noise});
  for (Index i = 0; i < 3; ++i) {
    const double uniform = std::pow(1 + 0.25 * i, 2) / 3;
    EXPECT_NEAR(column_variances(sources)[i], uniform, 0.01);
    EXPECT_NEAR(column_variances(noisy)[i], uniform + 0.5, 0.03);
  }
  const std::vector<float> u = trial_data("generate=mvcl latents=3", {}).training.u.values;
  const Matrix white(5000, 3, {u.begin(), u.end()});
  const Matrix squares = transposed_product(white, white);
  for (Index i = 0; i < 9; ++i) EXPECT_NEAR(squares.values[i] / 5000, i % 4 == 0 ? 1 : 0, 1e-5);
}

TEST(WidthStudy, LearnsFromAContinuousUAndScoresAgainstAnyNumberOfSources) {
  const Matrix x = gaussian(600, 3);
  const auto first = [&](Index row) { return x(row, 0); };
  const Data table = with(with(as_table(x), "aux_file", first), "sources", first);
  const WidthSweep sweep(
      "aux_file=u sources=s scale=whiten latents=2 widths=16 steps=400 learning_rate=0.005", table);
  EXPECT_THAT(sweep.opened.remarks, Contains(HasSubstr("taken as continuous")));
  EXPECT_LT(sweep.fit().scores.at("test_loss"), 0.4);
  EXPECT_GT(sweep.fit().scores.at("mcc"), 0.9);
  EXPECT_NEAR(sweep.fit().scores.at("raw_mcc"), 1, 1e-9);
  EXPECT_FALSE(sweep.fit().scores.contains("between_gamma"));
  EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("3 directions to 2 components")));
}

// Each recording has rank 2, but together they span 3 directions.
TEST(WidthStudy, SaysWhereRecordingsLeaveHWithoutAnInverse) {
  Matrix x = gaussian(200, 3);
  for (Index i = 0; i < x.rows; ++i) x(i, i % 2) = 0;
  const WidthSweep sweep("group=g widths=8 steps=5",
                         with(as_table(x), "group", [](Index row) { return row % 2; }));
  EXPECT_EQ(sweep.opened.as<WidthStudy>().grid()[0].latents, 2);
  EXPECT_TRUE(std::any_cast<engine::RankTooLow>(sweep.fit().faults.back()).between_trials);
  EXPECT_THAT(sweep.opened.explain(sweep.fit()), HasSubstr("h cannot be inverted"));
  EXPECT_FALSE(sweep.fit().scores.contains("between_gamma"));
}

TEST(WidthStudy, RestartsKeepTheBestAndStartWithTheUsualOne) {
  const WidthSweep sweep(
      "generate=tcl widths=6 samples=300 steps=60 learning_rate=0.01 restarts=1,3", {}, 6);
  std::map<bool, int> improved;
  for (Index k = 0; k < 6; ++k) {
    const auto& one = sweep.results[0][k].scores;
    const auto& three = sweep.results[1][k].scores;
    EXPECT_LE(three.at("test_loss"), one.at("test_loss"));
    ++improved[three.at("test_loss") < one.at("test_loss")];
    EXPECT_EQ(three.at("test_loss") == one.at("test_loss"), three.at("mi") == one.at("mi"));
    EXPECT_EQ(three.at("untrained_mi"), one.at("untrained_mi"));
    EXPECT_TRUE(three.contains("agreement") && !one.contains("agreement"));
  }
  EXPECT_GT(improved[true], 0);
  EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("slightly optimistic")));
  EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("mcc the absolute Spearman")));
  EXPECT_THAT(sweep.findings.notes, Contains(HasSubstr("as stated is vacuous")));
  EXPECT_GT(sweep.opened.study->cost(1), sweep.opened.study->cost(0));
  const auto cpu = kernels::open_cpu();
  EXPECT_GT(sweep.opened.study->footprint(1, *cpu).device_bytes,
            sweep.opened.study->footprint(0, *cpu).device_bytes);
}

TEST(WidthStudy, FillsEveryColumnAndKeepsACurve) {
  const WidthSweep sweep("generate=tcl widths=16 samples=500 steps=1000 restarts=2 activation=tanh",
                         {}, 1);
  const auto& scores = sweep.fit().scores;
  std::vector<std::string> filled;
  filled.reserve(scores.size());
  for (const auto& [name, value] : scores) filled.push_back(name);
  EXPECT_THAT(sweep.opened.study->score_names(), IsSupersetOf(filled));
  EXPECT_THAT(filled, IsSupersetOf({"gamma", "leakage", "log_bound", "r_error", "fastica_mi"}));
  EXPECT_TRUE(sweep.fit().faults.empty());
  EXPECT_FALSE(sweep.findings.curves[0].references.empty());
  const host::Figure& learning = sweep.findings.figures.at(0);
  EXPECT_EQ(learning.panels.at(1).series.at(0).marks.back().y, scores.at("test_loss"));
  double drawn_mcc = 0;
  for (const host::Panel& panel : sweep.findings.figures.at(1).panels) {
    std::vector<engine::Matrix> pair(2, engine::Matrix(800, 1));
    for (Index i = 0; i < 800; ++i) {
      pair[0](i, 0) = panel.series.at(0).marks.at(i).x;
      pair[1](i, 0) = panel.series.at(0).marks.at(i).y;
    }
    drawn_mcc += engine::matched_correlations(pair)(0, 1) / 2;
  }
  EXPECT_NEAR(drawn_mcc, scores.at("mcc"), 0.05);  // on 800 of the 5,000 rows
  EXPECT_EQ(sweep.embedded().size(), 500U);

  const Cells curves = sweep.table("curves");
  EXPECT_THAT(curves.header,
              ElementsAre("width", "samples", "steps", "trial", "step", "train_loss", "test_loss"));
  ASSERT_EQ(curves.rows.size(), 50U);
  EXPECT_EQ(curves.rows[0][4], Cell(Index{20}));
  EXPECT_NEAR(std::get<double>(curves.rows[0][5]), std::log(2), 0.02);
  EXPECT_NEAR(std::get<double>(curves.rows[49][5]), scores.at("train_loss"), 0.03);
  EXPECT_EQ(curves.rows[49][6], Cell(scores.at("test_loss")));
  EXPECT_EQ(std::ranges::count_if(curves.rows, [](const auto& row) { return row[6] != Cell(); }),
            5);
}

TEST(KeptModel, ComputesWhatTheKernelsDo) {
  using enum kernels::Activation;
  const engine::TrialData data = trial_data("generate=mvcl latents=3 samples=300", {});
  const engine::TrialId trial{1, 0};
  for (const kernels::Activation activation : {relu, leaky_relu, tanh}) {
    const engine::TrainingSetup setup{{3, 3, 3, false, 9, 2, activation}, {32, 0.01}, 5};
    const engine::TrainedModel model =
        train_models(*kernels::open_cpu(), setup, {&data, 1}, {&trial, 1}, [](double) {})[0];
    const engine::Encoder h{setup.shape.encoder(), model.weights};
    EXPECT_LT(relative_error(h.apply(data.training.features(), *kernels::open_cpu()).values,
                             model.training.components.values),
              1e-5);
  }
}

TEST(KeptModel, TransformRepeatsTheEmbedding) {
  // Of rank 2, with a constant column.
  Matrix x = product(gaussian(150, 2), gaussian(2, 4));
  for (Index i = 0; i < x.rows; ++i) x(i, 1) = 7;
  for (const std::string scale : {"none", "standard", "robust"}) {
    const WidthSweep sweep("widths=12 steps=20 split=random scale=" + scale, as_table(x));
    EXPECT_EQ(sweep.transformed(as_table(x)), sweep.embedded());
    expect_same_latents(sweep.transformed(as_table(select_rows(x, {{9}})))[0], sweep.embedded()[9]);
    EXPECT_THROW(sweep.transformed(as_table(gaussian(5, 3))), InputError);
    EXPECT_TRUE(sweep.fit().scores.contains("between_probe_converged"));
    // Two trials make one pair, and so one value without an interval.
    EXPECT_GT(sweep.results[0][0].scores.at("agreement"), 0);
    EXPECT_FALSE(sweep.results[0][1].scores.contains("agreement"));
  }
}

TEST(KeptModel, NewRowsTakeTheirRecordingsScaling) {
  const Data table = interleaved();
  const WidthSweep sweep("group=g widths=12 steps=20 scale=standard", table);
  EXPECT_EQ(sweep.transformed(table), sweep.embedded());

  const Matrix x(300, 2, table.values);
  const Data one_row = as_table(select_rows(x, {{5}}));
  expect_same_latents(sweep.transformed(with(one_row, "group", [](Index) { return 2; }))[0],
                      sweep.embedded()[5]);
  EXPECT_THROW(sweep.transformed(one_row), InputError);

  // A whole recording is known by its numbers, and an unknown one's units do not matter.
  std::vector<Index> rows;
  for (Index row = 2; row < 300; row += 3) rows.push_back(row);
  Matrix third = select_rows(x, rows);
  expect_same_latents(sweep.transformed(as_table(third))[1], sweep.embedded()[5]);
  const Row standard = sweep.transformed(as_table(z_scored(third)))[1];
  for (double& value : third.values) value *= 3;
  expect_same_latents(sweep.transformed(as_table(third))[1], standard);
}

TEST(KeptModel, RefusesArraysThatAreNoModel) {
  const Data table = as_table(gaussian(100, 2));
  const WidthSweep sweep("widths=4 steps=2", table, 1);
  for (const auto& [name, array] : sweep.fit().kept) {
    if (name == "curve") continue;
    engine::Arrays kept = sweep.fit().kept;
    const auto transform = [&] { sweep.transform(table, kept); };
    kept[name] = {{3}, std::vector<double>(3, 1)};
    if (name == "features_used") {  // which then says that the rows lack a column
      EXPECT_THROW(transform(), InputError);
    } else {
      EXPECT_THROW(transform(), engine::DamagedModel) << name;
    }
    kept.erase(name);
    EXPECT_THROW(transform(), engine::DamagedModel) << name;
  }
}

TEST(WidthStudy, RepeatsBitForBit) {
  expect_repeatable("width", "generate=tcl latents=3 widths=7 samples=300 steps=30");
  expect_repeatable("width",
                    "generate=mvcl widths=7 samples=99 steps=9 restarts=2 negatives=fixed");
  expect_repeatable("width", "group=g aux=u split=group widths=7 steps=30",
                    with(interleaved(), "aux", [](Index row) { return std::sin(row); }));
  for (const std::string split : {"blocked", "random"}) {
    expect_repeatable("width", "widths=7 steps=30 split=" + split, as_table(gaussian(203, 6), 3));
  }
}

TEST(WidthStudy, MarksDivergedTrialsAsFailed) {
  const Opened opened =
      open_study("width", "generate=tcl widths=16 samples=200 steps=3 learning_rate=1e30,3,0.001");
  for (const Index point : {0, 1}) {
    const engine::Trial result = run_trials(opened, point, 1)[0];
    EXPECT_EQ(result.status, TrialStatus::failed);
    const auto fault = std::any_cast<engine::Diverged>(result.faults.at(0));
    EXPECT_EQ(fault.sign == engine::Diverged::Sign::absurd_loss, point == 1);
    EXPECT_EQ(fault.learning_rate, point == 0 ? 1e30 : 3);
    EXPECT_THAT(opened.explain(result),
                HasSubstr(point == 0 ? "not finite" : "guessing gives 0.693"));
    EXPECT_THAT(opened.explain(result), HasSubstr("--learning-rate"));
    EXPECT_TRUE(result.scores.empty());
  }
  EXPECT_EQ(run_trials(opened, 2, 1)[0].status, TrialStatus::ok);
}

// A random split puts the one huge row among the held-out rows of some trials only. There it lies
// beyond float32, since the scaling never saw it.
TEST(WidthStudy, ATrialFailsAlone) {
  Matrix x = gaussian(100, 2);
  x(50, 0) = 1e60;
  const Opened opened = open_study(
      "width", "widths=8 steps=10 split=random train_rows=50 scale=standard", as_table(x));
  std::map<TrialStatus, int> counts;
  for (const auto& result : run_trials(opened, 0, 16)) {
    ++counts[result.status];
    EXPECT_EQ(result.scores.empty(), result.status == TrialStatus::failed);
  }
  EXPECT_GT(counts[TrialStatus::ok], 0);
  EXPECT_GT(counts[TrialStatus::failed], 0);
}

TEST(WidthStudy, StopsWhenTheCallbackThrows) {
  const Opened opened = open_study("width", "generate=tcl widths=4 steps=1000000000");
  const engine::TrialId trial{1, 0};
  const auto stop = [](double /*done*/) { throw std::range_error("stop"); };
  EXPECT_THROW(opened.study->run(0, {&trial, 1}, *kernels::open_cpu(), stop, nullptr),
               std::range_error);
}

// The mixture itself has an mi of 1.05, and no network's loss can be below 0.549.
TEST(WidthStudy, UnmixesGeneratedSources) {
  const Trials results = run_trials(open_study("width", "generate=tcl widths=16"), 0, 3);
  EXPECT_GT(mean_score(results, "mi"), 1.4);
  EXPECT_GT(best_score(results, "mcc"), 0.95);
  EXPECT_NEAR(mean_score(results, "test_loss"), 0.56, 0.02);
}

class Eeg : public ::testing::Test {
 protected:
  void SetUp() override {
    table_ = shared_table("data/eeg_eye_state.csv", 14);
    if (!table_) GTEST_SKIP() << "shared/data/eeg_eye_state.csv is absent";
  }

  Trials run(const std::string& options, Index trials) const {
    const std::string fixed = "frames=60 latents=5 train_rows=12000 split=random ";
    return run_trials(open_study("width", fixed + options, table_), 0, trials);
  }

 private:
  std::optional<Data> table_;
};

// Always guessing the larger class is wrong for 45% of the rows. Over 40 trials of another seed,
// the linear SVM gained 0.038 on that, with an s.d. of 0.019. So for a mean of ten, a gain of 0.018
// is three standard errors from both that and chance.
TEST_F(Eeg, ComponentsTellOpenEyesFromClosed) {
  const Trials results = run("widths=16 steps=1500", 10);
  EXPECT_LT(mean_score(results, "knn_error"), 0.3);
  EXPECT_NEAR(mean_score(results, "majority_error"), 0.45, 0.01);
  EXPECT_GT(mean_score(results, "majority_error") - mean_score(results, "svm_error"), 0.018);
  EXPECT_LT(mean_score(results, "test_loss"), 0.4);
}

using SlowEeg = Eeg;

TEST_F(SlowEeg, MeetsTheMethodsFigures) {
  const Trials results = run("widths=32", 5);
  EXPECT_LE(mean_score(results, "knn_error"), 0.19);
  EXPECT_LE(mean_score(results, "svm_error"), 0.43);
}

TEST(SlowTcl, MeetsTheMethodsFigures) {
  const Opened opened = open_study("width", "generate=tcl widths=4,32 samples=5000");
  const Trials narrow = run_trials(opened, 0, 5);
  const Trials wide = run_trials(opened, 1, 5);
  EXPECT_GE(mean_score(wide, "mi"), 1.7);
  EXPECT_GE(mean_score(wide, "mi") - mean_score(narrow, "mi"), 0.45);
  EXPECT_GE(best_score(wide, "mcc"), 0.97);
  EXPECT_GE(mean_score(wide, "test_loss"), 0.545);
  EXPECT_LE(mean_score(wide, "test_loss"), 0.570);
}

TEST(SlowMvcl, MeetsTheMethodsFigures) {
  const Opened opened = open_study("width", "generate=mvcl widths=4,32 samples=5000");
  const Trials narrow = run_trials(opened, 0, 5);
  const Trials wide = run_trials(opened, 1, 5);
  EXPECT_GE(mean_score(wide, "mi"), 2.2);
  EXPECT_GE(mean_score(wide, "mi") - mean_score(narrow, "mi"), 1.0);
  EXPECT_GE(best_score(wide, "mcc"), 0.99);
  EXPECT_LE(mean_score(wide, "test_loss"), 0.455);
}

TEST(SlowTcl, AWideNetworkOverfitsFixedNegatives) {
  const Trials results =
      run_trials(open_study("width", "generate=tcl widths=128 samples=1000 negatives=fixed"), 0, 5);
  EXPECT_GE(mean_score(results, "test_loss") - mean_score(results, "train_loss"), 0.10);
}

}  // namespace
}  // namespace latentsweep::testing
