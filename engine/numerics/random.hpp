// Random numbers as a pure function of a trial's identity and of what they are for. The standard
// library's distributions are not used, as their output differs between implementations.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/shared/philox.hpp"

namespace latentsweep::engine {

// All of a trial's random draws follow from this, so trial k sees the same data and the same noise
// at every grid point.
struct TrialId {
  std::uint64_t seed = 0;
  Index trial = 0;  // from 0
};

// Results depend on these numbers: add to them, and change none.
enum class Purpose : std::uint8_t {
  mixing = 1,
  training_data = 2,
  test_data = 3,
  split = 4,
  weights = 5,
  sampling = 6,
  negatives = 7,
  tie_breaking = 8,
  noise = 9,
  inducing_points = 10,
  mixture = 11,
  sketch = 12,
  second_view = 13,
  fastica = 20,
  variability = 21,
  bootstrap = 25,
  placement_starts = 35,
  subsets = 36,
  subset_starts = 37,
  baseline_mixture = 38,
  cluster_count = 39,
  votes = 40,
  segment_scales = 41,
  validation = 42,
  ica_start = 43,
  leiden = 44,
  shuffles = 45,
  thinning = 46,
  fitted_rows = 47,
};

class RandomStream {
 public:
  RandomStream(TrialId trial, Purpose purpose);

  // An independent stream for each index, whatever has been drawn from this one.
  RandomStream branch(Index index) const;
  kernels::PhiloxKey key() const { return key_; }

  double uniform();  // in (0, 1), neither end included
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal();
  double laplace();  // of scale 1
  Index below(Index count);
  std::vector<Index> permutation(Index count);

 private:
  explicit RandomStream(kernels::PhiloxKey key) : key_(key) {}
  std::uint32_t word();

  kernels::PhiloxKey key_;
  std::uint64_t words_drawn_ = 0;
  std::array<std::uint32_t, 4> block_ = {};
  std::optional<double> spare_normal_;
};

}  // namespace latentsweep::engine
