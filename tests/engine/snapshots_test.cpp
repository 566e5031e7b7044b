#include <algorithm>

#include "engine/noise/fit.hpp"
#include "kernels/devices.hpp"
#include "kernels/mixture.hpp"
#include "kernels/shared/packing.hpp"
#include "tests/engine/forwarding_backend.hpp"
#include "tests/engine/studies.hpp"
#include "tests/kernels/backends.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;
using Bytes = std::vector<std::byte>;

// Always due, and keeps every snapshot.
struct Recorder final : Snapshots {
  struct Moment {
    Index stage = 0;
    std::vector<Bytes> trials;
  };

  bool due() override { return true; }
  void save(Index k, Index stage, std::span<const std::byte> state) override {
    if (k == 0) moments.push_back({stage, {}});
    ASSERT_EQ(k, std::ssize(moments.back().trials));
    EXPECT_EQ(stage, moments.back().stage);
    moments.back().trials.emplace_back(state.begin(), state.end());
  }
  bool resuming() const override { return !start.empty(); }
  Bytes load(Index k) override { return start.at(k); }

  std::vector<Bytes> start;
  std::vector<Moment> moments;
};

// Gives a small fit the pauses of a large one.
class ShortCalls final : public ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  std::unique_ptr<kernels::GplvmBatch> gplvm(
      const kernels::GplvmShape& shape, const kernels::ObservedCells& cells,
      std::span<const kernels::GplvmProblem> problems) const override {
    return std::make_unique<Fits>(ForwardingBackend::gplvm(shape, cells, problems));
  }
  // No snapshot is taken in them, and their hundreds of starts are slow to emulate.
  std::vector<kernels::MixtureResult> mixtures(
      std::span<const kernels::MixtureProblem> problems) const override {
    return kernels::open_cpu()->mixtures(problems);
  }

 private:
  struct Fits final : kernels::GplvmBatch {
    explicit Fits(std::unique_ptr<GplvmBatch> batch) : real(std::move(batch)) {}

    std::vector<kernels::PsiStatistics> psi() override { return real->psi(); }
    std::vector<kernels::ElboValue> elbo() override { return real->elbo(); }
    std::vector<double> parameters(Index problem) override { return real->parameters(problem); }
    std::vector<kernels::LbfgsState> optimise(Index /*evaluations*/,
                                              kernels::LbfgsLimit limit) override {
      return real->optimise(2, limit);
    }
    Bytes save(Index problem) override { return real->save(problem); }
    void restore(Index problem, std::span<const std::byte> saved) override {
      real->restore(problem, saved);
    }

    std::unique_ptr<GplvmBatch> real;
  };
};

void expect_same(const Trial& actual, const Trial& expected) {
  EXPECT_EQ(actual.status, expected.status);
  EXPECT_EQ(actual.message, expected.message);
  EXPECT_EQ(actual.scores, expected.scores);
  ASSERT_EQ(actual.kept.size(), expected.kept.size());
  const auto bits = [](const auto& values) { return kernels::pack(values); };
  for (const auto& [name, array] : expected.kept) {
    EXPECT_EQ(actual.kept.at(name).shape, array.shape) << name;
    EXPECT_EQ(std::visit(bits, actual.kept.at(name).values), std::visit(bits, array.values))
        << name;
  }
}

class Resuming : public BackendTest {
 protected:
  Trials run(const Opened& opened, const std::vector<TrialId>& trials, Snapshots* snapshots) const {
    Trials results = opened.study->run(
        0, trials, ShortCalls(*backend_), [](double /*done*/) {}, snapshots);
    for (Trial& result : results) result.message = opened.explain(result);
    return results;
  }

  // Resumes two trials from every moment. They change places, and the second may be from an earlier
  // moment of the same stage. Returns the undisturbed results.
  Trials expect_resumable(const Opened& opened, std::size_t least_moments) const {
    Trials expected = run(opened, {{1, 0}, {1, 1}}, nullptr);
    Recorder first;
    const Trials recorded = run(opened, {{1, 0}, {1, 1}}, &first);
    for (const Index k : {0, 1}) expect_same(recorded[k], expected[k]);
    const std::vector<Recorder::Moment>& moments = first.moments;
    EXPECT_GE(moments.size(), least_moments);
    for (std::size_t m = 0; m < moments.size(); ++m) {
      SCOPED_TRACE(m);
      const std::size_t earlier = m > 0 && moments[m - 1].stage == moments[m].stage ? m - 1 : m;
      Recorder again;
      again.start = {moments[m].trials[1], moments[earlier].trials[0]};
      const Trials resumed = run(opened, {{1, 1}, {1, 0}}, &again);
      for (const Index k : {0, 1}) expect_same(resumed[1 - k], expected[k]);
      EXPECT_LE(again.moments.size(), moments.size() - earlier) << "work was done again";
      if (GetParam() == "cuda") continue;  // which rounds by the size of the batch

      Recorder alone;
      alone.start = {again.moments.empty() ? again.start[0] : again.moments[0].trials[0]};
      expect_same(run(opened, {{1, 1}}, &alone)[0], expected[1]);
    }
    return expected;
  }
};

