// Contrastive training of one model: rows pass through h, the head, the loss and back again a
// tile at a time, so that the activations stay in the cache.
#include "kernels/cpu/targets.hpp"

#include <numeric>
#include <optional>

#include "kernels/cpu/models.hpp"
#include "kernels/cpu/timer.hpp"
#include "kernels/shared/cancellation.hpp"
#include "kernels/shared/packing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/contrastive.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/adam-inl.hpp"
#include "kernels/cpu/logistic_loss-inl.hpp"
#include "kernels/cpu/mlp-inl.hpp"
#include "kernels/cpu/sampling-inl.hpp"
#include "kernels/cpu/softmax_head-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace latentsweep::kernels::cpu::HWY_NAMESPACE {

constexpr Index kLongTile = 256;

// Up to this many categories, a product with the one-hot code beats a look-up.
constexpr Index kMostOneHot = 8;

FirstLayers scorer_start(const ContrastiveShape& shape, Index batch) {
  if (!shape.categorical) return FirstLayers::dense;
  if (shape.head == Head::softmax) return FirstLayers::looked_up;  // it too takes no one-hot code
  // Pieces are tabulated for each tile and category, which pays from about 16 rows a category.
  if (shape.activation != Activation::tanh && shape.depth >= 2 && shape.width >= 16 &&
      16 * shape.aux <= std::min(batch, kLongTile)) {
    return FirstLayers::piecewise;
  }
  return shape.aux > kMostOneHot ? FirstLayers::looked_up : FirstLayers::dense;
}

// Longer tiles spread the tables and the sums across lanes over more rows, but must fit the cache.
Index rows_per_tile(const ContrastiveShape& shape, FirstLayers start) {
  return shape.width < 64 || start == FirstLayers::piecewise ? kLongTile : kLongTile / 2;
}

class Model final : public ContrastiveModel {
 public:
  Model(const ContrastiveShape& shape, const TrainingPlan& plan, const ContrastiveProblem& problem)
      : shape_(shape),
        plan_(plan),
        scorer_start_(scorer_start(shape, plan.batch)),
        tile_rows_(rows_per_tile(shape, scorer_start_)),
        problem_(problem),
        weights_(in_stored_order(problem.weights)),
        gradient_(shape.parameter_count()),
        encoder_(shape.encoder(), FirstLayers::dense, weights_.data(), gradient_.data(),
                 tile_rows_),
        scratch_(shape.width, 2 * tile_rows_),
        x_(shape.features, odd_lines<float>(tile_rows_)),
        y_delta_(shape.latents, odd_lines<float>(tile_rows_)),
        scorer_input_(scorer_start_ == FirstLayers::dense ? 1 + shape.aux : 1,
                      odd_lines<float>(2 * tile_rows_)) {
    if (const Index offset = shape.scorer_offset(0); shape.head == Head::softmax)
      softmax_.emplace(shape, &weights_[offset], &gradient_[offset], tile_rows_);
    if (softmax_) softmax_->weights_changed();
    for (Index i = 0; i < shape.scorers(); ++i) {
      stop_if_cancelled();
      const Index offset = shape.scorer_offset(i);
      scorers_.emplace_back(shape.scorer(), scorer_start_, &weights_[offset], &gradient_[offset],
                            2 * tile_rows_);
    }
  }

  double train_step(Index step) override {
    const auto rows = static_cast<std::int32_t>(std::ssize(problem_.x) / shape_.features);
    const PartnerRange* partners = problem_.partners.empty() ? nullptr : problem_.partners.data();
    const PairSet pairs{problem_.x, problem_.u, problem_.u, problem_.priors};
    const float noise = problem_.regularisation.input_noise;
    double loss = 0;
    for (Index first = 0; first < plan_.batch; first += tile_rows_) {
      stop_if_cancelled();
      const Index count = std::min(tile_rows_, plan_.batch - first);
      sample_pairs(problem_.sampling_key, step, first, count, rows, partners, rows_.data(),
                   partners_.data());
      // Noise goes by the slot, so with it the rows stay in theirs.
      const bool reordered = shape_.categorical && !softmax_ && noise == 0;
      gather(pairs, rows_.data(), partners_.data(), count,
             reordered ? move_repeats_last(count) : count);
      if (noise > 0)
        add_noise(problem_.sampling_key, step, first, count, shape_.features, noise, rows_of(x_));
      loss += forward(pairs.priors, count, plan_.batch, Gradient::compute);
      backward();
    }
    if (softmax_) softmax_->finish_gradient();
    adam().update(step, weights_.data(), gradient_.data());
    weights_changed();
    return loss;
  }

