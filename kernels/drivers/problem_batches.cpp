#include "kernels/drivers/problem_batches.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/chunks.hpp"
#include "kernels/shared/lbfgs_step.hpp"
#include "kernels/shared/long_arrays.hpp"
#include "kernels/shared/packing.hpp"

namespace latentsweep::kernels {
namespace {

class ContrastiveModels final : public ContrastiveBatch {
 public:
  ContrastiveModels(std::vector<std::unique_ptr<ContrastiveModel>> models, ForEach for_each)
      : models_(std::move(models)), progress_(models_.size()), for_each_(for_each) {}

  std::vector<TrainingProgress> train(Index steps) override {
    for_each_(std::ssize(models_), [&](Index k) { train_one(*models_[k], progress_[k], steps); });
    return progress_;
  }

  std::vector<ContrastiveEvaluation> evaluate(std::span<const PairSet> pairs,
                                              Gradient gradient) override {
    std::vector<ContrastiveEvaluation> evaluations(models_.size());
    for_each_(std::ssize(models_),
              [&](Index k) { evaluations[k] = models_[k]->evaluate(pairs[k], gradient); });
    return evaluations;
  }

  std::vector<std::byte> save(Index problem) override {
    return models_.at(problem)->save(progress_.at(problem));
  }

  void restore(Index problem, std::span<const std::byte> saved) override {
    // What a model derives from its weights must be rounded as it is in training.
    for_each_(1, [&](Index /*k*/) { progress_.at(problem) = models_.at(problem)->restore(saved); });
  }

  std::vector<float> weights(Index problem) override { return models_.at(problem)->weights(); }

 private:
  static void train_one(ContrastiveModel& model, TrainingProgress& progress, Index steps) {
    if (progress.diverged || steps == 0) return;
    progress.loss = 0;
    for (Index step = 0; step < steps; ++step) {
      progress.loss += model.train_step(progress.steps) / static_cast<double>(steps);
      if (!std::isfinite(progress.loss)) {
        progress.diverged = true;
        return;
      }
      ++progress.steps;
    }
    const std::vector<float> weights = model.weights();
    progress.diverged =
        !std::all_of(weights.begin(), weights.end(), [](float w) { return std::isfinite(w); });
  }

  std::vector<std::unique_ptr<ContrastiveModel>> models_;
  std::vector<TrainingProgress> progress_;
  ForEach for_each_;
};

std::vector<double> zeros(Index size) {
  std::vector<double> values;
  values.reserve(size);
  write_in_pieces(size, [&](Index /*first*/, Index end) { values.resize(end); });
  return values;
}

struct GplvmFit {
  std::unique_ptr<GplvmBound> bound;
  std::vector<double> parameters;  // the best so far
  LbfgsState state;
  std::vector<double> lbfgs_vectors;  // empty until the first `optimise`
};

class GplvmFits final : public GplvmBatch {
 public:
  GplvmFits(const GplvmShape& shape, std::vector<GplvmFit> fits, ForEach for_each)
      : shape_(shape), fits_(std::move(fits)), for_each_(for_each) {}

  std::vector<PsiStatistics> psi() override {
    return collect([](GplvmFit& fit) { return fit.bound->psi(fit.parameters.data()); });
  }

  std::vector<ElboValue> elbo() override {
    return collect([](GplvmFit& fit) {
      std::vector<double> gradient(fit.parameters.size());
      const GplvmBound::Value value = fit.bound->elbo(fit.parameters.data(), gradient.data());
      return ElboValue{value.elbo, value.kl, std::move(gradient)};
    });
  }

  std::vector<ElboValue> elbo_with_psi(std::vector<PsiStatistics>& statistics) override {
    statistics.resize(fits_.size());
    return collect([&](GplvmFit& fit) {
      std::vector<double> gradient(fit.parameters.size());
      const GplvmBound::Value value = fit.bound->elbo_with_psi(
          fit.parameters.data(), gradient.data(), statistics[&fit - fits_.data()]);
      return ElboValue{value.elbo, value.kl, std::move(gradient)};
    });
  }

  std::vector<std::byte> save(Index problem) override {
    const GplvmFit& fit = fits_.at(problem);
    return pack(fit.state, fit.parameters, fit.lbfgs_vectors);
  }

  void restore(Index problem, std::span<const std::byte> saved) override {
    GplvmFit& fit = fits_.at(problem);
    unpack(saved, fit.state, std::span(fit.parameters), fit.lbfgs_vectors);
    const Index numbers = std::ssize(fit.lbfgs_vectors);
    if (numbers != 0 && numbers != LbfgsVectors::count() * shape_.parameter_count()) {
      throw SnapshotMismatch();
    }
  }

