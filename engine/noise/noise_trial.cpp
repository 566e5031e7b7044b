#include "engine/noise/noise_trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/clusters.hpp"
#include "engine/noise/fit.hpp"
#include "engine/noise/missing_cells.hpp"
#include "engine/noise/noise_kind.hpp"
#include "engine/noise/placement.hpp"
#include "engine/noise/start.hpp"
#include "engine/numerics/kept_arrays.hpp"
#include "engine/numerics/parallel.hpp"
#include "kernels/devices.hpp"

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

// The tables by class add up over trials, so all number their classes as the example does.
Labels renumbered(Labels labels, const Labels& example, const std::string& place) {
  std::vector<std::int32_t> numbers;
  for (const std::string& name : labels.names) {
    const auto found = std::ranges::find(example.names, name);
    if (found == example.names.end()) {
      throw InputError(fmt::format("{}: the class \"{}\" is not among the {} of seed {}.", place,
                                   name, example.names.size(), UserGenerator::seed_of({})),
                       "Give rows of the same classes for every seed.");
    }
    numbers.push_back(static_cast<std::int32_t>(found - example.names.begin()));
  }
  for (std::int32_t& label : labels.classes) label = numbers[label];
  return {example.names, std::move(labels.classes)};
}

Preprocessed clean_table(const NoiseInput& input, const Options& settings, TrialId trial) {
  const CheckedTable& example = input.data.table;
  if (settings.has("generate"))
    return preprocess_generated(generate_clusters(example.x.rows, trial), settings);
  if (!input.generator) return input.data;
  Draw draw = input.generator->draw(trial, example.x.rows);
  draw.labels =
      renumbered(std::move(draw.labels), example.labels,
                 UserGenerator::place("labels", UserGenerator::seed_of(trial), example.x.rows));
  return preprocess_drawn(std::move(draw), settings);
}

NoisyTable noisy_table(const NoiseInput& input, const Options& settings, TrialId trial) {
  Preprocessed data = clean_table(input, settings, trial);
  Matrix& y = data.table.x;
  if (const auto sigma = settings.get<double>("sigmas"); sigma > 0) {
    const NoiseKind kind(settings.get<std::string>("noise"));
    RandomStream random(trial, Purpose::noise);
    for (double& value : y.values) value += sigma * kind.draw(random);
  }
  subtract_from_rows(y, column_means(with_observed_moments(y)));
  const double scale = overall_scale(with_observed_moments(y));
  divide(y, scale);
  return {std::move(y), scale, std::move(data.kept), std::move(data.table.labels)};
}

std::vector<std::string> numbered(const char* stem, Index count) {
  std::vector<std::string> names;
  for (Index q = 1; q <= count; ++q) names.push_back(fmt::format("{}_{}", stem, q));
  return names;
}

void append_columns(CellTable& table, const char* stem, const Matrix& x,
                    std::span<const double> lengthscales) {
  for (std::string& name : numbered(stem, x.columns)) table.header.push_back(std::move(name));
  const std::vector<Index> order = by_relevance(lengthscales);
  table.rows.resize(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    for (const Index q : order) table.rows[i].emplace_back(x(i, q));
  }
}

void score_fit(const GplvmFit& fit, const FrozenGplvm& model, double scale, Index observed,
               TrialResult& result) {
  const Index active =
      std::ranges::count_if(column_variances(model.training.means),
                            [](double variance) { return variance > kActiveVariance; });
  // Dividing each observed value by the scale multiplied its density by the scale.
  result.scores = {{"elbo", fit.elbo - observed * std::log(scale)},
                   {"iterations", fit.iterations},
                   {"noise_variance", model.noise_variance * scale * scale},
                   {"active_dims", active}};
  const std::vector<Index> order = by_relevance(model.lengthscales);
  const std::vector<std::string> names = relevance_names(std::ssize(order));
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const double ratio = model.lengthscales[order[0]] / model.lengthscales[order[rank]];
    result.scores[names[rank]] = ratio * ratio;
  }
  if (active == 0 && result.message.empty()) {
    result.message = "The fit explains everything as noise: no latent dimension is active.";
  }
}

}  // namespace

kernels::GplvmShape model_shape(const NoiseInput& input, const Options& settings) {
  const Matrix& x = input.data.table.x;
  return {x.rows, x.columns, settings.get<Index>("latents"), settings.get<Index>("inducing")};
}

