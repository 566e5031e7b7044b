#include "engine/noise/noise_study.hpp"

#include "engine/core/grid.hpp"
#include "engine/noise/fit.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kFittingShare = 0.9;  // of a batch's time; clustering takes the rest
constexpr Index kTrialsScoredTogether = 64;

void choose_fit(const std::vector<NoiseSettings>& grid, Results results, NoiseAnswer& answer) {
  std::pair<double, double> best;
  for (Index point = 0; point < std::ssize(results); ++point) {
    for (const Trial* fit : first_fits(results[point])) {
      if (fit->score(kActiveDimensions) == 0) ++answer.collapsed_fits;
      const std::pair rank(grid[point].sigma, -fit->scores.at(kElbo));
      if (answer.fit && !(rank < best)) continue;
      answer.fit = {point, fit->id.trial};
      best = rank;
    }
  }
}

std::optional<Index> weakest_class(const NoiseAnswer& answer) {
  const std::optional<Budget>& budget = answer.curves[answer.curve].budget;
  if (!budget) return std::nullopt;
  const Index point = budget->levels[std::min(budget->over, budget->levels.size() - 1)].point;
  std::optional<Index> weakest;
  double highest = 0;
  for (const ClassOutcome& outcome : answer.outcomes) {
    if (outcome.point != point || outcome.rate.mean <= highest) continue;
    weakest = outcome.label;
    highest = outcome.rate.mean;
  }
  return weakest;
}

}  // namespace

std::vector<std::string> NoiseStudy::score_names() const {
  std::vector<std::string> names = fit_score_names();
  extend(names, cluster_score_names(grid_[0], columns()));
  extend(names, relevance_names(std::ranges::max(grid_, {}, &NoiseSettings::latents).latents));
  return names;
}

double NoiseStudy::cost(Index point) const {
  return evaluation_seconds(data_.shape(grid_.at(point)), data_.cells.patterns()) *
         grid_[point].iterations / kFittingShare;
}

Footprint NoiseStudy::footprint(Index point, const kernels::Backend& backend) const {
  const kernels::GplvmShape shape = data_.shape(grid_.at(point));
  const Index patterns = data_.cells.patterns();
  // The noisy table with the copies that imputing and its principal axes take, those of the
  // parameters that the start, the fit and the clustering hold, and the frozen model's algebra.
  const Index numbers = 5 * shape.rows * shape.columns + 8 * shape.parameter_count() +
                        shape.inducing * 2 * (shape.rows + shape.columns) +
                        2 * patterns * shape.inducing * shape.inducing;
  // A snapshot is held twice on its way out.
  const Index saved = 2 * (kernels::LbfgsVectors::count() + 3) * shape.parameter_count();
  return {8 * (numbers + data_.drawing_numbers + saved), backend.gplvm_bytes(shape, patterns)};
}

std::vector<Trial> NoiseStudy::run(Index point, std::span<const TrialId> trials,
                                   const kernels::Backend& backend,
                                   const ProgressCallback& progress, Snapshots* snapshots) const {
  if (trials.empty()) return {};
  const NoiseSettings& settings = grid_.at(point);
  std::vector<Trial> results = fit_trials(
      data_, settings, trials, backend, [&](double done) { progress(kFittingShare * done); },
      snapshots);
  // Otherwise the number of clusters waits for the best noise-free fit.
  if (settings.clusters) cluster_trials(data_, settings, first_fits(results), backend);
  progress(1);
  return results;
}

// Scores every fit with the clusters of `reference` as the classes, and returns those.
Labels NoiseStudy::score_against(TrialPlace reference, Results results,
                                 const kernels::Backend& backend,
                                 std::span<const Index> pictured) const {
  Trial& best = reference.in(results);
  const bool clustered = grid_[0].clusters.has_value();
  // BIC chooses once, so that noise cannot lower the disagreement by merging clusters.
  if (!clustered) cluster_trials(data_, grid_[reference.point], std::array{&best}, backend);
  const Arrays best_arrays = best.kept;
  Labels labels = as_labels(kept_partition(best.arrays()));
  const Index count = std::llround(best.score(kClusterCount).value_or(0));

  for (Index point = 0; point < std::ssize(results); ++point) {
    const bool is_pictured = std::ranges::count(pictured, point) > 0;
    const std::vector<Trial*> fits = first_fits(results[point]);
    NoiseSettings chosen = grid_[point];
    chosen.clusters = count;
    for (Index first = 0; first < std::ssize(fits); first += kTrialsScoredTogether) {
      const auto group =
          std::span(fits).subspan(first, std::min(kTrialsScoredTogether, std::ssize(fits) - first));
      if (!clustered) cluster_trials(data_, chosen, group, backend);
      for_each_index(std::ssize(group), [&](Index k) {
        Trial& fit = *group[k];
        if (&fit == &best) fit.kept = best_arrays;
        if (!clustered) fit.scores[kClusterCount] = count;
        score_clusters(chosen, labels, kAgainstReference, fit);
        const bool needed = &fit == &best || (is_pictured && first + k == 0);
        if (fit.stored && !needed) forget_clusters(fit, first + k < tabulated_trials(results));
      });
    }
  }
  return labels;
}

NoiseAnswer NoiseStudy::answer(Results results, const kernels::Backend& backend,
                               std::span<const Index> pictured) const {
  NoiseAnswer found;
  choose_fit(grid_, results, found);
  const std::optional<TrialPlace> fit = found.fit;
  if (fit) {
    found.classes = data_.example.labelled() ? data_.example.labels
                                             : score_against(*fit, results, backend, pictured);
  }

  for (const std::vector<Index>& line : lines_along(grid_, &NoiseSettings::sigma)) {
    const NoiseSettings& settings = grid_[line[0]];
    const RateCurve rates(grid_, line, results, columns().rate);
    const bool pca_no_worse = std::ranges::equal(
        RateCurve(grid_, line, results, columns().baseline_rate).means, rates.means,
        [](const auto& pca, const auto& own) { return pca && own && *pca <= *own; });
    if (fit && std::ranges::count(line, fit->point) > 0) found.curve = found.curves.size();
    found.curves.push_back({rates, find_budget(rates, settings.max_error),
                            find_bound(settings, data_.scale, rates), pca_no_worse});
  }
  if (!fit) return found;

  const Trial& best = fit->in(results);
  const NoiseSettings& settings = grid_[fit->point];
  found.clusters = settings.clusters.value_or(std::llround(best.score(kClusterCount).value_or(0)));
  found.outcomes = class_outcomes(results, std::ssize(found.classes.names));
  found.weakest_class = weakest_class(found);
  found.subsets = simulate_subsets({settings.subset_simulations, settings.latents,
                                    settings.inducing, settings.iterations, best.id.seed},
                                   data_.example.x, backend);
  return found;
}

}  // namespace latentsweep::engine
