#include "host/report/svg.hpp"

#include <fmt/format.h>

#include <array>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// Okabe and Ito's colours, which stay apart under colour blindness, without their pale yellow.
constexpr std::array kColours = {"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                 "#E69F00", "#000000", "#56B4E9"};
constexpr std::array kDashes = {"none", "7 3", "2 3", "9 3 2 3", "13 4", "8 3 1 3 1 3"};
constexpr Index kMarkerShapes = 6;
static_assert(2 * kMarkerShapes == kSeriesStyles);

// The corners of every shape but the circle, for a radius of 1.
const std::vector<std::array<double, 2>> kMarkerCorners[kMarkerShapes - 1] = {
    {{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}},
    {{0, -1.3}, {1.2, 0.9}, {-1.2, 0.9}},
    {{0, -1.35}, {1.1, 0}, {0, 1.35}, {-1.1, 0}},
    {{0, 1.3}, {-1.2, -0.9}, {1.2, -0.9}},
    {{1.3, 0}, {-0.9, 1.2}, {-0.9, -1.2}}};

bool starts_character(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U;
}

}  // namespace

void Drawing::text(double x, double y, std::string_view words, std::string_view attributes) {
  body += fmt::format(R"(<text x="{:.1f}" y="{:.1f}"{}{}>{}</text>)", x, y,
                      attributes.empty() ? "" : " ", attributes, escaped(words));
}

void Drawing::centred_text(double x, double y, std::string_view words,
                           std::string_view attributes) {
  text(x, y, words, fmt::format(R"(text-anchor="middle" {})", attributes));
}

void Drawing::upward_text(double x, double y, std::string_view words, std::string_view anchor) {
  text(-y, x, words, fmt::format(R"svg(text-anchor="{}" transform="rotate(-90)")svg", anchor));
}

void Drawing::path(std::string_view moves, std::string_view attributes) {
  if (!moves.empty()) body += fmt::format("<path d=\"{}\" {}/>\n", moves, attributes);
}

void Drawing::place(double x, double y, const Drawing& part) {
  body += fmt::format("<g transform=\"translate({:.1f} {:.1f})\">{}</g>\n", x, y, part.body);
}

std::string Drawing::element(std::string_view description, std::string_view attributes) const {
  return fmt::format(
      R"(<svg {0} width="{1:.0f}" height="{2:.0f}" viewBox="0 0 {1:.0f} {2:.0f}" {3} )"
      R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222">{4}</svg>)",
      attributes, width, height,
      description.empty() ? R"(aria-hidden="true")"
                          : fmt::format(R"(role="img" aria-label="{}")", escaped(description)),
      body);
}

Style::Style(Index index)
    : colour(index == kSeriesStyles ? "#c4c4c4" : kColours.at(index % kColours.size())),
      dashes(kDashes.at(index % kDashes.size())),
      shape(index % kMarkerShapes),
      hollow(index / kMarkerShapes % 2 == 1) {}

std::string Style::marker(double x, double y, double radius) const {
  if (shape == 0) {
    return move('M', x - radius, y) +
           fmt::format("a{0} {0} 0 1 0 {1} 0a{0} {0} 0 1 0-{1} 0", radius, 2 * radius);
  }
  std::string moves;
  for (const auto& [across, down] : kMarkerCorners[shape - 1]) {
    moves += move(moves.empty() ? 'M' : 'L', x + radius * across, y + radius * down);
  }
  return moves + 'Z';
}

std::string Style::marker_paint() const {
  return hollow ? stroke(1.1) : fmt::format(R"(fill="{}")", colour);
}

std::string Style::stroke(double width) const {
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="{}")", colour, width);
}

std::string Style::dashed(double width) const {
  return fmt::format(R"({} stroke-dasharray="{}")", stroke(width), dashes);
}

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    markup += special ? fmt::format("&#{:d};", c) : std::string(1, c);
  }
  return markup;
}

std::string move(char command, double x, double y) {
  return fmt::format("{}{:.1f} {:.1f}", command, x, y);
}

std::string shortened(std::string_view text, std::size_t most) {
  std::string shown = printable(text);
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (starts_character(shown[i])) starts.push_back(i);
  }
  if (starts.size() <= most) return shown;
  const std::size_t tail = (most - 1) / 2;
  return shown.substr(0, starts[most - 1 - tail]) + "…" +
         shown.substr(starts[starts.size() - tail]);
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char c : text) {
    if (!starts_character(c)) continue;
    const bool ideograph = static_cast<unsigned char>(c) >= 0xE3;
    const bool broad = (c >= 'A' && c <= 'Z') || c == 'm' || c == 'w';
    width += ideograph ? 12.5 : broad ? 10 : 7.2;
  }
  return width;
}

}  // namespace latentsweep::host
