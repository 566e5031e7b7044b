// A card that is slow at float64 trains the networks, and the CPU does the rest.
#include <utility>

#include "kernels/devices.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::kernels {
namespace {

class Float32Card final : public Backend {
 public:
  Float32Card(std::shared_ptr<Backend> cpu, std::shared_ptr<Backend> card)
      : cpu_(std::move(cpu)), card_(std::move(card)) {}

  DeviceInfo info() const override { return card_->info(); }

  std::unique_ptr<ContrastiveBatch> contrastive(
      const ContrastiveShape& shape, const TrainingPlan& plan,
      std::span<const ContrastiveProblem> problems) const override {
    return card_->contrastive(shape, plan, problems);
  }
  Index contrastive_bytes(const ContrastiveShape& shape, const TrainingPlan& plan,
                          Index rows) const override {
    return card_->contrastive_bytes(shape, plan, rows);
  }
  Index contrastive_capacity(const ContrastiveShape& shape, Precision precision) const override {
    return card_->contrastive_capacity(shape, precision);
  }

  std::unique_ptr<GplvmBatch> gplvm(const GplvmShape& shape, const ObservedCells& cells,
                                    std::span<const GplvmProblem> problems) const override {
    return cpu_->gplvm(shape, cells, problems);
  }
  std::vector<ProbeResult> probe(const ProbeShape& shape, std::span<const double> steps,
                                 std::span<const ProbeProblem> problems) const override {
    return cpu_->probe(shape, steps, problems);
  }
  std::vector<MixtureResult> mixtures(std::span<const MixtureProblem> problems) const override {
    return cpu_->mixtures(problems);
  }
  void forward(const ForwardProblem& problem, std::span<double> y) const override {
    cpu_->forward(problem, y);
  }
  void place(const PlacementProblem& problem, const PlacedRows& placed) const override {
    cpu_->place(problem, placed);
  }
  Index gplvm_bytes(const GplvmShape& shape, Index patterns) const override {
    return cpu_->gplvm_bytes(shape, patterns);
  }
  Index probe_bytes(const ProbeShape& shape, Index steps) const override {
    return cpu_->probe_bytes(shape, steps);
  }

 private:
  std::shared_ptr<Backend> cpu_;
  std::shared_ptr<Backend> card_;
};

}  // namespace

std::shared_ptr<Backend> with_float64_on(std::shared_ptr<Backend> cpu,
                                         std::shared_ptr<Backend> card) {
  return std::make_shared<Float32Card>(std::move(cpu), std::move(card));
}

}  // namespace latentsweep::kernels
