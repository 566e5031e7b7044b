#include "host/report/svg.hpp"

#include <fmt/format.h>

#include <numbers>

namespace latentsweep::host {

Axis::Axis(std::vector<double> values, Scale scale, double pixels)
    : logarithmic_(scale == Scale::logarithmic || scale == Scale::logarithmic_at_values),
      pixels_(pixels) {
  std::sort(values.begin(), values.end());
  constexpr double kLeastRatio = 30;  // to hold two powers of ten, or nearly
  // Among the user's own values, 0 stands where half the least other one would.
  if (scale == Scale::logarithmic_at_values && values.front() == 0 && values.back() > 0)
    zero_ = *std::ranges::upper_bound(values, 0.0) / 2;
  if (values.front() + zero_ <= 0 ||
      (scale == Scale::logarithmic && values.back() < kLeastRatio * values.front())) {
    logarithmic_ = false;
  }
  start_ = position(values.front());
  end_ = position(values.back());

  // A range lost in rounding counts as a single value, which goes in the middle.
  const double size = std::max({std::abs(start_), std::abs(end_), logarithmic_ ? 1.0 : 0.0});
  double margin = 0.07 * (end_ - start_);
  if (end_ - start_ <= 1e-7 * size) margin = size > 0 ? 0.1 * size : 1;
  start_ -= margin;
  end_ += margin;

  if (scale == Scale::at_values || scale == Scale::logarithmic_at_values) {
    tick_at_values(values);
  } else if (logarithmic_) {
    tick_at_powers_of_ten();
  } else {
    tick_at_round_numbers();
  }
}

double Axis::fraction(double value) const {
  if (logarithmic_ && value + zero_ <= 0) return 0;
  return std::clamp((position(value) - start_) / (end_ - start_), 0.0, 1.0);
}

double Axis::position(double value) const {
  return logarithmic_ ? std::log(std::max(value, zero_)) : value;
}

// They are the user's own, such as widths, and so are round already.
void Axis::tick_at_values(const std::vector<double>& sorted) {
  constexpr double kLetterPixels = 7.5;
  for (const double value : sorted) {
    std::string label = fmt::format("{:.10g}", value);
    const double room = kLetterPixels * (label.size() + 1) / pixels_;
    if (ticks_.empty() || fraction(value) - fraction(ticks_.back().value) >= room) {
      ticks_.push_back({value, std::move(label)});
    }
  }
}

void Axis::tick_at_powers_of_ten() {
  const int first = static_cast<int>(std::ceil(start_ / std::numbers::ln10));
  const int last = static_cast<int>(std::floor(end_ / std::numbers::ln10));
  for (int power = first; power <= last; power += 1 + (last - first) / 6) {
    const double value = std::pow(10.0, power);
    ticks_.push_back({value, fmt::format("{:g}", value)});
    if (last - first > 1 || position(3 * value) > end_) continue;
    ticks_.push_back({3 * value, fmt::format("{:g}", 3 * value)});
  }
}

void Axis::tick_at_round_numbers() {
  const int most_ticks = std::clamp(static_cast<int>(pixels_ / 32), 6, 8);
  const double least = (end_ - start_) / most_ticks;
  const double decade = std::pow(10.0, std::floor(std::log10(least)));
  double step = 10 * decade;
  for (const double multiple : {5.0, 2.0, 1.0}) {
    if (multiple * decade >= least) step = multiple * decade;
  }
  for (int i = 0; i <= most_ticks; ++i) {
    const double value = (std::ceil(start_ / step) + i) * step;
    if (value <= end_) ticks_.push_back({value, fmt::format("{:.10g}", value + 0.0)});  // no -0
  }
}

}  // namespace latentsweep::host