  ContrastiveEvaluation evaluate(const PairSet& pairs, Gradient gradient) override {
    const Index rows = std::ssize(pairs.x) / shape_.features;
    ContrastiveEvaluation result{0,
                                 std::vector<float>(rows * shape_.latents),
                                 std::vector<float>(rows),
                                 std::vector<float>(rows),
                                 {}};
    for (Index first = 0; first < rows; first += tile_rows_) {
      stop_if_cancelled();
      const Index count = std::min(tile_rows_, rows - first);
      std::iota(rows_.data(), rows_.data() + count, static_cast<std::int32_t>(first));
      gather(pairs, rows_.data(), rows_.data(), count, count);
      result.loss += forward(pairs.priors, count, rows, gradient);
      std::copy_n(r_.data(), count, &result.r_positive[first]);
      std::copy_n(r_.data() + padded_, count, &result.r_negative[first]);
      for (Index n = 0; n < count; ++n) {
        for (Index i = 0; i < shape_.latents; ++i)
          result.y[(first + n) * shape_.latents + i] = y_[i][n];
      }
      if (gradient == Gradient::compute) backward();
    }
    if (gradient == Gradient::compute) {
      if (softmax_) softmax_->finish_gradient();
      result.gradient = in_public_order(gradient_);
      gradient_.clear();
    }
    return result;
  }

  std::vector<float> weights() const override { return in_public_order(weights_); }

  std::vector<std::byte> save(const TrainingProgress& progress) const override {
    return pack(progress, stored_weights(), adam().first_moment(), adam().second_moment());
  }

  TrainingProgress restore(std::span<const std::byte> saved) override {
    TrainingProgress progress;
    unpack(saved, progress, stored_weights(), adam().first_moment(), adam().second_moment());
    weights_changed();
    return progress;
  }

 private:
  static constexpr Index kStep = kLanes<float>;

  std::span<float> stored_weights() const {
    return {weights_.data(), &weights_[shape_.parameter_count()]};
  }

  // Made on demand, since a model that is only evaluated needs no moments.
  Adam& adam() const {
    return adam_ ? *adam_ : adam_.emplace(shape_, plan_, problem_.regularisation.weight_decay);
  }

  void weights_changed() {
    encoder_.weights_changed();
    for (Mlp& scorer : scorers_) scorer.weights_changed();
    if (softmax_) softmax_->weights_changed();
  }

  // Transposes the layers that the scorers store so, of which the first is now rows × columns.
  void transpose_tables(const float* from, Index rows, Index columns, float* to) const {
    const auto transpose_at = [=](Index offset, Index height, Index length) {
      Index i = 0;
      for (; i + kStep <= height; i += kStep) {
        for (Index j = 0; j + kStep <= length; j += kStep) {
          Vec<float> square[kStep];
          load_transposed(from + offset + i * length + j, length, kStep, square);
          for (Index k = 0; k < kStep; ++k) store(to + offset + (j + k) * height + i, square[k]);
        }
      }
      for (Index row = 0; row < height; ++row) {
        for (Index j = row < i ? length - length % kStep : 0; j < length; ++j)
          to[offset + j * height + row] = from[offset + row * length + j];
      }
    };
    for (Index scorer = 0; scorer < shape_.scorers(); ++scorer) {
      stop_if_cancelled();
      const Index offset = shape_.scorer_offset(scorer);
      if (scorer_start_ != FirstLayers::dense) transpose_at(offset, rows, columns);
      if (scorer_start_ == FirstLayers::piecewise) {
        transpose_at(offset + shape_.scorer().weight_offset(1), shape_.width, shape_.width);
      }
    }
  }

  Buffer<float> in_stored_order(std::span<const float> values) const {
    Buffer<float> ordered(shape_.parameter_count());
    std::ranges::copy(values, ordered.data());
    transpose_tables(values.data(), shape_.width, 1 + shape_.aux, ordered.data());
    return ordered;
  }

  std::vector<float> in_public_order(const Buffer<float>& values) const {
    std::vector<float> ordered(values.data(), values.data() + shape_.parameter_count());
    transpose_tables(values.data(), 1 + shape_.aux, shape_.width, ordered.data());
    return ordered;
  }

