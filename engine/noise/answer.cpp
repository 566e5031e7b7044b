#include "engine/noise/noise_study.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kTrialsScoredTogether = 32;

using References = std::map<Method, Labels>;

void choose_fit(const std::vector<NoiseSettings>& grid, Results results, NoiseAnswer& answer) {
  std::pair<double, double> best;
  for (Index point = 0; point < std::ssize(results); ++point) {
    for (const Trial* fit : first_fits(results[point])) {
      if (fit->score(kActiveDimensions) == 0) ++answer.collapsed_fits;
      const std::pair rank(grid[point].strength(), -fit->score(kElbo).value_or(0));
      if (answer.fit && !(rank < best)) continue;
      answer.fit = {point, fit->id.trial};
      best = rank;
    }
  }
}

std::size_t place_of(const NoiseSettings& settings, Method method) {
  const auto found = std::ranges::find(settings.clustering, method);
  return found == settings.clustering.end() ? 0 : found - settings.clustering.begin();
}

void cluster_late(const NoiseData& data, const NoiseSettings& settings,
                  std::span<Trial* const> fits, const kernels::Backend& backend) {
  std::vector<NoisyTable> tables(fits.size());
  std::vector<const NoisyTable*> addresses(fits.size());
  for_each_index(std::ssize(fits), [&](Index k) {
    addresses[k] = &(tables[k] = noisy_table(data, settings, fits[k]->id));
  });
  cluster_fits(settings, addresses, fits, backend);
}

// Without labels: scores every fit against the clusters of the answer's, and returns those.
References score_against_fit(const NoiseStudy& study, Results results,
                             const kernels::Backend& backend, std::span<const Index> pictured,
                             TrialPlace place, NoiseAnswer& answer) {
  const NoiseSettings& clean = study.grid()[place.point];
  Trial& best = place.in(results);
  const bool waited = !clean.clusters;
  // BIC chooses once, so that noise cannot lower the disagreement by merging clusters.
  if (waited) cluster_late(study.data(), clean, std::array{&best}, backend);
  const Index count = clean.clusters.value_or(std::llround(best.score(kClusterCount).value_or(0)));
  const Arrays best_arrays = best.kept;
  References references;
  for (const Method method : all_methods(clean)) {
    references[method] = as_labels(
        kept_partition(best.arrays(), clean, clean.as_in_paper() ? clean.clustering[0] : method));
  }
  const Method chosen = clean.clustering[answer.method];
  const auto classes = [&](Method method) -> const Labels& { return references.at(method); };

  for (Index point = 0; point < std::ssize(results); ++point) {
    const bool is_pictured = std::ranges::count(pictured, point) > 0;
    const std::vector<Trial*> fits = first_fits(results[point]);
    NoiseSettings settings = study.grid()[point];
    settings.clusters = count;
    ClassTally tally(std::ssize(classes(chosen).names));
    for (Index first = 0; first < std::ssize(fits); first += kTrialsScoredTogether) {
      const auto group =
          std::span(fits).subspan(first, std::min(kTrialsScoredTogether, std::ssize(fits) - first));
      if (waited) cluster_late(study.data(), settings, group, backend);
      best.kept = best_arrays;
      for_each_index(std::ssize(group), [&](Index k) {
        group[k]->scores[kClusterCount] = count;
        score_clusters(settings, classes, kAgainstReference, *group[k]);
      });
      for (Index k = first; k < first + std::ssize(group); ++k) {
        Trial& fit = *fits[k];
        if (k < tabulated_trials(results))
          tally.add(classes(chosen), kept_partition(fit.arrays(), settings, chosen));
        if (fit.stored && &fit != &best && !(is_pictured && k == 0)) fit.kept.clear();
      }
    }
    extend(answer.outcomes, tally.outcomes(point));
  }
  return references;
}

void tally_classes(const NoiseStudy& study, Results results, NoiseAnswer& answer) {
  for (Index point = 0; point < std::ssize(results); ++point) {
    ClassTally tally(std::ssize(answer.classes.names));
    for (const Trial* fit : first_fits(results[point], tabulated_trials(results))) {
      kernels::stop_if_cancelled();
      tally.add(study.data().labels(fit->id),
                kept_partition(fit->arrays(), study.grid()[point], answer.chosen().method));
    }
    extend(answer.outcomes, tally.outcomes(point));
  }
}

void add_curves(const NoiseStudy& study, Results results, NoiseAnswer& answer) {
  for (const std::vector<Index>& line : lines_of_levels(study.grid())) {
    const NoiseSettings& settings = study.grid()[line[0]];
    if (answer.fit && std::ranges::count(line, answer.fit->point) > 0)
      answer.curve = answer.curves.size();
    NoiseCurve& curve = answer.curves.emplace_back();
    for (const Method method : all_methods(settings)) {
      const RateCurve rates(study.grid(), line, results, study.columns().rate_of(settings, method));
      curve.methods.push_back(
          {method, rates, find_budget(rates, settings.max_error, !settings.as_in_paper())});
    }
    if (!settings.thins())
      curve.bound = find_bound(settings, study.data().scale, curve.methods[answer.bounded].rates);
  }
}

