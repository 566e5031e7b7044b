#include "engine/noise/thinning.hpp"

#include <cmath>

namespace latentsweep::engine {
namespace {

// Marsaglia and Tsang (2000), for a shape of at least 1.
double draw_gamma(double shape, RandomStream& random) {
  const double d = shape - 1.0 / 3;
  while (true) {
    const double x = random.normal();
    const double step = x / std::sqrt(9 * d);
    if (step <= -1) continue;
    const double growth = step * (3 + step * (3 + step));  // (1 + step)³ − 1
    if (std::log(random.uniform()) < x * x / 2 + d * (std::log1p(growth) - growth))
      return d * (1 + growth);
  }
}

}  // namespace

Thinner::Thinner(TrialId trial, double depth)
    : random_(trial, Purpose::thinning), depth_(depth), ends_(kMostTabulated + 1) {
  RandomStream keys = random_;
  for (int half = 0; half < 2; ++half)
    key_ = key_ << 32 | static_cast<std::uint64_t>(keys.uniform() * 0x1p32);
  std::array<double, kMostTabulated + 1> at_most = {};
  at_most.fill(1);
  for (Index count = 0; count <= kMostTabulated; ++count) {
    for (Index k = count - 1; k >= 0; --k)
      at_most[k] = std::lerp(at_most[k], k > 0 ? at_most[k - 1] : 0.0, depth);
    for (Index k = 0; k <= kMostTabulated; ++k)
      ends_[count][k] = static_cast<std::uint64_t>(at_most[k] * 0x1p53);
  }
}

// Each count has a uniform number, and is kept if that is under the depth. Their median has a beta
// distribution, and settles half of them (Devroye, 1986, X.4).
Index Thinner::kept_of_many(Index row, Index column, Index count) const {
  constexpr Index kMostDrawnSingly = 16;
  RandomStream random = random_.branch(row).branch(column);
  double share = depth_;
  Index found = 0;
  while (count > kMostDrawnSingly) {
    const Index rank = count / 2 + 1;
    const double below = draw_gamma(rank, random);
    const double median = below / (below + draw_gamma(count + 1 - rank, random));
    if (median < share) {
      found += rank;
      count -= rank;
      share = (share - median) / (1 - median);
    } else {
      count = rank - 1;
      share /= median;
    }
  }
  for (; count > 0; --count) found += random.uniform() < share ? 1 : 0;
  return found;
}

}  // namespace latentsweep::engine
