#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "engine/numerics/cancellable.hpp"
#include "engine/numerics/classifiers.hpp"
#include "engine/numerics/fastica.hpp"
#include "engine/numerics/kmeans.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/minimise.hpp"
#include "engine/numerics/neighbours.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/recovery.hpp"
#include "kernels/devices.hpp"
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
    cancellable_sort(values, [&](double a, double b) {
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
    minimise(endless_slope, 1, 0, 1000);
  }));
  EXPECT_EQ(evaluations, 3);
}

TEST(Cancellation, ALongLibraryCallIsLeftBehind) {
  constexpr double kLong = 2.0 * kBriefOperations;
  std::promise<void> release;
  EXPECT_TRUE(ends_cancelled([&](const Cancel& cancel) {
    abandonable(kLong, [cancel, released = release.get_future()] {
      cancel();
      released.wait();
    });
  }));
  release.set_value();
  EXPECT_EQ(abandonable(kLong, [] { return 7; }), 7);
  EXPECT_THROW(abandonable(kLong, [] { throw std::domain_error("passed on"); }), std::domain_error);
}

TEST(Cancellation, ProductsInPiecesAreWhole) {
  const Matrix a = gaussian(1100, 512, 1);
  const Matrix b = gaussian(512, 512, 2);
  ASSERT_GT(a.rows * a.columns * b.columns, kBriefOperations);
  const Matrix v = gaussian(512, 1, 3);
  const Matrix ab = product(a, b);
  EXPECT_LT(relative_error(product(ab, v).values, product(a, product(b, v)).values), 1e-12);
  EXPECT_LT(relative_error(product(transposed_product(a, ab), v).values,
                           transposed_product(a, product(ab, v)).values),
            1e-12);
}

TEST(Cancellation, SetUpAndScoringThrow) {
  const Matrix x = gaussian(200, 3);
  const Table table = as_table(x, 2);
  const std::vector<std::int32_t>& classes = table.labels.classes;
  RandomStream random({}, Purpose::noise);
  EXPECT_TRUE(stops_at_once([&] { normal_matrix(1000, 1000, random); }));
  EXPECT_TRUE(stops_at_once([&] { principal_axes(x, 2, 0); }));
  EXPECT_TRUE(stops_at_once([&] { fastica_rotation(x, random); }));
  EXPECT_TRUE(stops_at_once([&] { classifier_errors(x, classes, x, classes); }));
  EXPECT_TRUE(stops_at_once([&] { kmeans(x, 3, random); }));
  EXPECT_TRUE(stops_at_once([&] { nearest_other_rows(x); }));
  EXPECT_TRUE(stops_at_once([&] { score_recovery(x, x, random); }));
  EXPECT_TRUE(stops_at_once([&] { create_study("width", "frames=4", table); }));
  EXPECT_TRUE(stops_at_once([&] { create_study("noise", "latents=2", table); }));
}

TEST(Cancellation, ABatchGetsNoFurtherAndTheStudyIsUnharmed) {
  const std::pair<std::string, std::string> studies[] = {
      {"width", "generate=tcl widths=4 samples=300 steps=6 probe_points=5"},
      {"noise", "generate=clusters samples=40 sigmas=0 latents=2 inducing=4 iterations=5"}};
  const TrialId trials[] = {{1, 0}, {1, 1}};
  const auto backend = kernels::open_cpu();
  for (const auto& [kind, options] : studies) {
    const auto study = create_study(kind, options);
    // Cancels at each report in turn. After the last, nothing is left to stop.
    Index at = 0;
    for (bool finished = false; !finished; ++at) {
      Index reports = 0;
      const auto run = [&](const Cancel& cancel) {
        study->run(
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
    EXPECT_EQ(run_trials(*study, 0, 1)[0].scores,
              run_trials(*create_study(kind, options), 0, 1)[0].scores);
  }
}

}  // namespace
}  // namespace latentsweep::testing
