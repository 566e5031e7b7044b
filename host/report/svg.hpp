// Pieces of SVG, and the styles that tell series apart.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// Markup for a rectangle of this size, in pixels.
struct Drawing {
  double width = 0;
  double height = 0;
  std::string body = {};

  void text(double x, double y, std::string_view words, std::string_view attributes = "");
  void centred_text(double x, double y, std::string_view words, std::string_view attributes = "");
  void upward_text(double x, double y, std::string_view words, std::string_view anchor = "middle");
  void path(std::string_view moves, std::string_view attributes);  // nothing, without moves
  void place(double x, double y, const Drawing& part);

  // The <svg> element. Without a description, screen readers pass over it.
  std::string element(std::string_view description, std::string_view attributes = "") const;
};

// Each has its own pair of shape and filling, so that colour is never needed.
struct Style {
  explicit Style(Index index);

  std::string marker(double x, double y, double radius) const;  // moves for a path
  std::string marker_paint() const;
  std::string stroke(double width) const;  // solid
  std::string dashed(double width) const;

  const char* colour;
  const char* dashes;
  Index shape;
  bool hollow;
};

// Text that stays text in HTML and SVG, between tags or in an attribute.
std::string escaped(std::string_view text);

// "Mx y", or with another command.
std::string move(char command, double x, double y);

// Cut to `most` characters, at least 3. The middle goes, since long names often start alike.
std::string shortened(std::string_view text, std::size_t most);

// An estimate from above, at the usual size of type.
double text_width(std::string_view text);

}  // namespace latentsweep::host
