// Contrastive training, one row at a time.
#include <algorithm>
#include <cmath>

#include "kernels/reference/mlp.hpp"
#include "kernels/reference/models.hpp"
#include "kernels/shared/adam.hpp"
#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/packing.hpp"

namespace latentsweep::kernels::reference {
namespace {

class Model final : public ContrastiveModel {
 public:
  Model(const ContrastiveShape& shape, const TrainingPlan& plan, const ContrastiveProblem& problem)
      : shape_(shape),
        plan_(plan),
        problem_(problem),
        weights_(problem.weights.begin(), problem.weights.end()),
        first_moment_(weights_.size()),
        second_moment_(weights_.size()) {}

  double train_step(Index step) override {
    const auto rows = static_cast<std::int32_t>(std::ssize(problem_.x) / shape_.features);
    const PartnerRange* partners = problem_.partners.empty() ? nullptr : problem_.partners.data();
    Vector gradient(weights_.size());
    double loss = 0;
    for (Index slot = 0; slot < plan_.batch; ++slot) {
      const SampledPair pair = sample_pair(problem_.sampling_key, step, slot, rows, partners);
      const Trace h = encode(problem_.x, pair.row);
      loss += score(h, aux(problem_.u, pair.row), 1, plan_.batch, &gradient).loss;
      loss += score(h, aux(problem_.u, pair.partner), -1, plan_.batch, &gradient).loss;
    }
    apply_adam(gradient, static_cast<double>(step + 1));
    return loss;
  }

  ContrastiveEvaluation evaluate(const PairSet& pairs, Gradient wanted) override {
    const Index rows = std::ssize(pairs.x) / shape_.features;
    Vector gradient(wanted == Gradient::compute ? weights_.size() : 0);
    Vector* sink = wanted == Gradient::compute ? &gradient : nullptr;
    ContrastiveEvaluation result;
    for (Index row = 0; row < rows; ++row) {
      const Trace h = encode(pairs.x, row);
      const Score positive = score(h, aux(pairs.positive, row), 1, rows, sink);
      const Score negative = score(h, aux(pairs.negative, row), -1, rows, sink);
      result.loss += positive.loss + negative.loss;
      result.y.insert(result.y.end(), h.back().begin(), h.back().end());
      result.r_positive.push_back(static_cast<float>(positive.r));
      result.r_negative.push_back(static_cast<float>(negative.r));
    }
    result.gradient.assign(gradient.begin(), gradient.end());
    return result;
  }

  std::vector<float> weights() const override { return {weights_.begin(), weights_.end()}; }

  std::vector<std::byte> save(const TrainingProgress& progress) const override {
    return pack(progress, weights_, first_moment_, second_moment_);
  }

  TrainingProgress restore(std::span<const std::byte> saved) override {
    TrainingProgress progress;
    unpack(saved, progress, std::span(weights_), std::span(first_moment_),
           std::span(second_moment_));
    return progress;
  }

 private:
  struct Score {
    double r = 0;
    double loss = 0;  // this pair's share of the mean
  };

  Trace encode(std::span<const float> x, Index row) const {
    stop_if_cancelled();
    const auto values = x.subspan(row * shape_.features, shape_.features);
    return forward(shape_.encoder(), weights_.data(), {values.begin(), values.end()});
  }

  Vector aux(const AuxRows& u, Index row) const {
    Vector values(shape_.aux);
    if (shape_.categorical) {
      values[u.categories[row]] = 1;
    } else {
      std::copy_n(&u.values[row * shape_.aux], shape_.aux, values.begin());
    }
    return values;
  }

  // Scores one of the 2·rows pairs, and adds its share to `gradient` where that is given.
  Score score(const Trace& h, const Vector& u, double d, Index rows, Vector* gradient) const {
    std::vector<Trace> scorers;
    double r = 0;
    for (Index i = 0; i < shape_.latents; ++i) {
      Vector input{h.back()[i]};
      input.insert(input.end(), u.begin(), u.end());
      scorers.push_back(forward(shape_.scorer(), &weights_[shape_.scorer_offset(i)], input));
      r += scorers.back().back()[0];
    }
    const double share = 0.5 / static_cast<double>(rows);
    if (gradient != nullptr) {
      const double r_delta = -d * share / (1 + std::exp(d * r));
      Vector y_delta;
      for (Index i = 0; i < shape_.latents; ++i) {
        const Index offset = shape_.scorer_offset(i);
        y_delta.push_back(backward(shape_.scorer(), &weights_[offset], scorers[i], {r_delta},
                                   gradient->data() + offset)[0]);
      }
      backward(shape_.encoder(), weights_.data(), h, y_delta, gradient->data());
    }
    return {r, share * (std::max(-d * r, 0.0) + std::log1p(std::exp(-std::abs(r))))};
  }

  void apply_adam(const Vector& gradient, double t) {
    const double first_bias = 1 - std::pow(kAdamBeta1, t);
    const double second_bias = 1 - std::pow(kAdamBeta2, t);
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      double& m = first_moment_[i];
      double& v = second_moment_[i];
      m = kAdamBeta1 * m + (1 - kAdamBeta1) * gradient[i];
      v = kAdamBeta2 * v + (1 - kAdamBeta2) * gradient[i] * gradient[i];
      weights_[i] -=
          plan_.learning_rate * (m / first_bias) / (std::sqrt(v / second_bias) + kAdamEpsilon);
    }
  }

  ContrastiveShape shape_;
  TrainingPlan plan_;
  ContrastiveProblem problem_;
  Vector weights_;
  Vector first_moment_;
  Vector second_moment_;
};

}  // namespace

std::unique_ptr<ContrastiveModel> contrastive_model(const ContrastiveShape& shape,
                                                    const TrainingPlan& plan,
                                                    const ContrastiveProblem& problem) {
  return std::make_unique<Model>(shape, plan, problem);
}

}  // namespace latentsweep::kernels::reference
