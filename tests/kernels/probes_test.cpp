// The probes on maps whose derivatives are known.
#include "bench/kernels/random_problems.hpp"
#include "kernels/devices.hpp"
#include "tests/kernels/backends.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace kernels;

struct Network {
  MlpShape shape;
  std::vector<double> weights = std::vector<double>(shape.parameter_count());

  double& weight(Index layer, Index unit, Index input) {
    return weights[shape.weight_offset(layer) + unit * shape.fan_in(layer) + input];
  }
  double& bias(Index layer, Index unit) { return weights[shape.bias_offset(layer) + unit]; }
};

// x → matrix·x, since relu(x) − relu(−x) = x. A bias keeps the kinks far from the points.
Network linear(Index d, const std::vector<double>& matrix) {
  Network net{{d, 2 * d, 1, d}};
  for (Index i = 0; i < d; ++i) {
    for (const Index side : {0, 1}) {
      const double sign = side == 0 ? 1 : -1;
      net.weight(0, 2 * i + side, i) = sign;
      net.bias(0, 2 * i + side) = 16 * sign;
      for (Index o = 0; o < d; ++o) net.weight(1, o, 2 * i + side) = sign * matrix[o * d + i];
    }
    for (Index o = 0; o < d; ++o) net.bias(1, o) -= 16 * matrix[o * d + i];
  }
  return net;
}

Network near_identity(const MlpShape& shape, double mixing, std::uint32_t seed) {
  return {shape, near_identity_weights(shape, mixing, seed)};
}

std::vector<double> random_points(Index count, double reach, std::uint32_t seed) {
  Draws draws(seed);
  std::vector<double> points(count);
  for (double& x : points) x = draws.uniform(-reach, reach);
  return points;
}

ProbeResult probe(const Backend& backend, const Network& inner, const Network& outer,
                  const std::vector<double>& points, const std::vector<double>& steps) {
  const ProbeProblem problem{inner.weights, outer.weights, points};
  return backend.probe({inner.shape, outer.shape, std::ssize(points) / inner.shape.inputs}, steps,
                       {&problem, 1})[0];
}

using Probes = BackendTest;

TEST_P(Probes, AComponentwiseMapGivesZero) {
  const Network inner = near_identity({3, 3, 2, 3, Activation::tanh}, 0, 1);
  const Network outer = near_identity({3, 3, 1, 3, Activation::leaky_relu}, 0, 1);
  const ProbeResult result =
      probe(*backend_, inner, outer, random_points(3 * Index{11}, 0.6, 2), {0.1});
  ASSERT_EQ(result.pairs.size(), 33U);
  for (const PairProbe& pair : result.pairs) {
    EXPECT_EQ(pair.status, ProbeStatus::converged);
    EXPECT_LT(pair.gamma, 1e-12);
    EXPECT_LT(pair.jacobian_cross, 1e-12);
  }
  for (const PointProbe& point : result.points) {
    EXPECT_EQ(point.converged_pairs, 3);
    EXPECT_LT(point.leakage, 1e-6);
  }
}

TEST_P(Probes, ARotationShowsOnlyInTheJacobian) {
  const double c = std::cos(0.4);
  const double s = std::sin(0.4);
  const ProbeResult result = probe(*backend_, linear(2, {c, -s, s, c}), linear(2, {1, 0, 0, 1}),
                                   random_points(14, 2, 3), {0.01, 0.3});
  ASSERT_EQ(result.pairs.size(), 14U);
  for (std::size_t n = 0; n < result.pairs.size(); ++n) {
    EXPECT_LT(result.pairs[n].gamma, 1e-12);
    EXPECT_NEAR(result.pairs[n].jacobian_cross, 2 * c * c * s * s, 1e-9);
    EXPECT_NEAR(result.points[n].leakage, 2 * c * s, 1e-9);
  }
}

