#include "host/report/figures.hpp"

#include <fmt/format.h>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr double kMargin = 8;
constexpr double kTitleHeight = 26;
constexpr double kLegendRow = 20;

void add_drawn(const Figure& figure, std::vector<DrawnFigure>& figures) {
  DrawnFigure drawn{draw_plots(figure), figure.name, figure.title,
                    std::string(trimmed(figure.caption))};
  for (const Panel& panel : figure.panels) {
    if (!panel.shares.values.empty()) drawn.panels.push_back(draw_shades(figure, panel));
  }
  if (!drawn.panels.empty()) figures.push_back(std::move(drawn));
}

std::size_t columns_for(std::size_t panels) {
  return panels == 4 ? 2 : std::min<std::size_t>(panels, 3);
}

// Goes below what the sheet holds, in as many rows as it takes.
void add_legend(const std::vector<LegendEntry>& legend, Drawing& sheet) {
  double x = sheet.width;
  for (const auto& [sample, label] : legend) {
    const double width = sample.width + 6 + text_width(label);
    if (x + width > sheet.width - kMargin) {
      x = 3 * kMargin;
      sheet.height += kLegendRow;
    }
    sheet.place(x, sheet.height - sample.height, sample);
    sheet.text(x + sample.width + 6, sheet.height - 4, label);
    x += width + 12;
    sheet.width = std::max(sheet.width, x - 12);
  }
}

}  // namespace

DrawnStudy::DrawnStudy(const StudyResults& study) : summary(study) {
  // The curves of the headline scores tell the result, and the other figures explain it.
  const Findings& findings = study.findings;
  const auto add_curves = [&](bool headline) {
    for (const ReportCurve& curve : findings.curves) {
      if (headline != (std::ranges::count(findings.headline_scores, curve.score) > 0)) continue;
      add_drawn(curve_figure(summary, curve), figures);
    }
  };
  add_curves(true);
  for (const Figure& figure : findings.figures) add_drawn(figure, figures);
  add_curves(false);
}

std::string figure_path(const std::string& study, const std::string& figure) {
  return fmt::format("{}/figures/{}.svg", study, figure);
}

std::string figure_file(const DrawnFigure& figure) {
  const std::size_t columns = columns_for(figure.panels.size());
  const double width = std::ranges::max(figure.panels, {}, &Drawing::width).width;
  const double height = std::ranges::max(figure.panels, {}, &Drawing::height).height;
  Drawing sheet{std::max(columns * width, 1.2 * text_width(figure.title)) + 2 * kMargin};
  sheet.centred_text(sheet.width / 2, 19, figure.title, R"(font-size="14" font-weight="bold")");
  for (std::size_t i = 0; i < figure.panels.size(); ++i) {
    const std::size_t row = i / columns;
    sheet.place(kMargin + width * (i % columns), kTitleHeight + height * row, figure.panels[i]);
    sheet.height = kTitleHeight + height * (row + 1);
  }
  add_legend(figure.legend, sheet);
  sheet.height += kMargin;
  sheet.body.insert(0,
                    fmt::format(R"(<desc>{}</desc><rect width="100%" height="100%" fill="#fff"/>)",
                                escaped(figure.caption)));
  return sheet.element(figure.title, R"(xmlns="http://www.w3.org/2000/svg")") + '\n';
}

std::string figure_html(const DrawnFigure& figure, const std::string& study) {
  std::string panels;
  double width = 0;
  for (const Drawing& panel : figure.panels) {
    panels += panel.element(figure.title);
    width += panel.width;
  }
  std::string legend;
  for (const auto& [sample, label] : figure.legend) {
    legend += fmt::format("<span>{} {}</span> ", sample.element(""), escaped(label));
  }
  return fmt::format(
      "<figure style=\"width: {:.0f}px\">\n<h4>{}</h4>\n<div class=\"panels\">{}</div>\n"
      "<div class=\"legend\">{}</div>\n<figcaption>{} <a href=\"{}\">SVG</a></figcaption>\n"
      "</figure>\n",
      std::max(width + 2, 300.0), escaped(figure.title), panels, legend, escaped(figure.caption),
      escaped(figure_path(study, figure.name)));
}

}  // namespace latentsweep::host
