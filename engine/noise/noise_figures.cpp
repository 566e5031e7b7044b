#include "engine/noise/noise_figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/core/cells.hpp"
#include "engine/core/trial_sample.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/noise_trial.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/statistics.hpp"

namespace latentsweep::engine {
namespace {

using Results = std::span<const std::vector<TrialResult>>;

constexpr std::size_t kPicturedCurves = 3;
constexpr std::size_t kPicturedLevels = 12;
constexpr std::size_t kRelevanceLevels = 3;
constexpr Index kRelevanceDimensions = 20;
constexpr Index kRelevanceTrials = 50;
constexpr std::size_t kConfusedClasses = 16;

void add_curves(const NoiseInput& input, const std::string& rate, const std::string& baseline,
                Findings& findings) {
  const auto draw = [&](const std::string& score, const char* title, const char* label,
                        const char* caption) -> Curve& {
    return findings.curves.emplace_back(
        Curve{"sigma", score, title, "Added noise σ", label, false, {}, caption});
  };
  const char* const caption =
      "Where the paper's lower bound can be fitted to two of these levels, it is drawn with its "
      "95% "
      "band. It guarantees nothing.";
  Curve& main = input.labelled()
                    ? draw(rate, "Clustering error", "Share of rows in the wrong cluster", caption)
                    : draw(rate, "Disagreement with the noise-free clustering",
                           "Share of rows that change cluster", caption);
  main.references = {{"bound", "Calibrated bound"},
                     {"bound_low", "Bound, 2.5%"},
                     {"bound_high", "Bound, 97.5%"},
                     {baseline, "PCA baseline"}};
  main.legend = "GPLVM";
  main.flag = {"below_bound", "Violates the bound"};
  if (input.options.has("max_error")) {
    main.guides = {{"--max-error", input.options.get<double>("max_error")}};
  }
  draw("active_dims", "Latent dimensions in use", "Active dimensions",
       "Those whose means vary. Noise drowns the weaker ones.");
  draw("noise_variance", "Noise that the model infers", "Noise variance",
       "The data's own noise and the added noise together.");
  draw("elbo", "Evidence lower bound", "ELBO (nats)",
       "Trials far below the others at their level found a poor optimum.");
  findings.headline_scores = {rate, "bound", baseline, "active_dims"};
}

// The largest classes get a style each, in their own order, and the rest the pale one.
std::vector<Index> class_styles(const Labels& labels) {
  std::vector<Index> sizes(labels.names.size());
  for (const std::int32_t item : labels.classes) ++sizes[item];
  std::vector<Index> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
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
  const std::vector<Index> partner = best_assignment(shared);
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

// A trial has the same data and the same draw of noise at every level.
void add_latent_spaces(const Study& study, const NoiseInput& input, Results results,
                       const RateCurve& curve, const std::string& rate,
                       std::vector<Figure>& figures) {
  const Index rows = input.data.table.x.rows;
  const Index drawn = std::ssize(drawn_rows(rows));
  const bool flat = study.settings(curve.points[0]).get<Index>("latents") == 1;
  const std::string caption = fmt::format(
      "The first trial at each level{}{}{}.", curve.points.size() > kPicturedLevels ? " shown" : "",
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
  by_cluster.caption += input.labelled()
                            ? " Each cluster is drawn as the class that it is matched with."
                            : " Each cluster is drawn as its match in the first panel.";
  Labels classes;
  for (const Index point : evenly_chosen(curve.points, kPicturedLevels)) {
    const std::vector<const TrialResult*> fits = first_fits(std::span(results[point]), 1);
    if (fits.empty()) continue;
    const Arrays kept = fits[0]->arrays();
    const Matrix plane = training_plane(kept);
    const Labels clusters = as_labels(kept_partition(kept));
    if (input.labelled()) classes = trial_labels(input, study.settings(point), fits[0]->id);
    if (classes.names.empty()) classes = clusters;
    const std::string level = fmt::format("σ = {}", study.settings(point).get<double>("sigmas"));
    if (input.labelled()) {
      by_class.panels.push_back(scatter(level, plane, classes, classes, class_styles(classes)));
    }
    by_cluster.panels.push_back(
        scatter(fmt::format("{}: {} {:.3f}", level, rate, fits[0]->scores.at(rate)), plane, classes,
                clusters, cluster_styles(clusters, classes)));
  }
  figures.push_back(std::move(by_class));
  figures.push_back(std::move(by_cluster));
}

std::vector<Index> fitted_points(const RateCurve& curve, Results results) {
  std::vector<Index> points = curve.points;
  std::erase_if(points, [&](Index at) { return first_fits(std::span(results[at]), 1).empty(); });
  return points;
}

Figure relevance(const Study& study, Results results, const RateCurve& curve) {
  Figure figure{"relevance",
                "Relevance of the latent dimensions",
                fmt::format("1/ℓ², relative to the largest, in up to {} trials. If the last is not "
                            "near 0, try more --latents.",
                            kRelevanceTrials),
                "Dimension, the most relevant first",
                "Relevance",
                Scale::at_values};
  Panel& panel = figure.panels.emplace_back();
  for (const Index point : evenly_chosen(fitted_points(curve, results), kRelevanceLevels)) {
    const Options& settings = study.settings(point);
    Series series{fmt::format("σ = {}", settings.get<double>("sigmas")), Series::Look::means,
                  std::ssize(panel.series)};
    const Index latents = std::min(settings.get<Index>("latents"), kRelevanceDimensions);
    for (const std::string& score : relevance_names(latents)) {
      std::vector<double> values;
      for (const TrialResult* fit : first_fits(std::span(results[point]), kRelevanceTrials)) {
        values.push_back(fit->scores.at(score));
      }
      const Estimate found = estimate(values).value_or(Estimate{});
      series.marks.push_back({series.marks.size() + 1.0, found.mean,
                              found.spread ? found.spread->low : NAN,
                              found.spread ? found.spread->high : NAN, std::move(values)});
    }
    panel.series.push_back(std::move(series));
  }
  return figure;
}

// After its axes, a row of the table has the class, where its rows went, their mean number and
// their share.
Shares confusion_at(const CellTable& table, const std::vector<Cell>& axes) {
  const std::size_t first = axes.size();
  std::map<std::pair<std::string, std::string>, double> shares;
  std::map<std::string, double> sizes;
  std::vector<std::string> names;
  for (const std::vector<Cell>& row : table.rows) {
    if (!std::equal(axes.begin(), axes.end(), row.begin())) continue;
    const std::string name = cell_text(row[first]);
    if (!sizes.contains(name)) names.push_back(name);
    sizes[name] += std::get<double>(row[first + 2]);
    shares[{name, cell_text(row[first + 1])}] = std::get<double>(row[first + 3]);
  }
  if (names.size() > kConfusedClasses) {
    std::ranges::stable_sort(names, std::greater(),
                             [&](const std::string& name) { return std::round(sizes[name]); });
    names.resize(kConfusedClasses);
  }
  Matrix values(std::ssize(names), std::ssize(names) + 1);
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.rows; ++j) values(i, j) = shares[{names[i], names[j]}];
    const std::span<double> row = values.row(i);
    row.back() = std::max(1 - std::accumulate(row.begin(), row.end(), 0.0), 0.0);
  }
  Shares result{names, names, values.values};
  std::vector<Index> columns(values.rows);
  std::iota(columns.begin(), columns.end(), 0);
  if (std::ranges::max(select_columns(values, {&values.rows, 1}).values) > 1e-9) {
    result.columns.emplace_back("(other)");
  } else {
    result.values = select_columns(values, columns).values;
  }
  return result;
}

Figure confusion(const Study& study, const NoiseInput& input, Results results,
                 const RateCurve& curve, const CellTable& table) {
  Figure figure{"confusion", "Where each class's rows went",
                fmt::format("Per cent of each row, averaged over trials, at the lowest and the "
                            "highest level. It shows the {} largest classes at most.",
                            kConfusedClasses),
                input.labelled() ? "Class of the cluster" : "Cluster under noise",
                input.labelled() ? "True class" : "Noise-free cluster"};
  for (const Index point : evenly_chosen(fitted_points(curve, results), 2)) {
    figure.panels.push_back({fmt::format("σ = {}", study.settings(point).get<double>("sigmas")),
                             {},
                             confusion_at(table, study.grid()[point].axes)});
  }
  return figure;
}

}  // namespace

std::vector<Index> pictured_points(std::span<const RateCurve> curves) {
  std::vector<Index> points;
  for (const RateCurve& curve : curves.first(std::min(curves.size(), kPicturedCurves))) {
    std::ranges::copy(evenly_chosen(curve.points, kPicturedLevels), std::back_inserter(points));
  }
  return points;
}

void add_noise_figures(const Study& study, const NoiseInput& input, Results results,
                       std::span<const RateCurve> curves, const std::string& rate,
                       const std::string& baseline, Findings& findings) {
  add_curves(input, rate, baseline, findings);
  if (curves.size() > kPicturedCurves) {
    findings.notes.push_back(fmt::format(
        "The latent spaces, the confusion and the relevance are drawn for {} of the {} settings.",
        kPicturedCurves, curves.size()));
  }
  if (!findings.tables.contains("confusion")) return;
  for (std::size_t i = 0; i < std::min(curves.size(), kPicturedCurves); ++i) {
    std::vector<Figure> figures;
    add_latent_spaces(study, input, results, curves[i], rate, figures);
    figures.push_back(confusion(study, input, results, curves[i], findings.tables["confusion"]));
    figures.push_back(relevance(study, results, curves[i]));
    for (Figure& figure : figures) {
      if (i > 0) figure.name += fmt::format("_{}", i + 1);
      if (curves.size() > 1) figure.title += ": w" + curves[i].name.substr(1);  // "With …"
      findings.figures.push_back(std::move(figure));
    }
  }
}

}  // namespace latentsweep::engine
