#include "engine/width/width_study.hpp"

#include "engine/core/snapshots.hpp"
#include "engine/width/kept_model.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kTrainingShare = 0.97;  // of a batch's time; scoring takes the rest

std::optional<double> least_score(Results results, const char* name) {
  std::optional<double> least;
  for (const std::vector<Trial>& trials : results) {
    for (const Trial& trial : trials) {
      if (const auto score = trial.score(name)) least = std::min(least.value_or(*score), *score);
    }
  }
  return least;
}

}  // namespace

TrainingSetup WidthStudy::setup_of(Index point) const {
  const WidthSettings& settings = grid_.at(point);
  // Against folded components: with three mixing layers it lifts mcc from about 0.83 to 0.92.
  // A lower rate for the layers does less, as do penalties on the Jacobian's determinant or on the
  // distance from the linear path.
  constexpr double kWarmUpShare = 0.3;
  const bool ica = settings.start == Start::ica;
  kernels::RateSchedule schedule;
  if (settings.schedule == Schedule::cosine)
    schedule = {settings.steps, ica ? std::llround(kWarmUpShare * settings.steps) : 0};
  return {data_.shape(settings),
          {settings.batch, settings.learning_rate, settings.precision, schedule},
          settings.steps,
          settings.restarts,
          data_.knows_sources() || data_.labelled(),
          regularisations(settings),
          ica ? &ica_ : nullptr,
          validates(settings)};
}

double WidthStudy::cost(Index point) const {
  const TrainingSetup setup = setup_of(point);
  const double rows = data_.rows(grid_[point]);
  // A forward pass is a third of a step, and preparing and scoring a row takes about 2 µs.
  const double steps = setup.steps + rows / (3.0 * setup.plan.batch);
  return setup.starts() * steps * step_seconds(setup) + 2e-6 * rows +
         (data_.recorded ? 0 : scorer_.probes().seconds(setup.shape.encoder()));
}

Footprint WidthStudy::footprint(Index point, const kernels::Backend& backend) const {
  const TrainingSetup setup = setup_of(point);
  const WidthSettings& settings = grid_[point];
  const kernels::ContrastiveShape& shape = setup.shape;
  const Index rows = data_.rows(settings);
  const Index trained = settings.split == SplitMethod::group ? rows : settings.samples;
  // Scaling and the baselines hold six float64 copies of x at their peak, scoring a dozen numbers
  // a component, and each start its outputs. A user's draw is held twice more, and rows that
  // are divided for validation once.
  const Index row_bytes = ((data_.drawn ? 68 : 52) + (setup.validates ? 4 : 0)) * shape.features +
                          100 * shape.latents + 200 + (shape.categorical ? 0 : 40 * shape.aux) +
                          setup.starts() * (20 * shape.latents + 16);
  const Index training_bytes =
      backend.contrastive_bytes(shape, setup.plan, trained + std::max(trained, rows - trained));
  const Index probe_bytes =
      data_.square(settings) ? scorer_.probes().bytes(shape.encoder(), backend) : 0;
  // A snapshot has each start's weights and two moments, and is held twice on its way out.
  const Index weight_copies = setup.starts() + 4 + 6 * setup.starts();
  return {rows * row_bytes + 4 * weight_copies * shape.parameter_count(),
          std::max(setup.starts() * training_bytes, probe_bytes)};
}

Index WidthStudy::trials_per_batch(Index point, const kernels::Backend& backend) const {
  const TrainingSetup setup = setup_of(point);
  return std::max<Index>(
      backend.contrastive_capacity(setup.shape, setup.plan.precision) / setup.starts(), 1);
}

std::vector<Trial> WidthStudy::run(Index point, std::span<const TrialId> trials,
                                   const kernels::Backend& backend,
                                   const ProgressCallback& progress, Snapshots* snapshots) const {
  if (trials.empty()) return {};
  const TrainingSetup setup = setup_of(point);
  const Index count = std::ssize(trials);
  std::vector<TrialData> data(count);
  for_each_index(count, [&](Index k) { data[k] = data_.of_trial(grid_[point], trials[k]); });

  // Stages up to the last step are training's. Then comes one for each count of parts scored.
  const Index trained = setup.steps + 1;
  const Index resumed = resumed_stage(snapshots);
  std::vector<TrainedModel> models(count);
  std::vector<Scores> scores(count);
  if (resumed < trained) {
    models = train_models(
        backend, setup, data, trials, [&](double done) { progress(kTrainingShare * done); },
        snapshots);
  } else {
    for (Index k = 0; k < count; ++k) load_trial(*snapshots, k, resumed, models[k], scores[k]);
  }
  for (Index part = std::max<Index>(resumed - trained, 0);; ++part) {
    if (is_due(snapshots)) {
      for (Index k = 0; k < count; ++k)
        save_trial(*snapshots, k, trained + part, models[k], scores[k]);
    }
    if (part >= WidthScorer::kParts) break;
    for_each_index(count, [&](Index k) {
      scores[k].merge(scorer_.score_part(part, models[k], data[k], trials[k]));
    });
  }
  std::vector<Trial> results = scorer_.score(setup.shape, models, scores, data, trials, backend);
  progress(1);
  return results;
}

Matrix WidthStudy::embedded_rows(const WidthSettings& settings, const Trial& fit) const {
  if (const auto& data = data_.recorded)
    return scaled_rows(fit.arrays(), *data, indices_below(data->x.rows));
  if (!data_.drawn) return data_.of_trial(settings, fit.id).training.features();
  return kept_scaling(fit.arrays(), 0).apply(data_.drawn->draw(fit.id, data_.rows(settings)).x);
}

WidthAnswer WidthStudy::answer(Results results, const kernels::Backend& backend) const {
  for (std::vector<Trial>& trials : results) {
    if (data_.recorded)
      scorer_.compare(*data_.recorded, first_fits(trials, compared_trials(results)), backend);
  }
  WidthAnswer found{
      {}, {}, least_score(results, kLogBound), least_score(results, kLogEmpiricalBound)};
  std::optional<std::pair<Index, Index>> embedded;
  const auto embed = [&](TrialPlace place) -> const Matrix& {
    if (const std::pair asked(place.point, place.trial); embedded != asked) {
      embedded = asked;
      const Trial& fit = place.in(results);
      found.embedding =
          kept_encoder(fit.arrays()).apply(embedded_rows(grid_[place.point], fit), backend);
    }
    return found.embedding;
  };
  const Index held_out_rows =
      data_.recorded ? std::ranges::min(rows_by_fold(*data_.recorded, &Split::held_out))
                     : kGeneratedTestRows;
  found.advice = advise_width(grid_, results, held_out_rows,
                              [&](TrialPlace place) { return are_redundant(embed(place)); });
  if (found.advice) embed(found.advice->fit);
  return found;
}

}  // namespace latentsweep::engine
