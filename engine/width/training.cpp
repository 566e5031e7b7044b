#include "engine/width/training.hpp"

#include "engine/core/pacing.hpp"
#include "engine/core/snapshots.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kAbsurdLoss = 3 * kChanceLoss;
constexpr Index kCheckpoints = 50;
constexpr Index kMostTestedCheckpoints = 10;
constexpr double kTestingShare = 0.03;  // of the training's arithmetic

// Problem k·starts + n is start n of trial k. A restart's starts differ only in their
// regularisation.
std::unique_ptr<kernels::ContrastiveBatch> start_batch(const kernels::Backend& backend,
                                                       const TrainingSetup& setup,
                                                       std::span<const TrialData> data,
                                                       std::span<const TrialId> trials) {
  const Index each = std::ssize(setup.regularisations);
  std::vector<std::vector<float>> weights(trials.size() * setup.restarts);
  std::vector<kernels::ContrastiveProblem> problems(weights.size() * each);
  for_each_index(std::ssize(weights), [&](Index n) {
    const Index k = n / setup.restarts;
    const Index restart = n % setup.restarts;
    const auto stream = [&](Purpose purpose) {
      const RandomStream first(trials[k], purpose);
      return restart == 0 ? first : first.branch(restart);
    };
    const Observations& rows = data[k].drawn_from();
    weights[n] = initial_weights(setup.shape, stream(Purpose::weights));
    if (setup.ica != nullptr) setup.ica->apply(setup.shape, rows, trials[k], restart, weights[n]);
    for (Index i = 0; i < each; ++i) {
      problems[n * each + i] = {rows.x,
                                rows.u.rows(),
                                data[k].partners,
                                weights[n],
                                stream(Purpose::sampling).key(),
                                rows.pairs().priors,
                                setup.regularisations[i]};
    }
  });
  return backend.contrastive(setup.shape, setup.plan, problems);
}

// The mean over a row's true and shuffled pair.
double row_loss(float r_positive, float r_negative) {
  return (softplus(-r_positive) + softplus(r_negative)) / 2;
}

double loss_of_first(const kernels::ContrastiveEvaluation& result, Index rows) {
  if (rows == 0 || rows == std::ssize(result.r_positive)) return result.loss;
  double sum = 0;
  for (Index i = 0; i < rows; ++i) sum += row_loss(result.r_positive[i], result.r_negative[i]);
  return sum / rows;
}

std::vector<Encoded> encode(kernels::ContrastiveBatch& batch, const TrainingSetup& setup,
                            std::span<const TrialData> data, Observations TrialData::*part) {
  const auto has_none = [&](const TrialData& trial) { return (trial.*part).rows == 0; };
  if (std::ranges::all_of(data, has_none))
    return std::vector<Encoded>(data.size() * setup.starts());
  // Where only some folds lack validation rows, their training rows stand in.
  const auto rows_of = [&](const TrialData& trial) -> const Observations& {
    return has_none(trial) ? trial.training : trial.*part;
  };
  std::vector<kernels::PairSet> pairs;
  for (const TrialData& trial : data)
    pairs.insert(pairs.end(), setup.starts(), rows_of(trial).pairs());
  std::vector<Encoded> encoded;
  for (auto& result : batch.evaluate(pairs, kernels::Gradient::skip)) {
    const Observations& rows = rows_of(data[encoded.size() / setup.starts()]);
    const double loss = loss_of_first(result, rows.paired_rows);
    encoded.push_back({loss,
                       Matrix(rows.rows, setup.shape.latents, {result.y.begin(), result.y.end()}),
                       std::move(result.r_positive), std::move(result.r_negative)});
  }
  return encoded;
}

// A checkpoint's training loss is the mean over one call of at most this many steps. The model's
// size alone sets it, so the device's pacing cannot change a bit of it, and the call stays short.
Index averaged_steps(const TrainingSetup& setup) {
  constexpr Index kMostProducts = Index{1} << 32;
  return std::clamp<Index>(kMostProducts / setup.plan.batch / setup.shape.parameter_count(), 1,
                           1000);
}

// Whether a trial's held-out loss is taken at a checkpoint before the last. It is at every fifth,
// or less often where that would cost too much. A forward pass is a third of a step.
bool is_tested(Index checkpoint, Index checkpoints, const TrainingSetup& setup,
               const Observations& held_out) {
  if (held_out.paired_rows == 0) return false;
  const double affordable = kTestingShare * 3 * setup.steps * setup.plan.batch / held_out.rows;
  const auto tests = static_cast<Index>(std::min<double>(kMostTestedCheckpoints, 1 + affordable));
  return checkpoint < checkpoints && checkpoint % divide_up(checkpoints, tests) == 0;
}