// Rectifiers with a kink at every integer make t² exactly there, so at whole points and steps the
// outer network is v = (3·x₀x₂, 0, 0), by 4ab = (a + b)² − (a − b)². The inner one is y = 2x.
TEST_P(Probes, AQuadraticComesOutExactly) {
  constexpr Index kKinks = 8;
  Network outer{{3, 4 * kKinks, 1, 3}};
  for (Index unit = 0; unit < outer.shape.width; ++unit) {
    const Index kink = unit / 4;
    const double side = unit % 2 == 0 ? 1 : -1;
    const double sum_or_difference = unit % 4 < 2 ? 1 : -1;
    outer.weight(0, unit, 0) = side;
    outer.weight(0, unit, 2) = side * sum_or_difference;
    outer.bias(0, unit) = -kink;
    outer.weight(1, 0, unit) = 0.75 * sum_or_difference * (kink == 0 ? 1 : 2);
  }
  const ProbeResult result =
      probe(*backend_, linear(3, {2, 0, 0, 0, 2, 0, 0, 0, 2}), outer, {1, 5, -2}, {2, 4});
  ASSERT_EQ(result.pairs.size(), 6U);
  for (std::size_t n = 0; n < result.pairs.size(); ++n) {
    const bool coupled = n % 3 == 1;  // the pair (0, 2)
    // v₀ = ¾·y₀y₂ at y = (2, 10, −4)
    EXPECT_NEAR(result.pairs[n].gamma, coupled ? 0.75 * 0.75 : 0, 1e-12);
    EXPECT_NEAR(result.pairs[n].jacobian_cross, coupled ? std::pow(-3 * 1.5, 2) : 0, 1e-10);
  }
}

// y = tanh(A·x) and v = tanh(B·x), so v = tanh(C·atanh y) with C = BA⁻¹.
TEST_P(Probes, TheErrorOnASmoothNetworkFallsWithTheSquareOfTheStep) {
  const Network inner{{2, 2, 1, 2, Activation::tanh}, {1, 0.5, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0}};
  const Network outer{{2, 2, 1, 2, Activation::tanh},
                      {0.8, 1.1, -0.6, 0.6, 0, 0, 1, 0, 0, 1, 0, 0}};
  const std::vector<double> x{0.2, 0.4};
  const double z[2] = {x[0] + 0.5 * x[1], x[1]};
  double gamma = 0;
  double cross = 0;
  for (const auto& [c0, c1] : {std::pair{0.8, 0.7}, {-0.6, 0.9}}) {
    const double v = std::tanh(c0 * z[0] + c1 * z[1]);
    const double both = c0 * c1 * std::pow(std::cosh(z[0]) * std::cosh(z[1]), 2);
    gamma += std::pow(-2 * v * (1 - v * v) * both, 2);
    cross += std::pow((1 - v * v) * (1 - v * v) * both, 2);
  }
  const ProbeResult result = probe(*backend_, inner, outer, x, {0.08, 0.04, 0.02});
  for (const int n : {0, 1}) {
    const PairProbe& coarse = result.pairs.at(n);
    const PairProbe& fine = result.pairs.at(n + 1);
    EXPECT_NEAR((coarse.gamma - gamma) / (fine.gamma - gamma), 4, 0.15);
    EXPECT_NEAR((coarse.jacobian_cross - cross) / (fine.jacobian_cross - cross), 4, 0.15);
  }
}

TEST_P(Probes, EachPointSaysWhyItFailed) {
  const Network identity = linear(2, {1, 0, 0, 1});
  // y = (max(x₀, −0.7x₀), x₁) folds at 0, so nothing maps to a negative y₀.
  Network fold = identity;
  fold.bias(0, 0) = fold.bias(0, 1) = fold.bias(1, 0) = 0;
  fold.weight(1, 0, 1) = 0.7;
  const ProbeResult folded = probe(*backend_, fold, identity, {1, 0, 0.013, 0, NAN, 0}, {0.1});
  EXPECT_EQ(folded.pairs[0].status, ProbeStatus::converged);
  EXPECT_EQ(folded.pairs[1].status, ProbeStatus::stalled);
  EXPECT_EQ(folded.pairs[2].status, ProbeStatus::singular);
  EXPECT_EQ(folded.points[0].converged_pairs, 1);
  EXPECT_EQ(folded.points[1].converged_pairs, 0);

  const ProbeResult flat = probe(*backend_, linear(2, {1, 1, 2, 2}), identity, {1, 0}, {0.1});
  EXPECT_EQ(flat.pairs[0].status, ProbeStatus::singular);
}

