// The probes of encoders whose relation to the sources is known.
#include "engine/width/probing.hpp"

#include <gmock/gmock.h>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/width/settings.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;

const ProbePlan kPlan{200, {0.1, 0.02}};

// h(x) = after · g⁻¹(raw), where x = 3·raw + 1, clipped in its tails as a robust scaling would.
struct Unmixer {
  Mixing mixing;
  Matrix sources;
  std::vector<float> weights;
  Matrix x;
  Matrix components;

  explicit Unmixer(const Matrix& after)
      : mixing(Mixing::draw(after.rows, {{3, 0}, Purpose::mixing})),
        sources(gaussian(2000, after.rows)),
        x(mixing.apply(sources)),
        components(product(sources, transposed(after))) {
    const Index d = after.rows;
    const Matrix first = inverse(mixing.layers[1]);
    const Matrix second = product(after, inverse(mixing.layers[0]));
    for (const double w : first.values) weights.push_back(-w / 3);
    for (Index i = 0; i < d; ++i) weights.push_back(dot(first.row(i), std::vector(d, 1.0)) / 3);
    for (const double w : second.values) weights.push_back(-5 * w);
    weights.resize(weights.size() + d);
    const double limit = 9 * overall_scale(x);
    for (double& value : x.values) value = std::clamp(3 * value, -limit, limit) + 1;
  }

  // Its probes' scores and faults go to `trial`.
  EncodedRows h(Trial& trial) const {
    const Index d = x.columns;
    return {{d, d, 1, d, kernels::Activation::leaky_relu}, weights, x, components, trial};
  }

  Trial probed(const ProbePlan& plan = kPlan) const {
    Trial trial;
    const ProbeTarget target = against_sources(plan, h(trial), mixing, sources);
    run_probes(plan, {&target, 1}, *kernels::open_cpu());
    return trial;
  }
};

Matrix rotation(double angle) {
  return {2, 2, {std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)}};
}

TEST(Probing, ATrueUnmixingScoresZeroWhateverTheOrderAndScale) {
  const Trial trial = Unmixer({2, 2, {0, 7, -0.1, 0}}).probed();
  const Scores& scores = trial.scores;
  EXPECT_EQ(scores.size(), kPlan.columns().size());
  for (const std::string& column : kPlan.columns()) {
    if (column.starts_with("probe_converged")) {
      EXPECT_GT(scores.at(column), 0.98);
    } else {
      EXPECT_LT(scores.at(column), 1e-4) << column;
    }
  }
  EXPECT_TRUE(trial.faults.empty());
}

TEST(Probing, ALeftOverRotationLeaksByTheSineOfTwiceItsAngle) {
  const auto scores = Unmixer(rotation(0.3)).probed().scores;
  EXPECT_LT(scores.at("gamma"), 1e-6);
  EXPECT_NEAR(scores.at("leakage"), std::sin(0.6), 0.01);
  EXPECT_NEAR(scores.at("jacobian_cross_at_0.02"), std::pow(std::sin(0.6), 2) / 2, 0.01);
}

TEST(Probing, WorksWithThirtyTwoSources) {
  Matrix same(32, 32);
  for (Index i = 0; i < 32; ++i) same(i, i) = 1;
  const auto scores = Unmixer(same).probed({2, {0.1}}).scores;
  EXPECT_GT(scores.at("probe_converged"), 0.9);
  EXPECT_LT(scores.at("leakage"), 1e-3);
}

TEST(Probing, UnmixesAnyNumberOfLayersAsAFunctionDoes) {
  const Unmixer known(rotation(0.4));
  const ProbePlan plan{200, {1.5}};
  for (const Index layers : {1, 3, 4}) {
    const Mixing deep = Mixing::draw_deep(2, layers, {{4, 0}, Purpose::mixing});
    const auto unmix = [&](Matrix x) {
      for (Index k = layers - 1; k >= 0; --k) {
        x = product(x, transposed(inverse(deep.layers[k])));
        for (double& value : x.values) value /= value > 0 || k == 0 ? 1 : 0.2;
      }
      return x;
    };
    const Matrix x = known.mixing.apply(known.sources);
    Trial by_network;
    Trial by_function;
    const ProbeTarget target = against_sources(plan, known.h(by_network), deep, unmix(x));
    run_probes(plan, {&target, 1}, *kernels::open_reference());
    probe_against(plan, known.h(by_function), x, unmix(x), unmix);
    ASSERT_EQ(by_function.scores.size(), plan.columns().size());
    for (const auto& [name, value] : by_function.scores)
      EXPECT_NEAR(by_network.scores.at(name), value, 1e-4 * value + 1e-10) << name << layers;
  }
}

