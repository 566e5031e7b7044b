#include "engine/noise/embedding.hpp"

#include "engine/noise/fit.hpp"
#include "engine/noise/partial_fit.hpp"
#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr const char* kPrincipalAxes = "pca_axes";
constexpr const char* kPrincipalScores = "pca_scores";  // in the units of the noise

void score_fit(const GplvmFit& fit, const FrozenGplvm& model, const NoisyTable& table, Index window,
               Trial& result) {
  const double scale = table.scale;
  const Index active =
      std::ranges::count_if(column_variances(model.training.means),
                            [](double variance) { return variance > kActiveVariance; });
  // Dividing each observed value by the scale multiplied its density by the scale.
  result.scores = {{kElbo, fit.elbo - table.observed * std::log(scale)},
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
    result.faults.emplace_back(StillRising{fit.late_gain, window, fit.iterations});
  } else if (active == 0) {
    result.faults.emplace_back(AllNoise{});
  }
}

// No card has timed it yet, and the paper's method keeps its numbers.
bool splits(const NoiseSettings& settings, const kernels::Backend& backend) {
  if (settings.precision != FitPrecision::automatic)
    return settings.precision == FitPrecision::split;
  return backend.info().memory_bytes == 0 && !settings.as_in_paper();
}

std::vector<Trial> fit_tables(const NoiseData& data, const NoiseSettings& settings,
                              std::span<const TrialId> trials, std::span<const NoisyTable> tables,
                              const kernels::Backend& backend, const ProgressCallback& progress,
                              Snapshots* snapshots) {
  const FittedPart part(data, settings);
  const kernels::GplvmShape& shape = part.shape();
  std::vector<Matrix> fitted(trials.size());
  std::vector<std::vector<double>> starts(trials.size());
  std::vector<kernels::GplvmProblem> problems(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    Matrix& y = fitted[k] = part.y_of(tables[k]);
    starts[k] = starting_parameters(imputed(y, shape.latents), shape,
                                    {trials[k], Purpose::inducing_points});
    y = with_zeros_for_missing(std::move(y));
    problems[k] = {y.values, starts[k], kKernelJitter, part.hidden_squares_of(tables[k])};
  });
  std::vector<GplvmFit> fits = fit_gplvms(
      backend, shape, part.cells(), problems,
      {settings.iterations, settings.iteration_cap.value_or(0), splits(settings, backend)},
      progress, snapshots);
  std::vector<FrozenGplvm> models = freeze(backend, shape, part.cells(), as_fitted(problems, fits));
  save_finished(fits, snapshots);

  std::vector<Trial> results(trials.size());
  for_each_index(std::ssize(trials), [&](Index k) {
    Trial& result = results[k];
    result.status = fits[k].status;
    if (result.failed()) {
      result.faults.emplace_back(ElboNotFinite{});
      return;
    }
    FrozenGplvm model = std::move(models[k]);
    fits[k].elbo += part.complete(model, tables[k], backend);
    score_fit(fits[k], model, tables[k], kernels::LbfgsLimit(settings.iterations).window(), result);
    result.kept = keep(model);
  });
  return results;
}

Trial keep_components(const NoisyTable& table) {
  Matrix scores = table.components.scores;
  for (double& score : scores.values) score *= table.scale;
  return {.kept = {{kPrincipalAxes, as_array(table.components.axes)},
                   {kPrincipalScores, as_array(scores)}}};
}

// Least squares over each row's observed cells. The ridge sends what those leave open to 0.
Matrix project_rows(const Matrix& rows, const Matrix& axes) {
  constexpr double kRidge = 1e-4;
  Matrix scores = product(with_zeros_for_missing(rows), axes);
  for_each_index(rows.rows, [&](Index i) {
    std::vector<Index> observed = indices_below(rows.columns);
    if (std::erase_if(observed, [&](Index j) { return std::isnan(rows(i, j)); }) == 0) return;
    const Matrix seen = select_rows(axes, observed);
    Matrix squares = transposed_product(seen, seen);
    for (Index q = 0; q < squares.rows; ++q) squares(q, q) += kRidge;
    std::ranges::copy(product(select_rows(scores, {&i, 1}), inverse(squares)).values,
                      scores.row(i).begin());
  });
  return scores;
}

}  // namespace

std::vector<Trial> embed_tables(const NoiseData& data, const NoiseSettings& settings,
                                std::span<const TrialId> trials, std::span<NoisyTable> tables,
                                const kernels::Backend& backend, const ProgressCallback& progress,
                                Snapshots* snapshots) {
  std::vector<Trial> results(trials.size());
  if (settings.fits_gplvm()) {
    results = fit_tables(data, settings, trials, tables, backend, progress, snapshots);
  } else {
    std::ranges::transform(tables, results.begin(), keep_components);
  }
  for (std::size_t k = 0; k < trials.size(); ++k) {
    results[k].id = trials[k];
    if (results[k].failed()) continue;
    if (settings.thins()) results[k].scores[kCountsPerRow] = tables[k].counts_per_row;
    results[k].kept.merge(tables[k].preprocessing);
    results[k].kept["fit_scale"] = as_array(std::vector<double>{tables[k].scale});
  }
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

std::vector<Index> by_relevance(std::span<const double> lengthscales) {
  std::vector<Index> order = indices_below(std::ssize(lengthscales));
  std::ranges::stable_sort(order, {}, [&](Index q) { return lengthscales[q]; });
  return order;
}

Matrix training_latents(const Arrays& kept) {
  if (kept.contains(kPrincipalAxes)) return kept_matrix(kept, kPrincipalScores);
  const auto [means, lengthscales] = load_embedding(kept);
  return select_columns(means, by_relevance(lengthscales));
}

// New rows have no added noise, so the mean of the trial's noise is not taken from them.
Latents new_latents(const Arrays& kept, Matrix rows, const kernels::Backend& backend) {
  if (kept.contains(kPrincipalAxes)) {
    const Matrix axes = kept_matrix(kept, kPrincipalAxes);
    require_kept(axes.rows == rows.columns && axes.columns > 0, kPrincipalAxes);
    return {project_rows(rows, axes), {}};
  }
  const FrozenGplvm model = load_frozen_gplvm(kept);
  const std::vector<double> scale = kept_values<double>(kept, "fit_scale", 1);
  require_kept(scale.size() == 1 && scale[0] > 0, "fit_scale");
  for (double& cell : rows.values) cell /= scale[0];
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
