#include <fmt/format.h>

#include <iterator>

#include "engine/numerics/vectors.hpp"
#include "host/report/noise/findings.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Labels;
using engine::Matrix;

constexpr std::size_t kPicturedCurves = 3;
constexpr std::size_t kPicturedLevels = 12;
constexpr std::size_t kRelevanceLevels = 3;
constexpr Index kRelevanceDimensions = 20;
constexpr Index kRelevanceTrials = 50;
constexpr std::size_t kConfusedClasses = 16;

void add_noise_curves(const NoiseReport& report, Findings& findings) {
  const engine::MethodCurve& chosen = report.answer.chosen();
  const auto draw = [&](const std::string& score, const char* title, const char* label,
                        const char* caption) -> ReportCurve& {
    ReportCurve& curve = findings.curves.emplace_back(
        ReportCurve{{report.axis(), score, title,
                     report.thins() ? "Share of the counts that is kept" : "Added noise σ", label},
                    caption});
    curve.logarithmic_axis = report.thins();
    return curve;
  };
  const char* const label = report.labelled() ? "Share of rows in the wrong cluster"
                                              : "Share of rows that change cluster";
  ReportCurve& main = draw(
      report.rate_of(chosen.method),
      report.labelled() ? "Clustering error" : "Disagreement with the noise-free clustering", label,
      "Every method clusters the same draws of noise. The strongest line gives the answer.");
  main.name = report.study.columns().rate;
  main.legend = method_name(chosen.method);
  main.rivals = true;
  if (report.thins()) findings.headline_scores.emplace_back(engine::kCountsPerRow);
  for (const engine::Method method : all_methods(report.at(0))) {
    findings.headline_scores.push_back(report.rate_of(method));
    if (method != chosen.method)
      main.references.emplace_back(report.rate_of(method), method_name(method));
  }
  if (chosen.budget && (report.at(0).max_error || report.answer.curves.size() == 1))
    main.guides.push_back(
        {fmt::format("Limit, {:.3g}", chosen.budget->limit), chosen.budget->limit});
  if (const double* budget = std::get_if<double>(&findings.answer.at("budget"))) {
    main.guides.push_back({report.thins() ? fmt::format("Budget, {} counts",
                                                        two_digits(report.counts_per_row(*budget)))
                                          : fmt::format("Budget, {:.3g}", *budget),
                           *budget, true});
  }
  if (!report.at(0).fits_gplvm()) return;

  if (report.has_bound()) {
    const engine::Method bounded = all_methods(report.at(0))[report.answer.bounded];
    ReportCurve& bound = draw(report.rate_of(bounded), "The paper's lower bound", label,
                              "Where it can be fitted to two of these levels, it is drawn with its "
                              "95% band. It guarantees nothing.");
    bound.name = "bound";
    bound.references = {{"bound", "Calibrated bound"},
                        {"bound_low", "Bound, 2.5%"},
                        {"bound_high", "Bound, 97.5%"}};
    bound.legend = method_name(bounded);
    bound.flag = {"below_bound", "Violates the bound"};
  }
  draw("active_dims", "Latent dimensions in use", "Active dimensions",
       "Those whose means vary. Noise drowns the weaker ones.");
  draw("noise_variance", "Noise that the model infers", "Noise variance",
       "The data's own noise and the added noise together.");
  draw("elbo", "Evidence lower bound", "ELBO (nats)",
       "Trials far below the others at their level found a poor optimum.");
}

// The largest classes get a style each, in their own order, and the rest the pale one.
std::vector<Index> class_styles(const Labels& labels) {
  std::vector<Index> sizes(labels.names.size());
  for (const std::int32_t item : labels.classes) ++sizes[item];
  std::vector<Index> order = engine::indices_below(std::ssize(sizes));
  std::ranges::stable_sort(order, std::greater(), [&](Index item) { return sizes[item]; });
  order.resize(std::min<std::size_t>(order.size(), kSeriesStyles));
  std::ranges::sort(order);
  std::vector<Index> styles(sizes.size(), kSeriesStyles);
  for (Index style = 0; style < std::ssize(order); ++style) styles[order[style]] = style;
  return styles;
}

