#include "engine/width/theory.hpp"

#include <gmock/gmock.h>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/width/tcl_density.hpp"
#include "engine/width/width_study.hpp"
#include "kernels/devices.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using testing::check_property;
using ::testing::Contains;
using testing::draw_up_to;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::relative_error;

// With frames, it is of two generated sources, whose design is known.
Theory theory(Index frames = 0, double nu = 0.3, double c_t = 2) {
  return Theory({.generate = frames > 0 ? std::optional(SourceModel::tcl) : std::nullopt,
                 .latents = 2,
                 .frames = frames,
                 .nu = nu,
                 .fourth_derivative = c_t,
                 .delta = 0.1});
}

// D = 2 and N = 3, with Cx = 5, Cu = 2 and a largest |r| of 4. All weights are equal.
Scores bound_of(const Theory& theory, float weight, Index depth = 1) {
  const kernels::ContrastiveShape shape{
      .features = 2, .latents = 2, .aux = 2, .width = 3, .depth = depth};
  const std::vector<float> weights(shape.parameter_count(), weight);
  const float x[] = {1, 0, 3, -4, 0, 2};
  const float u[] = {0, 1, 1, 1, -2, 0};
  const float small[] = {1, -2, 0};
  const float large[] = {-4, 3};
  return theory.bound_scores({shape, weights, x, u, {small, small}, {small, large}});
}

// Of a sweep whose only trial has these scores of the bound.
std::vector<std::string> notes_on(const std::string& source, Scores scores) {
  const testing::Opened opened =
      testing::open_study("width", source + " widths=2 samples=50 steps=1 probe_points=0");
  std::vector<testing::Trials> results = testing::run_grid(opened, 1);
  scores[kTestLoss] = 0.6;
  results[0][0].scores = scores;
  const WidthAnswer answer = opened.as<WidthStudy>().answer(results, *kernels::open_cpu());
  EXPECT_EQ(answer.least_bound, results[0][0].score(kLogBound));
  EXPECT_EQ(answer.least_empirical_bound, results[0][0].score(kLogEmpiricalBound));
  return opened.findings(results, *kernels::open_cpu()).notes;
}

TEST(Theory, TakesEachLayersLargestNormWithoutBiases) {
  const kernels::ContrastiveShape shape{
      .features = 1, .latents = 2, .aux = 1, .width = 1, .depth = 1};
  const float weights[] = {2, 99, 6,  8, 99, 99,  // h
                           3, 4,  99, 7, 99,      // φ₁
                           1, 1,  99, 9, 99};     // φ₂
  EXPECT_EQ(layer_norms(shape, weights), (std::vector<double>{5, 10}));
}

TEST(Theory, MatchesThePapersFormulasWithoutLogarithms) {
  using std::exp, std::log, std::sqrt;
  const auto scores = bound_of(theory(5), 0.25F);
  const double b = 0.25 * sqrt(9) * 0.25 * sqrt(6);
  const double stated = (sqrt(2) * 5 * b + 2 * 2) * b;
  const double rademacher = (5 * b + sqrt(2) * 2) * b * sqrt(2.0 * 2 / 3);
  EXPECT_NEAR(scores.at("log_norm_product"), log(b), 1e-12);
  EXPECT_NEAR(scores.at("log_alpha"), log(stated), 1e-12);
  EXPECT_NEAR(scores.at("log_rademacher"), log(rademacher), 1e-12);
  EXPECT_NEAR(scores.at("log_gamma_alpha"), log(exp(stated) / std::pow(1 + exp(stated), 2)), 1e-12);
  EXPECT_EQ(scores.at("alpha_empirical"), 4);
  for (const auto& [suffix, alpha] : {std::pair{"", stated}, {"_empirical", 4}}) {
    const double e = exp(alpha);
    const double epsilon =
        (1 + e) * (1 + e) / e * (2 * rademacher + 0.3 + 5 * log(1 + e) * sqrt(2 * log(80) / 3));
    const double theorem = 2 * 2 * (1 + e) / (sqrt(e) * std::pow(scores.at("sigma_star"), 2)) *
                           sqrt(rademacher + 0.3 + alpha * sqrt(log(10) / 3));
    EXPECT_NEAR(scores.at(std::string("log_epsilon") + suffix), log(epsilon), 1e-12);
    EXPECT_NEAR(scores.at(std::string("log_bound") + suffix), log(theorem), 1e-12);
  }
}

