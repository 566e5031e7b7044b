// Contrastive training, one row at a time.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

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
      const Trace h = encode(with_noise(row_of(problem_.x, pair.row), step, slot));
      const PairSet pairs{problem_.x, problem_.u, problem_.u, problem_.priors};
      for (const Score& one : score_pairs(h, pairs, pair, plan_.batch, &gradient)) loss += one.loss;
    }
    apply_adam(gradient, step);
    return loss;
  }

  ContrastiveEvaluation evaluate(const PairSet& pairs, Gradient wanted) override {
    const Index rows = std::ssize(pairs.x) / shape_.features;
    Vector gradient(wanted == Gradient::compute ? weights_.size() : 0);
    Vector* sink = wanted == Gradient::compute ? &gradient : nullptr;
    ContrastiveEvaluation result;
    for (Index row = 0; row < rows; ++row) {
      const Trace h = encode(row_of(pairs.x, row));
      const auto own = static_cast<std::int32_t>(row);
      const auto [positive, negative] = score_pairs(h, pairs, {own, own}, rows, sink);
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

  static Score logistic(double r, double d, Index rows) {
    const double share = 0.5 / static_cast<double>(rows);
    return {r, share * (std::max(-d * r, 0.0) + std::log1p(std::exp(-std::abs(r))))};
  }

  Vector row_of(std::span<const float> x, Index row) const {
    const auto values = x.subspan(row * shape_.features, shape_.features);
    return {values.begin(), values.end()};
  }

  Vector with_noise(Vector x, Index step, Index slot) const {
    const double deviation = problem_.regularisation.input_noise;
    for (Index j = 0; j < shape_.features && deviation > 0; ++j) {
      const NoiseDraw draw = sample_noise(problem_.sampling_key, step, slot, j / 2);
      const double angle = 2 * std::numbers::pi * draw.turn;
      x[j] += deviation * std::sqrt(-2 * std::log(double{draw.radius})) *
              (j % 2 == 0 ? std::cos(angle) : std::sin(angle));
    }
    return x;
  }

  Trace encode(const Vector& x) const {
    stop_if_cancelled();
    return forward(shape_.encoder(), weights_.data(), x);
  }

  // A row's true and shuffled pair. Adds their share to `gradient` where that is given.
  std::array<Score, 2> score_pairs(const Trace& h, const PairSet& pairs, SampledPair pair,
                                   Index rows, Vector* gradient) const {
    if (shape_.head == Head::softmax) return score_by_softmax(h, pairs, pair, rows, gradient);
    return {score(h, aux(pairs.positive, pair.row), 1, rows, gradient),
            score(h, aux(pairs.negative, pair.partner), -1, rows, gradient)};
  }

  std::array<Score, 2> score_by_softmax(const Trace& h, const PairSet& pairs, SampledPair pair,
                                        Index rows, Vector* gradient) const {
    const Vector& y = h.back();
    const Index latents = shape_.latents;
    // Rows of the head: m of each latent, a of each, and c.
    const auto at = [&](Index row, Index u) {
      return shape_.scorer_offset(0) + row * shape_.aux + u;
    };
    const auto z = [&](Index u) {
      double sum = weights_[at(2 * latents, u)];
      for (Index i = 0; i < latents; ++i) {
        const double a = weights_[at(latents + i, u)];
        sum += a - std::exp(a) * std::abs(y[i]) + weights_[at(i, u)] * y[i];
      }
      return sum;
    };
    const CategoryRange range = pairs.priors.of(pair.row);
    Vector logits;
    for (Index k = 0; k < range.count; ++k)
      logits.push_back(z(range.first + k) + pairs.priors.logs[range.priors + k]);
    const double largest = std::ranges::max(logits);
    double total = 0;
    for (const double logit : logits) total += std::exp(logit - largest);
    const double normaliser = largest + std::log(total);

    const Index own = pairs.positive.categories[pair.row];
    if (gradient != nullptr) {
      Vector y_delta(latents);
      for (Index u = range.first; u < range.first + range.count; ++u) {
        const double delta = (std::exp(logits[u - range.first] - normaliser) - (u == own ? 1 : 0)) /
                             static_cast<double>(rows);
        (*gradient)[at(2 * latents, u)] += delta;
        for (Index i = 0; i < latents; ++i) {
          const double scale = std::exp(weights_[at(latents + i, u)]);
          const double sign = y[i] == 0 ? 0 : std::copysign(1, y[i]);
          (*gradient)[at(i, u)] += delta * y[i];
          (*gradient)[at(latents + i, u)] += delta * (1 - scale * std::abs(y[i]));
          y_delta[i] += delta * (weights_[at(i, u)] - scale * sign);
        }
      }
      backward(shape_.encoder(), weights_.data(), h, y_delta, gradient->data());
    }
    return {logistic(z(own) - normaliser, 1, rows),
            logistic(z(pairs.negative.categories[pair.partner]) - normaliser, -1, rows)};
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

  // One of the 2·rows pairs, by the scorers.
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
    return logistic(r, d, rows);
  }

  void apply_adam(const Vector& gradient, Index step) {
    const auto t = static_cast<double>(step + 1);
    const RateShares shares = plan_.schedule.at(step);
    const double first_bias = 1 - std::pow(kAdamBeta1, t);
    const double second_bias = 1 - std::pow(kAdamBeta2, t);
    for (Index i = 0; i < std::ssize(weights_); ++i) {
      const WeightGroup group = shape_.groups().of(i);
      const double rate = plan_.learning_rate * shares.of(group);
      if (group == WeightGroup::matrices)
        weights_[i] *= 1 - rate * problem_.regularisation.weight_decay;
      double& m = first_moment_[i];
      double& v = second_moment_[i];
      m = kAdamBeta1 * m + (1 - kAdamBeta1) * gradient[i];
      v = kAdamBeta2 * v + (1 - kAdamBeta2) * gradient[i] * gradient[i];
      weights_[i] -= rate * (m / first_bias) / (std::sqrt(v / second_bias) + kAdamEpsilon);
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
