// From a user's table to the one that noise is added to: `normalize`, `group`, `top_variable`,
// `scale` and centring, in that order. It is fitted once, kept with each model, and replayed on new
// rows.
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
inline double normalised_count(double count, double total, Normalization method) {
  constexpr double kLibrarySize = 1e4;
  if (method == Normalization::none) return count;
  return std::log1p(method == Normalization::library_log ? count / total * kLibrarySize : count);
}

// The places, ascending, of the `count` columns with the largest variance.
std::vector<Index> most_variable(std::span<const double> variances, Index count);

struct Preprocessed : Observed {
  Index distinct_rows = 0;
  Arrays kept = {};                // all that replaying it needs
  std::vector<Index> places = {};  // of its columns, among the features that were read
};

// `places` gives each column its place among the `features` that were read.
Preprocessed scale_and_centre(Observed table, std::vector<Index> places, Index features,
                              Scale scale);

Arrays kept_preprocessing(const std::vector<Index>& places, Index features, const Scaling& scaling,
                          std::vector<double> centre);

// These throw DamagedModel. `x` has the columns at those places, is normalised, and has its batches
// centred.
double replayed_feature_count(const Arrays& kept);
std::vector<Index> replayed_places(const Arrays& kept);
Matrix replay_scaling(Matrix x, const Arrays& kept);

// Batches, each of which is centred on its own.

// Gathers their means from the observed cells of runs of rows.
class BatchMeans {
 public:
  BatchMeans(Index batches, Index columns) : means_(batches, columns), counts_(batches, columns) {}

  void add(const Matrix& x, std::span<const std::int32_t> batches);
  const Matrix& means() const { return means_; }

 private:
  Matrix means_;
  Matrix counts_;
};

void subtract_batch_means(Matrix& x, std::span<const std::int32_t> batches, const Matrix& means);

void keep_batches(const std::vector<std::string>& names, const Matrix& means, Arrays& kept);
// Empty for a batch that the model was not fitted to.
std::vector<double> kept_batch_mean(const Arrays& kept, const std::string& name);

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
