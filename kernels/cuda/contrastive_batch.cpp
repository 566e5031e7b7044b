// The host's side of a contrastive batch: owns the card's memory, and asks a runner for rounds.
#include <algorithm>
#include <map>
#include <utility>

#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/bulk.hpp"
#include "kernels/shared/packing.hpp"

namespace latentsweep::kernels::cuda {
namespace {

// An evaluation takes as many rows at a time as a training step, but never very few.
Index evaluation_slots(const TrainingPlan& plan) {
  return std::max<Index>(plan.batch, 256);
}

ModelLayout choose_layout(const Card& card, const ContrastiveShape& shape, Precision precision,
                          Index trials) {
  const Index fused = fused_width(card, shape, precision);
  return {shape, fused > 0 ? fused : round_up(shape.width, kTensorAlignment), trials};
}

Index head_floats(const ModelLayout& layout, Index slots) {
  return layout.shape.head == Head::softmax ? HeadScratch(layout, slots).size : 0;
}

// Models cross to and from the host in windows of neighbouring trials, with one wait for each.
Index window_trials(const ContrastiveShape& shape, Index trials) {
  constexpr Index kMostWeights = Index{1} << 24;
  return std::min(trials, std::max<Index>(kMostWeights / shape.parameter_count(), 1));
}

// Many arrays of the host in one allocation. Trials often share their data, which goes up once.
class PackedArrays {
 public:
  template <class T>
  void plan(std::span<const T> array) {
    if (!array.empty() && offsets_.try_emplace(key(array), bytes_).second) {
      bytes_ += static_cast<Index>(array.size_bytes());
    }
  }

  void upload(const Stream& stream) {
    memory_ = std::make_unique<DeviceArray<std::byte>>(stream, bytes_);
    for (const auto& [array, offset] : offsets_)
      memory_->upload({array.first, array.second}, offset);
  }

  template <class T>
  const T* find(std::span<const T> array) const {
    static_assert(alignof(T) == 4, "arrays are packed without gaps");
    if (array.empty()) return nullptr;
    return reinterpret_cast<const T*>(memory_->data() + offsets_.at(key(array)));
  }

 private:
  using Key = std::pair<const std::byte*, std::size_t>;

  template <class T>
  static Key key(std::span<const T> array) {
    return {std::as_bytes(array).data(), array.size_bytes()};
  }

  std::map<Key, Index> offsets_;
  Index bytes_ = 0;
  std::unique_ptr<DeviceArray<std::byte>> memory_;
};

void plan_rows(PackedArrays& arrays, const ContrastiveShape& shape, const PairSet& pairs) {
  arrays.plan(pairs.x);
  arrays.plan(pairs.priors.ranges);
  arrays.plan(pairs.priors.logs);
  for (const AuxRows& u : {pairs.positive, pairs.negative}) {
    shape.categorical ? arrays.plan(u.categories) : arrays.plan(u.values);
  }
}

RowSet find_rows(const PackedArrays& arrays, const ContrastiveShape& shape, const PairSet& pairs) {
  RowSet set;
  set.x = arrays.find(pairs.x);
  set.ranges = arrays.find(pairs.priors.ranges);
  set.ranges_by_row = pairs.priors.ranges.size() > 1;
  set.log_priors = arrays.find(pairs.priors.logs);
  set.rows = static_cast<std::int32_t>(std::ssize(pairs.x) / shape.features);
  if (shape.categorical) {
    set.categories[0] = arrays.find(pairs.positive.categories);
    set.categories[1] = arrays.find(pairs.negative.categories);
  } else {
    set.values[0] = arrays.find(pairs.positive.values);
    set.values[1] = arrays.find(pairs.negative.values);
  }
  return set;
}

class CudaContrastiveBatch final : public ContrastiveBatch {
 public:
  CudaContrastiveBatch(const Card& card, const ContrastiveShape& shape, const TrainingPlan& plan,
                       std::span<const ContrastiveProblem> problems)
      : stream_(card),
        plan_(plan),
        trials_(std::ssize(problems)),
        slots_(evaluation_slots(plan)),
        layout_(choose_layout(card, shape, plan.precision, trials_)),
        runner_(make_runner()),
        progress_(trials_) {
    // No kernel writes the gradient of some padding.
    for (auto* array : {&weights_, &gradient_, &first_moment_, &second_moment_}) array->zero();
    for (const ContrastiveProblem& problem : problems) {
      plan_rows(data_, shape, {problem.x, problem.u, problem.u, problem.priors});
      data_.plan(problem.partners);
    }
    data_.upload(stream_);
    std::vector<RowSet> sets;
    for (Index k = 0; k < trials_; ++k) {
      const ContrastiveProblem& problem = problems[k];
      sets.push_back(find_rows(data_, shape, {problem.x, problem.u, problem.u, problem.priors}));
      sets.back().partners = data_.find(problem.partners);
      sets.back().key = problem.sampling_key;
      sets.back().regularisation = problem.regularisation;
    }
    for (Index first = 0; first < trials_; first += window_) upload_window(problems, first);
    sets_.upload(sets);
    stream_.synchronise();
  }

