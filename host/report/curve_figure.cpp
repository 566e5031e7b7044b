#include "host/report/figures.hpp"

#include <fmt/format.h>

#include "host/report/rows.hpp"

namespace latentsweep::host {
namespace {

using Look = Series::Look;

constexpr std::size_t kMostLines = 6;
constexpr std::size_t kMostOverlaid = 3;
constexpr std::size_t kMostMarks = 30;     // of a line
constexpr std::size_t kTrialsAtMark = 50;  // at a mark; more only hide each other
constexpr std::size_t kAllTrials = 2000;   // of a figure

// The grid points that differ only along the curve's axis.
struct CurveLine {
  std::string label;                                   // the values of the other axes that vary
  std::vector<std::pair<double, std::size_t>> points;  // by the value of that axis
};

// Without those that have no score yet.
std::vector<CurveLine> lines_of(const Summary& summary, const Curve& curve) {
  const Grid& grid = summary.study().grid;
  const std::vector<std::string> names = grid.names();
  const std::size_t along = std::ranges::find(names, curve.axis) - names.begin();
  std::vector<CurveLine> lines;
  std::map<std::string, std::size_t> by_label;
  for (Index point = 0; point < grid.size(); ++point) {
    Column x;
    add_cell(x, grid.values(point).at(along));
    if (x.numbers.empty() || !summary.at(point, curve.score)) continue;
    const auto [entry, is_new] =
        by_label.try_emplace(grid.describe(point, {curve.axis}), lines.size());
    if (is_new) lines.push_back({entry->first, {}});
    lines[entry->second].points.emplace_back(x.numbers[0], point);
  }
  for (CurveLine& line : lines) std::ranges::sort(line.points);
  return lines;
}

Series means(const Summary& summary, const ReportCurve& curve, const CurveLine& line,
             std::size_t trials) {
  Series series;
  for (const auto& [x, point] : line.points) {
    std::vector<double> all;
    for (const engine::Trial& trial : summary.study().trials[point]) {
      if (const auto score = trial.score(curve.score)) all.push_back(*score);
    }
    Mark& mark = series.marks.emplace_back(mean_mark(x, all));
    if (all.size() < 2) continue;
    mark.trials.assign(all.begin(), all.begin() + std::min(trials, all.size()));
    if (!curve.heavy_tailed) continue;
    mark.y = engine::quantile(all, 0.5);
    mark.low = engine::quantile(all, 0.25);
    mark.high = engine::quantile(all, 0.75);
  }
  return series;
}

void add_references(const Summary& summary, const ReportCurve& curve, const CurveLine& line,
                    std::vector<Series>& all) {
  const auto is_listed = [&](const std::string& name) {
    return std::ranges::any_of(curve.references,
                               [&](const auto& one) { return one.first == name; });
  };
  const auto is_edge = [&](const std::string& name) {
    return (name.ends_with("_low") || name.ends_with("_high")) &&
           is_listed(name.substr(0, name.rfind('_')));
  };
  const auto value = [&](std::size_t point, const std::string& name) {
    return is_listed(name) ? summary.value(point, name) : NAN;
  };
  Index style = 0;
  for (const auto& [name, legend] : curve.references) {
    if (is_edge(name)) continue;
    if (curve.rivals) {
      Series& rival = all.emplace_back(means(summary, {{curve.axis, name, "", "", ""}}, line, 0));
      rival.label = legend;
      rival.style = ++style;
      rival.faint = true;
      continue;
    }
    Series& series = all.emplace_back(Series{legend, Look::reference, ++style});
    for (const auto& [x, point] : line.points) {
      series.marks.push_back(
          {x, value(point, name), value(point, name + "_low"), value(point, name + "_high")});
    }
  }
  Series rings{curve.flag.second, Look::rings};
  for (std::size_t i = 0; i < line.points.size(); ++i) {
    const Mark& mean = all[0].marks[i];
    if (summary.value(line.points[i].second, curve.flag.first) == 1.0) {
      rings.marks.push_back({mean.x, mean.y});
    }
  }
  all.push_back(std::move(rings));
}

}  // namespace

Figure curve_figure(const Summary& summary, const ReportCurve& curve) {
  Figure figure{.name = curve.file_name(),
                .title = curve.title,
                .caption = curve.caption,
                .x_label = curve.axis_label,
                .y_label = curve.score_label,
                .x_scale = curve.logarithmic_axis ? Scale::logarithmic_at_values : Scale::linear,
                .y_scale = curve.heavy_tailed ? Scale::logarithmic : Scale::linear,
                .guides = curve.guides};
  if (curve.heavy_tailed) figure.caption += " Markers are medians, and bars quartiles.";
  const std::size_t best =
      summary.study().findings.recommended.value_or(engine::TrialPlace{-1}).point;
  const auto is_recommended = [best](const CurveLine& line) {
    return std::ranges::any_of(line.points, [best](const auto& at) { return at.second == best; });
  };
  std::vector<CurveLine> lines = lines_of(summary, curve);
  if (lines.size() > kMostLines) {
    figure.caption += fmt::format(" It shows {} of the {} settings.", kMostLines, lines.size());
    const auto recommended = std::ranges::find_if(lines, is_recommended);
    std::vector<CurveLine> chosen = evenly_chosen(lines, kMostLines);
    if (recommended != lines.end() && std::ranges::none_of(chosen, is_recommended))
      chosen.back() = *recommended;
    lines = std::move(chosen);
  }
  bool thinned = false;
  std::size_t marks = 0;
  std::size_t most_trials = 0;
  for (CurveLine& line : lines) {
    thinned = thinned || line.points.size() > kMostMarks;
    line.points = evenly_chosen(line.points, kMostMarks);
    marks += line.points.size();
    for (const auto& [x, point] : line.points) {
      most_trials = std::max(most_trials, summary.study().trials[point].size());
    }
  }
  if (marks == 0) return figure;
  if (thinned) figure.caption += fmt::format(" It shows {} values of {}.", kMostMarks, curve.axis);
  const std::size_t trials = curve.single_trials ? std::min(kTrialsAtMark, kAllTrials / marks) : 0;
  if (trials > 0 && most_trials > trials) {
    figure.caption +=
        fmt::format(" The single trials are the first {} of each grid point.", trials);
  }

  const bool overlaid = curve.references.empty() && lines.size() <= kMostOverlaid;
  for (const CurveLine& line : lines) {
    if (!overlaid || figure.panels.empty()) figure.panels.push_back({overlaid ? "" : line.label});
    std::vector<Series>& all = figure.panels.back().series;
    Series& series = all.emplace_back(means(summary, curve, line, trials));
    series.style = std::ssize(all) - 1;
    series.label = overlaid ? line.label : curve.references.empty() ? "" : curve.legend;
    if (!overlaid) add_references(summary, curve, line, all);
  }
  if (figure.panels.size() == 1) return figure;
  // A vertical guide marks the recommended point, which lies in one panel alone.
  for (const Guide& guide : figure.guides) {
    const std::size_t panel = std::ranges::find_if(lines, is_recommended) - lines.begin();
    if (!guide.vertical || panel == lines.size()) continue;
    std::vector<Series>& all = figure.panels[panel].series;
    const std::vector<Mark>& along = all[0].marks;
    const auto mark = std::ranges::lower_bound(along, guide.value, {}, &Mark::x);
    if (mark == along.end()) continue;
    const Mark& before = mark == along.begin() ? *mark : *(mark - 1);
    const double share =
        mark->x == guide.value ? 1 : (guide.value - before.x) / (mark->x - before.x);
    all.push_back(
        {guide.label, Look::rings, 0, {{guide.value, std::lerp(before.y, mark->y, share)}}});
  }
  std::erase_if(figure.guides, [](const Guide& guide) { return guide.vertical; });
  return figure;
}

}  // namespace latentsweep::host
