#include "engine/width/width_scores.hpp"

#include "engine/numerics/vectors.hpp"
#include "engine/width/advice.hpp"
#include "engine/width/kept_model.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLeastLearnt = 0.003;  // of training loss, below that of guessing
constexpr Index kComparedRows = 2000;
constexpr const char* kRegularised = "regularised";

PairOutputs outputs_of(const Encoded& encoded, const Observations& rows) {
  return {std::span(encoded.r_positive).first(rows.paired_rows),
          std::span(encoded.r_negative).first(rows.paired_rows)};
}

// Rows spread evenly over those that the first trial holds out, or over all where it holds out
// none.
std::vector<Index> compared_rows(const Dataset& data, TrialId first) {
  std::vector<Index> held_out;
  for (const Split& split : split_dataset(data, first)) {
    extend(held_out, (data.split == SplitMethod::none ? split.training : split.held_out).rows);
  }
  std::sort(held_out.begin(), held_out.end());
  std::vector<Index> rows(std::min(kComparedRows, std::ssize(held_out)));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = held_out[i * held_out.size() / rows.size()];
  return rows;
}

}  // namespace

WidthScorer::WidthScorer(const WidthSettings& settings, const WidthData& data)
    : data_(data),
      square_(data.square(settings)),
      tries_regularising_(tries_regularising(settings)),
      probes_{settings.probe_points, settings.probe_steps, data.recorded.has_value()},
      theory_(settings) {}

std::vector<std::string> WidthScorer::names(bool restarted) const {
  std::vector<std::string> names = {kTrainLoss, kTestLoss};
  extend(names, component_scores(data_.knows_sources(), data_.labelled()));
  if (data_.recorded || restarted) names.emplace_back(kAgreement);
  if (tries_regularising_) names.emplace_back(kRegularised);
  extend(names, probes_.columns());
  extend(names, theory_.score_names());
  extend(names, baseline_names(data_.knows_sources(), data_.labelled()));
  return names;
}

Scores WidthScorer::score_part(Index part, const TrainedModel& model, const TrialData& data,
                               TrialId trial) const {
  if (model.failure || !(data_.knows_sources() || data_.labelled())) return {};
  const Truth truth{data.held_out.sources, data.training.classes, data.held_out.classes};
  const Matrix& components = model.held_out.components;
  if (part == 0) return score_components("", model.training.components, components, truth, trial);
  if (part == 1) {
    if (model.untrained.held_out.rows == 0) return {};
    return score_components("untrained_", model.untrained.training, model.untrained.held_out, truth,
                            trial);
  }
  return baselines_.scores(data.training.clipped, data.held_out.clipped, components.columns, truth,
                           trial);
}

Trial WidthScorer::score_one(const kernels::ContrastiveShape& shape, const TrainedModel& model,
                             const TrialData& data, const Scores& parts) const {
  if (model.failure) return {TrialStatus::failed, {*model.failure}};
  const Observations& training = data.training;
  const Observations& held_out = data.held_out;
  Trial result;
  if (model.training.loss > kChanceLoss - kLeastLearnt) {
    result.faults.emplace_back(LearntNothing{model.training.loss});
  }
  Scores& scores = result.scores;
  scores[kTrainLoss] = model.training.loss;
  if (held_out.paired_rows > 0) scores[kTestLoss] = model.held_out.loss;
  if (tries_regularising_) scores[kRegularised] = model.regularised ? 1 : 0;
  scores.insert(parts.begin(), parts.end());
  if (!data_.recorded && model.runner_up.rows > 0) {
    scores[kAgreement] = seed_agreement(std::vector{model.held_out.components, model.runner_up})[0];
  }
  const PairOutputs tested = outputs_of(model.held_out, held_out);
  if (is_bounded(shape)) {
    scores.merge(theory_.bound_scores({shape, model.weights, training.x, training.u.values,
                                       outputs_of(model.training, training), tested}));
  }
  scores.merge(theory_.optimum_scores(held_out.sources, held_out.u.categories,
                                      held_out.shuffled_u.categories, tested));
  std::erase_if(scores, [](const auto& score) { return !std::isfinite(score.second); });

  const Encoder h{shape.encoder(),
                  {model.weights.begin(), model.weights.begin() + shape.scorer_offset(0)}};
  result.kept = keep_model(h, data.scalings, data_.recorded ? &*data_.recorded : nullptr);
  keep_curve(model.curve, result.kept);
  return result;
}