// Each method's chance rate is that of its clusters in the answer's fit.
void raise_objections(const NoiseSettings& clean, const Trial& best, const References& references,
                      bool one_cloud, NoiseAnswer& answer) {
  const Arrays kept = best.arrays();
  const std::vector<Method> methods = all_methods(clean);
  for (std::size_t place = 0; place < methods.size(); ++place) {
    const Labels& classes = references.at(methods[place]);
    const Partition partition = kept_partition(kept, clean, methods[place]);
    require_kept(partition.clusters.size() == classes.classes.size(), "cluster_index");
    const double chance = chance_rate(classes, partition.clusters);
    for (NoiseCurve& curve : answer.curves) {
      MethodCurve& own = curve.methods[place];
      judge_rates(own, chance);
      if (own.method < Method::leiden && best.score(kActiveDimensions) == 0)
        own.objection = Objection::all_noise;
      if (one_cloud || classes.names.size() == 1) own.objection = Objection::one_cluster;
    }
  }
}

bool gplvm_lowered_rates(const NoiseCurve& curve, Results results) {
  const auto took_it = [&](Index point) {
    return std::ranges::any_of(results[point],
                               [](const Trial& fit) { return fit.score(kAutoUsedGplvm) == 1; });
  };
  std::vector<MethodCurve> with;
  std::vector<MethodCurve> without;
  for (const MethodCurve& one : curve.methods) {
    const bool uses =
        one.method < Method::leiden ||
        (one.method == Method::automatic && std::ranges::any_of(one.rates.points, took_it));
    (uses ? with : without).push_back(one);
  }
  return !with.empty() && is_clearly_better(with[best_method(with)], without[best_method(without)]);
}

std::optional<Index> weakest_class(const NoiseAnswer& answer) {
  const std::optional<Budget>& budget = answer.chosen().budget;
  if (!budget) return std::nullopt;
  // Between the levels on either side of the budget: far past it, any class may have collapsed.
  const Level& under = budget->levels[std::max<std::size_t>(budget->over, 1) - 1];
  const Level& over = budget->levels[std::min(budget->over, budget->levels.size() - 1)];
  const double share =
      &under == &over ? 1 : (budget->strength - under.strength) / (over.strength - under.strength);
  std::vector<double> rates(answer.classes.names.size());
  for (const ClassOutcome& outcome : answer.outcomes) {
    if (outcome.point == under.point) rates[outcome.label] += (1 - share) * outcome.rate.mean;
    if (outcome.point == over.point) rates[outcome.label] += share * outcome.rate.mean;
  }
  const auto highest = std::ranges::max_element(rates);
  return *highest > 0 ? std::optional(highest - rates.begin()) : std::nullopt;
}

}  // namespace

NoiseAnswer NoiseStudy::answer(Results results, const kernels::Backend& backend,
                               std::span<const Index> pictured) const {
  const bool labelled = data_.example.labelled();
  NoiseAnswer found;
  found.method = place_of(grid_[0], Method::automatic);
  found.bounded = grid_[0].as_in_paper() ? 0 : place_of(grid_[0], Method::full);
  choose_fit(grid_, results, found);
  const std::optional<TrialPlace> place = found.fit;
  References references;
  if (place && !labelled)
    references = score_against_fit(*this, results, backend, pictured, *place, found);
  add_curves(*this, results, found);
  if (!place) return found;

  const Trial& best = place->in(results);
  const NoiseSettings& clean = grid_[place->point];
  const NoiseCurve& curve = found.curves[found.curve];
  bool one_cloud = false;
  if (labelled) {
    // Whoever names one method wants its budget.
    if (clean.clustering.size() > 1) found.method = best_method(curve.methods);
    found.classes = data_.labels(best.id);
    for (const Method method : all_methods(clean)) references[method] = found.classes;
    tally_classes(*this, results, found);
    if (clean.fits_gplvm()) found.gplvm_gained = gplvm_lowered_rates(curve, results);
  } else {
    found.classes = references.at(found.chosen().method);
    one_cloud = count_clusters(data_, clean.latents, backend) == 1;
    if (const auto used = best.score(kAutoUsedGplvm)) found.gplvm_gained = *used == 1;
  }
  raise_objections(clean, best, references, one_cloud, found);
  if (found.gplvm_gained && found.chosen().objection == Objection::chance)
    found.gplvm_gained = false;
  found.clusters = clean.clusters.value_or(std::llround(best.score(kClusterCount).value_or(0)));
  if (found.chosen().method == Method::custom)
    found.clusters =
        std::ssize(as_labels(kept_partition(best.arrays(), clean, Method::custom)).names);
  found.weakest_class = weakest_class(found);
  found.subsets = simulate_subsets(
      {clean.subset_simulations, clean.latents, clean.inducing, clean.iterations, best.id.seed},
      data_.example.x, backend);
  return found;
}

}  // namespace latentsweep::engine
