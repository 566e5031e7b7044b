#include "kernels/cpu/targets.hpp"

#include "kernels/cpu/models.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/cpu/timer.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::kernels {
namespace {

std::string name_of(std::int64_t target) {
  return target == HWY_AVX3 ? "AVX512" : hwy::TargetName(target);
}

// The ELBO sustains about 25 GFLOP/s on one core with AVX2, and the others go by their lanes.
double float64_gflops(std::int64_t target) {
  constexpr double kWithAvx2 = 25;
  return kWithAvx2 * (target == HWY_AVX3 ? 2 : target == HWY_AVX2 ? 1 : 0.5);
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(std::int64_t target) : target_(target) {}

  DeviceInfo info() const override {
    return {.name = "cpu", .detail = name_of(target_), .float64_gflops = float64_gflops(target_)};
  }

  std::unique_ptr<ContrastiveBatch> contrastive(
      const ContrastiveShape& shape, const TrainingPlan& plan,
      std::span<const ContrastiveProblem> problems) const override {
    return batch_of(
        problems,
        [&](const auto& problem) { return cpu::contrastive_model(target_, shape, plan, problem); },
        cpu::parallel_for_each);
  }

  std::unique_ptr<GplvmBatch> gplvm(const GplvmShape& shape, const ObservedCells& cells,
                                    std::span<const GplvmProblem> problems) const override {
    return batch_of(
        shape, problems,
        [&](const auto& problem) { return cpu::gplvm_bound(target_, shape, cells, problem); },
        cpu::parallel_for_each);
  }

  std::vector<ProbeResult> probe(const ProbeShape& shape, std::span<const double> steps,
                                 std::span<const ProbeProblem> problems) const override {
    return probe_in_runs(
        shape, steps, problems,
        [&](const auto& problem, const CornerRun& run) {
          cpu::invert_corners(target_, shape, steps.data(), problem, run);
        },
        cpu::parallel_for_each);
  }

  std::vector<MixtureResult> mixtures(std::span<const MixtureProblem> problems) const override {
    return fit_each_start(
        problems, [&](const auto& problem) { return cpu::mixture_fitter(target_, problem); },
        cpu::parallel_for_each);
  }

  void forward(const ForwardProblem& problem, std::span<double> y) const override {
    constexpr Index kTaskRows = 256;
    const MlpShape& shape = problem.shape;
    cpu::parallel_for_each(divide_up(problem.rows(), kTaskRows), [&](Index task) {
      const Index first = task * kTaskRows;
      const Index count = std::min(kTaskRows, problem.rows() - first);
      const auto x = problem.x.subspan(first * shape.inputs, count * shape.inputs);
      cpu::forward(target_, {shape, problem.weights, x}, &y[first * shape.outputs]);
    });
  }

  void place(const PlacementProblem& problem, const PlacedRows& placed) const override {
    place_in_groups(
        problem, placed, cpu::kPlacedTogether,
        [&](const TermWeights& weights) { return cpu::row_bounds(target_, weights); },
        cpu::parallel_for_each);
  }

  Index probe_bytes(const ProbeShape& shape, Index steps) const override {
    return probe_run_bytes(shape, steps) + cpu::invert_corners_bytes(shape);
  }

  Index contrastive_bytes(const ContrastiveShape& shape, const TrainingPlan& /*plan*/,
                          Index /*rows*/) const override {
    return cpu::contrastive_model_bytes(shape);
  }

  Index gplvm_bytes(const GplvmShape& shape, Index patterns) const override {
    return gplvm_fit_bytes(shape) + cpu::gplvm_bound_bytes(shape, patterns);
  }

  std::shared_ptr<Timer> timer() const override { return cpu::make_timer(target_); }

 private:
  std::int64_t target_;
};

}  // namespace

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : cpu::usable_targets()) {
    names.push_back(name_of(target));
  }
  return names;
}

std::shared_ptr<Backend> open_cpu(const std::string& instruction_set) {
  for (const std::int64_t target : cpu::usable_targets()) {
    if (instruction_set.empty() || instruction_set == name_of(target)) {
      return std::make_shared<CpuBackend>(target);
    }
  }
  throw DeviceError("this processor has no instruction set \"" + instruction_set +
                    "\".\n  Its best is " + cpu_instruction_sets().front() + ".");
}

}  // namespace latentsweep::kernels
