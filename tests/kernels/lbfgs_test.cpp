// The L-BFGS step against problems whose minimum is known.
#include <functional>
#include <numeric>

#include "kernels/shared/lbfgs_step.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;
using Objective = std::function<double(const double* x, double* gradient)>;

struct SerialOps {
  Index size;
  double dot(const double* a, const double* b) const {
    return std::inner_product(a, a + size, b, 0.0);
  }
  void combine(double* out, double alpha, const double* a, double beta, const double* b) const {
    for (Index i = 0; i < size; ++i) out[i] = alpha * a[i] + beta * b[i];
  }
};

// Leaves the minimiser in `x`.
LbfgsState minimise(const Objective& objective, std::vector<double>& x, LbfgsLimit limit) {
  SerialOps ops{std::ssize(x)};
  std::vector<double> storage(LbfgsVectors::count() * ops.size);
  const LbfgsVectors vectors{storage.data(), ops.size};
  std::copy(x.begin(), x.end(), vectors.point());
  std::copy(x.begin(), x.end(), vectors.trial());
  LbfgsState state;
  while (state.status == LbfgsStatus::running) {
    const double value = objective(vectors.trial(), vectors.trial_gradient());
    lbfgs_step(state, vectors, ops, value, limit);
  }
  x.assign(vectors.point(), vectors.point() + ops.size);
  return state;
}

double rosenbrock(const double* x, double* gradient) {
  const double valley = x[1] - x[0] * x[0];
  gradient[0] = -400 * x[0] * valley - 2 * (1 - x[0]);
  gradient[1] = 200 * valley;
  return 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
}

TEST(Lbfgs, FindsTheEndOfRosenbrocksValley) {
  std::vector<double> x{-1.2, 1};
  const LbfgsState state = minimise(rosenbrock, x, 200);
  EXPECT_EQ(state.status, LbfgsStatus::converged);
  EXPECT_LT(relative_error(x, std::vector{1.0, 1.0}), 1e-6);
}

TEST(Lbfgs, ReportsWhatTheLastIterationsGained) {
  std::vector<double> x{-1.2, 1};
  std::vector<double> earlier = x;
  const LbfgsState state = minimise(rosenbrock, x, 20);
  EXPECT_EQ(state.status, LbfgsStatus::iteration_limit);
  EXPECT_GT(state.late_gain, 0);
  EXPECT_DOUBLE_EQ(state.late_gain, minimise(rosenbrock, earlier, 19).value - state.value);
}

TEST(Lbfgs, GoesOnWhileAWindowGainsMuchAndUpToTheCap) {
  const auto run = [](LbfgsLimit limit) {
    std::vector<double> x{-1.2, 1};
    return minimise(rosenbrock, x, limit);
  };
  constexpr double kMaterial = 1e-5;
  const LbfgsState extended = run({21, 1000, kMaterial});  // windows of 2
  ASSERT_GT(extended.iterations, 23);
  EXPECT_EQ(extended.value, run(extended.iterations).value);
  for (Index end = 21; end <= extended.iterations; end += 2)
    EXPECT_EQ(run(end - 2).value - run(end).value > kMaterial, end < extended.iterations) << end;

  const LbfgsState capped = run({21, 24, kMaterial});
  EXPECT_EQ(capped.iterations, 23);
  EXPECT_GT(capped.late_gain, kMaterial);
}

TEST(Lbfgs, StepsBackFromWhereTheValueIsUndefined) {
  int undefined = 0;
  std::vector<double> x{0.3};
  const auto barrier = [&](const double* at, double* gradient) {
    undefined += at[0] <= 0 ? 1 : 0;
    gradient[0] = 100 - 1 / at[0];
    return 100 * at[0] - std::log(at[0]);
  };
  EXPECT_EQ(minimise(barrier, x, 200).status, LbfgsStatus::converged);
  EXPECT_NEAR(x[0], 0.01, 1e-7);
  EXPECT_GT(undefined, 0);

  x = {-1};
  EXPECT_EQ(minimise(barrier, x, 200).status, LbfgsStatus::failed);
}

TEST(Lbfgs, SolvesIllConditionedQuadratics) {
  check_property(30, [] {
    const auto curvatures =
        *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 1000)));
    const auto bowl = [&](const double* at, double* gradient) {
      double value = 0;
      for (std::size_t i = 0; i < curvatures.size(); ++i) {
        gradient[i] = curvatures[i] * (at[i] - 3);
        value += 0.5 * gradient[i] * (at[i] - 3);
      }
      return value;
    };
    std::vector<double> x(curvatures.size());
    minimise(bowl, x, 200);
    RC_ASSERT(relative_error(x, std::vector(x.size(), 3.0)) < 1e-6);
  });
}

}  // namespace
}  // namespace latentsweep::testing
