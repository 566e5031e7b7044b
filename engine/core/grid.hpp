// Expands the options that are lists into a grid.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/study.hpp"

namespace latentsweep::engine {

// Of a sweep: every trial's scores stay in memory until the end.
constexpr Index kMostTrials = 1'000'000;

struct Axis {
  std::string key;            // of the option
  bool always_shown = false;  // otherwise it is a column only where it has several values
};

struct Grid {
  std::vector<std::string> axis_names;
  std::vector<GridPoint> points;  // the first axis varies slowest
  std::vector<Options> settings;  // for each point: the options, with one value on every axis
};

// About the memory that the grid will take. An axis without a value yet counts as one point. Throws
// InputError past the limit on points.
Index grid_bytes(const Options& options, std::span<const Axis> axes);

// `declared` has the axes' options, and `cost` takes a point's settings. Throws InputError where an
// axis repeats a value.
Grid expand_grid(const Options& options, std::span<const OptionSpec> declared,
                 std::span<const Axis> axes, const std::function<double(const Options&)>& cost);

}  // namespace latentsweep::engine
