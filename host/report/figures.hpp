// A study's figures, drawn once for both their files and the page.
#pragma once

#include <string>
#include <vector>

#include "host/report/plot.hpp"
#include "host/report/statistics.hpp"

namespace latentsweep::host {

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

}  // namespace latentsweep::host
