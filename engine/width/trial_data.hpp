// The rows that one trial of the width study trains on and is scored on.
#pragma once

#include <cstdint>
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
  std::vector<float> x;  // scaled
  Matrix clipped;        // x in its own units, for the baselines
  AuxCells u;
  AuxCells shuffled_u;  // permuted within each recording
  // The loss is over this many of the first rows. The rest have a u that training never saw.
  Index paired_rows = 0;
  std::vector<std::int32_t> classes;  // empty without labels
  Matrix sources;                     // of held-out rows, where they are known

  Matrix features() const { return {rows, std::ssize(x) / rows, {x.begin(), x.end()}}; }
};

struct TrialData {
  Observations training;
  Observations held_out;
  std::vector<kernels::PartnerRange> partners;  // of the training rows; empty for "any row"
  std::vector<Scaling> scalings;                // one for each recording
  std::optional<Mixing> mixing;                 // of generated data
  Matrix unscaled_held_out;                     // where a user's function unmixes them
};

// Generated rows, before scaling.
struct FreshRows {
  Matrix x;
  Auxiliary u;
  Matrix sources;                     // empty where they are unknown
  std::vector<std::int32_t> classes;  // likewise
};

TrialData fresh_data(FreshRows training, FreshRows test, const WidthSettings& settings,
                     TrialId trial);
TrialData recorded_data(const Dataset& data, const WidthSettings& settings, TrialId trial);

// Whether any trial holds out rows whose u was also trained on.
bool has_held_out_loss(const Dataset& data);

}  // namespace latentsweep::engine