// Each cluster takes the style of the class that it is matched with, or else the pale one.
std::vector<Index> cluster_styles(const Labels& clusters, const Labels& classes) {
  const Index count = std::ssize(classes.names);
  Matrix shared(count, std::max(count, std::ssize(clusters.names)));
  for (std::size_t row = 0; row < classes.classes.size(); ++row) {
    ++shared(classes.classes[row], clusters.classes[row]);
  }
  const std::vector<Index> of_class = class_styles(classes);
  const std::vector<Index> partner = engine::best_assignment(shared);
  std::vector<Index> styles(shared.columns, kSeriesStyles);
  for (Index item = 0; item < count; ++item) styles[partner[item]] = of_class[item];
  return styles;
}

// The pale series comes first, so that it lies below the others.
Panel scatter(std::string title, const Matrix& plane, const Labels& classes, const Labels& groups,
              const std::vector<Index>& style_of) {
  Panel panel{std::move(title), {{"All others", Series::Look::points, kSeriesStyles}}};
  const std::vector<Index> styles = class_styles(classes);
  for (std::size_t item = 0; item < styles.size(); ++item) {
    if (styles[item] == kSeriesStyles) continue;
    panel.series.push_back({classes.names[item], Series::Look::points, styles[item]});
  }
  for (const Index row : drawn_rows(plane.rows)) {
    const Index style = style_of[groups.classes[row]];
    panel.series[style == kSeriesStyles ? 0 : style + 1].marks.push_back(
        {plane(row, 0), plane(row, 1)});
  }
  return panel;
}

// A fit with one dimension has the row's number for the second.
Matrix training_plane(const engine::Arrays& kept) {
  const Matrix latents = engine::training_latents(kept);
  Matrix plane(latents.rows, 2);
  for (Index i = 0; i < plane.rows; ++i) {
    plane(i, 0) = latents(i, 0);
    plane(i, 1) = latents.columns > 1 ? latents(i, 1) : static_cast<double>(i + 1);
  }
  return plane;
}

std::string level_name(const NoiseReport& report, Index point) {
  return report.thins() ? report.level_of(point) : fmt::format("σ = {}", report.at(point).sigma);
}

// A trial has the same data and the same draw of noise at every level.
void add_latent_spaces(const NoiseReport& report, const std::vector<Index>& points,
                       std::vector<Figure>& figures) {
  const std::string rate = report.rate_of(report.method());
  const Index rows = report.study.data().rows();
  const Index drawn = std::ssize(drawn_rows(rows));
  const bool flat = report.at(points[0]).latents == 1;
  const std::string caption = fmt::format(
      "The first trial at each level{}{}{}.", points.size() > kPicturedLevels ? " shown" : "",
      flat ? "" : ", in its own two most relevant dimensions",
      drawn < rows ? fmt::format(": {} of the {} rows", drawn, rows) : "");
  Figure by_class{.name = "latent_by_class",
                  .title = "The latent space, by class",
                  .caption = caption,
                  .x_label = "latent_1",
                  .y_label = flat ? "Row" : "latent_2",
                  .shared_axes = false};
  Figure by_cluster = by_class;
  by_cluster.name = "latent_by_cluster";
  by_cluster.title = "The latent space, by cluster";
  by_cluster.caption += report.labelled()
                            ? " Each cluster is drawn as the class that it is matched with."
                            : " Each cluster is drawn as its match in the first panel.";
  Labels classes;
  for (const Index point : evenly_chosen(points, kPicturedLevels)) {
    const std::vector<engine::Trial*> fits = engine::first_fits(report.results[point], 1);
    const engine::Arrays kept = fits[0]->arrays();
    const Matrix plane = training_plane(kept);
    const Labels clusters =
        engine::as_labels(engine::kept_partition(kept, report.at(0), report.method()));
    if (report.labelled()) classes = report.study.data().labels(fits[0]->id);
    if (classes.names.empty()) classes = clusters;
    const std::string level = level_name(report, point);
    if (report.labelled()) {
      by_class.panels.push_back(scatter(level, plane, classes, classes, class_styles(classes)));
    }
    by_cluster.panels.push_back(
        scatter(fmt::format("{}: {} {:.3f}", level, rate, fits[0]->scores.at(rate)), plane, classes,
                clusters, cluster_styles(clusters, classes)));
  }
  figures.push_back(std::move(by_class));
  figures.push_back(std::move(by_cluster));
}

