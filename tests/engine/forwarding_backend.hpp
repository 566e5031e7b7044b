// Hands every call to another back end. A test overrides the few that it watches or changes.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::testing {

class ForwardingBackend : public kernels::Backend {
 public:
  explicit ForwardingBackend(const Backend& real) : real_(real) {}

  kernels::DeviceInfo info() const override { return real_.info(); }
  std::unique_ptr<kernels::ContrastiveBatch> contrastive(
      const kernels::ContrastiveShape& shape, const kernels::TrainingPlan& plan,
      std::span<const kernels::ContrastiveProblem> problems) const override {
    return real_.contrastive(shape, plan, problems);
  }
  std::unique_ptr<kernels::GplvmBatch> gplvm(
      const kernels::GplvmShape& shape, const kernels::ObservedCells& cells,
      std::span<const kernels::GplvmProblem> problems) const override {
    return real_.gplvm(shape, cells, problems);
  }
  std::vector<kernels::ProbeResult> probe(
      const kernels::ProbeShape& shape, std::span<const double> steps,
      std::span<const kernels::ProbeProblem> problems) const override {
    return real_.probe(shape, steps, problems);
  }
  std::vector<kernels::MixtureResult> mixtures(
      std::span<const kernels::MixtureProblem> problems) const override {
    return real_.mixtures(problems);
  }
  void forward(const kernels::ForwardProblem& problem, std::span<double> y) const override {
    real_.forward(problem, y);
  }
  void place(const kernels::PlacementProblem& problem,
             const kernels::PlacedRows& placed) const override {
    real_.place(problem, placed);
  }
  Index contrastive_bytes(const kernels::ContrastiveShape& shape, const kernels::TrainingPlan& plan,
                          Index rows) const override {
    return real_.contrastive_bytes(shape, plan, rows);
  }
  Index gplvm_bytes(const kernels::GplvmShape& shape, Index patterns) const override {
    return real_.gplvm_bytes(shape, patterns);
  }
  Index probe_bytes(const kernels::ProbeShape& shape, Index steps) const override {
    return real_.probe_bytes(shape, steps);
  }

 private:
  const Backend& real_;
};

}  // namespace latentsweep::testing