bool is_finite(const Encoded& encoded) {
  const auto finite = [](double value) { return std::isfinite(value); };
  return finite(encoded.loss) && std::ranges::all_of(encoded.components.values, finite);
}

std::optional<Diverged> find_failure(const kernels::TrainingProgress& state,
                                     const TrainedModel& model, const TrainingSetup& setup) {
  const auto shown_by = [&](Diverged::Sign sign) {
    return Diverged{sign, std::min(state.steps + 1, setup.steps), model.training.loss,
                    setup.plan.learning_rate};
  };
  using enum Diverged::Sign;
  if (state.diverged) return shown_by(not_finite);
  if (!is_finite(model.training) || !is_finite(model.held_out)) return shown_by(outputs_not_finite);
  if (model.training.loss > kAbsurdLoss) return shown_by(absurd_loss);
  return std::nullopt;
}

using Curves = std::vector<std::vector<Checkpoint>>;

void save_training(kernels::ContrastiveBatch& batch, Index starts, Index done,
                   std::span<const TrainedModel> models, Snapshots& snapshots) {
  for (Index first = 0; first < std::ssize(models); first += starts) {
    Curves curves;
    std::vector<std::vector<std::byte>> networks;
    for (Index problem = first; problem < first + starts; ++problem) {
      curves.push_back(models[problem].curve);
      networks.push_back(batch.save(problem));
    }
    save_trial(snapshots, first / starts, done, curves, networks);
  }
}

// Returns the number of steps done.
Index restore_training(kernels::ContrastiveBatch& batch, Index starts,
                       std::span<TrainedModel> models, Snapshots* snapshots) {
  const Index done = resumed_stage(snapshots);
  if (done == kAfresh) return 0;
  for (Index first = 0; first < std::ssize(models); first += starts) {
    Curves curves(starts);
    std::vector<std::vector<std::byte>> networks(starts);
    load_trial(*snapshots, first / starts, done, std::span(curves), std::span(networks));
    for (Index n = 0; n < starts; ++n) {
      models[first + n].curve = std::move(curves[n]);
      batch.restore(first + n, networks[n]);
    }
  }
  return done;
}

// Trains to the end, or until every problem has diverged, and writes the models' curves.
std::vector<kernels::TrainingProgress> train(kernels::ContrastiveBatch& batch,
                                             const TrainingSetup& setup, Pace pace,
                                             std::span<const TrialData> data,
                                             std::span<TrainedModel> models,
                                             const ProgressCallback& progress,
                                             Snapshots* snapshots) {
  const Index checkpoints = std::min(kCheckpoints, setup.steps);
  Index done = restore_training(batch, setup.starts(), models, snapshots);
  std::vector<kernels::TrainingProgress> states;
  if (done > 0) states = batch.train(0);
  for (Index checkpoint = std::ssize(models[0].curve) + 1; checkpoint <= checkpoints;
       ++checkpoint) {
    const Index end = checkpoint * setup.steps / checkpoints;
    while (done < end) {
      const Index unaveraged = end - done - averaged_steps(setup);
      const Index steps = unaveraged > 0 ? std::min(pace.steps(), unaveraged) : end - done;
      states = pace.timed(steps, [&] { return batch.train(steps); });
      done += steps;
      progress(static_cast<double>(done) / setup.steps);
      if (std::ranges::all_of(states, &kernels::TrainingProgress::diverged)) return states;
      if (is_due(snapshots)) save_training(batch, setup.starts(), done, models, *snapshots);
    }
    std::vector<Encoded> held_out;
    for (Index problem = 0; problem < std::ssize(models); ++problem) {
      Checkpoint& added =
          models[problem].curve.emplace_back(Checkpoint{end, states[problem].loss, {}});
      if (!is_tested(checkpoint, checkpoints, setup, data[problem / setup.starts()].held_out))
        continue;
      if (held_out.empty()) held_out = encode(batch, setup, data, &TrialData::held_out);
      added.test_loss = held_out[problem].loss;
    }
  }
  return states;
}

std::vector<Components> encode_untrained(kernels::ContrastiveBatch& batch,
                                         const TrainingSetup& setup,
                                         std::span<const TrialData> data) {
  std::vector<Components> components(data.size());
  if (!setup.encode_untrained) return components;
  // Only the classifiers read the training rows' components.
  const bool labelled = !data[0].training.classes.empty();
  std::vector<Encoded> held_out = encode(batch, setup, data, &TrialData::held_out);
  std::vector<Encoded> training = labelled ? encode(batch, setup, data, &TrialData::training)
                                           : std::vector<Encoded>(held_out.size());
  for (Index k = 0; k < std::ssize(data); ++k) {
    const Index first = k * setup.starts();
    if (!is_finite(training[first]) || !is_finite(held_out[first])) continue;
    components[k] = {std::move(training[first].components), std::move(held_out[first].components)};
  }
  return components;
}

