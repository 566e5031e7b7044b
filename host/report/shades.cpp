#include <fmt/format.h>

#include <algorithm>

#include "host/report/figures.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kLongestName = 17;

double widest_name(const std::vector<std::string>& names) {
  double width = 0;
  for (const std::string& name : names) {
    width = std::max(width, text_width(shortened(name, kLongestName)));
  }
  return width;
}

// From white to a dark blue, so that grey print keeps the order.
std::string shade(double share) {
  const auto mix = [share](double dark) { return std::lround(std::lerp(255, dark, share)); };
  return fmt::format(R"(fill="#{:02x}{:02x}{:02x}" stroke="#ddd")", mix(0), mix(70), mix(130));
}

}  // namespace

Drawing draw_shades(const Figure& figure, const Panel& panel) {
  const auto& [rows, columns, values] = panel.shares;
  const double cell = std::clamp(260.0 / columns.size(), 22.0, 60.0);
  const bool upright =
      std::ranges::count_if(
          columns, [&](const std::string& name) { return text_width(name) > cell - 2; }) > 1 ||
      widest_name(columns) > 1.4 * cell;
  const double left = widest_name(rows) + 28;
  const double top = 24;
  const double middle = left + cell * columns.size() / 2;
  const double bottom = top + cell * rows.size();
  Drawing drawing{std::max(2 * middle - left, middle + text_width(figure.x_label) / 2) + 12,
                  bottom + (upright ? widest_name(columns) : 12) + 32};
  drawing.centred_text(middle, 15, panel.title);
  drawing.centred_text(middle, drawing.height - 7, figure.x_label);
  drawing.upward_text(12, (top + bottom) / 2, figure.y_label);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const double x = left + cell * (j + 0.5);
    const std::string name = shortened(columns[j], kLongestName);
    if (upright) {
      drawing.upward_text(x + 4, bottom + 6, name, "end");
    } else {
      drawing.centred_text(x, bottom + 16, name);
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double y = top + cell * i;
    drawing.text(left - 6, y + cell / 2 + 4, shortened(rows[i], kLongestName),
                 R"(text-anchor="end")");
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const double share = std::clamp(values[i * columns.size() + j], 0.0, 1.0);
      const double x = left + cell * j;
      drawing.path(move('M', x, y) + fmt::format("h{0:.1f}v{0:.1f}h-{0:.1f}Z", cell), shade(share));
      if (share < 0.005) continue;
      drawing.centred_text(x + cell / 2, y + cell / 2 + 4, fmt::format("{:.0f}", 100 * share),
                           share > 0.62 ? R"(font-size="11" fill="#fff")" : R"(font-size="11")");
    }
  }
  return drawing;
}

}  // namespace latentsweep::host