TEST(Probing, AnUnmixingFunctionScoresAsTheNetworkThatItComputes) {
  const Unmixer known(rotation(0.4));
  const Mixing& mixing = known.mixing;
  // Another mixing's inverse, so that v has kinks and every score is large.
  const Mixing other = Mixing::draw(2, {{4, 0}, Purpose::mixing});
  const auto unmix = [&](const Matrix& x) {
    Matrix hidden = product(x, transposed(inverse(other.layers[1])));
    for (double& value : hidden.values) value /= value > 0 ? 1 : double{kernels::kLeakySlope};
    return product(hidden, transposed(inverse(other.layers[0])));
  };
  const Matrix x = mixing.apply(known.sources);
  const ProbePlan plan{200, {1.5, 0.1}};
  Trial by_network;
  const ProbeTarget target = against_sources(plan, known.h(by_network), other, unmix(x));
  run_probes(plan, {&target, 1}, *kernels::open_reference());
  const Scores& expected = by_network.scores;
  ASSERT_EQ(expected.size(), plan.columns().size());
  EXPECT_GT(expected.at("gamma"), 1e-4);

  // The function takes the same rows in other units, and with a column that adds no direction.
  Matrix wide = product(x, {2, 3, {1e6, 0, 1, 0, 1e-3, 1}});
  subtract_from_rows(wide, std::vector<double>{0, 1, 0});
  const auto unmix_wide = [&](Matrix rows) {
    subtract_from_rows(rows, std::vector<double>{0, -1, 0});
    return unmix(product(rows, {3, 2, {1e-6, 0, 0, 1e3, 0, 0}}));
  };
  const auto by_function = [&](const ProbePlan& asked, const Matrix& rows,
                               const std::function<Matrix(const Matrix&)>& function) {
    Trial trial;
    probe_against(asked, known.h(trial), rows, unmix(x), function);
    return trial.scores;
  };
  for (const Scores& found : {by_function(plan, x, unmix), by_function(plan, wide, unmix_wide)}) {
    for (const auto& [name, value] : expected) {
      EXPECT_NEAR(found.at(name), value, 1e-4 * value + 1e-10) << name;
    }
  }

  const auto partial = [&](const Matrix& rows) {
    Matrix sources = unmix(rows);
    for (Index i = 0; i < rows.rows; ++i) sources(i, 0) = std::sqrt(sources(i, 0));
    return sources;
  };
  const Scores scores = by_function(kPlan, x, partial);
  EXPECT_GT(scores.at("probe_converged"), 0.1);
  EXPECT_LT(scores.at("probe_converged"), 0.9);
  EXPECT_TRUE(scores.contains("gamma"));
}

TEST(Probing, SaysSoWhereTheEncoderHasNoInverse) {
  const Trial trial = Unmixer({2, 2, {1, 0, 0, 0}}).probed();
  const Scores& scores = trial.scores;
  EXPECT_EQ(scores.at("probe_converged"), 0);
  EXPECT_FALSE(scores.contains("gamma"));
  ASSERT_EQ(trial.faults.size(), 1U);
  const auto fault = std::any_cast<FewProbesConverged>(trial.faults[0]);
  EXPECT_EQ(fault.share, 0);
  EXPECT_EQ(fault.step, 0.1);
  EXPECT_THAT(host::find_kind("width")->explain(fault), ::testing::HasSubstr("cannot be inverted"));
}

TEST(Probing, ComparesTwoTrialsOnlyWhereTheEncoderIsSquare) {
  const ProbePlan plan{200, {0.1}, true};
  const Unmixer one(rotation(0.5));
  const Unmixer other(rotation(0.3));
  Trial trial;
  const auto leakage = [&](const EncodedRows& h) {
    trial = {};
    Trial unused;
    const ProbeTarget target = between_trials(plan, h, other.h(unused));
    run_probes(plan, {&target, 1}, *kernels::open_cpu());
    return trial.score("between_leakage").value_or(-1);
  };
  EXPECT_NEAR(leakage(one.h(trial)), std::sin(0.4), 0.01);

  // A third column that h ignores: first one that adds no direction, then one that does.
  std::vector<float> weights = one.weights;
  weights.insert(weights.begin() + 4, 0);
  weights.insert(weights.begin() + 2, 0);
  EncodedRows wide = one.h(trial);
  wide.weights = weights;
  wide.x = product(one.x, {2, 3, {1, 0, 1, 0, 1, -1}});
  wide.shape.inputs = 3;
  EXPECT_NEAR(leakage(wide), std::sin(0.4), 0.01);
  for (Index i = 0; i < wide.x.rows; ++i) wide.x(i, 2) = i % 7;
  EXPECT_EQ(leakage(wide), -1);
  EXPECT_TRUE(std::any_cast<RankTooLow>(trial.faults.at(0)).between_trials);
}

}  // namespace
}  // namespace latentsweep::testing
