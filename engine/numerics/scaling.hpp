// A map fitted on training rows, and then applied to any rows.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/numerics/arrays.hpp"

namespace latentsweep::engine {

enum class Scale { none, center, standard, whiten, robust };

// The number of directions in which the rows vary by more than rounding would explain, whatever the
// columns' units and however large a few spikes are.
Index numerical_rank(const Matrix& x);

class Scaling {
 public:
  Scaling(Scale method, const Matrix& training);
  // Subtracts and then multiplies. Either may be empty.
  Scaling(std::vector<double> means, std::vector<double> factors)
      : means_(std::move(means)), factors_(std::move(factors)) {}
  // Reads back what `keep` wrote. Throws DamagedModel unless that is a scaling of so many columns.
  Scaling(const Arrays& kept, const std::string& prefix, Index columns);

  void keep(Arrays& kept, const std::string& prefix) const;

  // Keeps the number of columns. Whitening sends the training rows' null directions to 0.
  Matrix apply(Matrix x) const;
  // The first step alone, which only `robust` has.
  Matrix clip(Matrix x) const;

 private:
  // The steps in their order; one that the method lacks is empty.
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<double> means_;
  std::vector<double> factors_;
  Matrix to_white_;    // columns × rank
  Matrix to_columns_;  // rank × columns
};

}  // namespace latentsweep::engine
