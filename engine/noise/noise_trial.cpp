#include "engine/noise/noise_trial.hpp"

#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/fit.hpp"
#include "engine/noise/generators.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

// Enough to fill a card with their 200 starts each, and few enough that the starts take little
// room.
constexpr Index kTrialsClusteredTogether = 32;

struct NoisyTable {
  Matrix y;          // centred, and divided by `scale`
  double scale = 0;  // of the noisy data, in the user's units
  Arrays preprocessing;
  Labels labels;
};

void divide(Matrix& x, double divisor) {
  for (double& value : x.values) value /= divisor;
}

NoisyTable noisy_table(const NoiseData& data, const NoiseSettings& settings, TrialId trial) {
  Preprocessed clean = data.draw ? data.draw(trial) : data.example;
  Matrix& y = clean.x;
  if (settings.sigma > 0) {
    RandomStream random(trial, Purpose::noise);
    for (double& value : y.values) value += settings.sigma * draw_noise(settings.noise, random);
  }
  subtract_from_rows(y, column_means(with_observed_moments(y)));
  const double scale = overall_scale(with_observed_moments(y));
  divide(y, scale);
  return {std::move(y), scale, std::move(clean.kept), std::move(clean.labels)};
}

void score_fit(const GplvmFit& fit, const FrozenGplvm& model, double scale, Index observed,
               Trial& result) {
  const Index active =
      std::ranges::count_if(column_variances(model.training.means),
                            [](double variance) { return variance > kActiveVariance; });
  // Dividing each observed value by the scale multiplied its density by the scale.
  result.scores = {{kElbo, fit.elbo - observed * std::log(scale)},
                   {"iterations", fit.iterations},
                   {"noise_variance", model.noise_variance * scale * scale},
                   {kActiveDimensions, active}};
  const std::vector<Index> order = by_relevance(model.lengthscales);
  const std::vector<std::string> names = relevance_names(std::ssize(order));
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const double ratio = model.lengthscales[order[0]] / model.lengthscales[order[rank]];
    result.scores[names[rank]] = ratio * ratio;
  }
  if (fit.status == TrialStatus::not_converged) {
    result.faults.emplace_back(StillRising{fit.late_gain, fit.iterations});
  } else if (active == 0) {
    result.faults.emplace_back(AllNoise{});
  }
}

}  // namespace

NoiseData::NoiseData(Preprocessed table)
    : example(std::move(table)),
      cells(observed_cells(example.x)),
      scale(overall_scale(with_observed_moments(example.x))) {}

std::vector<Trial> fit_trials(const NoiseData& data, const NoiseSettings& settings,
                              std::span<const TrialId> trials, const kernels::Backend& backend,
                              const ProgressCallback& progress, Snapshots* snapshots) {
  const kernels::GplvmShape shape = data.shape(settings);
  std::vector<NoisyTable> tables(trials.size());
  std::vector<std::vector<double>> starts(trials.size());
  std::vector<kernels::GplvmProblem> problems(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    tables[k] = noisy_table(data, settings, trials[k]);
    Matrix& y = tables[k].y;
    starts[k] = starting_parameters(imputed(y, shape.latents), shape,
                                    {trials[k], Purpose::inducing_points});
    y = with_zeros_for_missing(std::move(y));
    problems[k] = {y.values, starts[k], kKernelJitter};
  });
  const std::vector<GplvmFit> fits =
      fit_gplvms(backend, shape, data.cells, problems, settings.iterations, progress, snapshots);
  std::vector<FrozenGplvm> models = freeze(backend, shape, data.cells, as_fitted(problems, fits));
  save_finished(fits, snapshots);

  const Index observed = shape.rows * shape.columns - count_missing(data.example.x.values);
  std::vector<Trial> results(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    const GplvmFit& fit = fits[k];
    Trial& result = results[k];
    result = {.status = fit.status, .id = trials[k]};
    if (result.failed()) {
      result.faults.emplace_back(ElboNotFinite{});
      return;
    }
    const FrozenGplvm model = std::move(models[k]);
    score_fit(fit, model, tables[k].scale, observed, result);
    result.kept = keep(model);
    result.kept.merge(tables[k].preprocessing);
    result.kept["fit_scale"] = as_array(std::vector<double>{tables[k].scale});
  });
  return results;
}

std::vector<std::string> fit_score_names() {
  return {kElbo, "iterations", "noise_variance", kActiveDimensions};
}

std::vector<std::string> relevance_names(Index latents) {
  std::vector<std::string> names;
  for (Index q = 1; q <= latents; ++q) names.push_back("relevance_" + std::to_string(q));
  return names;
}

void cluster_trials(const NoiseData& data, const NoiseSettings& settings,
                    std::span<Trial* const> fits, const kernels::Backend& backend) {
  for (Index first = 0; first < std::ssize(fits); first += kTrialsClusteredTogether) {
    const Index count = std::min(kTrialsClusteredTogether, std::ssize(fits) - first);
    const auto group = fits.subspan(first, count);
    std::vector<ClusterInput> inputs(count);
    std::vector<Labels> labels(count);
    for_each_index(count, [&](Index k) {
      const auto [means, lengthscales] = load_embedding(group[k]->arrays());
      NoisyTable table = noisy_table(data, settings, group[k]->id);
      labels[k] = std::move(table.labels);
      const Matrix y = imputed(std::move(table.y), means.columns);
      inputs[k] = cluster_input(means, lengthscales, y, group[k]->id);
    });
    cluster_fits(settings, inputs, group, backend);
    if (!data.example.labelled()) continue;
    for_each_index(
        count, [&](Index k) { score_clusters(settings, labels[k], kAgainstClasses, *group[k]); });
  }
}

Matrix training_latents(const Arrays& kept) {
  const auto [means, lengthscales] = load_embedding(kept);
  return select_columns(means, by_relevance(lengthscales));
}

// New rows have no added noise, so the mean of the trial's noise is not taken from them.
Latents new_latents(const Arrays& kept, Matrix rows, const kernels::Backend& backend) {
  const FrozenGplvm model = load_frozen_gplvm(kept);
  const std::vector<double> scale = kept_values<double>(kept, "fit_scale", 1);
  require_kept(scale.size() == 1 && scale[0] > 0, "fit_scale");
  divide(rows, scale[0]);
  require_kept(rows.columns == model.weights.rows, "gplvm_weights");
  const auto huge = std::ranges::find_if(
      rows.values, [](double cell) { return std::abs(cell) > kLargestPlacedCell; });
  if (huge != rows.values.end())
    throw RowTooFar((huge - rows.values.begin()) / rows.columns, *huge);
  const Latents placed = place_rows(model, rows, backend);
  const std::vector<Index> order = by_relevance(model.lengthscales);
  return {select_columns(placed.means, order), select_columns(placed.variances, order)};
}

}  // namespace latentsweep::engine
