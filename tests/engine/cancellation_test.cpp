#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "engine/noise/frozen_model.hpp"
#include "engine/numerics/clustering.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/parallel.hpp"
#include "kernels/devices.hpp"
#include "kernels/shared/long_arrays.hpp"
#include "kernels/shared/minimise.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/cancelling.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;

TEST(Cancellation, NestedLoopsThrowAndSkipMostOfTheirWork) {
  constexpr Index kCount = 3000;
  std::atomic<Index> calls = 0;
  EXPECT_TRUE(ends_cancelled([&](const Cancel& cancel) {
    for_each_index(kCount, [&](Index /*outer*/) {
      for_each_index(kCount, [&](Index /*inner*/) {
        cancel();
        ++calls;
      });
    });
  }));
  EXPECT_LT(calls, kCount * kCount / 10);
}

TEST(Cancellation, ALoopsOwnErrorIsNotMistakenForIt) {
  const auto body = [](Index k) {
    if (k == 5) throw std::domain_error("five");
    for_each_index(100, [](Index /*inner*/) { kernels::stop_if_cancelled(); });
  };
  EXPECT_THROW(ends_cancelled([&](const Cancel&) { for_each_index(100, body); }),
               std::domain_error);
}

TEST(Cancellation, SortsAndSearchesStopMidway) {
  std::vector<double> values = gaussian(100'000, 1).values;
  Index comparisons = 0;
  EXPECT_TRUE(ends_cancelled([&](const Cancel& cancel) {
    kernels::cancellable_sort(values, [&](double a, double b) {
      if (++comparisons == 10'000) cancel();
      return a < b;
    });
  }));
  EXPECT_LT(comparisons, 20'000);

  Index evaluations = 0;
  EXPECT_TRUE(ends_cancelled([&](const Cancel& cancel) {
    const auto endless_slope = [&](std::span<const double> x, std::span<double> gradient) {
      if (++evaluations == 3) cancel();
      gradient[0] = 1;
      return x[0];
    };
    kernels::minimise(endless_slope, 1, 0, 1000);
  }));
  EXPECT_EQ(evaluations, 3);
}

// Cancels `work` once it has run for so many seconds, and expects it to end within two more.
void expect_stops_after(double seconds, const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point cancelled;
  EXPECT_TRUE(ends_cancelled([&](const Cancel& cancel) {
    const std::jthread timer([&] {
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
      cancelled = Clock::now();
      cancel();
    });
    for (;;) work();
  }));
  EXPECT_LT(std::chrono::duration<double>(Clock::now() - cancelled).count(), 2);
}

// Each call would take many seconds.
TEST(Cancellation, LongLibraryCallsStopMidway) {
  const Matrix square = gaussian(3500, 3500);
  expect_stops_after(0.3, [&] { orthonormalised(square); });
  expect_stops_after(0.3, [&] { symmetric_spectrum(square); });
  const Matrix points = gaussian(2'000'000, 2);
  expect_stops_after(1.5, [&] { nearest_rows(points, Matrix(1, 2), 1); });

  const kernels::GplvmShape shape{2, 1, 1, 2500};
  const std::vector<double> two = {0.5, 1};
  const std::vector<double> parameters = kernels::gplvm_parameters(
      two, gaussian(shape.inducing, 1).values, two, std::vector{1.0}, 1, 1);
  const kernels::GplvmProblem problem{two, parameters, 1e-3};
  expect_stops_after(1.5, [&] {
    freeze(*kernels::open_cpu(), shape, kernels::ObservedCells::all(shape), {&problem, 1});
  });
}

TEST(Cancellation, ProductsInPiecesAreWhole) {
  const Matrix a = gaussian(1100, 512, 1);
  const Matrix b = gaussian(512, 512, 2);
  ASSERT_GT(a.rows * a.columns * b.columns, Index{1} << 28);  // what one piece takes
  const Matrix v = gaussian(512, 1, 3);
  const Matrix ab = product(a, b);
  EXPECT_LT(relative_error(product(ab, v).values, product(a, product(b, v)).values), 1e-12);
  EXPECT_LT(relative_error(product(transposed_product(a, ab), v).values,
                           transposed_product(a, product(ab, v)).values),
            1e-12);
}

TEST(Cancellation, SetUpAndScoringThrow) {
  const Matrix x = gaussian(200, 3);
  const Data table = as_table(x, 2);
  const std::vector<std::int32_t>& classes = table.labels.classes;
  RandomStream random({}, Purpose::noise);
  EXPECT_TRUE(stops_at_once([&] { normal_matrix(1000, 1000, random); }));
  EXPECT_TRUE(stops_at_once([&] { principal_axes(x, 2, 0); }));
  EXPECT_TRUE(stops_at_once([&] { fastica_rotation(x, x.columns, random); }));
  EXPECT_TRUE(stops_at_once([&] { classifier_errors(x, classes, x, classes); }));
  EXPECT_TRUE(stops_at_once([&] { kmeans(x, 3, random); }));
  EXPECT_TRUE(stops_at_once([&] { nearest_other_rows(x); }));
  EXPECT_TRUE(stops_at_once([&] { score_recovery(x, x, random); }));
  EXPECT_TRUE(stops_at_once([&] { open_study("width", "frames=4", table); }));
  EXPECT_TRUE(stops_at_once([&] { open_study("noise", "latents=2", table); }));
}

TEST(Cancellation, ABatchGetsNoFurtherAndTheStudyIsUnharmed) {
  const std::pair<std::string, std::string> studies[] = {
      {"width", "generate=tcl widths=4 samples=300 steps=6 probe_points=5"},
      {"noise", "generate=clusters samples=40 sigmas=0 latents=2 inducing=4 iterations=5"}};
  const TrialId trials[] = {{1, 0}, {1, 1}};
  const auto backend = kernels::open_cpu();
  for (const auto& [kind, options] : studies) {
    const Opened opened = open_study(kind, options);
    // Cancels at each report in turn. After the last, nothing is left to stop.
    Index at = 0;
    for (bool finished = false; !finished; ++at) {
      Index reports = 0;
      const auto run = [&](const Cancel& cancel) {
        opened.study->run(
            0, trials, *backend,
            [&](double done) {
              if (reports++ == at) cancel();
              finished = done == 1;
            },
            nullptr);
      };
      const bool cancelled = ends_cancelled(run);
      EXPECT_NE(cancelled, finished) << kind << at;
      EXPECT_EQ(reports, at + 1) << kind;
    }
    EXPECT_GT(at, 1);
    EXPECT_EQ(run_trials(opened, 0, 1)[0].scores,
              run_trials(open_study(kind, options), 0, 1)[0].scores);
  }
}

}  // namespace
}  // namespace latentsweep::testing
