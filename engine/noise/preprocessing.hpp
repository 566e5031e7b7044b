// From a user's table to the one that noise is added to: `normalize`, `top_variable`, `scale` and
// centring, in that order. It is fitted once, kept with each model, and replayed on new rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/core/input_checks.hpp"
#include "engine/core/user_generator.hpp"
#include "engine/numerics/arrays.hpp"

namespace latentsweep::engine {

struct Preprocessed {
  CheckedTable table;  // with NaN in the missing cells, and the columns in the order of patterns
  Index distinct_rows = 0;
  Arrays kept;                     // all that `replay_preprocessing` needs beside the options
  std::vector<Index> places = {};  // of its columns, among the features that were read
};

// Both go by the columns' variances, and add to `remarks`. The first settles `--scale auto`.
void resolve_scale(std::span<const double> variances, std::span<const std::string> names,
                   Options& options, std::vector<std::string>& remarks);
void warn_of_dominant_column(std::span<const double> variances, std::span<const std::string> names,
                             std::vector<std::string>& remarks);

// All throw InputError.
Preprocessed preprocess(Table table, Options& options, std::vector<std::string>& remarks);
Preprocessed preprocess_generated(CheckedTable table, const Options& options);
// Keeps constant columns, so that every trial's table has one shape.
Preprocessed preprocess_drawn(Draw draw, const Options& options);
Matrix replay_preprocessing(Table table, const Options& options, const Arrays& kept);

}  // namespace latentsweep::engine
