// The steps of preprocessing.hpp for a sparse table, which stays sparse through them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/noise/preprocessing.hpp"
#include "engine/numerics/sparse.hpp"

namespace latentsweep::engine {

// A table, and what is done to it after each thinning.
struct Counts {
  std::shared_ptr<const SparseMatrix> x;
  Labels batches = {};
  Normalization normalize = Normalization::none;
  Index columns = 0;  // so many of the most variable are kept
  bool standardise = false;
};

// Of the normalised columns, within the batches. A constant one's is exactly 0.
std::vector<double> column_variances(const Counts& counts);

// So many rows from `first`, normalised, and then with these columns alone.
Matrix normalised_cells(const SparseMatrix& x, Index first, Index count,
                        std::span<const Index> places, Normalization method);

// One thinning of the counts, preprocessed. Its centring stays implicit. A row that lost all its
// counts has no say in it, and is 0.
class CountTable {
 public:
  CountTable(const Counts& counts, double depth, TrialId trial);

  const std::vector<Index>& places() const { return places_; }
  const std::vector<bool>& lost() const { return lost_; }
  Index bytes() const { return x_.bytes(); }
  double median_total() const { return median_total_; }  // of the rows' counts
  Arrays kept() const;                                   // as `Preprocessed::kept`

  Matrix dense() const;
  std::vector<double> row_squares() const;
  Matrix times(const Matrix& axes) const;
  Matrix gram_times(const Matrix& block) const;  // as a `GramProduct`

 private:
  void multiply(const Matrix& block, std::span<double> scores, std::span<double> image) const;

  const Counts& counts_;
  std::vector<Index> places_;
  std::vector<bool> lost_;
  double median_total_ = 0;
  std::vector<double> factors_;
  Matrix unscaled_means_;              // of each batch
  Matrix means_;                       // and then zeros, for the lost rows
  std::vector<std::int32_t> mean_of_;  // each row
  SparseMatrix x_;                     // times the factors, as `means_` is
};

}  // namespace latentsweep::engine
