// Where the width study's trials get their rows.
#pragma once

#include <functional>
#include <optional>

#include "engine/width/trial_data.hpp"

namespace latentsweep::engine {

// Rows that the caller makes afresh for each trial. Its functions may throw.
struct DrawnData {
  kernels::ContrastiveShape shape;  // without the network's own sizes
  bool labelled = false;
  bool knows_sources = false;
  std::function<FreshRows(TrialId trial, Index rows)> draw = {};
  // For the probes: the sources of rows that the trial drew, and of any rows, which may be NaN.
  std::function<Matrix(TrialId trial, const Matrix& x)> unmix = {};
  std::function<Matrix(TrialId trial, const Matrix& x)> unmix_anywhere = {};
};

// With neither, the settings say what to generate.
struct WidthData {
  std::optional<Dataset> recorded = {};
  std::optional<DrawnData> drawn = {};

  bool labelled() const { return drawn ? drawn->labelled : recorded && recorded->labelled(); }
  bool knows_sources() const {
    return drawn ? drawn->knows_sources : !recorded || recorded->sources.rows > 0;
  }
  // h can have an inverse only where it has as many components as its rows have directions.
  bool square(const WidthSettings& settings) const {
    return !recorded || recorded->rank == settings.latents;
  }

  kernels::ContrastiveShape shape(const WidthSettings& settings) const;
  // Training and held-out ones together.
  Index rows(const WidthSettings& settings) const {
    return recorded ? recorded->x.rows : settings.samples + kGeneratedTestRows;
  }
  TrialData of_trial(const WidthSettings& settings, TrialId trial) const;
};

}  // namespace latentsweep::engine
