#include "kernels/devices.hpp"
#include "kernels/reference/mlp.hpp"
#include "kernels/reference/models.hpp"

namespace latentsweep::kernels {
namespace {

class ReferenceBackend final : public Backend {
 public:
  DeviceInfo info() const override { return {"reference", "serial float64"}; }

  std::unique_ptr<ContrastiveBatch> contrastive(
      const ContrastiveShape& shape, const TrainingPlan& plan,
      std::span<const ContrastiveProblem> problems) const override {
    return batch_of(
        problems,
        [&](const auto& problem) { return reference::contrastive_model(shape, plan, problem); },
        in_order);
  }

  std::unique_ptr<GplvmBatch> gplvm(const GplvmShape& shape, const ObservedCells& cells,
                                    std::span<const GplvmProblem> problems) const override {
    return batch_of(
        shape, problems,
        [&](const auto& problem) { return reference::gplvm_bound(shape, cells, problem); },
        in_order);
  }

  std::vector<ProbeResult> probe(const ProbeShape& shape, std::span<const double> steps,
                                 std::span<const ProbeProblem> problems) const override {
    return probe_in_runs(
        shape, steps, problems,
        [&](const auto& problem, const CornerRun& run) {
          reference::invert_corners(shape, steps.data(), problem, run);
        },
        in_order);
  }

  std::vector<MixtureResult> mixtures(std::span<const MixtureProblem> problems) const override {
    return fit_each_start(
        problems,
        [](const MixtureProblem& problem) {
          return std::bind_front(reference::fit_mixture, problem);
        },
        in_order);
  }

  void forward(const ForwardProblem& problem, std::span<double> y) const override {
    const MlpShape& shape = problem.shape;
    in_order(problem.rows(), [&](Index n) {
      const auto x = problem.x.subspan(n * shape.inputs, shape.inputs);
      const auto trace = reference::forward(shape, problem.weights.data(), {x.begin(), x.end()});
      std::ranges::copy(trace.back(), &y[n * shape.outputs]);
    });
  }

  void place(const PlacementProblem& problem, const PlacedRows& placed) const override {
    place_in_groups(problem, placed, 1, reference::row_bounds, in_order);
  }

  Index probe_bytes(const ProbeShape& shape, Index steps) const override {
    return probe_run_bytes(shape, steps) + shape.inner.parameter_count() * Index{sizeof(double)};
  }

  Index contrastive_bytes(const ContrastiveShape& shape, const TrainingPlan& /*plan*/,
                          Index /*rows*/) const override {
    return 5 * shape.parameter_count() * Index{sizeof(double)};
  }

  Index gplvm_bytes(const GplvmShape& shape, Index patterns) const override {
    const Index per_inducing =
        2 * shape.rows + (patterns + 12) * shape.inducing + 6 * shape.columns;
    return gplvm_fit_bytes(shape) + shape.inducing * per_inducing * Index{sizeof(double)};
  }
};

}  // namespace

std::shared_ptr<Backend> open_reference() {
  return std::make_shared<ReferenceBackend>();
}

}  // namespace latentsweep::kernels
