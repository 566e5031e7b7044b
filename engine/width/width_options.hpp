// The width study's options: their declarations, their defaults, and their checks against the data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/width/dataset.hpp"
#include "engine/width/drawn_data.hpp"
#include "engine/width/probing.hpp"
#include "engine/width/training.hpp"

namespace latentsweep::engine {

std::vector<OptionSpec> width_options();

struct WidthInput {
  Options options;              // resolved
  std::optional<Dataset> data;  // absent for generated data
  bool has_test_loss = true;
  ProbePlan probes;
  std::vector<std::string> remarks;
  std::optional<DrawnData> drawn = {};  // where the generator is the user's

  bool labelled() const;
  bool knows_sources() const;
  // h can have an inverse only where it has as many components as its rows have directions.
  bool square() const { return !data || data->rank == options.get<Index>("latents"); }
  bool restarted() const;

  // For a grid point's settings.
  TrainingSetup setup(const Options& settings) const;
  TrialData trial_data(const Options& settings, TrialId trial) const;
};

// About the most memory that resolving takes beside the table, which may be null.
Index width_input_bytes(const Options& options, const Table* data);

// Both throw InputError.
WidthInput resolve_width_input(Options options, std::optional<Table> data);
WidthInput resolve_drawn_width_input(Options options,
                                     std::shared_ptr<const UserGenerator> generator);

}  // namespace latentsweep::engine