TEST(Theory, BestStepMinimisesEquation53AndThePapersDoesNot) {
  for (const double c_t : {0.01, 2.0, 500.0}) {
    const auto scores = bound_of(theory(0, 0, c_t), 0.25F);
    const double root_epsilon = std::exp(scores.at("log_epsilon") / 2);
    const auto error = [&](double step) {
      return 2 * root_epsilon / (step * step) +
             step * step * c_t * (1 / 3.0 + 1 / 3.0 + 1 / 12.0 + 1 / 2.0 + 1 / 12.0);
    };
    double low = 1e-3;
    double high = 1e3;
    while (high - low > 1e-9) {
      const double third = (high - low) / 3;
      if (error(low + third) < error(high - third)) {
        high -= third;
      } else {
        low += third;
      }
    }
    EXPECT_NEAR(scores.at("log_best_step"), std::log(low), 1e-6);
    EXPECT_GT(error(std::pow(36 * root_epsilon / c_t, 0.25)), 2.5 * error(low));
  }
}

TEST(Theory, HoldsAnAlphaOf1e300AndLeavesOutWhatOverflows) {
  const auto huge = bound_of(theory(), 1e37F, 3);
  const double alpha = std::exp(huge.at("log_alpha"));
  EXPECT_GT(alpha, 1e300);
  EXPECT_EQ(huge.size(), theory().score_names().size());
  EXPECT_NEAR(huge.at("log_bound") / alpha, 0.5, 1e-12);
  EXPECT_NEAR(huge.at("log_epsilon") / alpha, 1, 1e-12);

  const auto beyond = bound_of(theory(), 1e37F, 9);
  EXPECT_GT(beyond.at("log_alpha"), 1000);
  EXPECT_TRUE(beyond.contains("log_bound_empirical"));
  EXPECT_FALSE(beyond.contains("log_bound"));
  check_property(100, [] {
    const auto weight = static_cast<float>(std::pow(10, draw_up_to(90) - 52));  // 0 too
    for (const auto& score : bound_of(theory(0, 0), weight, draw_up_to(64))) {
      RC_ASSERT(std::isfinite(score.second));
    }
  });
}

TEST(Theory, SaysWhatItAssumedAndWhenTheBoundIsVacuous) {
  const Theory unknown = theory();
  const auto scores = bound_of(unknown, 1);
  EXPECT_FALSE(scores.contains("sigma_star"));
  EXPECT_THAT(notes_on("generate=mvcl", scores), Contains(HasSubstr("assume sigma* = 1")));
  EXPECT_THAT(notes_on("generate=mvcl", scores), Contains(HasSubstr("as stated is vacuous")));

  const Scores smooth = bound_of(theory(0, 0, 1e-9), 0.25F);
  EXPECT_THAT(notes_on("generate=mvcl", smooth), Not(Contains(HasSubstr("vacuous"))));

  const Scores few_frames = bound_of(theory(4), 1);
  EXPECT_EQ(few_frames.at("sigma_star"), 0);
  EXPECT_FALSE(few_frames.contains("log_bound"));
  EXPECT_THAT(notes_on("generate=tcl frames=4", few_frames), Contains(HasSubstr("infinite")));
}

TEST(TclDensity, IntegratesToOneInEveryFrame) {
  const TclDensity density(design_tcl(2, 5));
  constexpr double kStep = 0.04;
  std::vector<double> masses(5);
  std::vector<double> logs(5);
  for (int i = -300; i <= 300; ++i) {
    for (int j = -300; j <= 300; ++j) {
      density.log_densities(std::vector{i * kStep, j * kStep}, logs);
      for (int frame = 0; frame < 5; ++frame)
        masses[frame] += std::exp(logs[frame]) * kStep * kStep;
    }
  }
  EXPECT_LT(relative_error(masses, std::vector(5, 1.0)), 1e-3);
}