  // A shuffled pair repeats the true one if the partner is of the row's own category, and then
  // needs no pass through the scorers. Returns how many rows come before those.
  Index move_repeats_last(Index count) {
    const std::int32_t* categories = problem_.u.categories.data();
    std::int32_t* rows = rows_.data();
    std::int32_t* partners = partners_.data();
    Index distinct = 0;
    for (Index n = 0; n < count; ++n) {
      const bool differs = categories[rows[n]] != categories[partners[n]];
      std::swap(rows[n], rows[distinct]);
      std::swap(partners[n], partners[distinct]);
      distinct += differs ? 1 : 0;
    }
    return distinct;
  }

  // Loads a tile. The scorers see the true pairs, then the first `distinct` shuffled ones. Both are
  // rounded up to whole vectors, past `count` with copies of the first pair that the loss leaves
  // out.
  void gather(const PairSet& pairs, std::int32_t* rows, std::int32_t* partners, Index count,
              Index distinct) {
    padded_ = round_up(count, kStep);
    shuffled_ = round_up(distinct, kStep);
    std::fill(rows + count, rows + padded_, rows[0]);
    std::fill(partners + count, partners + padded_, partners[0]);
    gather_columns(pairs.x.data(), shape_.features, rows, rows_of(x_));
    gather_aux(pairs.positive, rows, 0);
    gather_aux(pairs.negative, partners, padded_);
  }

  void gather_columns(const float* table, Index columns, const std::int32_t* rows,
                      Rows<float> to) const {
    for (Index j = 0; j < columns; ++j) {
#pragma GCC unroll 4
      for (Index n = 0; n < padded_; ++n) to[j][n] = table[rows[n] * columns + j];
    }
  }

  void gather_aux(const AuxRows& u, const std::int32_t* rows, Index offset) {
    const Rows<float> to{scorer_input_.row(1) + offset, scorer_input_.stride()};
    if (!shape_.categorical) return gather_columns(u.values.data(), shape_.aux, rows, to);
    std::int32_t* categories = categories_.data() + offset;
#pragma GCC unroll 4
    for (Index n = 0; n < padded_; ++n) categories[n] = u.categories[rows[n]];
    if (scorer_start_ != FirstLayers::dense) return;
    for (Index n = 0, padded = padded_, aux = shape_.aux; n < padded; n += kStep) {
      const Vec<float> category = hn::ConvertTo(Tag<float>(), load(categories + n));
      for (Index c = 0; c < aux; ++c) {
        store(to[c] + n, hn::IfThenElseZero(category == splat<float>(c), splat(1.0F)));
      }
    }
  }

  // The scorers share one input, whose first row this sets to the latent's.
  MlpInput input_of_scorer(Index latent) {
    float* first_row = scorer_input_.data();
    const float* y = y_[latent];
    for (Index n = 0, padded = padded_; n < padded; n += kStep) {
      store(first_row + n, load(y + n));
      store(first_row + padded + n, load(y + n));
    }
    return {rows_of(scorer_input_), categories_.data(), padded_ + shuffled_};
  }

  // Returns the tile's share of the mean loss over `rows` rows.
  double forward(const Priors& priors, Index count, Index rows, Gradient gradient) {
    TimedPart timed(Part::forward);
    y_ = encoder_.forward({rows_of(x_), nullptr, padded_});
    float* r = r_.data();
    if (!softmax_) sum_scorers();
    timed.next(Part::loss);
    if (softmax_) {
      softmax_->run({priors, rows_.data(), categories_.data(), count, padded_}, y_,
                    gradient == Gradient::compute ? 1 / static_cast<float>(rows) : 0, r,
                    rows_of(y_delta_));
    }
    const double share = 0.5 / static_cast<double>(rows);
    const auto weight = static_cast<float>(share);
    return share * (logistic_loss(r, count, 1, weight, r_delta_.data()) +
                    logistic_loss(r + padded_, count, -1, weight, r_delta_.data() + padded_));
  }

  void sum_scorers() {
    float* r = r_.data();
    for (Index i = 0; i < shape_.latents; ++i) {
      const float* score = scorers_[i].forward(input_of_scorer(i)).data;
      for (Index n = 0, pairs = padded_ + shuffled_; n < pairs; n += kStep) {
        store(r + n, i == 0 ? load(score + n) : load(r + n) + load(score + n));
      }
    }
    std::copy(r + shuffled_, r + padded_, r + padded_ + shuffled_);
  }

