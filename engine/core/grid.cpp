#include "engine/core/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/core/cells.hpp"
#include "engine/core/errors.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kMostPoints = 100'000;
constexpr Index kPointBytes = 4096;  // mostly its copy of the options

Cell as_cell(const OptionValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::get<std::string>(value);
}

void check_values(const std::string& key, const std::vector<OptionValue>& values) {
  if (values.empty()) {
    throw InputError(fmt::format("{} is an empty list.", flag_name(key)),
                     "Give at least one value.");
  }
  std::set<OptionValue> seen;
  for (const OptionValue& value : values) {
    if (seen.insert(value).second) continue;
    throw InputError(fmt::format("{} holds {} twice.", flag_name(key), option_text(value)),
                     "Give each value once; --trials sets how often it is run.");
  }
}

Index count_points(const Options& options, std::span<const Axis> axes) {
  Index count = 1;
  for (const Axis& axis : axes) {
    if (options.has(axis.key)) count *= std::ssize(options.values(axis.key));
    if (count <= kMostPoints) continue;
    throw InputError(fmt::format("The lists up to {} make a grid of {} points; the limit is {}.",
                                 flag_name(axis.key), count, kMostPoints),
                     "Give shorter lists, or split the sweep.");
  }
  // The host checks all studies together, but only once their grids are made.
  if (options.has("trials") &&
      options.get<Index>("trials") > kMostTrials / std::max<Index>(count, 1)) {
    throw InputError(
        fmt::format("{} trials at {} grid points pass a sweep's limit of {}.",
                    options.get<Index>("trials"), count, fmt::group_digits(kMostTrials)),
        "Lower --trials, or split the grid between sweeps.");
  }
  return count;
}

}  // namespace

Index grid_bytes(const Options& options, std::span<const Axis> axes) {
  return kPointBytes * count_points(options, axes);
}

Grid expand_grid(const Options& options, std::span<const OptionSpec> declared,
                 std::span<const Axis> axes, const std::function<double(const Options&)>& cost) {
  Grid grid;
  for (const Axis& axis : axes) {
    const std::vector<OptionValue>& values = options.values(axis.key);
    check_values(axis.key, values);
    if (!axis.always_shown && values.size() == 1) continue;
    const auto option = std::ranges::find(declared, axis.key, &OptionSpec::key);
    grid.axis_names.push_back(option != declared.end() ? option->column_name() : axis.key);
  }
  const Index count = count_points(options, axes);
  Options settings = options;
  for (Index index = 0; index < count; ++index) {
    GridPoint point;
    Index stride = count;
    for (const Axis& axis : axes) {
      const std::vector<OptionValue>& values = options.values(axis.key);
      stride /= std::ssize(values);
      const OptionValue& value = values[index / stride % values.size()];
      settings.set(axis.key, {value});
      if (axis.always_shown || values.size() > 1) point.axes.push_back(as_cell(value));
    }
    point.cost = cost(settings);
    grid.points.push_back(std::move(point));
    grid.settings.push_back(settings);
  }
  return grid;
}

}  // namespace latentsweep::engine
