// The rows that one trial of the width study trains on and is scored on.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/width/dataset.hpp"
#include "engine/width/generators.hpp"
#include "kernels/contrastive.hpp"

namespace latentsweep::engine {

inline constexpr Index kGeneratedTestRows = 5000;

// u as the kernels take it.
struct AuxCells {
  std::vector<float> values;
  std::vector<std::int32_t> categories;

  kernels::AuxRows rows() const { return {values, categories}; }
};

struct Observations {
  Index rows = 0;
  // Of the runs of rows that are shuffled together, one for each recording.
  std::vector<Index> ends;
  std::vector<float> x;  // scaled
  Matrix clipped;        // x in its own units, for the baselines
  AuxCells u;
  AuxCells shuffled_u;  // permuted within each recording
  // The loss is over this many of the first rows. The rest have a u that training never saw.
  Index paired_rows = 0;
  std::vector<std::int32_t> classes;  // empty without labels
  Matrix sources;                     // of held-out rows, where they are known

  // For a categorical u: its frequencies in each of those runs.
  std::vector<kernels::CategoryRange> ranges;
  std::vector<float> log_priors;

  kernels::PairSet pairs() const { return {x, u.rows(), shuffled_u.rows(), {ranges, log_priors}}; }
  Matrix features() const { return {rows, std::ssize(x) / rows, {x.begin(), x.end()}}; }
};

struct TrialData {
  Observations training;
  Observations held_out;
  // Parts of the training rows, where a trial chooses among its starts by them. Else they are
  // empty.
  Observations fitted;
  Observations validation;
  std::vector<kernels::PartnerRange> partners;  // of the rows that steps draw; empty for "any row"
  std::vector<Scaling> scalings;                // one for each recording
  std::optional<Mixing> mixing;                 // of generated data
  Matrix unscaled_held_out;                     // where a user's function unmixes them

  const Observations& drawn_from() const { return validation.rows > 0 ? fitted : training; }
};

// Generated rows, before scaling.
struct FreshRows {
  Matrix x;
  Auxiliary u;
  Matrix sources;                     // empty where they are unknown
  std::vector<std::int32_t> classes;  // likewise
};

// Whether any trial holds out rows whose u was also trained on.
bool has_held_out_loss(const Dataset& data);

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
