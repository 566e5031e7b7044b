#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/core/grid.hpp"
#include "engine/core/study.hpp"

namespace latentsweep::engine {

// The part of a study that only hands back what was settled when it was created.
class GriddedStudy : public Study {
 public:
  const Options& resolved_options() const final { return options_; }
  std::vector<std::string> remarks() const final { return remarks_; }
  std::vector<std::string> axis_names() const final { return grid_.axis_names; }
  const std::vector<GridPoint>& grid() const final { return grid_.points; }
  const Options& settings(Index point) const final { return grid_.settings.at(point); }

 protected:
  GriddedStudy(Options options, std::vector<std::string> remarks, Grid grid)
      : options_(std::move(options)), remarks_(std::move(remarks)), grid_(std::move(grid)) {}

  const std::vector<Options>& all_settings() const { return grid_.settings; }

 private:
  Options options_;
  std::vector<std::string> remarks_;
  Grid grid_;
};

}  // namespace latentsweep::engine
