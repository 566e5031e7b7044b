// Every combination of the values of a study's axes.
#pragma once

#include <string>
#include <vector>

#include "host/options/binding.hpp"

namespace latentsweep::host {

// Of a sweep: every trial's scores stay in memory until the end.
inline constexpr Index kMostTrials = 1'000'000;

class Grid {
 public:
  Grid() = default;
  // An axis without a value yet counts as one point. Throws InputError past the limits.
  Grid(const OptionTable& table, OptionMap options);

  Index size() const { return size_; }

  // Of the axes that the tables show.
  std::vector<std::string> names() const;
  Values values(Index point) const;
  // Those that vary, but for these: "depth 2, steps 100".
  std::string describe(Index point, const std::vector<std::string>& except) const;

  // With the point's one value on every axis.
  OptionMap options(Index point) const;

  template <class Settings>
  std::vector<Settings> settings() const {
    std::vector<Settings> all;
    all.reserve(size_);
    for (Index point = 0; point < size_; ++point) all.push_back(options(point).as<Settings>());
    return all;
  }

 private:
  struct Axis {
    std::string key;
    std::string column;
    Values values;
    Index stride = 1;

    const OptionValue& at(Index point) const { return values[point / stride % values.size()]; }
  };

  OptionMap options_;  // without the axes that are shown
  std::vector<Axis> axes_;
  Index size_ = 1;
};

}  // namespace latentsweep::host