// r = 0 loses log 2, so its excess gives the loss of r*.
TEST(TclDensity, OptimumHasTheLowestLossOf0549) {
  constexpr Index kRows = 200000;
  const TclDesign design = design_tcl(2, 5);
  const TclSample sample = sample_tcl(design, kRows, {{1, 0}, Purpose::test_data});
  std::vector<std::int32_t> shuffled;
  for (const Index row : RandomStream({1, 0}, Purpose::negatives).permutation(kRows)) {
    shuffled.push_back(sample.frames[row]);
  }
  const Theory known = theory(5);
  std::vector<float> positive(kRows);
  std::vector<float> negative(kRows);
  const auto score = [&] {
    return known.optimum_scores(sample.sources, sample.frames, shuffled, {positive, negative});
  };
  EXPECT_NEAR(std::log(2) - score().at("excess_loss"), 0.549, 0.002);

  const TclDensity density(design);
  std::vector<double> ratios(5);
  for (const double shift : {-0.2, 0.2}) {
    for (Index row = 0; row < kRows; ++row) {
      density.log_ratios(sample.sources.row(row), ratios);
      positive[row] = ratios[sample.frames[row]] + shift;
      negative[row] = ratios[shuffled[row]] + shift;
    }
    const auto scores = score();
    EXPECT_NEAR(scores.at("r_error"), 0.04, 1e-6);
    EXPECT_GT(scores.at("excess_loss"), 0);
    EXPECT_LT(scores.at("excess_loss"), 0.04 / 8);  // the loss's curvature is at most 1/4
  }
}

TEST(TclDensity, VariabilityMatrixMatchesFiniteDifferences) {
  check_property(30, [] {
    constexpr double kStep = 1e-3;
    const Index latents = draw_up_to(5);
    const Index count = 2 * latents + draw_up_to(4);
    const TclDesign design = design_tcl(latents, count);
    RandomStream random({1, draw_up_to(1000)}, Purpose::test_data);
    const std::vector<double> s = normal_matrix(1, latents, random).values;
    std::vector<Index> frames = random.permutation(count);
    frames.resize(2 * latents + 1);

    Matrix expected(2 * latents, 2 * latents);
    for (Index i = 0; i < latents; ++i) {
      for (const Index frame : frames) RC_PRE(std::abs(s[i] - design.locations(frame, i)) > kStep);
      for (Index k = 0; k < 2 * latents; ++k) {
        const auto contrast = [&](double shift) {
          std::vector<double> moved = s;
          moved[i] += shift;
          std::vector<double> logs(count);
          TclDensity(design).log_densities(moved, logs);
          return logs[frames[k + 1]] - logs[frames[0]];
        };
        expected(i, k) = (contrast(kStep) - contrast(-kStep)) / (2 * kStep);
        expected(latents + i, k) =
            (contrast(kStep) - 2 * contrast(0) + contrast(-kStep)) / (kStep * kStep);
      }
    }
    RC_ASSERT(relative_error(variability_matrix(design, s, frames).values, expected.values) < 1e-6);
  });
}

TEST(TclDensity, SearchFindsWhatAnExhaustiveGridDoes) {
  const TclDesign design = design_tcl(2, 6);
  double best = 0;
  for (Index first = 0; first < 6; ++first) {
    for (Index left_out = 1; left_out < 6; ++left_out) {
      std::vector<Index> frames;
      for (Index k = 0; k < 6; ++k) {
        if (k != left_out) frames.push_back((first + k) % 6);
      }
      for (int i = -25; i < 25; ++i) {
        for (int j = -25; j < 25; ++j) {
          const Matrix w =
              variability_matrix(design, std::vector{(i + 0.5) / 12.5, (j + 0.5) / 12.5}, frames);
          best = std::max(best, symmetric_spectrum(transposed_product(w, w)).values.back());
        }
      }
    }
  }
  EXPECT_NEAR(best_variability(design) / std::sqrt(best), 1, 0.02);
}

TEST(TclDensity, TwiceTheSourcesAndOneFramesAreEnough) {
  for (const Index latents : {1, 2, 5, 32}) {
    EXPECT_GT(best_variability(design_tcl(latents, 2 * latents + 1)), 0.01) << latents;
    EXPECT_EQ(best_variability(design_tcl(latents, 2 * latents)), 0);
  }
}

}  // namespace
}  // namespace latentsweep::engine