std::vector<Trial> WidthScorer::score(const kernels::ContrastiveShape& shape,
                                      std::span<const TrainedModel> models,
                                      std::span<const Scores> parts,
                                      std::span<const TrialData> data,
                                      std::span<const TrialId> trials,
                                      const kernels::Backend& backend) const {
  std::vector<Trial> results(models.size());
  std::vector<ProbeTarget> targets(models.size());
  for_each_index(std::ssize(models), [&](Index k) {
    const TrainedModel& model = models[k];
    const TrialData& rows = data[k];
    Trial& result = results[k] = score_one(shape, model, rows, parts[k]);
    if (data_.recorded || probes_.points == 0 || model.failure) return;
    const EncodedRows h{shape.encoder(), model.weights, rows.held_out.features(),
                        model.held_out.components, result};
    if (rows.mixing) targets[k] = against_sources(probes_, h, *rows.mixing, rows.held_out.sources);
    if (const auto& drawn = data_.drawn) {
      const Matrix& x = rows.unscaled_held_out;
      probe_against(probes_, h, x, drawn->unmix(trials[k], x), [&](const Matrix& corners) {
        return drawn->unmix_anywhere(trials[k], corners);
      });
    }
  });
  run_probes(probes_, targets, backend);
  return results;
}

void WidthScorer::compare(const Dataset& data, std::span<Trial* const> fits,
                          const kernels::Backend& backend) const {
  const Index count = std::ssize(fits);
  if (count < 2) return;
  const std::vector<Index> rows = compared_rows(data, {fits[0]->id.seed, 0});
  std::vector<Matrix> components(count);
  for_each_index(count, [&](Index k) {
    const Arrays kept = fits[k]->arrays();
    components[k] = kept_encoder(kept).apply(scaled_rows(kept, data, rows), backend);
  });
  const std::vector<double> agreement = seed_agreement(components);
  for (Index k = 0; k < std::ssize(agreement); ++k) {
    if (std::isfinite(agreement[k])) fits[k]->scores[kAgreement] = agreement[k];
  }
  if (probes_.points == 0 || !square_) return;

  const auto between = [&](Index k) {
    const Index next = (k + 1) % count;
    const Arrays kept = fits[k]->arrays();
    const Arrays next_kept = fits[next]->arrays();
    const Encoder h = kept_encoder(kept);
    const Encoder other = kept_encoder(next_kept);
    const EncodedRows own{h.shape, h.weights, scaled_rows(kept, data, rows), components[k],
                          *fits[k]};
    // Two trials' scalings of several recordings differ by no single affine map, so both networks
    // then take the first one's. Only a random split makes them differ at all.
    const bool single = data.recordings.size() == 1;
    return between_trials(
        probes_, own,
        {other.shape, other.weights, single ? scaled_rows(next_kept, data, rows) : own.x,
         single ? components[next] : other.apply(own.x, backend), *fits[next]});
  };
  // In batches no larger than those that trained, which the memory was planned for.
  const Index batch = backend.info().problems_per_batch;
  const auto probe_batch = [&](Index number) {
    const Index first = number * batch;
    std::vector<ProbeTarget> targets(std::min(batch, count - first));
    for_each_index(std::ssize(targets), [&](Index k) { targets[k] = between(first + k); });
    run_probes(probes_, targets, backend);
  };
  if (backend.info().concurrent_batches == 0) {
    for_each_index(divide_up(count, batch), probe_batch);
  } else {
    for (Index number = 0; number < divide_up(count, batch); ++number) probe_batch(number);
  }
}

}  // namespace latentsweep::engine
