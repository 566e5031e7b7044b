// Which work a timer counts, and that watching it changes no result. No test rests on a speed.
#include "kernels/timer.hpp"

#include <algorithm>

#include "bench/kernels/random_problems.hpp"
#include "tests/kernels/backends.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;

class Timers : public BackendTest {
 protected:
  void expect_parts(const std::vector<Part>& parts, const std::function<void()>& work) const {
    using enum Part;
    const auto timer = backend_->timer();
    for (const Part part : {forward, loss, backward, psi, algebra, psi_gradient, elbo}) {
      const double seconds = timer->seconds_in(part, work);
      const bool expected = std::ranges::find(parts, part) != parts.end();
      EXPECT_TRUE(expected ? seconds > 0 : seconds == 0) << static_cast<int>(part);
    }
  }
};

TEST_P(Timers, FindTheStepsPartsAndLeaveItsWeightsAsTheyAre) {
  // On a card: the whole form, the split form, and the wide kernels.
  for (const auto& [width, slots] : {std::pair{4, 8}, {4, 65}, {65, 8}}) {
    const ContrastiveShape shape{2, 1, 3, true, width, 1};
    const RandomContrastive data(shape, 50, 1);
    const auto watched = backend_->contrastive(shape, {slots, 1e-3}, std::vector{data.problem()});
    const auto plain = backend_->contrastive(shape, {slots, 1e-3}, std::vector{data.problem()});
    watched->train(1);
    expect_parts({Part::forward, Part::loss, Part::backward}, [&] { watched->train(1); });
    plain->train(watched->train(1)[0].steps);
    EXPECT_EQ(watched->weights(0), plain->weights(0)) << width << ' ' << slots;
  }
}

TEST_P(Timers, FindTheBoundsPartsAndLeaveItsGradientAsItIs) {
  const GplvmShape shape{9, 2, 2, 3};
  const ObservedCells cells = ObservedCells::all(shape);
  const RandomGplvm data(shape, cells, 1);
  const auto batch = backend_->gplvm(shape, cells, std::vector{data.problem()});
  const std::vector<double> gradient = batch->elbo()[0].gradient;
  std::vector parts{Part::psi, Part::algebra, Part::psi_gradient};
  if (GetParam() == "cuda") parts.push_back(Part::elbo);
  expect_parts(parts, [&] { EXPECT_EQ(batch->elbo()[0].gradient, gradient); });
}

TEST_P(Timers, APartLiesWithinTheWholeHoweverOftenItRuns) {
  const ContrastiveShape shape{1, 1, 2, true, 2, 1};
  const RandomContrastive data(shape, 20, 1);
  const auto batch = backend_->contrastive(shape, {4, 1e-3}, std::vector{data.problem()});
  const auto timer = backend_->timer();
  double part = 0;
  const double whole = timer->seconds([&] {
    timer->copier(1001)(2);
    part = timer->seconds_in(Part::backward, [&] { batch->train(70); });
  });
  EXPECT_GT(part, 0);
  EXPECT_LE(part, whole);
}

LATENTSWEEP_TEST_ON(Timers, tuned_backend_names());

}  // namespace
}  // namespace latentsweep::testing
