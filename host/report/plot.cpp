#include "host/report/figures.hpp"

#include <fmt/format.h>

#include <set>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using Look = Series::Look;

constexpr std::size_t kLongestLabel = 34;
constexpr double kFaintWeight = 0.6;
constexpr std::string_view kInk = R"(fill="none" stroke="#222")";
constexpr std::string_view kRing = R"(fill="none" stroke="#222" stroke-width="1.3")";

std::string guide_paint(const Guide& guide) {
  return guide.vertical ? R"(stroke="#000" stroke-opacity="0.09" stroke-width="14")"
                        : R"(stroke="#888" stroke-width="1.6")";
}

std::string band_paint(const Style& style) {
  return fmt::format(R"(fill="{}" fill-opacity="0.16")", style.colour);
}

bool is_drawn(const Mark& mark) {
  return std::isfinite(mark.x) && std::isfinite(mark.y);
}

bool has_interval(const Mark& mark) {
  return is_drawn(mark) && std::isfinite(mark.low) && std::isfinite(mark.high);
}

bool is_series_drawn(const Series& series) {
  return std::ranges::any_of(series.marks, is_drawn);
}

// The stretches of marks that pass, so that the others leave gaps.
std::vector<std::span<const Mark>> passing_runs(std::span<const Mark> marks,
                                                bool (*passes)(const Mark&)) {
  std::vector<std::span<const Mark>> found;
  for (auto first = marks.begin();
       (first = std::find_if(first, marks.end(), passes)) != marks.end();) {
    const auto end = std::find_if_not(first, marks.end(), passes);
    found.emplace_back(first, end);
    first = end;
  }
  return found;
}

struct Extent {
  std::vector<double> x;
  std::vector<double> y;
};

// Two trials give an interval that would squash all else, and so does a far outlier on a
// logarithmic axis. They widen the range only so much, and beyond that lie on the panel's edge.
Extent extent_of(std::span<const Panel* const> panels, const Figure& figure) {
  constexpr double kWidestRatio = 1000;
  const bool logarithmic = figure.y_scale == Scale::logarithmic;
  Extent extent;
  std::vector<double> outer;
  for (const Panel* panel : panels) {
    for (const Series& series : panel->series) {
      for (const Mark& mark : series.marks) {
        if (!is_drawn(mark)) continue;
        extent.x.push_back(mark.x);
        extent.y.push_back(mark.y);
        std::ranges::copy(mark.trials, std::back_inserter(logarithmic ? outer : extent.y));
        if (!has_interval(mark)) continue;
        const bool only_spread = series.look == Look::means && mark.trials.empty() && !series.faint;
        std::vector<double>& ends = only_spread ? extent.y : outer;
        ends.insert(ends.end(), {mark.low, mark.high});
      }
    }
  }
  for (const Guide& guide : figure.guides) {
    if (!guide.vertical) extent.y.push_back(guide.value);
  }
  if (logarithmic && std::ranges::min(extent.y) >= 0) {
    constexpr double kRounding = 1e-9;  // of the largest; what is smaller lies on the edge
    const double smallest = kRounding * std::ranges::max(extent.y);
    for (double& value : extent.y) value = std::max(value, smallest);
  }
  const auto [least, most] = std::ranges::minmax(extent.y);
  const double spare = (most - least) / 2;
  double floor = least >= 0 ? std::max(least - spare, 0.0) : least - spare;
  double ceiling = most + spare;
  if (logarithmic && least > 0) {
    floor = least / kWidestRatio;
    ceiling = most * kWidestRatio;
  }
  for (const double value : outer) extent.y.push_back(std::clamp(value, floor, ceiling));
  return extent;
}

// Breaks after commas.
std::vector<std::string> title_lines(const std::string& title, double width) {
  std::vector<std::string> lines;
  for (const std::string& part : title.empty() ? std::vector<std::string>() : split(title, ',')) {
    if (!lines.empty()) lines.back() += ',';
    if (lines.empty() || text_width(lines.back() + part) > width) {
      lines.emplace_back(trimmed(part));
    } else {
      lines.back() += part;
    }
  }
  return lines;
}

class Plot {
 public:
  Plot(const Figure& figure, const Panel& panel, const Extent& extent, double width, double height)
      : figure_(figure),
        panel_(panel),
        title_(title_lines(panel.title, width - 10)),
        drawing_{width, height + kTitleLine * std::max<double>(title_.size() - 1.0, 0)},
        top_(8 + kTitleLine * title_.size()),
        bottom_(drawing_.height - 42),
        vertical_(extent.y, figure.y_scale, bottom_ - top_),
        left_(room_for_labels(vertical_)),
        right_(width - 12),
        horizontal_(extent.x, figure.x_scale, (right_ - left_) * kShareForLabels) {}