std::vector<TrialResult> fit_trials(const NoiseInput& input, const Options& settings,
                                    std::span<const TrialId> trials,
                                    const kernels::Backend& backend,
                                    const ProgressCallback& progress, Snapshots* snapshots) {
  const kernels::GplvmShape shape = model_shape(input, settings);
  std::vector<NoisyTable> tables(trials.size());
  std::vector<std::vector<double>> starts(trials.size());
  std::vector<kernels::GplvmProblem> problems(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    tables[k] = noisy_table(input, settings, trials[k]);
    Matrix& y = tables[k].y;
    starts[k] = starting_parameters(imputed(y, shape.latents), shape,
                                    {trials[k], Purpose::inducing_points});
    y = with_zeros_for_missing(std::move(y));
    problems[k] = {y.values, starts[k], kKernelJitter};
  });
  const std::vector<GplvmFit> fits =
      fit_gplvms(backend, shape, input.cells, problems, settings.get<Index>("iterations"), progress,
                 snapshots);
  std::vector<FrozenGplvm> models = freeze(backend, shape, input.cells, as_fitted(problems, fits));
  save_finished(fits, snapshots);

  const Index observed = shape.rows * shape.columns - count_missing(input.data.table.x.values);
  std::vector<TrialResult> results(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    const GplvmFit& fit = fits[k];
    TrialResult& result = results[k];
    result = {fit.status, fit.message, {}, {}, trials[k]};
    if (fit.status == TrialStatus::failed) return;
    const FrozenGplvm model = std::move(models[k]);
    score_fit(fit, model, tables[k].scale, observed, result);
    result.kept = keep(model);
    result.kept.merge(tables[k].preprocessing);
    result.kept["fit_scale"] = as_array(std::vector<double>{tables[k].scale});
  });
  return results;
}

std::vector<std::string> fit_score_names() {
  return {"elbo", "iterations", "noise_variance", "active_dims"};
}

std::vector<std::string> relevance_names(Index latents) {
  return numbered("relevance", latents);
}

void cluster_trials(const NoiseInput& input, const Options& settings,
                    std::span<TrialResult> results, const kernels::Backend& backend) {
  std::vector<TrialResult*> fitted;
  for (TrialResult& result : results) {
    if (result.status != TrialStatus::failed) fitted.push_back(&result);
  }
  for (Index first = 0; first < std::ssize(fitted); first += kTrialsClusteredTogether) {
    const Index count = std::min(kTrialsClusteredTogether, std::ssize(fitted) - first);
    const auto group = std::span(fitted).subspan(first, count);
    std::vector<ClusterInput> fits(count);
    std::vector<Labels> labels(count);
    for_each_index(count, [&](Index k) {
      const auto [means, lengthscales] = load_embedding(group[k]->arrays());
      NoisyTable table = noisy_table(input, settings, group[k]->id);
      labels[k] = std::move(table.labels);
      const Matrix y = imputed(std::move(table.y), means.columns);
      fits[k] = cluster_input(means, lengthscales, y, group[k]->id);
    });
    cluster_fits(settings, fits, group, backend);
    if (!input.labelled()) continue;
    for_each_index(count, [&](Index k) { score_clusters(settings, labels[k], *group[k]); });
  }
}

CellTable training_latents(const Arrays& kept) {
  const auto [means, lengthscales] = load_embedding(kept);
  CellTable table;
  append_columns(table, "latent", means, lengthscales);
  return table;
}

Matrix training_plane(const Arrays& kept) {
  const auto [means, lengthscales] = load_embedding(kept);
  const std::vector<Index> order = by_relevance(lengthscales);
  Matrix plane(means.rows, 2);
  for (Index i = 0; i < plane.rows; ++i) {
    plane(i, 0) = means(i, order[0]);
    plane(i, 1) = means.columns > 1 ? means(i, order[1]) : static_cast<double>(i + 1);
  }
  return plane;
}

Labels trial_labels(const NoiseInput& input, const Options& settings, TrialId trial) {
  if (!settings.has("generate") && !input.generator) return input.data.table.labels;
  return clean_table(input, settings, trial).table.labels;
}

// New rows have no added noise, so the mean of the trial's noise is not taken from them.
CellTable place_table(const Options& options, const Arrays& kept, Table table) {
  const FrozenGplvm model = load_frozen_gplvm(kept);
  const std::vector<double> scale = kept_values<double>(kept, "fit_scale", 1);
  require_kept(scale.size() == 1 && scale[0] > 0, "fit_scale");
  Matrix rows = replay_preprocessing(std::move(table), options, kept);
  divide(rows, scale[0]);
  require_kept(rows.columns == model.weights.rows, "gplvm_weights");
  const auto huge = std::ranges::find_if(
      rows.values, [](double cell) { return std::abs(cell) > kLargestPlacedCell; });
  if (huge != rows.values.end()) {
    throw InputError(fmt::format("New row {} has a cell of {:.3g} times the training data's scale.",
                                 (huge - rows.values.begin()) / rows.columns + 1, *huge),
                     "Give the new rows in the units of the training data.");
  }
  const Latents placed = place_rows(model, rows, *kernels::open_cpu());
  CellTable result;
  append_columns(result, "latent", placed.means, model.lengthscales);
  append_columns(result, "variance", placed.variances, model.lengthscales);
  return result;
}

}  // namespace latentsweep::engine
