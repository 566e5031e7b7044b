// Everything that shows results: statistics, tables, charts, the page and progress.
#include <fstream>
#include <set>

#include "host/cli/console.hpp"
#include "host/report/figures.hpp"
#include "host/report/rows.hpp"
#include "host/report/svg.hpp"
#include "host/report/tables.hpp"
#include "host/text/files.hpp"
#include "tests/host/made_up_results.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using engine::TrialStatus;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

engine::Trial trial(Index number, double loss) {
  return {.scores = {{"loss", loss}}, .id = {9, number}, .device = "cpu", .seconds = 0.5};
}

// Four grid points: with three trials, with one, with one that worked and one that failed, and with
// none yet.
StudyResults study() {
  const engine::Trial failed{TrialStatus::failed, {}, {}, {}, {9, 1}, "=1+1, \"<b>\"", "cpu", 0.25};
  const Curve curve{"size", "loss", "Loss & size", "Size", "The loss", true};
  return {.name = "demo",
          .description = "A demonstration",
          .remarks = {Remark{"Left out <script>x</script>"}},
          .grid = grid_of({{"size", {4, 8}}, {"rate", {0.1, 0.2}}}),
          .score_names = {"loss", "absent"},
          .trials = {{trial(0, 1), trial(1, 2), trial(2, 6)},
                     {trial(0, -1)},
                     {trial(0, 0.1 + 0.2), failed},
                     {}},
          .findings = {
              .notes = {"A note."}, .headline_scores = {"loss"}, .curves = {ReportCurve{curve}}}};
}

SweepResults demo_sweep(Index finished = 6) {
  return {{study()}, "Device: cpu.", 6, finished};
}

Index occurrences(const std::string& text, const std::string& part) {
  Index count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Tables, TrialsComeInGridOrderWithExactNumbersAndInertText) {
  EXPECT_EQ(csv_of(trials_table(study())),
            "id,trial,seed,status,message,device,seconds,size,rate,loss,absent\n"
            "demo_4_0.1_t0,0,9,ok,,cpu,0.5,4,0.1,1,\n"
            "demo_4_0.1_t1,1,9,ok,,cpu,0.5,4,0.1,2,\n"
            "demo_4_0.1_t2,2,9,ok,,cpu,0.5,4,0.1,6,\n"
            "demo_4_0.2_t0,0,9,ok,,cpu,0.5,4,0.2,-1,\n"
            "demo_8_0.1_t0,0,9,ok,,cpu,0.5,8,0.1,0.30000000000000004,\n"
            "demo_8_0.1_t1,1,9,failed,\"'=1+1, \"\"<b>\"\"\",cpu,0.25,8,0.1,,\n");
}

TEST(Tables, GuardedTextComesBackAsItWasGiven) {
  const testing::TemporaryFolder root;
  testing::check_property(1000, [&] {
    const std::vector<std::string> pieces = {"'",  "=", "-",  "1",  ";",  ",",
                                             "\"", " ", "\t", "\r", "\n", "a"};
    std::string text;
    for (Index left = testing::draw_up_to(6); left > 0; --left) text += *rc::gen::elementOf(pieces);
    const std::string csv = csv_of(Table{{Column{"name", {}, {text}}, Column{"x", {1.5}}}});
    RC_ASSERT(testing::csv_records(csv).at(0).at("x") == "1.5");
    std::ofstream(root / "table.csv") << csv;
    RC_ASSERT(migrate_csv_table(root / "table.csv")["name"].texts == std::vector{text});
  });
}

TEST(Tables, TheSummaryHasStudentsInterval) {
  const std::vector<testing::Record> rows = testing::csv_records(csv_of(summary_table(study())));
  ASSERT_EQ(rows.size(), 4);
  // With two degrees of freedom the quantile is (2p − 1) / √(2p(1 − p)).
  const double margin = 0.95 / std::sqrt(2 * 0.975 * 0.025) * std::sqrt(7.0 / 3);
  EXPECT_EQ(rows[0].at("loss_mean"), "3");
  EXPECT_NEAR(std::stod(rows[0].at("loss_sd")), std::sqrt(7.0), 1e-12);
  EXPECT_NEAR(std::stod(rows[0].at("loss_low")), 3 - margin, 1e-12);
  EXPECT_NEAR(std::stod(rows[0].at("loss_high")), 3 + margin, 1e-12);
  EXPECT_EQ(rows[2].at("trials"), "2");
  EXPECT_EQ(rows[2].at("failed"), "1");
  EXPECT_EQ(rows[2].at("loss_mean"), "0.30000000000000004");
  EXPECT_EQ(rows[2].at("loss_sd") + rows[2].at("loss_low") + rows[2].at("absent_mean"), "");
}

