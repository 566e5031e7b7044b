// Draws panels of series.
#pragma once

#include <string>
#include <vector>

#include "engine/core/figure.hpp"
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
Plots draw_plots(const engine::Figure& figure);

}  // namespace latentsweep::host