  std::vector<double> parameters(Index problem) override { return fits_.at(problem).parameters; }

  std::vector<LbfgsState> optimise(Index evaluations, LbfgsLimit limit) override {
    return collect([&](GplvmFit& fit) {
      optimise_one(fit, evaluations, limit);
      return fit.state;
    });
  }

 private:
  template <class Function, class Result = std::invoke_result_t<Function, GplvmFit&>>
  std::vector<Result> collect(Function function) {
    std::vector<Result> results(fits_.size());
    for_each_(std::ssize(fits_), [&](Index k) { results[k] = function(fits_[k]); });
    return results;
  }

  // Calls body(i) for each parameter that is optimised through its logarithm.
  template <class Body>
  void for_each_positive(const Body& body) const {
    const Index offset = shape_.s_offset();
    for_each_chunk(for_each_, shape_.parameter_count() - offset,
                   [&](Index /*k*/, Index first, Index end) {
                     for (Index i = offset + first; i < offset + end; ++i) body(i);
                   });
  }

  void to_coordinates(const double* parameters, double* coordinates) const {
    std::copy_n(parameters, shape_.s_offset(), coordinates);
    for_each_positive(
        [&](Index i) { coordinates[i] = std::log(parameters[i]) / shape_.log_rate(i); });
  }

  void to_parameters(const double* coordinates, double* parameters) const {
    std::copy_n(coordinates, shape_.s_offset(), parameters);
    for_each_positive(
        [&](Index i) { parameters[i] = std::exp(coordinates[i] * shape_.log_rate(i)); });
  }

  void optimise_one(GplvmFit& fit, Index evaluations, LbfgsLimit limit) const {
    const Index size = shape_.parameter_count();
    const bool fresh = fit.lbfgs_vectors.empty();
    if (fresh) fit.lbfgs_vectors = zeros(LbfgsVectors::count() * size);
    const LbfgsVectors vectors{fit.lbfgs_vectors.data(), size};
    if (fresh) {
      to_coordinates(fit.parameters.data(), vectors.point());
      std::copy_n(vectors.point(), size, vectors.trial());
    }
    std::vector<double> trial(size);
    for (Index k = 0; k < evaluations && fit.state.status == LbfgsStatus::running; ++k) {
      stop_if_cancelled();
      to_parameters(vectors.trial(), trial.data());
      double* gradient = vectors.trial_gradient();
      const double elbo = (fit.state.rounds(limit) ? fit.bound->split_elbo(trial.data(), gradient)
                                                   : fit.bound->elbo(trial.data(), gradient))
                              .elbo;
      for_each_positive([&](Index i) { gradient[i] *= trial[i] * shape_.log_rate(i); });
      fit.bound->combine(gradient, -1, gradient, 0, gradient);
      lbfgs_step(fit.state, vectors, *fit.bound, -elbo, limit);
    }
    if (fit.state.iterations > 0) to_parameters(vectors.point(), fit.parameters.data());
  }

  GplvmShape shape_;
  std::vector<GplvmFit> fits_;
  ForEach for_each_;
};

}  // namespace

std::unique_ptr<ContrastiveBatch> batch_of(std::span<const ContrastiveProblem> problems,
                                           const MakeModel& make, ForEach for_each) {
  std::vector<std::unique_ptr<ContrastiveModel>> models(problems.size());
  for (std::size_t k = 0; k < models.size(); ++k) {
    stop_if_cancelled();
    models[k] = make(problems[k]);
  }
  return std::make_unique<ContrastiveModels>(std::move(models), for_each);
}

std::unique_ptr<GplvmBatch> batch_of(const GplvmShape& shape,
                                     std::span<const GplvmProblem> problems, const MakeBound& make,
                                     ForEach for_each) {
  std::vector<GplvmFit> fits(problems.size());
  for (std::size_t k = 0; k < fits.size(); ++k) {
    stop_if_cancelled();
    fits[k].bound = make(problems[k]);
    fits[k].parameters.assign(problems[k].parameters.begin(), problems[k].parameters.end());
  }
  return std::make_unique<GplvmFits>(shape, std::move(fits), for_each);
}

Index gplvm_fit_bytes(const GplvmShape& shape) {
  return (LbfgsVectors::count() + 2) * shape.parameter_count() * Index{sizeof(double)};
}

}  // namespace latentsweep::kernels