  Drawing draw() {
    draw_frame();
    for (const Series& series : panel_.series) {
      if (series.look != Look::means) draw_band(series);
    }
    for (const Series& series : panel_.series) {
      if (series.look == Look::reference) draw_line(series, 0, 1.4);
    }
    Index rank = 0;
    for (const Series& series : panel_.series) {
      if (series.faint) draw_means(series, rank++);
    }
    const bool has_rivals = rank > 0;
    for (const Series& series : panel_.series) {
      const Style style(series.style);
      const std::string faint = style.marker_paint() + R"( opacity="0.8")";
      if (series.look == Look::means && !series.faint)
        draw_means(series, has_rivals ? kInFront : rank++);
      if (series.look == Look::line) draw_marked_line(series);
      if (series.look == Look::points) draw_markers(series.marks, style, 0, 2, faint);
      if (series.look == Look::rings) draw_markers(series.marks, Style(0), 0, 8, kRing);
    }
    return std::move(drawing_);
  }

 private:
  static constexpr Index kInFront = -1;  // the rank of means that have faint rivals
  static constexpr double kTitleLine = 16;
  static constexpr double kShareForLabels = 0.85;  // side by side, they need more room than stacked

  static double room_for_labels(const Axis& axis) {
    double widest = 0;
    for (const Axis::Tick& tick : axis.ticks()) widest = std::max(widest, text_width(tick.label));
    return widest + 26;
  }

  double x_of(double value) const { return left_ + (right_ - left_) * horizontal_.fraction(value); }
  double y_of(double value) const { return bottom_ - (bottom_ - top_) * vertical_.fraction(value); }