TEST(Tables, EqualValuesHaveNoSpread) {
  const auto found = engine::estimate(std::vector(3, 0.1)).value_or(engine::Estimate{});
  EXPECT_EQ(found.mean, 0.1);
  EXPECT_EQ(found.spread.value_or(engine::Estimate::Spread{1}).sd, 0);
}

TEST(Tables, TheTerminalGetsAlignedColumns) {
  EXPECT_EQ(aligned(readable_summary(study(), {"loss", "absent"})),
            "  size  rate  trials  failed     loss\n"
            "     4   0.1       3       0  3 ± 6.6\n"
            "     4   0.2       1       0       -1\n"
            "     8   0.1       2       1      0.3\n"
            "     8   0.2       0       0\n");
  StudyResults remarked = study();
  for (engine::Trial& one : remarked.trials[0]) one.message = "Odd.";
  EXPECT_THAT(trials_with(TrialStatus::ok, remarked, 1),
              ElementsAre("demo_4_0.1_t0: Odd.", "and 2 more trials in demo/trials.csv"));
}

TEST(Chart, AnAxisHoldsItsValuesAndHasDistinctTicks) {
  testing::check_property(300, [] {
    const int exponent = *rc::gen::inRange(-200, 200);
    const double first = std::ldexp(*rc::gen::inRange(-1000, 1000), exponent);
    const double width = std::ldexp(*rc::gen::inRange(0, 9), exponent - *rc::gen::inRange(0, 60));
    const Axis axis({first, first + width}, static_cast<Scale>(*rc::gen::inRange(0, 4)), 300);
    RC_ASSERT(axis.fraction(first) > 0 && axis.fraction(first + width) < 1);
    RC_ASSERT(!axis.ticks().empty());
    std::string previous;
    for (const Axis::Tick& tick : axis.ticks()) {
      RC_ASSERT(std::abs(axis.fraction(tick.value) - 0.5) < 0.501 && tick.label != previous);
      previous = tick.label;
    }
  });
}

TEST(Chart, ShadesABandAndLeavesGapsAtEmptyCells) {
  StudyResults results = study();
  results.grid = grid_of({{"size", whole_numbers(1, 5)}, {"rate", {0.1, 0.2}}});
  results.trials.clear();
  Table& columns = results.findings.summary_columns =
      table_with({"limit", "limit_low", "limit_high"});
  for (Index size = 1; size <= 5; ++size) {
    for (const double rate : {0.1, 0.2}) {
      results.trials.push_back({trial(0, size + rate)});
      add_row(columns,
              size == 3 ? Values(3, double{NAN}) : Values{size - rate, size - 1.0, size + 0.0});
    }
  }
  ReportCurve curve = results.findings.curves[0];
  curve.references = {{"limit", "The limit"}, {"limit_low", "Edge"}, {"limit_high", "Edge"}};
  const Figure figure = curve_figure(results, curve);
  ASSERT_EQ(figure.panels.size(), 2);
  EXPECT_EQ(figure.panels[1].title, "rate 0.2");
  const Series& limit = figure.panels[1].series.at(1);
  EXPECT_THAT((std::array{limit.marks.at(1).y, limit.marks[1].low, limit.marks[1].high}),
              ElementsAre(1.8, 1, 2));
  const Plots plots = draw_plots(figure);
  ASSERT_EQ(plots.legend.size(), 1);
  EXPECT_EQ(plots.legend[0].label, "The limit");
  const std::string& svg = plots.panels.at(0).body;
  for (const char* paint : {"fill-opacity", R"(stroke-dasharray="7 3")"}) {
    const std::size_t end = svg.find(paint);
    const std::size_t start = svg.rfind("<path", end);
    EXPECT_EQ(occurrences(svg.substr(start, end - start), "M"), 2) << paint;
  }
}

