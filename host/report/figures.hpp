// A study's figures, drawn once for both their files and the page.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "host/report/svg.hpp"
#include "host/report/tables.hpp"

namespace latentsweep::host {

// Draws the panels of a figure.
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

// The means, their 95% intervals and the single trials, beside the curve's references. Its size is
// bounded whatever the grid, and its caption says what that leaves out.
Figure curve_figure(const Summary& summary, const ReportCurve& curve);

struct DrawnFigure : Plots {
  std::string name;
  std::string title;
  std::string caption;
};

// The study must outlive it.
struct DrawnStudy {
  explicit DrawnStudy(const StudyResults& study);

  Summary summary;
  std::vector<DrawnFigure> figures;  // the main one first, and none that is empty
};

// Within the sweep's folder.
std::string figure_path(const std::string& study, const std::string& figure);

// An SVG document: the title, the panels in rows, and the legend.
std::string figure_file(const DrawnFigure& figure);

// For the page, where the panels and the legend wrap to the window.
std::string figure_html(const DrawnFigure& figure, const std::string& study);

// One page that works offline, in under 5 MB: what does not fit is linked. `drawn` has each of the
// studies, and `spec` is the file that repeats the sweep.
std::string report_html(const SweepResults& results, std::span<const DrawnStudy> drawn,
                        const std::filesystem::path& spec);

}  // namespace latentsweep::host
