// The CPU, with a hook on every result, and a clock that counts work instead of time.
#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "kernels/devices.hpp"
#include "kernels/mixture.hpp"
#include "kernels/timer.hpp"

namespace latentsweep::testing {

class AlteredBackend final : public kernels::Backend {
 public:
  // On its clock, for one problem's one step or evaluation, and for a round of 100 operations.
  static constexpr double kUnitSeconds = 1e-4;
  static constexpr double kRoundSeconds = 1e-9;
  static constexpr double kByteSeconds = 1e-10;  // for one that is copied

  // `alter` gets one value of the result named `target`, in the last problem of each batch.
  // The targets that start with "restored" are not restored at all.
  explicit AlteredBackend(std::string target = "", std::function<double(double)> alter = {})
      : target_(std::move(target)), alter_(std::move(alter)) {}

  kernels::DeviceInfo info() const override { return {"altered", "for tests"}; }

  std::unique_ptr<kernels::ContrastiveBatch> contrastive(
      const kernels::ContrastiveShape& shape, const kernels::TrainingPlan& plan,
      std::span<const kernels::ContrastiveProblem> problems) const override {
    return std::make_unique<Networks>(*this, cpu_->contrastive(shape, plan, problems));
  }

  std::unique_ptr<kernels::GplvmBatch> gplvm(
      const kernels::GplvmShape& shape, const kernels::ObservedCells& cells,
      std::span<const kernels::GplvmProblem> problems) const override {
    return std::make_unique<Gplvms>(*this, cpu_->gplvm(shape, cells, problems));
  }

  std::vector<kernels::ProbeResult> probe(
      const kernels::ProbeShape& shape, std::span<const double> steps,
      std::span<const kernels::ProbeProblem> problems) const override {
    auto results = cpu_->probe(shape, steps, problems);
    touch("gamma", results.back().pairs.back().gamma);
    touch("leakage", results.back().points.back().leakage);
    count(std::ssize(results));
    return results;
  }

  std::vector<kernels::MixtureResult> mixtures(
      std::span<const kernels::MixtureProblem> problems) const override {
    auto results = cpu_->mixtures(problems);
    if (results.empty()) return results;
    touch("likelihood", results.back().log_likelihoods.back());
    touch("probability", results.back().partition.probabilities.back());
    count(std::ssize(results));
    return results;
  }

  void forward(const kernels::ForwardProblem& problem, std::span<double> y) const override {
    cpu_->forward(problem, y);
  }

  void place(const kernels::PlacementProblem& problem,
             const kernels::PlacedRows& placed) const override {
    cpu_->place(problem, placed);
  }

  Index contrastive_bytes(const kernels::ContrastiveShape& shape, const kernels::TrainingPlan& plan,
                          Index rows) const override {
    return cpu_->contrastive_bytes(shape, plan, rows);
  }
  Index gplvm_bytes(const kernels::GplvmShape& shape, Index patterns) const override {
    return cpu_->gplvm_bytes(shape, patterns);
  }
  Index probe_bytes(const kernels::ProbeShape& shape, Index steps) const override {
    return cpu_->probe_bytes(shape, steps);
  }

  std::shared_ptr<kernels::Timer> timer() const override { return clock_; }

 private:
  struct Clock final : kernels::Timer {
    std::atomic<double> now = 0;

    double seconds(const std::function<void()>& work) override {
      const double start = now;
      work();
      return now - start;
    }
    // Each part takes as many tenths of the work as its number.
    double seconds_in(kernels::Part part, const std::function<void()>& work) override {
      return 0.1 * static_cast<int>(part) * seconds(work);
    }
    std::function<void(Index)> copier(Index bytes) override {
      return [this, bytes](Index repeats) { now += kByteSeconds * bytes * repeats; };
    }
    double multiply_adds(kernels::Arithmetic arithmetic, Index rounds) override {
      now += kRoundSeconds * rounds * (arithmetic == kernels::Arithmetic::float32 ? 1 : 2);
      return 100.0 * rounds;
    }
  };

  struct Networks final : kernels::ContrastiveBatch {
    const AlteredBackend& owner;
    std::unique_ptr<ContrastiveBatch> batch;

    Networks(const AlteredBackend& backend, std::unique_ptr<ContrastiveBatch> real)
        : owner(backend), batch(std::move(real)) {}

    std::vector<kernels::TrainingProgress> train(Index steps) override {
      auto results = batch->train(steps);
      owner.touch("step loss", results.back().loss);
      for (auto& result : results) {
        if (results.front().diverged) owner.touch("neighbour", result.loss);
      }
      owner.count(steps * std::ssize(results));
      return results;
    }
    std::vector<kernels::ContrastiveEvaluation> evaluate(std::span<const kernels::PairSet> pairs,
                                                         kernels::Gradient gradient) override {
      auto results = batch->evaluate(pairs, gradient);
      auto& last = results.back();
      owner.touch("r", last.r_negative.back());
      if (!last.gradient.empty()) owner.touch("network gradient", last.gradient.back());
      // Only a sweep's sets are so long.
      if (last.r_negative.size() >= 300) owner.touch("sweep loss", last.loss);
      return results;
    }
    std::vector<std::byte> save(Index problem) override { return batch->save(problem); }
    void restore(Index problem, std::span<const std::byte> saved) override {
      if (owner.target_ != "restored network") batch->restore(problem, saved);
    }

    std::vector<float> weights(Index problem) override {
      auto weights = batch->weights(problem);
      owner.touch("weight", weights.back());
      return weights;
    }
  };

  struct Gplvms final : kernels::GplvmBatch {
    const AlteredBackend& owner;
    std::unique_ptr<GplvmBatch> batch;
    Index evaluations = 0;

    Gplvms(const AlteredBackend& backend, std::unique_ptr<GplvmBatch> real)
        : owner(backend), batch(std::move(real)) {}

    std::vector<kernels::PsiStatistics> psi() override {
      auto results = batch->psi();
      owner.touch("psi2", results.back().psi2.back());
      owner.count(std::ssize(results));
      return results;
    }
    std::vector<kernels::ElboValue> elbo() override {
      auto results = batch->elbo();
      owner.touch("elbo", results.back().elbo);
      owner.touch("elbo gradient", results.back().gradient.front());
      owner.count(std::ssize(results));
      return results;
    }
    std::vector<std::byte> save(Index problem) override { return batch->save(problem); }
    void restore(Index problem, std::span<const std::byte> saved) override {
      if (owner.target_ != "restored fit") batch->restore(problem, saved);
    }

    std::vector<double> parameters(Index problem) override {
      auto parameters = batch->parameters(problem);
      owner.touch("parameter", parameters.back());
      return parameters;
    }
    std::vector<kernels::LbfgsState> optimise(Index most, kernels::LbfgsLimit limit) override {
      auto results = batch->optimise(most, limit);
      owner.touch("fit value", results.back().value);
      const Index before = std::exchange(evaluations, 0);
      for (const kernels::LbfgsState& state : results) evaluations += state.evaluations;
      owner.count(evaluations - before);
      return results;
    }
  };

  template <class T>
  void touch(const char* name, T& value) const {
    if (target_ == name) value = static_cast<T>(alter_(value));
  }
  void count(Index units) const { clock_->now += kUnitSeconds * units; }

  std::string target_;
  std::function<double(double)> alter_;
  std::shared_ptr<kernels::Backend> cpu_ = kernels::open_cpu();
  std::shared_ptr<Clock> clock_ = std::make_shared<Clock>();
};

}  // namespace latentsweep::testing
