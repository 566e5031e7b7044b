#include "engine/noise/noise_study.hpp"

#include "engine/noise/fit.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

// Enough to fill a card with their hundreds of starts each, and few enough that the starts take
// little room.
constexpr Index kTrialsClusteredTogether = 32;

double fitting_seconds(const NoiseData& data, const NoiseSettings& settings) {
  if (!settings.fits_gplvm()) return 0;
  constexpr double kEvaluationsToPlace = 60;
  const kernels::GplvmShape shape = data.shape(settings);
  const double placed = static_cast<double>(data.rows()) / shape.rows - 1;
  return evaluation_seconds(shape, data.cells.patterns()) *
         (settings.iterations + kEvaluationsToPlace * placed);
}

// For the table, its components and the methods.
double clustering_seconds(const NoiseData& data, const NoiseSettings& settings) {
  const double cells =
      data.counts ? std::ssize(data.counts->x->values) : data.rows() * data.columns;
  const double methods = std::ssize(settings.clustering) + 1;
  return 5e-8 * cells + 5e-6 * methods * data.rows() * settings.latents;
}

}  // namespace

std::vector<std::string> NoiseStudy::score_names() const {
  const NoiseSettings& settings = grid_[0];
  std::vector<std::string> names;
  if (settings.fits_gplvm()) names = fit_score_names();
  extend(names, cluster_score_names(settings, columns()));
  if (settings.thins()) names.emplace_back(kCountsPerRow);
  if (!data_.example.labelled()) names.emplace_back(kClusterCount);
  if (!settings.fits_gplvm()) return names;
  if (settings.lists(Method::automatic)) names.emplace_back(kAutoUsedGplvm);
  extend(names, relevance_names(std::ranges::max(grid_, {}, &NoiseSettings::latents).latents));
  return names;
}

double NoiseStudy::cost(Index point) const {
  return fitting_seconds(data_, grid_.at(point)) + clustering_seconds(data_, grid_[point]);
}

Footprint NoiseStudy::footprint(Index point, const kernels::Backend& backend) const {
  const kernels::GplvmShape shape = data_.shape(grid_.at(point));
  // The noisy table with the copies that imputing and its principal axes take, and for each row
  // the methods' copies of its embedding and its edges in the graph.
  const bool is_dense = !data_.counts || grid_[point].lists(Method::custom);
  const Index columns = is_dense ? data_.columns : grid_[point].fits_gplvm() ? shape.columns : 0;
  const Index table =
      data_.rows() * (5 * columns + 12 * shape.latents + 100) + data_.drawing_numbers;
  const Index placing =
      std::min(data_.rows() - shape.rows, rows_placed_at_once(data_.columns)) * data_.columns;
  if (!grid_[point].fits_gplvm()) return {8 * table, 0};
  const Index patterns = data_.cells.patterns();
  // The parameters that the start and the fit hold, and the frozen model's algebra.
  const Index model = placing + 6 * shape.parameter_count() +
                      shape.inducing * 2 * (shape.rows + data_.columns) +
                      2 * patterns * shape.inducing * shape.inducing;
  // A snapshot is held twice on its way out.
  const Index saved = 2 * (kernels::LbfgsVectors::count() + 3) * shape.parameter_count();
  return {8 * (table + model + saved), backend.gplvm_bytes(shape, patterns)};
}

std::vector<Trial> NoiseStudy::run(Index point, std::span<const TrialId> trials,
                                   const kernels::Backend& backend,
                                   const ProgressCallback& progress, Snapshots* snapshots) const {
  if (trials.empty()) return {};
  const NoiseSettings& settings = grid_.at(point);
  const Index count = std::ssize(trials);
  std::vector<NoisyTable> tables(count);
  for_each_index(count, [&](Index k) { tables[k] = noisy_table(data_, settings, trials[k]); });
  const double fitting = fitting_seconds(data_, settings) / cost(point);
  std::vector<Trial> results = embed_tables(
      data_, settings, trials, tables, backend, [&](double done) { progress(fitting * done); },
      snapshots);

  // Without a number of clusters, they wait for the best noise-free fit.
  for (Index first = 0; settings.clusters && first < count; first += kTrialsClusteredTogether) {
    const std::vector<Trial*> fits = first_fits(
        std::span(results).subspan(first, std::min(kTrialsClusteredTogether, count - first)));
    std::vector<const NoisyTable*> own;
    own.reserve(fits.size());
    for (const Trial* fit : fits) own.push_back(&tables[fit - results.data()]);
    cluster_fits(settings, own, fits, backend);
    if (!data_.example.labelled()) continue;
    for_each_index(std::ssize(fits), [&](Index k) {
      const auto labels = [&](Method) -> const Labels& { return own[k]->labels; };
      score_clusters(settings, labels, kAgainstClasses, *fits[k]);
    });
  }
  progress(1);
  return results;
}

}  // namespace latentsweep::engine