  void backward() {
    const TimedPart timed(Part::backward);
    if (!softmax_) back_through_scorers();
    encoder_.backward({rows_of(x_), nullptr, padded_}, rows_of(y_delta_), scratch_, nullptr);
  }

  void back_through_scorers() {
    float* by_pair = pair_delta_.data();
    const Index padded = padded_;
    const Index shuffled = shuffled_;
    float* r_delta = r_delta_.data();
    for (Index n = shuffled; n < padded; n += kStep)
      add_to(r_delta + n, load(r_delta + padded + n));
    // The last scorer's activations are the ones still in the nearest cache.
    for (Index i = shape_.latents - 1; i >= 0; --i) {
      scorers_[i].backward(input_of_scorer(i), rows_of(r_delta_), scratch_, by_pair);
      float* by_row = y_delta_.row(i);
      for (Index n = 0; n < padded; n += kStep) {
        const Vec<float> by_true = load(by_pair + n);
        store(by_row + n, n < shuffled ? by_true + load(by_pair + padded + n) : by_true);
      }
    }
  }

  ContrastiveShape shape_;
  TrainingPlan plan_;
  FirstLayers scorer_start_;
  Index tile_rows_;
  ContrastiveProblem problem_;
  Buffer<float> weights_;
  Buffer<float> gradient_;  // zero between steps
  mutable std::optional<Adam> adam_;
  Mlp encoder_;
  std::vector<Mlp> scorers_;
  std::optional<SoftmaxHead> softmax_;
  MlpScratch scratch_;

  // The current tile.
  Index padded_ = 0;    // its rows, rounded up to whole vectors
  Index shuffled_ = 0;  // the first of those, whose shuffled pairs the scorers see
  Buffer<std::int32_t> rows_{tile_rows_};
  Buffer<std::int32_t> partners_{tile_rows_};
  Buffer<std::int32_t> categories_{2 * tile_rows_};
  Buffer<float> x_;
  Rows<float> y_{};
  Buffer<float> y_delta_;
  Buffer<float> scorer_input_;
  Buffer<float> r_{2 * tile_rows_};
  Buffer<float> r_delta_{2 * tile_rows_};
  Buffer<float> pair_delta_{2 * tile_rows_};
};

std::unique_ptr<ContrastiveModel> make_model(const ContrastiveShape& shape,
                                             const TrainingPlan& plan,
                                             const ContrastiveProblem& problem) {
  return std::make_unique<Model>(shape, plan, problem);
}

}  // namespace latentsweep::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace latentsweep::kernels::cpu {

HWY_EXPORT(make_model);

std::unique_ptr<ContrastiveModel> contrastive_model(std::int64_t target,
                                                    const ContrastiveShape& shape,
                                                    const TrainingPlan& plan,
                                                    const ContrastiveProblem& problem) {
  return for_target(HWY_DISPATCH_TABLE(make_model), target)(shape, plan, problem);
}

Index contrastive_model_bytes(const ContrastiveShape& shape) {
  const Index width = odd_lines<float>(shape.width);
  const Index networks = 1 + shape.scorers();
  // Weights, gradient, two moments and a copy on the way out; then the transposed layers.
  const Index parameters =
      5 * shape.parameter_count() + networks * (shape.depth - 1) * width * width;
  const Index tile_rows = (networks * shape.depth + 3) * width + shape.features +
                          3 * (1 + shape.latents) +
                          (shape.categorical ? HWY_NAMESPACE::kMostOneHot : shape.aux) + 8;
  const auto start = HWY_NAMESPACE::scorer_start(shape, HWY_NAMESPACE::kLongTile);
  const Index rows = HWY_NAMESPACE::rows_per_tile(shape, start);
  // Under six of the widest vectors for each piece, and two for each pair.
  const Index vectors = 6 * (shape.aux + 1) * (shape.width + 1) + 4 * rows;
  const bool piecewise = start == HWY_NAMESPACE::FirstLayers::piecewise;
  const Index pieces = piecewise ? shape.latents * vectors * kPerLine<float> : 0;
  const Index head =
      shape.head == Head::softmax ? HWY_NAMESPACE::SoftmaxHead::floats(shape, rows) : 0;
  return (parameters + pieces + head + tile_rows * odd_lines<float>(2 * rows)) *
         Index{sizeof(float)};
}

}  // namespace latentsweep::kernels::cpu
#endif