TEST_P(Resuming, WidthTrialsEndAsIfUndisturbed) {
  const Opened opened =
      open_study("width", "widths=4 latents=2 frames=4 steps=5 batch=16 restarts=2 probe_points=0",
                 as_table(gaussian(120, 3), 2));
  const Trials results = expect_resumable(opened, 5 + 4);
  EXPECT_TRUE(results[0].scores.contains("untrained_svm_error"));
}

TEST_P(Resuming, DivergedTrialsFailAlike) {
  const Opened opened = open_study(
      "width", "widths=4 latents=2 frames=4 steps=5 batch=16 learning_rate=1e12 probe_points=0",
      as_table(gaussian(120, 3), 2));
  EXPECT_EQ(expect_resumable(opened, 4)[0].status, TrialStatus::failed);
}

TEST_P(Resuming, GeneratedTrialsDoWithinACheckpointToo) {
  if (GetParam() == "cuda") GTEST_SKIP() << "too many steps to emulate";
  const Opened opened = open_study(
      "width",
      "generate=tcl widths=16 frames=5 samples=300 steps=60000 batch=4 restarts=2 probe_points=5");
  Recorder first;
  const Trials expected = run(opened, {{1, 0}}, &first);
  EXPECT_TRUE(expected[0].scores.contains("agreement"));
  ASSERT_GT(first.moments.size(), 100U);
  // Before the last checkpoint's averaged steps, after them, and then in scoring.
  for (const Recorder::Moment& moment : std::span(first.moments).last(7)) {
    Recorder again;
    again.start = moment.trials;
    expect_same(run(opened, {{1, 0}}, &again)[0], expected[0]);
  }
}

TEST_P(Resuming, NoiseTrialsEndAsIfUndisturbed) {
  Matrix x = gaussian(30, 4);
  x(3, 1) = NAN;
  const Opened opened =
      open_study("noise", "sigmas=0.2 latents=2 inducing=4 iterations=7", as_table(x, 2));
  EXPECT_TRUE(expect_resumable(opened, 5)[0].scores.contains("p_false"));
}

TEST_P(Resuming, FitsDoDuringARetry) {
  const Matrix y = normalised(gaussian(30, 4));
  const kernels::GplvmShape shape{30, 4, 2, 6};
  const std::vector<double> sound = starting_parameters(y, shape, {{}, Purpose::inducing_points});
  // Kmm is then a constant so large that a small jitter is lost in rounding.
  std::vector<double> coincident = sound;
  std::fill_n(coincident.begin() + shape.z_offset(), 12, 0);
  coincident[shape.kernel_variance_offset()] = coincident[shape.noise_variance_offset()] = 0x1p36;
  const kernels::GplvmProblem problems[] = {{y.values, sound, 1e-6}, {y.values, coincident, 1e-6}};
  const auto fit = [&](Recorder& snapshots) {
    return fit_gplvms(
        ShortCalls(*backend_), shape, kernels::ObservedCells::all(shape), problems, {5},
        [](double /*done*/) {}, &snapshots);
  };
  Recorder first;
  const std::vector<GplvmFit> expected = fit(first);
  ASSERT_GT(expected[1].jitter, 1e-6);
  ASSERT_GT(first.moments.back().stage, 0);
  for (std::size_t m = 0; m < first.moments.size(); ++m) {
    Recorder again;
    again.start = first.moments[m].trials;
    const std::vector<GplvmFit> fits = fit(again);
    EXPECT_LE(again.moments.size(), first.moments.size() - m);
    for (const Index k : {0, 1}) {
      EXPECT_EQ(fits[k].status, expected[k].status);
      EXPECT_EQ(fits[k].jitter, expected[k].jitter);
      EXPECT_EQ(fits[k].elbo, expected[k].elbo);
      EXPECT_EQ(fits[k].parameters, expected[k].parameters);
    }
  }
}

TEST_P(Resuming, SnapshotsOfMixedStagesOrAnotherShapeAreRefused) {
  const auto open = [](const std::string& more) {
    return open_study("width", "latents=2 frames=4 steps=3 batch=16 probe_points=0 " + more,
                      as_table(gaussian(120, 3)));
  };
  Recorder first;
  run(open("widths=4"), {{1, 0}, {1, 1}}, &first);
  Recorder again;
  again.start = first.moments[0].trials;
  for (const char* other : {"widths=40", "widths=4 restarts=2"}) {
    EXPECT_THROW(run(open(other), {{1, 0}, {1, 1}}, &again), kernels::SnapshotMismatch);
  }
  again.start[1] = first.moments[1].trials[1];
  EXPECT_THROW(run(open("widths=4"), {{1, 0}, {1, 1}}, &again), kernels::SnapshotMismatch);
}

std::vector<std::string> devices() {
  return {tuned_backend_names().front(), "cuda"};
}

LATENTSWEEP_TEST_ON(Resuming, devices());

}  // namespace
}  // namespace latentsweep::testing