  std::vector<TrainingProgress> train(Index steps) override {
    if (steps == 0 || trials_ == 0) return progress_;
    stream_.activate();
    fetched_weights_ = {};
    std::vector<TrialState> states;
    states.reserve(progress_.size());
    for (const TrainingProgress& trial : progress_)
      states.push_back({trial.steps, 0, trial.diverged});
    states_.upload(states);
    Pass pass = make_pass(sets_, plan_.batch);
    pass.training = pass.backward = true;
    runner().run(pass, steps);
    flag_diverged(stream_, layout_, weights_.data(), states_.data());
    states = states_.download();
    for (Index k = 0; k < trials_; ++k) {
      if (progress_[k].diverged) continue;
      progress_[k] = {states[k].rounds, states[k].loss_sum / static_cast<double>(steps),
                      states[k].diverged};
    }
    return progress_;
  }

  std::vector<ContrastiveEvaluation> evaluate(std::span<const PairSet> pairs,
                                              Gradient gradient) override {
    if (trials_ == 0) return {};
    stream_.activate();
    const ContrastiveShape& shape = layout_.shape;
    PackedArrays data;
    Index all_rows = 0;
    for (const PairSet& set : pairs) {
      plan_rows(data, shape, set);
      all_rows += std::ssize(set.x) / shape.features;
    }
    data.upload(stream_);
    const DeviceArray<float> outputs(stream_, all_rows * (shape.latents + 2));
    float* unused = outputs.data();
    const auto take = [&](Index count) { return std::exchange(unused, unused + count); };
    std::vector<RowSet> sets;
    Index most_rows = 0;
    for (const PairSet& rows : pairs) {
      RowSet& set = sets.emplace_back(find_rows(data, shape, rows));
      set.y = take(set.rows * shape.latents);
      for (float*& r : set.r) r = take(set.rows);
      most_rows = std::max<Index>(most_rows, set.rows);
    }

    const DeviceArray<RowSet> device_sets(stream_, sets);
    Pass pass = make_pass(device_sets, std::min(slots_, most_rows));
    pass.backward = gradient == Gradient::compute;
    states_.zero();
    if (pass.backward) gradient_.zero();
    runner().run(pass, divide_up(most_rows, pass.slots));

    const std::vector<TrialState> states = states_.download();
    const std::vector<float> values = outputs.download();
    Window gradients;
    std::vector<ContrastiveEvaluation> results;
    for (Index k = 0; k < trials_; ++k) {
      const auto part = [&](const float* on_card, Index columns) {
        const auto first = values.begin() + (on_card - outputs.data());
        return std::vector<float>(first, first + sets[k].rows * columns);
      };
      results.push_back(
          {states[k].loss_sum, part(sets[k].y, shape.latents), part(sets[k].r[0], 1),
           part(sets[k].r[1], 1),
           pass.backward ? fetch_model(gradient_, k, gradients) : std::vector<float>()});
    }
    return results;
  }

  std::vector<std::byte> save(Index problem) override {
    const TrainingProgress& progress = progress_.at(problem);
    stream_.activate();
    std::vector<float> values(3 * layout_.model_size());
    for_each_run(problem, [&](DeviceArray<float>& array, Index offset, Index place, Index count) {
      stream_.copy(&values[place], array.data() + offset, count * sizeof(float),
                   cudaMemcpyDeviceToHost);
    });
    stream_.synchronise();
    return pack(progress, values);
  }

  void restore(Index problem, std::span<const std::byte> saved) override {
    std::vector<float> values(3 * layout_.model_size());
    unpack(saved, progress_.at(problem), std::span(values));
    stream_.activate();
    for_each_run(problem, [&](DeviceArray<float>& array, Index offset, Index place, Index count) {
      array.upload(std::span(values).subspan(place, count), offset);
    });
    fetched_weights_ = {};
    runner_.reset();  // it may hold a rounded copy of the old weights
  }

  std::vector<float> weights(Index problem) override {
    if (problem < 0 || problem >= trials_) throw std::out_of_range("no such problem in the batch");
    stream_.activate();
    return fetch_model(weights_, problem, fetched_weights_);
  }

 private:
  // The host's copy of the models from trial `first` on.
  struct Window {
    Index first = -1;
    std::vector<float> models;
  };

  std::unique_ptr<RoundRunner> make_runner() const {
    return fused_width(stream_.card(), layout_.shape, plan_.precision) > 0
               ? make_fused_runner(stream_, layout_, plan_)
               : make_wide_runner(stream_, layout_, slots_, plan_.precision);
  }

  RoundRunner& runner() {
    if (!runner_) runner_ = make_runner();
    return *runner_;
  }

  // Calls body(array, offset in it, place in a saved trial, count) for the trial's encoder and for
  // its scorers, in the weights and both moments.
  template <class Body>
  void for_each_run(Index trial, const Body& body) {
    const Index encoder = layout_.encoder.size();
    Index place = 0;
    for (auto* array : {&weights_, &first_moment_, &second_moment_}) {
      body(*array, layout_.encoder_offset(trial), place, encoder);
      if (const Index scorers = layout_.model_size() - encoder; scorers > 0)
        body(*array, layout_.scorer_offset(trial, 0), place + encoder, scorers);
      place += layout_.model_size();
    }
  }

