// Batches for the back ends that live in the host's memory, where each problem has an object of its
// own and a batch is a loop over them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/contrastive.hpp"
#include "kernels/gplvm.hpp"
#include "kernels/shared/chunks.hpp"

namespace latentsweep::kernels {

// One problem of a ContrastiveBatch.
class ContrastiveModel {
 public:
  virtual ~ContrastiveModel() = default;
  // Takes step `step`, from 0, and returns its loss before the update.
  virtual double train_step(Index step) = 0;
  virtual ContrastiveEvaluation evaluate(const PairSet& pairs, Gradient gradient) = 0;
  virtual std::vector<float> weights() const = 0;

  // Packs `progress` with the weights and Adam's moments.
  virtual std::vector<std::byte> save(const TrainingProgress& progress) const = 0;
  virtual TrainingProgress restore(std::span<const std::byte> saved) = 0;
};

// One problem of a GplvmBatch. Parameters and gradients are laid out as GplvmShape says.
class GplvmBound {
 public:
  struct Value {
    double elbo = 0;
    double kl = 0;
  };

  virtual ~GplvmBound() = default;
  virtual PsiStatistics psi(const double* parameters) = 0;
  virtual Value elbo(const double* parameters, double* gradient) = 0;
  virtual Value split_elbo(const double* parameters, double* gradient) {
    return elbo(parameters, gradient);
  }
  virtual Value elbo_with_psi(const double* parameters, double* gradient,
                              PsiStatistics& statistics) {
    statistics = psi(parameters);
    return elbo(parameters, gradient);
  }

  // The vector arithmetic that lbfgs_step.hpp asks for, over all parameters.
  virtual double dot(const double* a, const double* b) const = 0;
  virtual void combine(double* out, double alpha, const double* a, double beta,
                       const double* b) const = 0;
};

using MakeModel = std::function<std::unique_ptr<ContrastiveModel>(const ContrastiveProblem&)>;
using MakeBound = std::function<std::unique_ptr<GplvmBound>(const GplvmProblem&)>;

std::unique_ptr<ContrastiveBatch> batch_of(std::span<const ContrastiveProblem> problems,
                                           const MakeModel& make, ForEach for_each);

std::unique_ptr<GplvmBatch> batch_of(const GplvmShape& shape,
                                     std::span<const GplvmProblem> problems, const MakeBound& make,
                                     ForEach for_each);

// What a batch adds to each GplvmBound's own memory.
Index gplvm_fit_bytes(const GplvmShape& shape);

}  // namespace latentsweep::kernels
