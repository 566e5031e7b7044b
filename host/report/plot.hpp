// Draws the panels of a figure.
#pragma once

#include <string>
#include <vector>

#include "host/report/figure.hpp"
#include "host/report/svg.hpp"

namespace latentsweep::host {

struct LegendEntry {
  Drawing sample;
  std::string label;
};

struct Plots {
  std::vector<Drawing> panels;
  std::vector<LegendEntry> legend;
};

// Passes over the panels that have no mark.
Plots draw_plots(const Figure& figure);

// Of a panel of shares. Darker is more, and each cell also gives its share in per cent.
Drawing draw_shades(const Figure& figure, const Panel& panel);

}  // namespace latentsweep::host