TEST(Chart, HasALineForEachOtherSettingAndADotForEachTrial) {
  const StudyResults results = study();
  const Figure figure = curve_figure(results, results.findings.curves[0]);
  const Mark& mark = figure.panels.at(0).series.at(0).marks.at(0);
  EXPECT_THAT(mark.trials, ElementsAre(1, 2, 6));
  EXPECT_EQ(mark.y, 3);
  const std::string svg = figure_file(DrawnStudy(results).figures.at(0));
  EXPECT_EQ(occurrences(svg, "h.1"), 3);  // a lone trial is its mean
  for (const char* label : {">rate 0.1<", ">rate 0.2<", ">Size<", ">The loss<", ">8<"}) {
    EXPECT_THAT(svg, HasSubstr(label));
  }
  EXPECT_THAT(svg, Not(HasSubstr("nan")));
  EXPECT_TRUE(curve_figure(results, ReportCurve{{"size", "absent", "", "", ""}}).panels.empty());
}

TEST(Chart, RingsWhatIsFlaggedAndTakesMediansOfHeavyTails) {
  StudyResults results = study();
  results.findings.summary_columns = {{Column{"odd", {0, NAN, 1, NAN}}}};
  ReportCurve curve = results.findings.curves[0];
  curve.references = {{"absent", ""}};
  curve.flag = {"odd", "Odd"};
  curve.heavy_tailed = true;
  const std::vector<Series> series = curve_figure(results, curve).panels.at(0).series;
  EXPECT_EQ(series.front().marks.at(0).y, 2);
  ASSERT_EQ(series.back().marks.size(), 1);
  EXPECT_EQ(series.back().marks[0].x, 8);
}

TEST(Chart, TheRecommendedSettingIsAlwaysDrawnAndRinged) {
  StudyResults results = study();
  results.grid = grid_of({{"size", {4}}, {"rate", whole_numbers(0, 19)}});
  results.trials.assign(20, {trial(0, 1)});
  results.findings.recommended = {1, 0};
  ReportCurve curve = results.findings.curves[0];
  curve.guides = {{"Best", 4, true}};
  const Figure figure = curve_figure(results, curve);
  EXPECT_TRUE(figure.guides.empty());
  for (const Panel& panel : figure.panels) {
    EXPECT_EQ(panel.series.back().label == "Best", panel.title == "rate 1");
  }
  EXPECT_EQ(figure.panels.back().title, "rate 1");
  EXPECT_EQ(shortened("αβγδεζηθ", 5), "αβ…ηθ");
}

TEST(Chart, NoTwoStylesNeedColourToDiffer) {
  std::set<std::pair<std::string, bool>> markers;
  for (Index i = 0; i < kSeriesStyles; ++i) {
    markers.emplace(Style(i).marker(0, 0, 4), Style(i).hollow);
  }
  EXPECT_EQ(markers.size(), kSeriesStyles);
}

std::string page(const SweepResults& results, const char* spec) {
  return report_html(results, std::array{DrawnStudy(results.studies[0])}, spec);
}

TEST(Page, IsCompleteOfflineAndInert) {
  const std::string html = page(demo_sweep(), "/my runs/spec.toml");
  for (const char* part : {"<svg", "3 ± 6.6", "A note.", "demo_8_0.1_t1: =1+1", "Device: cpu.",
                           "latentsweep run &#39;/my runs/spec.toml&#39; --out"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  for (const char* part : {"<script", "<b>", "Loss & size", "://", "unfinished"}) {
    EXPECT_THAT(html, Not(HasSubstr(part)));
  }
  EXPECT_THAT(page(demo_sweep(4), "spec.toml"), HasSubstr("unfinished, with 4 of 6 trials"));
}

TEST(ProgressDisplay, DrawsABarOnATerminal) {
  ProgressDisplay display(true);
  EXPECT_EQ(display.update({0.25, 3, 12}, 30),
            "\r\x1b[K[#####               ]  25%, 3 of 12 trials, about 1 min 30 s left");
  EXPECT_EQ(display.update({0.26, 3, 12}, 30.01), "");
}

TEST(ProgressDisplay, KeepsALogShortAndPlain) {
  ProgressDisplay display(false);
  std::string log;
  for (int second = 0; second < 7200; ++second)
    log += display.update({second / 7200.0, 0, 1}, second);
  log += display.finish();
  EXPECT_THAT(log, ::testing::StartsWith("  0%, 0 of 1 trial, about 1 h 59 min left\n"));
  EXPECT_THAT(occurrences(log, "\n"), ::testing::AllOf(::testing::Gt(12), ::testing::Lt(30)));
  EXPECT_EQ(log.find_first_of("\r\x1b"), std::string::npos);
}

}  // namespace
}  // namespace latentsweep::host
