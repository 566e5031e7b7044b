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
  return {data_.shape(settings),
          {settings.batch, settings.learning_rate, settings.precision},
          settings.steps,
          settings.restarts,
          data_.knows_sources() || data_.labelled()};
}

double WidthStudy::cost(Index point) const {
  const TrainingSetup setup = setup_of(point);
  const double rows = data_.rows(grid_[point]);
  // A forward pass is a third of a step, and preparing and scoring a row takes about 2 µs.
  const double steps = setup.steps + rows / (3.0 * setup.plan.batch);
  return setup.restarts * steps * step_seconds(setup) + 2e-6 * rows +
         (data_.recorded ? 0 : scorer_.probes().seconds(setup.shape.encoder()));
}

Footprint WidthStudy::footprint(Index point, const kernels::Backend& backend) const {
  const TrainingSetup setup = setup_of(point);
  const WidthSettings& settings = grid_[point];
  const kernels::ContrastiveShape& shape = setup.shape;
  const Index rows = data_.rows(settings);
  const Index trained = settings.split == SplitMethod::group ? rows : settings.samples;
  // Scaling and the baselines hold six float64 copies of x at their peak, scoring a dozen numbers
  // a component, and each restart its outputs. A user's draw is held twice more.
  const Index row_bytes = (data_.drawn ? 68 : 52) * shape.features + 100 * shape.latents + 200 +
                          (shape.categorical ? 0 : 40 * shape.aux) +
                          setup.restarts * (20 * shape.latents + 16);
  const Index training_bytes =
      backend.contrastive_bytes(shape, setup.plan, trained + std::max(trained, rows - trained));
  const Index probe_bytes =
      data_.square(settings) ? scorer_.probes().bytes(shape.encoder(), backend) : 0;
  // A snapshot has each restart's weights and two moments, and is held twice on its way out.
  const Index weight_copies = setup.restarts + 4 + 6 * setup.restarts;
  return {rows * row_bytes + 4 * weight_copies * shape.parameter_count(),
          std::max(setup.restarts * training_bytes, probe_bytes)};
}

Index WidthStudy::trials_per_batch(Index point, const kernels::Backend& backend) const {
  const TrainingSetup setup = setup_of(point);
  return std::max<Index>(backend.contrastive_capacity(setup.shape) / setup.restarts, 1);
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
  WidthAnswer found{advise_width(grid_, results),
                    {},
                    least_score(results, kLogBound),
                    least_score(results, kLogEmpiricalBound)};
  if (!found.advice) return found;
  const Trial& fit = found.advice->fit.in(results);
  found.embedding =
      kept_encoder(fit.arrays()).apply(embedded_rows(grid_[found.advice->fit.point], fit), backend);
  return found;
}

}  // namespace latentsweep::engine
