// The noise study's options: their declarations, their defaults, and their checks against the data.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/noise/preprocessing.hpp"
#include "engine/noise/subset_divergence.hpp"

namespace latentsweep::engine {

std::vector<OptionSpec> noise_options();

struct NoiseInput {
  Options options;    // resolved
  Preprocessed data;  // generated data differs between trials, and this is one example of it
  kernels::ObservedCells cells;
  double scale = 0;                    // the root of the data's mean column variance
  std::vector<std::string> row_names;  // empty for generated data
  std::vector<std::string> remarks;
  std::shared_ptr<const UserGenerator> generator;  // null unless it is the user's

  bool labelled() const { return !data.table.labels.classes.empty(); }
};

// About the most memory that resolving takes beside the table, which may be null. Resolving many
// rows is slow, so what the largest trial is sure to need counts too, and is refused sooner.
Index noise_input_bytes(const Options& options, const Table* data);

// Both throw InputError.
NoiseInput resolve_noise_input(Options options, std::optional<Table> data);
NoiseInput resolve_drawn_noise_input(Options options,
                                     std::shared_ptr<const UserGenerator> generator);

// For the model of one grid point.
SubsetPlan subset_plan(const Options& settings, std::uint64_t seed);

}  // namespace latentsweep::engine