TEST_P(Probes, ASwapOfCoordinatesNeedsRowExchanges) {
  const ProbeResult result = probe(*backend_, linear(3, {0, 1, 0, 0, 0, 1, 1, 0, 0}),
                                   linear(3, {1, 0, 0, 0, 1, 0, 0, 0, 1}), {1, 2, 3}, {0.1});
  EXPECT_EQ(result.points[0].converged_pairs, 3);
  EXPECT_LT(result.points[0].leakage, 1e-9);
}

LATENTSWEEP_TEST_ON(Probes, backend_names());

// The largest error of two problems probed together; infinite if a status differs, or none
// converged.
double error_against_reference(const Backend& backend, const ProbeShape& shape) {
  const Network inner[] = {near_identity(shape.inner, 0.3, 1), near_identity(shape.inner, 0.2, 2)};
  const Network outer[] = {near_identity(shape.outer, 1, 3), near_identity(shape.outer, 2, 4)};
  const Index size = shape.points * shape.dimensions();
  std::vector<double> points = random_points(2 * size, 0.2, 5);
  for (double& x : points) x += 0.5;
  const ProbeProblem problems[] = {
      {inner[0].weights, outer[0].weights, std::span(points).first(size)},
      {inner[1].weights, outer[1].weights, std::span(points).last(size)}};
  const std::vector steps{0.05, 0.1};
  struct Flat {
    std::vector<ProbeStatus> statuses;
    std::vector<double> numbers;
  };
  const auto flat = [&](const Backend& on) {
    Flat all;
    for (const ProbeResult& result : on.probe(shape, steps, problems)) {
      for (const PairProbe& pair : result.pairs) {
        all.statuses.push_back(pair.status);
        all.numbers.insert(all.numbers.end(), {pair.gamma, pair.jacobian_cross});
      }
      for (const PointProbe& point : result.points) all.numbers.push_back(point.leakage);
    }
    return all;
  };
  const Flat ours = flat(backend);
  const Flat theirs = flat(*open_reference());
  const bool comparable = ours.statuses == theirs.statuses &&
                          std::ranges::count(ours.statuses, ProbeStatus::converged) > 0;
  return comparable ? relative_error(ours.numbers, theirs.numbers) : INFINITY;
}

using TunedProbes = BackendTest;

TEST_P(TunedProbes, MatchTheReference) {
  using enum Activation;
  for (const ProbeShape& shape : {ProbeShape{{2, 17, 3, 2, relu}, {2, 2, 1, 2, leaky_relu}, 301},
                                  {{5, 9, 2, 5, tanh}, {5, 70, 3, 5, tanh}, 7},
                                  {{32, 33, 1, 32, leaky_relu}, {32, 32, 1, 32, leaky_relu}, 1}}) {
    EXPECT_LT(error_against_reference(*backend_, shape), 1e-6) << shape.dimensions();
  }
}

TEST_P(TunedProbes, MatchTheReferenceAtRandomShapes) {
  check_property(10, [&] {
    const Index d = 1 + draw_up_to(4);
    const auto network = [&] {
      return MlpShape{d, d + draw_up_to(20), draw_up_to(3), d,
                      static_cast<Activation>(draw_up_to(3) - 1)};
    };
    RC_ASSERT(error_against_reference(*backend_, {network(), network(), 3 + draw_up_to(9)}) < 1e-6);
  });
}

LATENTSWEEP_TEST_ON(TunedProbes, tuned_backend_names());

}  // namespace
}  // namespace latentsweep::testing
