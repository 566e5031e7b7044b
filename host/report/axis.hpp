#pragma once

#include <string>
#include <vector>

#include "host/report/figure.hpp"

namespace latentsweep::host {

// A chart's axis: a range that holds the values, and round ticks within it.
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
  double pixels_;
  double start_ = 0;
  double end_ = 0;
  std::vector<Tick> ticks_;
};

}  // namespace latentsweep::host
