// From a user's table to the one that noise is added to: `normalize`, `top_variable`, `scale` and
// centring, in that order. It is fitted once, kept with each model, and replayed on new rows.
#pragma once

#include <span>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/noise/settings.hpp"

namespace latentsweep::engine {

// Of the cells that are there.
double observed_total(std::span<const double> row);

// Counts are not negative, and for `library_log` each row's add up to a finite number above 0.
void normalize(Matrix& counts, Normalization method);

// The places, ascending, of the `count` columns with the largest variance.
std::vector<Index> most_variable(const Matrix& x, Index count);

struct Preprocessed : Observed {
  Index distinct_rows = 0;
  Arrays kept = {};                // all that `replay_preprocessing` needs
  std::vector<Index> places = {};  // of its columns, among the features that were read
};

// `places` gives each column its place among the `features` that were read.
Preprocessed scale_and_centre(Observed table, std::vector<Index> places, Index features,
                              Scale scale);

// `x` has every feature, and is normalised already. Both throw DamagedModel.
Matrix replay_preprocessing(const Matrix& x, const Arrays& kept);
double replayed_feature_count(const Arrays& kept);

}  // namespace latentsweep::engine