// What a row's loss has above 2 counts three times. An overfitted model is badly wrong on a few
// rows, and more so on rows further from its training than the validation's are.
double cautious_loss(const Encoded& rows) {
  const Index count = std::ssize(rows.r_positive);
  double excess = 0;
  for (Index i = 0; i < count; ++i)
    excess += std::max(row_loss(rows.r_positive[i], rows.r_negative[i]) - 2, 0.0);
  const double loss = rows.loss + 2 * excess / count;
  return std::isfinite(loss) ? loss : HUGE_VAL;
}

// The starts that did not fail, by their losses.
std::vector<Index> rank_starts(std::span<const TrainedModel> starts, const auto& loss_of) {
  std::vector<std::pair<double, Index>> losses;
  for (Index n = 0; n < std::ssize(starts); ++n) {
    if (!starts[n].failure) losses.emplace_back(loss_of(n), n);
  }
  std::sort(losses.begin(), losses.end());
  std::vector<Index> ranking;
  ranking.reserve(losses.size());
  for (const auto& [loss, n] : losses) ranking.push_back(n);
  return ranking;
}

}  // namespace

double step_seconds(const TrainingSetup& setup) {
  const kernels::ContrastiveShape& shape = setup.shape;
  // A frame picks one column of a scorer's first layer, whatever the number of frames.
  const Index unused = shape.categorical ? (shape.aux - 1) * shape.width : 0;
  const Index scorer = shape.scorer().parameter_count() - unused;
  const double per_row = shape.encoder().parameter_count() + 2.0 * shape.scorers() * scorer +
                         2.0 * shape.groups().head;
  return 1e-6 + 8e-11 * setup.plan.batch * (per_row + 100) + 5e-10 * shape.parameter_count();
}

std::vector<TrainedModel> train_models(const kernels::Backend& backend, const TrainingSetup& setup,
                                       std::span<const TrialData> data,
                                       std::span<const TrialId> trials,
                                       const ProgressCallback& progress, Snapshots* snapshots) {
  const Index starts = setup.starts();
  const Index count = std::ssize(trials) * starts;
  const auto batch = start_batch(backend, setup, data, trials);
  std::vector<Components> untrained = encode_untrained(*batch, setup, data);
  std::vector<TrainedModel> models(count);
  const std::vector<kernels::TrainingProgress> states =
      train(*batch, setup, Pace(step_seconds(setup), count, backend.info()), data, models, progress,
            snapshots);
  std::vector<Encoded> training = encode(*batch, setup, data, &TrialData::training);
  std::vector<Encoded> held_out = encode(*batch, setup, data, &TrialData::held_out);
  const std::vector<Encoded> validation = encode(*batch, setup, data, &TrialData::validation);
  const Index each = std::ssize(setup.regularisations);
  for (Index problem = 0; problem < count; ++problem) {
    TrainedModel& model = models[problem];
    model.regularised = problem % each > 0;
    model.training = std::move(training[problem]);
    model.held_out = std::move(held_out[problem]);
    model.failure = find_failure(states[problem], model, setup);
  }

  std::vector<TrainedModel> best;
  for (Index k = 0; k < std::ssize(trials); ++k) {
    const auto own = std::span(models).subspan(k * starts, starts);
    const bool tested = data[k].held_out.paired_rows > 0;
    // Without rows to go by, the training loss decides.
    const std::vector<Index> ranking = rank_starts(own, [&](Index n) {
      if (data[k].validation.rows > 0) return cautious_loss(validation[k * starts + n]);
      return (tested && !setup.validates ? own[n].held_out : own[n].training).loss;
    });
    TrainedModel& model = best.emplace_back(std::move(own[ranking.empty() ? 0 : ranking[0]]));
    if (ranking.empty()) continue;
    model.untrained = std::move(untrained[k]);
    model.weights = batch->weights(k * starts + ranking[0]);
    if (tested) model.curve.back().test_loss = model.held_out.loss;
    const auto other =
        std::ranges::find_if(ranking, [&](Index n) { return n / each != ranking[0] / each; });
    if (other != ranking.end()) model.runner_up = std::move(own[*other].held_out.components);
  }
  return best;
}

}  // namespace latentsweep::engine
