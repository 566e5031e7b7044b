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

// Tables in which NaN marks a missing cell. On a complete table these change no bit.
Index count_missing(std::span<const double> cells);

// A complete table whose columns have the means and variances of their observed cells, so that any
// statistic made of those can be taken from it. Every column needs an observed cell.
Matrix with_observed_moments(Matrix x);

// Fills the missing cells of centred data from its leading `count` principal components.
Matrix imputed(Matrix y, Index count);

Matrix with_zeros_for_missing(Matrix y);

// An order of the columns in which those with the same rows observed are neighbours.
std::vector<Index> order_by_pattern(const Matrix& x);

kernels::ObservedCells observed_cells(const Matrix& x);

}  // namespace latentsweep::engine
