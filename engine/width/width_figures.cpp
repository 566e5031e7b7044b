#include "engine/width/width_figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/core/trial_sample.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/statistics.hpp"
#include "engine/width/baselines.hpp"
#include "engine/width/kept_model.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::engine {
namespace {

using Results = std::span<const std::vector<TrialResult>>;

constexpr std::size_t kDrawnWidths = 6;
constexpr Index kAveragedCurves = 20;
constexpr Index kDrawnSources = 6;
constexpr Index kMatchedColumns = 64;

Index width_at(const Study& study, Index point) {
  return study.settings(point).get<Index>("widths");
}

void add_curves(const WidthInput& input, Results results, Findings& findings) {
  const auto scored = [&](const std::string& score) {
    return std::ranges::any_of(results, [&](const std::vector<TrialResult>& trials) {
      return std::ranges::any_of(trials,
                                 [&](const TrialResult& t) { return t.scores.contains(score); });
    });
  };
  const auto draw = [&](const std::string& score, const char* title, const char* label,
                        const char* caption) -> Curve& {
    Curve curve{"width",
                score,
                title,
                "Width of the hidden layers",
                label,
                true,
                baseline_references(score),
                caption};
    curve.legend = score == "test_loss" ? "Held-out loss" : "Trained h";
    return findings.curves.emplace_back(std::move(curve));
  };
  const auto show = [&](const char* score, const auto&... texts) -> Curve& {
    findings.headline_scores.emplace_back(score);
    return draw(score, texts...);
  };
  if (input.knows_sources()) {
    show("mi", "Recovery of the sources", "Mutual information (nats)",
         "Between each component and its true source, on held-out rows. Higher is better.");
    show("mcc", "Correlation with the sources", "Mean |Spearman correlation|",
         "It is 1 where each component is a monotone function of its source.");
  }
  if (input.has_test_loss) {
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
  if (input.labelled()) {
    const char* const error = "Held-out error rate";
    const char* const caption = "The labels, predicted from the components. Lower is better.";
    show("knn_error", "Classification by nearest neighbours", error, caption);
    show("svm_error", "Classification by a linear SVM", error, caption);
    draw("logistic_error", "Classification by logistic regression", error, caption);
  }
  show("train_loss", "Training loss", "Logistic loss", "Over all training rows, at the end.");
  if (const std::string& prefix = input.probes.prefix; scored(prefix + "leakage")) {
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
    Curve& bound = draw("log_bound", "The finite-sample bound", "Natural logarithm of the bound",
                        "Lyu and Fu's bound on the cross-derivatives. Above 0 it is vacuous.");
    bound.references = {{"log_bound_empirical", "Mean, with the largest |r| seen"}};
    bound.legend = "As stated";
    bound.heavy_tailed = true;
  }
}

// The grid points that differ from `point` only in their width, the narrowest first.
std::vector<Index> widths_beside(const Study& study, Index point) {
  const std::vector<GridPoint>& grid = study.grid();
  std::vector<Index> points;
  for (Index other = 0; other < std::ssize(grid); ++other) {
    const std::vector<Cell>& axes = grid[other].axes;  // the width is the first
    if (std::equal(axes.begin() + 1, axes.end(), grid[point].axes.begin() + 1)) {
      points.push_back(other);
    }
  }
  std::ranges::sort(points, {}, [&](Index other) { return width_at(study, other); });
  return points;
}

Series mean_curve(const std::map<Index, std::vector<double>>& losses, Index width, Index style) {
  Series series{fmt::format("Width {}", width), Series::Look::line, style};
  for (const auto& [step, values] : losses) {
    const Estimate loss = estimate(values).value_or(Estimate{});
    series.marks.push_back({static_cast<double>(step), loss.mean,
                            loss.spread ? loss.spread->low : NAN,
                            loss.spread ? loss.spread->high : NAN});
  }
  return series;
}

Figure learning_curves(const Study& study, Results results, Index recommended) {
  const std::vector<Index> points = widths_beside(study, recommended);
  Figure figure{"learning_curves", "Learning curves",
                fmt::format("Means of up to {} trials, with their 95% intervals{}. A curve that "
                            "still falls at its end calls for more --steps.",
                            kAveragedCurves,
                            points.size() < results.size() ? ", at the recommended settings" : ""),
                "Step", "Logistic loss"};
  figure.panels = {{"Training batches"}, {"Held-out rows"}};
  Index style = 0;
  for (const Index point : evenly_chosen(points, kDrawnWidths)) {
    std::map<Index, std::vector<double>> training;
    std::map<Index, std::vector<double>> held_out;
    for (const TrialResult* fit : first_fits(std::span(results[point]), kAveragedCurves)) {
      for (const auto& [step, train_loss, test_loss] : kept_curve(fit->arrays())) {
        training[step].push_back(train_loss);
        if (test_loss) held_out[step].push_back(*test_loss);
      }
    }
    if (training.empty()) continue;
    const Index width = width_at(study, point);
    figure.panels[0].series.push_back(mean_curve(training, width, style));
    if (!held_out.empty()) figure.panels[1].series.push_back(mean_curve(held_out, width, style));
    ++style;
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
  const Matrix pairs = matched_correlations(all);
  for (Index i = 0; i < result.rows; ++i) {
    for (Index j = 0; j < columns; ++j) result(i, j) = pairs(i, result.rows + j);
  }
  return result;
}

Figure recovered_sources(const WidthInput& input, const Options& settings, const TrialResult& fit) {
  Figure figure{.name = "sources",
                .title = "Recovered against true sources",
                .caption =
                    "Held-out rows under the recommended fit. A source is recovered where "
                    "its points lie on a thin curve, of any monotone shape. ρ is Spearman's.",
                .x_label = "True source",
                .y_label = "Matched component",
                .shared_axes = false};
  const Observations held_out = input.trial_data(settings, fit.id).held_out;
  if (held_out.sources.rows < 3) return figure;
  const std::vector<Index> rows = drawn_rows(held_out.rows);
  const Matrix sources = select_rows(held_out.sources, rows);
  const Matrix components =
      kept_encoder(fit.arrays())
          .apply(select_rows(held_out.features(), rows), *kernels::open_cpu());
  const Matrix strength = correlations(sources, components);
  // Spare sources get a column of zeros for a partner.
  Matrix gains(strength.rows, std::max(strength.rows, strength.columns));
  for (Index j = 0; j < gains.rows; ++j) std::ranges::copy(strength.row(j), gains.row(j).begin());
  const std::vector<Index> partner = best_assignment(gains);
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

void add_width_figures(const Study& study, const WidthInput& input, Results results,
                       const TrialResult* fit, Findings& findings) {
  add_curves(input, results, findings);
  if (fit == nullptr || !findings.recommended) return;
  const Index point = findings.recommended->point;
  for (Curve& curve : findings.curves) {
    curve.guides.push_back(
        {"Recommended width", static_cast<double>(width_at(study, point)), true});
  }
  findings.figures.push_back(learning_curves(study, results, point));
  if (input.knows_sources()) {
    findings.figures.push_back(recovered_sources(input, study.settings(point), *fit));
  }
}

}  // namespace latentsweep::engine
