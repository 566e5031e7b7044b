// What a presenter asks the report to draw. It says nothing of pixels or colours.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "engine/numerics/metrics.hpp"

namespace latentsweep::host {

// How many series one panel can tell apart, in grey too. One more, of this number, is pale
// and stands for all the rest.
inline constexpr Index kSeriesStyles = 12;

enum class Scale {
  linear,
  logarithmic,
  at_values,              // linear, with ticks at the values, as for ranks
  logarithmic_at_values,  // as for widths
};

// A labelled line across a panel, where that reaches it.
struct Guide {
  std::string label;
  double value = 0;
  bool vertical = false;
};

struct Mark {
  double x = 0;
  double y = NAN;    // NaN leaves a gap
  double low = NAN;  // its interval, if it has one
  double high = NAN;
  std::vector<double> trials = {};
};

struct Series {
  enum class Look {
    means,      // joined markers, with bars for their intervals
    line,       // many marks, with a band
    reference,  // a thin line, with a band
    points,
    rings,  // around marks of another series
  };
  std::string label;  // for the legend; it may be empty
  Look look = Look::means;
  Index style = 0;
  std::vector<Mark> marks = {};
  bool faint = false;  // means that stand behind the others
};

// A table of numbers from 0 to 1, drawn as shades.
struct Shares {
  std::vector<std::string> rows = {};
  std::vector<std::string> columns = {};
  std::vector<double> values = {};  // row by row
};

// It holds series, or else shares.
struct Panel {
  std::string title;
  std::vector<Series> series = {};
  Shares shares = {};
};

struct Figure {
  std::string name;  // of its file
  std::string title;
  std::string caption;
  std::string x_label;
  std::string y_label;
  Scale x_scale = Scale::linear;
  Scale y_scale = Scale::linear;
  bool shared_axes = true;
  std::vector<Panel> panels = {};
  std::vector<Guide> guides = {};
};

// A figure that is made from the summary. NAME_low and NAME_high, listed with NAME among its
// references, are shaded as its band and get no name of their own.
struct ReportCurve : Curve {
  std::string caption = {};  // how to read it
  std::vector<Guide> guides = {};
  std::pair<std::string, std::string> flag = {};  // a summary column of 0 and 1, and what 1 means
  std::string legend = {};                        // what the score is of, beside references
  bool heavy_tailed = false;  // it then gets medians, quartiles and a logarithmic axis
  bool single_trials = true;  // false where a trial's value means nothing alone
  bool rivals = false;        // its references are scores, drawn as fainter means
  std::string name = {};      // of its file, where that is not its score

  const std::string& file_name() const { return name.empty() ? score : name; }
};

// The mean of the values, with its interval.
inline Mark mean_mark(double x, std::span<const double> values) {
  const engine::Estimate found = engine::estimate(values).value_or(engine::Estimate{});
  return {x, found.mean, found.spread ? found.spread->low : NAN,
          found.spread ? found.spread->high : NAN};
}

// At most `most` of the items, evenly spaced, with the first and the last.
template <class T>
std::vector<T> evenly_chosen(const std::vector<T>& items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> chosen;
  chosen.reserve(most);
  for (std::size_t i = 0; i < most; ++i) {
    chosen.push_back(items[i * (items.size() - 1) / std::max<std::size_t>(most - 1, 1)]);
  }
  return chosen;
}

// The rows that a scatter plot shows, in order. Each stretch of rows gives one, from a place that
// moves by the golden ratio, so that classes which take turns are not missed.
inline std::vector<Index> drawn_rows(Index rows) {
  constexpr Index kMost = 800;
  const Index count = std::min(rows, kMost);
  std::vector<Index> chosen(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = i * rows / count;
    const Index end = (i + 1) * rows / count;
    const double place = std::fmod(0.6180339887498949 * static_cast<double>(i), 1.0);
    chosen[i] = first + static_cast<Index>(place * (end - first));
  }
  return chosen;
}

}  // namespace latentsweep::host