  void draw_frame() {
    std::string grid;
    std::string frame =
        move('M', left_, top_) + move('L', left_, bottom_) + move('L', right_, bottom_);
    for (const Axis::Tick& tick : vertical_.ticks()) {
      const double y = y_of(tick.value);
      grid += move('M', left_, y) + move('L', right_, y);
      frame += move('M', left_, y) + "h-3";
      drawing_.text(left_ - 6, y + 4, tick.label, R"(text-anchor="end")");
    }
    double taken = 0;  // by the labels so far
    for (const Axis::Tick& tick : horizontal_.ticks()) {
      const double x = x_of(tick.value);
      const double half = text_width(tick.label) / 2;
      frame += move('M', x, bottom_) + "v4";
      if (x - half < taken || x + half > drawing_.width) continue;
      drawing_.centred_text(x, bottom_ + 17, tick.label);
      taken = x + half + 3;
    }
    if (figure_.shared_axes) drawing_.path(grid, R"(stroke="#e8e8e8")");
    for (const Guide& guide : figure_.guides) {
      const double at = guide.vertical ? x_of(guide.value) : y_of(guide.value);
      drawing_.path(guide.vertical ? move('M', at, top_) + move('L', at, bottom_)
                                   : move('M', left_, at) + move('L', right_, at),
                    guide_paint(guide));
    }
    drawing_.path(frame, kInk);
    const double middle = (left_ + right_) / 2;
    for (std::size_t i = 0; i < title_.size(); ++i) {
      const double x = std::min(middle, drawing_.width - text_width(title_[i]) / 2);
      drawing_.centred_text(x, kTitleLine * (i + 1) - 1, title_[i]);
    }
    drawing_.centred_text(middle, bottom_ + 35, figure_.x_label);
    drawing_.upward_text(12, (top_ + bottom_) / 2, figure_.y_label);
  }

  // A mark without neighbours becomes a short level stretch.
  std::string trace(std::span<const Mark> run, double Mark::*value, bool back, double shift) const {
    std::vector<std::pair<double, double>> points;
    for (const Mark& mark : run) points.emplace_back(x_of(mark.x) + shift, y_of(mark.*value));
    if (const auto [x, y] = points[0]; points.size() == 1) points = {{x - 12, y}, {x + 12, y}};
    if (back) std::ranges::reverse(points);
    std::string moves;
    for (const auto& [x, y] : points) moves += move(moves.empty() && !back ? 'M' : 'L', x, y);
    return moves;
  }

  void draw_band(const Series& series) {
    std::string moves;
    for (const std::span<const Mark> run : passing_runs(series.marks, has_interval)) {
      moves += trace(run, &Mark::low, false, 0) + trace(run, &Mark::high, true, 0) + 'Z';
    }
    drawing_.path(moves, band_paint(Style(series.style)));
  }

  void draw_line(const Series& series, double shift, double width) {
    std::string moves;
    for (const std::span<const Mark> run : passing_runs(series.marks, is_drawn)) {
      if (run.size() > 1 || series.look == Look::reference)
        moves += trace(run, &Mark::y, false, shift);
    }
    drawing_.path(moves, Style(series.style).dashed(width));
  }

  void draw_markers(std::span<const Mark> marks, const Style& style, double shift, double radius,
                    std::string_view paint) {
    std::string moves;
    for (const Mark& mark : marks) {
      if (is_drawn(mark)) moves += style.marker(x_of(mark.x) + shift, y_of(mark.y), radius);
    }
    drawing_.path(moves, paint);
  }

  // Each series has its few markers at other places along the line.
  void draw_marked_line(const Series& series) {
    const Style style(series.style);
    draw_line(series, 0, 1.5);
    const std::size_t stride = std::max<std::size_t>(series.marks.size() / 4, 1);
    std::vector<Mark> marked;
    for (std::size_t i = 2 * series.style % stride; i < series.marks.size(); i += stride) {
      marked.push_back(series.marks[i]);
    }
    draw_markers(marked, style, 0, 3, style.marker_paint());
  }

  void draw_means(const Series& series, Index rank) {
    const Style style(series.style);
    // Series stand a little apart, so that their intervals do not cover each other.
    const double count = std::ranges::count(panel_.series, Look::means, &Series::look);
    const double room = std::min(36.0, (right_ - left_) / (1.5 * series.marks.size())) / count;
    // One in front stays where it is, so that it meets the guides, and its rivals take turns aside.
    const Index turn = (rank / 2 + 1) * (rank % 2 == 0 ? 1 : -1);
    const double steps = rank == kInFront ? 0 : series.faint ? turn / 2.0 : rank - (count - 1) / 2;
    const double shift = std::min(10.0, room) * steps;
    const double weight = rank == kInFront ? 1.5 : series.faint ? kFaintWeight : 1;
    const double scatter = std::min(12.0, room);
    std::string bars;
    std::string trials;
    for (const Mark& mark : series.marks) {
      if (!is_drawn(mark)) continue;
      const double x = x_of(mark.x) + shift;
      for (std::size_t k = 0; k < mark.trials.size(); ++k) {
        const double aside = std::fmod(0.618 * (k + 1), 1.0) - 0.5;
        trials += move('M', x + scatter * aside, y_of(mark.trials[k])) + "h.1";
      }
      if (!has_interval(mark)) continue;
      bars += move('M', x, y_of(mark.low)) + move('L', x, y_of(mark.high));
      for (const double end : {mark.low, mark.high}) {
        const double place = vertical_.fraction(end);
        if (place > 0 && place < 1) bars += move('M', x - 3.5, y_of(end)) + "h7";
      }
    }
    drawing_.path(trials, style.stroke(4) + R"( stroke-linecap="round" opacity="0.45")");
    drawing_.path(bars, style.stroke(1.4 * std::min(weight, 1.0)));
    draw_line(series, shift, 1.8 * weight);
    draw_markers(series.marks, style, shift, series.faint ? 2.5 : 4, style.marker_paint());
  }

  const Figure& figure_;
  const Panel& panel_;
  std::vector<std::string> title_;
  Drawing drawing_;
  double top_;
  double bottom_;
  Axis vertical_;
  double left_;
  double right_;
  Axis horizontal_;
};

Drawing sample_of(const Series& series) {
  const Style style(series.style);
  const bool short_one = series.look == Look::points || series.look == Look::rings;
  Drawing sample{short_one ? 16.0 : 34.0, 16};
  if (!short_one) {
    if (series.look != Look::means && std::ranges::any_of(series.marks, has_interval)) {
      sample.path("M0 2h34v12h-34Z", band_paint(style));
    }
    sample.path("M0 8h34", style.dashed(series.faint                 ? 1.8 * kFaintWeight
                                        : series.look == Look::means ? 1.8
                                                                     : 1.4));
  }
  if (series.look == Look::rings) {
    sample.path(Style(0).marker(8, 8, 7), kRing);
  } else if (series.look != Look::reference) {
    sample.path(style.marker(sample.width / 2, 8, series.faint ? 2.5 : 4), style.marker_paint());
  }
  return sample;
}

std::vector<LegendEntry> legend_of(const Figure& figure) {
  std::vector<LegendEntry> legend;
  std::set<std::pair<std::string, Index>> named;
  for (const Panel& panel : figure.panels) {
    for (const Series& series : panel.series) {
      if (series.label.empty() || !is_series_drawn(series)) continue;
      if (!named.emplace(series.label, series.style).second) continue;
      legend.push_back({sample_of(series), shortened(series.label, kLongestLabel)});
    }
  }
  for (const Guide& guide : figure.guides) {
    Drawing sample{guide.vertical ? 16.0 : 34.0, 16};
    sample.path(guide.vertical ? "M8 0v16" : "M0 8h34", guide_paint(guide));
    legend.push_back({sample, guide.label});
  }
  return legend;
}

}  // namespace

Plots draw_plots(const Figure& figure) {
  std::vector<const Panel*> panels;
  for (const Panel& panel : figure.panels) {
    if (std::ranges::any_of(panel.series, is_series_drawn)) panels.push_back(&panel);
  }
  if (panels.empty()) return {};
  // Each fits a phone, and a paper's column, at nearly its own size.
  const double width = !figure.shared_axes ? 250 : panels.size() == 1 ? 400 : 340;
  const double height = figure.shared_axes ? 290 : 240;
  const Extent shared = extent_of(panels, figure);
  Plots plots{{}, legend_of(figure)};
  for (const Panel* const& panel : panels) {
    const Extent extent = figure.shared_axes ? shared : extent_of({&panel, 1}, figure);
    plots.panels.push_back(Plot(figure, *panel, extent, width, height).draw());
  }
  return plots;
}

}  // namespace latentsweep::host
