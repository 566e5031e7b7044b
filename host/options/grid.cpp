#include "host/options/grid.hpp"

#include <fmt/format.h>

#include "host/options/table.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

Grid::Grid(const OptionTable& table, OptionMap options) : options_(std::move(options)) {
  constexpr Index kMostPoints = 100'000;
  for (const Option& option : table) {
    if (option.axis == Option::Axis::none || !options_.has(option)) continue;
    const Index count = std::ssize(options_[option.key]);
    if (count == 1 && option.axis != Option::Axis::always) continue;
    for (Axis& slower : axes_) slower.stride *= count;
    axes_.push_back({option.key, option.column, std::move(options_.extract(option.key).mapped())});
    if ((size_ *= count) <= kMostPoints) continue;
    throw InputError(fmt::format("The lists up to {} make a grid of {} points; the limit is {}.",
                                 flag_name(option.key), size_, kMostPoints),
                     "Give shorter lists, or split the sweep.");
  }
  if (const Index trials = options_.get(&StudySettings::trials); trials > kMostTrials / size_) {
    throw InputError(fmt::format("{} trials at {} grid points pass a sweep's limit of {}.", trials,
                                 size_, fmt::group_digits(kMostTrials)),
                     "Lower --trials, or split the grid between sweeps.");
  }
}

std::vector<std::string> Grid::names() const {
  std::vector<std::string> columns(axes_.size());
  std::ranges::transform(axes_, columns.begin(), &Axis::column);
  return columns;
}

Values Grid::values(Index point) const {
  Values cells;
  for (const Axis& axis : axes_) cells.push_back(axis.at(point));
  return cells;
}

std::string Grid::describe(Index point, const std::vector<std::string>& except) const {
  std::vector<std::string> parts;
  for (const Axis& axis : axes_) {
    if (axis.values.size() == 1 || std::ranges::count(except, axis.column) > 0) continue;
    parts.push_back(axis.column + ' ' + option_text(axis.at(point)));
  }
  return listed(parts);
}

OptionMap Grid::options(Index point) const {
  OptionMap all = options_;
  for (const Axis& axis : axes_) all[axis.key] = {axis.at(point)};
  return all;
}

}  // namespace latentsweep::host