Figure relevance(const NoiseReport& report, const std::vector<Index>& points) {
  Figure figure{"relevance",
                "Relevance of the latent dimensions",
                fmt::format("1/ℓ², relative to the largest, in up to {} trials. If the last is not "
                            "near 0, try more --latents.",
                            kRelevanceTrials),
                "Dimension, the most relevant first",
                "Relevance",
                Scale::at_values};
  Panel& panel = figure.panels.emplace_back();
  for (const Index point : evenly_chosen(points, kRelevanceLevels)) {
    Series series{level_name(report, point), Series::Look::means, std::ssize(panel.series)};
    for (const std::string& score :
         engine::relevance_names(std::min(report.at(point).latents, kRelevanceDimensions))) {
      std::vector<double> values;
      for (const engine::Trial* fit : engine::first_fits(report.results[point], kRelevanceTrials))
        values.push_back(fit->scores.at(score));
      series.marks.emplace_back(mean_mark(series.marks.size() + 1.0, values)).trials = values;
    }
    panel.series.push_back(std::move(series));
  }
  return figure;
}

Shares confusion_at(const engine::NoiseAnswer& answer, Index point) {
  std::vector<engine::ClassOutcome> shown;
  std::ranges::copy_if(answer.outcomes, std::back_inserter(shown),
                       [&](const auto& one) { return one.point == point; });
  if (shown.size() > kConfusedClasses) {
    std::ranges::stable_sort(shown, std::greater(),
                             [](const auto& one) { return std::round(one.rows); });
    shown.resize(kConfusedClasses);
  }
  const Index count = std::ssize(shown);
  Shares shares;
  Matrix values(count, count + 1);  // the last column takes every other class
  for (Index i = 0; i < count; ++i) {
    shares.rows.push_back(answer.classes.names[shown[i].label]);
    for (const auto& [to, mean] : shown[i].assigned) {
      values(i, std::ranges::find(shown, to, &engine::ClassOutcome::label) - shown.begin()) +=
          mean / shown[i].rows;
    }
  }
  shares.columns = shares.rows;
  if (std::ranges::max(select_columns(values, {&count, 1}).values) > 0)
    shares.columns.emplace_back("(other)");
  shares.values = select_columns(values, engine::indices_below(std::ssize(shares.columns))).values;
  return shares;
}

Figure confusion(const NoiseReport& report, const std::vector<Index>& points) {
  Figure figure{"confusion", "Where each class's rows went",
                fmt::format("Per cent of each row, averaged over trials, at the lowest and the "
                            "highest level. It shows the {} largest classes at most.",
                            kConfusedClasses),
                report.labelled() ? "Class of the cluster" : "Cluster under noise",
                report.labelled() ? "True class" : "Noise-free cluster"};
  for (const Index point : evenly_chosen(points, 2)) {
    figure.panels.push_back({level_name(report, point), {}, confusion_at(report.answer, point)});
  }
  return figure;
}

std::vector<Index> with_fits(std::vector<Index> points, engine::Results results) {
  std::erase_if(points, [&](Index at) { return engine::first_fits(results[at], 1).empty(); });
  return points;
}

}  // namespace

std::vector<Index> pictured_points(const engine::NoiseStudy& study, engine::Results results) {
  auto lines = engine::lines_of_levels(study.grid());
  lines.resize(std::min(lines.size(), kPicturedCurves));
  std::vector<Index> points;
  for (const std::vector<Index>& line : lines)
    engine::extend(points, evenly_chosen(with_fits(line, results), kPicturedLevels));
  return points;
}

void add_noise_figures(const NoiseReport& report, Findings& findings) {
  add_noise_curves(report, findings);
  const std::vector<engine::NoiseCurve>& curves = report.answer.curves;
  if (curves.size() > kPicturedCurves) {
    findings.notes.push_back(fmt::format(
        "The latent spaces, the confusion and the relevance are drawn for {} of the {} settings.",
        kPicturedCurves, curves.size()));
  }
  for (std::size_t i = 0; report.answer.fit && i < std::min(curves.size(), kPicturedCurves); ++i) {
    const std::vector<Index> fitted = with_fits(curves[i].methods[0].rates.points, report.results);
    std::vector<Figure> figures;
    if (fitted.empty()) continue;
    add_latent_spaces(report, fitted, figures);
    figures.push_back(confusion(report, fitted));
    if (report.at(0).fits_gplvm()) figures.push_back(relevance(report, fitted));
    for (Figure& figure : figures) {
      if (i > 0) figure.name += fmt::format("_{}", i + 1);
      if (curves.size() > 1) figure.title += ": with " + report.name_of(curves[i]);
      findings.figures.push_back(std::move(figure));
    }
  }
}

}  // namespace latentsweep::host
