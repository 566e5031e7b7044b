#include <tbb/task_arena.h>

#include <random>

#include "kernels/devices.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/cancelling.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::kernels {
namespace {

using testing::relative_error;
using Numbers = std::vector<double>;

Numbers uniform_numbers(Index count) {
  std::mt19937 engine(count);
  Numbers numbers(count);
  for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(engine);
  return numbers;
}

Numbers outputs_of(const Backend& backend, const ForwardProblem& problem) {
  Numbers y(problem.rows() * problem.shape.outputs);
  backend.forward(problem, y);
  return y;
}

class Forward : public testing::BackendTest {};

TEST_P(Forward, MatchesANetworkWorkedOutByHand) {
  // The hidden sums are 1·3 + 2·(−1) + 0.5 = 1.5 and −1·3 + 0·(−1) + 1 = −2.
  const Numbers weights = {1, 2, -1, 0, 0.5, 1, 2, 10, -1};
  const auto output = [&](Activation activation) {
    return outputs_of(*backend_, {{2, 2, 1, 1, activation}, weights, Numbers{3, -1}})[0];
  };
  EXPECT_EQ(output(Activation::relu), 2);
  EXPECT_NEAR(output(Activation::leaky_relu), 2 - 20 * double{kLeakySlope}, 1e-14);
  EXPECT_NEAR(output(Activation::tanh), 2 * std::tanh(1.5) - 10 * std::tanh(2.0) - 1, 1e-14);
  // A linear path adds 4·3 + 5·(−1), and at width 0 is all there is beside the bias.
  const auto with_path = [&](Index width, const Numbers& all) {
    return outputs_of(*backend_,
                      {{2, width, 1, 1, Activation::relu, true}, all, Numbers{3, -1}})[0];
  };
  EXPECT_EQ(with_path(2, {1, 2, -1, 0, 0.5, 1, 2, 10, -1, 4, 5}), 9);
  EXPECT_EQ(with_path(0, {-1, 4, 5}), 6);
}

TEST_P(Forward, MatchesTheReference) {
  testing::check_property(20, [&] {
    using testing::draw_up_to;
    const MlpShape shape{draw_up_to(20),
                         draw_up_to(20),
                         draw_up_to(3),
                         draw_up_to(9),
                         static_cast<Activation>(draw_up_to(3) - 1),
                         draw_up_to(2) == 1};
    const Numbers weights = uniform_numbers(shape.parameter_count());
    const Numbers x = uniform_numbers((draw_up_to(600) - 1) * shape.inputs);
    RC_ASSERT(relative_error(outputs_of(*backend_, {shape, weights, x}),
                             outputs_of(*open_reference(), {shape, weights, x})) < 1e-13);
  });
}

// So wide that a card takes the rows in several goes.
TEST_P(Forward, ARowDependsOnNeitherOtherRowsNorThreads) {
  const MlpShape shape{1, 33'000, 1, 1, Activation::leaky_relu};
  const Numbers weights = uniform_numbers(shape.parameter_count());
  const Numbers x = uniform_numbers(270);
  const Numbers all = outputs_of(*backend_, {shape, weights, x});
  Numbers last;
  tbb::task_arena(1).execute([&] {
    last = outputs_of(*backend_, {shape, weights, std::span(x).last(19)});
  });
  EXPECT_EQ(last, Numbers(all.end() - 19, all.end()));
  EXPECT_TRUE(outputs_of(*backend_, {shape, weights, {}}).empty());
  EXPECT_TRUE(testing::stops_at_once([&] { outputs_of(*backend_, {shape, weights, x}); }));
}

LATENTSWEEP_TEST_ON(Forward, testing::backend_names());

}  // namespace
}  // namespace latentsweep::kernels