  Pass make_pass(const DeviceArray<RowSet>& sets, Index slots) const {
    return {.layout = layout_,
            .sets = sets.data(),
            .states = states_.data(),
            .weights = weights_.data(),
            .gradient = gradient_.data(),
            .first_moment = first_moment_.data(),
            .second_moment = second_moment_.data(),
            .inputs = inputs_.data(),
            .encoded = encoded_.data(),
            .scores = scores_.data(),
            .sampled = sampled_.data(),
            .head_scratch = head_scratch_.data(),
            .slots = static_cast<int>(slots),
            .learning_rate = static_cast<float>(plan_.learning_rate),
            .schedule = plan_.schedule};
  }

  void upload_window(std::span<const ContrastiveProblem> problems, Index first) {
    const Index size = layout_.shape.parameter_count();
    const Index count = std::min(window_, trials_ - first);
    std::vector<float> models;
    models.reserve(count * size);
    for (const ContrastiveProblem& problem : problems.subspan(first, count)) {
      models.insert(models.end(), problem.weights.begin(), problem.weights.end());
    }
    plain_models_.upload(models);
    for (Index k = 0; k < count; ++k) {
      scatter_model(stream_, layout_, first + k, plain_models_.data() + k * size, weights_.data());
    }
  }

  // Downloads the trial's window of `padded`, unless `window` holds it already.
  std::vector<float> fetch_model(const DeviceArray<float>& padded, Index trial, Window& window) {
    const Index size = layout_.shape.parameter_count();
    const Index first = trial - trial % window_;
    if (window.first != first) {
      const Index count = std::min(window_, trials_ - first);
      for (Index k = 0; k < count; ++k) {
        gather_model(stream_, layout_, first + k, padded.data(), plain_models_.data() + k * size);
      }
      window = {first, stream_.download(plain_models_.data(), count * size)};
    }
    const auto model = window.models.begin() + (trial - first) * size;
    return {model, model + size};
  }

  Stream stream_;
  TrainingPlan plan_;
  Index trials_;
  Index slots_;
  ModelLayout layout_;
  std::unique_ptr<RoundRunner> runner_;
  std::vector<TrainingProgress> progress_;
  Index window_ = window_trials(layout_.shape, trials_);
  Window fetched_weights_;

  // `contrastive_problem_bytes` counts these.
  PackedArrays data_;
  DeviceArray<RowSet> sets_{stream_, trials_};
  DeviceArray<TrialState> states_{stream_, trials_};
  DeviceArray<float> plain_models_{stream_, layout_.shape.parameter_count() * window_};
  DeviceArray<float> weights_{stream_, layout_.batch_size()};
  DeviceArray<float> gradient_{stream_, weights_.size()};
  DeviceArray<float> first_moment_{stream_, weights_.size()};
  DeviceArray<float> second_moment_{stream_, weights_.size()};
  DeviceArray<SampledPair> sampled_{stream_, slots_* trials_};
  DeviceArray<float> inputs_{stream_, sampled_.size() * layout_.encoder.dense.inputs};
  DeviceArray<float> head_scratch_{stream_, head_floats(layout_, slots_) * trials_};
  DeviceArray<float> encoded_{stream_, sampled_.size() * layout_.encoder.dense.outputs};
  DeviceArray<float> scores_{stream_, sampled_.size() * layout_.shape.scorers() * 2 * kQuad};
};

}  // namespace

std::unique_ptr<ContrastiveBatch> make_contrastive_batch(
    const Card& card, const ContrastiveShape& shape, const TrainingPlan& plan,
    std::span<const ContrastiveProblem> problems) {
  return std::make_unique<CudaContrastiveBatch>(card, shape, plan, problems);
}

Index contrastive_problem_bytes(const Card& card, const ContrastiveShape& shape,
                                const TrainingPlan& plan, Index rows) {
  const ModelLayout layout = choose_layout(card, shape, plan.precision, 1);
  const Index slots = evaluation_slots(plan);
  // In words of four bytes. An evaluated row has x, two u, y and two r, which is more than a
  // training row's x, u and partners. The softmax head adds a range and about a prior.
  const Index row = shape.features + 2 * (shape.categorical ? 1 : shape.aux) + shape.latents + 2 +
                    (shape.head == Head::softmax ? 4 : 0);
  const Index slot =
      2 + layout.encoder.dense.inputs + layout.encoder.dense.outputs + shape.scorers() * 2 * kQuad;
  const Index words = rows * row + slots * slot + 4 * layout.model_size() +
                      shape.parameter_count() + head_floats(layout, slots);
  return 4 * words + Index{2 * sizeof(RowSet) + sizeof(TrialState)} +
         (fused_width(card, shape, plan.precision) > 0
              ? fused_runner_bytes(card, layout, plan)
              : wide_runner_bytes(card, layout, slots, plan.precision));
}

}  // namespace latentsweep::kernels::cuda
