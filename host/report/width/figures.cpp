#include <fmt/format.h>

#include "engine/core/grid.hpp"
#include "engine/width/kept_model.hpp"
#include "host/report/width/findings.hpp"

namespace latentsweep::host {
namespace {

using engine::Matrix;

constexpr std::size_t kDrawnWidths = 6;
constexpr Index kAveragedCurves = 20;
constexpr Index kDrawnSources = 6;
constexpr Index kMatchedColumns = 64;

// Empty for a score that has none.
std::vector<std::pair<std::string, std::string>> baseline_references(const std::string& score) {
  constexpr std::array kLegends = {"Raw input", "PCA", "FastICA", "Untrained h"};
  std::vector<std::pair<std::string, std::string>> references;
  if (std::ranges::count(engine::component_scores(true, true), score) == 0) return references;
  for (std::size_t i = 0; i < kLegends.size(); ++i)
    references.emplace_back(engine::kBaselinePrefixes.at(i) + score, kLegends.at(i));
  if (score.ends_with("_error")) references.emplace_back("majority_error", "Majority class");
  return references;
}

void add_width_curves(const WidthReport& report, Findings& findings) {
  const engine::WidthData& data = report.study.data();
  const auto scored = [&](const std::string& score) {
    return std::ranges::any_of(report.results, [&](const std::vector<engine::Trial>& trials) {
      return std::ranges::any_of(trials,
                                 [&](const engine::Trial& t) { return t.scores.contains(score); });
    });
  };
  const auto draw = [&](const std::string& score, const char* title, const char* label,
                        const char* caption) -> ReportCurve& {
    ReportCurve curve{{"width", score, title, "Width of the hidden layers", label, true,
                       baseline_references(score)},
                      caption};
    curve.legend = score == "test_loss" ? "Held-out loss" : "Trained h";
    return findings.curves.emplace_back(std::move(curve));
  };
  const auto show = [&](const char* score, const auto&... texts) -> ReportCurve& {
    findings.headline_scores.emplace_back(score);
    return draw(score, texts...);
  };
  if (data.knows_sources()) {
    show("mi", "Recovery of the sources", "Mutual information (nats)",
         "Between each component and its true source, on held-out rows. Higher is better.");
    show("mcc", "Correlation with the sources", "Mean |Spearman correlation|",
         "It is 1 where each component is a monotone function of its source.");
    draw("mcc_abs", "Correlation with the sources' sizes", "Mean |Spearman correlation|",
         "A folded component counts here too. Far above mcc, it shows that signs were lost.");
  }
  if (report.has_test_loss) {
    show("test_loss", "Held-out loss", "Logistic loss",
         "The width is chosen by this. Guessing gives 0.693, and a training loss far below it "
         "means overfitting.")
        .references = {{"train_loss", "Training loss"}};
  }
  if (scored("agreement")) {
    show("agreement", "Agreement between seeds", "Mean |Spearman correlation|",
         "Between the components of two trials. Near 1, the same ones are found every time.")
        .single_trials = false;
  }
  if (data.labelled()) {
    const char* const error = "Held-out error rate";
    const char* const caption = "The labels, predicted from the components. Lower is better.";
    show("knn_error", "Classification by nearest neighbours", error, caption);
    show("svm_error", "Classification by a linear SVM", error, caption);
    draw("logistic_error", "Classification by logistic regression", error, caption);
  }
  show("train_loss", "Training loss", "Logistic loss", "Over all training rows, at the end.");
  if (const std::string prefix = data.recorded ? "between_" : ""; scored(prefix + "leakage")) {
    const bool between = !prefix.empty();
    draw(prefix + "leakage", "Probe: leakage between components", "Leakage",
         between ? "It is 0 where each component follows just one of another trial's."
                 : "It is 0 where each component follows one source alone.");
    draw(prefix + "gamma", "Probe: cross-derivatives", "Median squared norm of γ",
         between ? "Of the map between two trials' components. It is 0 where they agree, and for "
                   "any linear mix."
                 : "The quantity that the paper bounds. It is 0 for perfect recovery, and for any "
                   "linear mix.")
        .heavy_tailed = true;
  }
  if (scored("log_bound")) {
    ReportCurve& bound =
        draw("log_bound", "The finite-sample bound", "Natural logarithm of the bound",
             "Lyu and Fu's bound on the cross-derivatives. Above 0 it is vacuous.");
    bound.references = {{"log_bound_empirical", "Mean, with the largest |r| seen"}};
    bound.legend = "As stated";
    bound.heavy_tailed = true;
  }
}

// At the grid points that differ from the recommended one only in their width.
Figure learning_curves(const WidthReport& report, Index recommended) {
  const auto lines = engine::lines_along(report.study.grid(), &engine::WidthSettings::width);
  const std::vector<Index>& points = *std::ranges::find_if(
      lines, [&](const auto& line) { return std::ranges::count(line, recommended) > 0; });
  Figure figure{
      "learning_curves", "Learning curves",
      fmt::format("Means of up to {} trials, with their 95% intervals{}. A curve that still falls "
                  "at its end calls for more --steps.",
                  kAveragedCurves, lines.size() > 1 ? ", at the recommended settings" : ""),
      "Step", "Logistic loss"};
  figure.panels = {{"Training batches"}, {"Held-out rows"}};
  for (const Index point : evenly_chosen(points, kDrawnWidths)) {
    std::array<std::map<Index, std::vector<double>>, 2> losses;  // by panel and step
    for (const engine::Trial* fit : engine::first_fits(report.results[point], kAveragedCurves)) {
      for (const auto& [step, train_loss, test_loss] : engine::kept_curve(fit->arrays())) {
        losses[0][step].push_back(train_loss);
        if (test_loss) losses[1][step].push_back(*test_loss);
      }
    }
    const Index style = std::ssize(figure.panels[0].series);
    for (const int panel : {0, 1}) {
      Series series{fmt::format("Width {}", report.width_at(point)), Series::Look::line, style};
      for (const auto& [step, values] : losses.at(panel))
        series.marks.push_back(mean_mark(step, values));
      if (!series.marks.empty()) figure.panels[panel].series.push_back(std::move(series));
    }
  }
  std::erase_if(figure.panels, [](const Panel& panel) { return panel.series.empty(); });
  return figure;
}

// |Spearman's correlation| of each source with each component.
Matrix correlations(const Matrix& sources, const Matrix& components) {
  const Index columns = std::min(components.columns, kMatchedColumns);
  Matrix result(std::min(sources.columns, kMatchedColumns), columns);
  std::vector<Matrix> all;
  all.reserve(result.rows + columns);
  for (Index j = 0; j < result.rows; ++j) all.push_back(select_columns(sources, {&j, 1}));
  for (Index j = 0; j < columns; ++j) all.push_back(select_columns(components, {&j, 1}));
  const Matrix pairs = engine::matched_correlations(all);
  for (Index i = 0; i < result.rows; ++i) {
    for (Index j = 0; j < columns; ++j) result(i, j) = pairs(i, result.rows + j);
  }
  return result;
}

Figure recovered_sources(const WidthReport& report, engine::TrialPlace place) {
  const engine::Trial& fit = place.in(report.results);
  Figure figure{.name = "sources",
                .title = "Recovered against true sources",
                .caption =
                    "Held-out rows under the recommended fit. A source is recovered where "
                    "its points lie on a thin curve, of any monotone shape. ρ is Spearman's.",
                .x_label = "True source",
                .y_label = "Matched component",
                .shared_axes = false};
  const engine::Observations held_out =
      report.study.data().of_trial(report.study.grid()[place.point], fit.id).held_out;
  if (held_out.sources.rows < 3) return figure;
  const std::vector<Index> rows = drawn_rows(held_out.rows);
  const Matrix sources = select_rows(held_out.sources, rows);
  const Matrix components = engine::kept_encoder(fit.arrays())
                                .apply(select_rows(held_out.features(), rows), report.backend);
  const Matrix strength = correlations(sources, components);
  // Spare sources get a column of zeros for a partner.
  Matrix gains(strength.rows, std::max(strength.rows, strength.columns));
  for (Index j = 0; j < gains.rows; ++j) std::ranges::copy(strength.row(j), gains.row(j).begin());
  const std::vector<Index> partner = engine::best_assignment(gains);
  for (Index j = 0; j < strength.rows && std::ssize(figure.panels) < kDrawnSources; ++j) {
    if (partner[j] >= strength.columns) continue;
    Series points{"", Series::Look::points};
    for (Index i = 0; i < sources.rows; ++i) {
      points.marks.push_back({sources(i, j), components(i, partner[j])});
    }
    figure.panels.push_back({fmt::format("Source {}, latent_{}: |ρ| = {:.3f}", j + 1,
                                         partner[j] + 1, strength(j, partner[j])),
                             {std::move(points)}});
  }
  return figure;
}

}  // namespace

void add_width_figures(const WidthReport& report, Findings& findings) {
  add_width_curves(report, findings);
  if (!findings.recommended) return;
  const engine::TrialPlace fit = *findings.recommended;
  const bool advised = report.answer.advice && report.answer.advice->holds();
  for (ReportCurve& curve : findings.curves) {
    curve.guides.push_back({advised ? "Recommended width" : "Width of the embedding",
                            static_cast<double>(report.width_at(fit.point)), true});
  }
  findings.figures.push_back(learning_curves(report, fit.point));
  if (report.study.data().knows_sources())
    findings.figures.push_back(recovered_sources(report, fit));
}

}  // namespace latentsweep::host
