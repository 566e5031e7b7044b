// Pieces of SVG, the styles that tell series apart, and a chart's axes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/report/figure.hpp"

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

// A chart's axis: a range that holds the values, and round ticks within it.
// A range that holds the values, and round ticks within it.
class Axis {
 public:
  struct Tick {
    double value = 0;
    std::string label;
  };

  // `values` is not empty. The axis is linear after all where one of them is not positive. Its
  // `pixels` decide how many ticks there are.
  Axis(std::vector<double> values, Scale scale, double pixels);

  // From 0 at the axis' start to 1 at its end. What lies beyond is put at the ends.
  double fraction(double value) const;

  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  double position(double value) const;
  void tick_at_values(const std::vector<double>& sorted);
  void tick_at_powers_of_ten();
  void tick_at_round_numbers();

  bool logarithmic_;
  double zero_ = 0;  // what stands for 0 on a logarithmic axis, if anything
  double pixels_;
  double start_ = 0;
  double end_ = 0;
  std::vector<Tick> ticks_;
};

}  // namespace latentsweep::host
