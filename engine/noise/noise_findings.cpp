#include "engine/noise/noise_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/trial_sample.hpp"
#include "engine/noise/bound.hpp"
#include "engine/noise/budget.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/noise_figures.hpp"
#include "engine/noise/noise_trial.hpp"
#include "engine/noise/subset_divergence.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

using Results = std::span<std::vector<TrialResult>>;

constexpr Index kTrialsScoredTogether = 64;

struct Fit {
  Index point = 0;
  double sigma = 0;
  TrialResult* result = nullptr;
};

// Those that did not fail.
std::vector<Fit> list_fits(std::span<const Options> settings, Results results) {
  std::vector<Fit> fits;
  for (Index point = 0; point < std::ssize(results); ++point) {
    for (TrialResult& result : results[point]) {
      if (result.status == TrialStatus::failed) continue;
      fits.push_back({point, settings[point].get<double>("sigmas"), &result});
    }
  }
  return fits;
}

// The highest ELBO at the lowest level.
Fit best_fit(std::span<const Fit> fits) {
  return *std::ranges::min_element(fits, {}, [](const Fit& fit) {
    return std::pair(fit.sigma, -fit.result->scores.at("elbo"));
  });
}

// A score's column. Without labels it measures no error, and must not be read as one.
std::string column(const NoiseInput& input, std::string score) {
  if (input.labelled() || score == "clusters") return score;
  const std::string rate = "p_false";
  const std::size_t place = score.find(rate);
  return place == std::string::npos ? "reference_" + score
                                    : score.replace(place, rate.size(), "disagreement");
}

// Scores every fit with the clusters of `reference` as the classes, and returns those. Stored fits
// go a few at a time and then drop their clusters, so that memory does not grow with the trials.
Labels score_against(const Fit& reference, const Study& study, const NoiseInput& input,
                     std::span<const Options> settings, Results results,
                     const kernels::Backend& backend) {
  TrialResult& best = *reference.result;
  const bool clustered = input.options.has("clusters");
  // BIC chooses once, so that noise cannot lower the disagreement by merging clusters.
  if (!clustered) cluster_trials(input, settings[reference.point], {&best, 1}, backend);
  const Arrays best_arrays = best.kept;
  Labels labels = as_labels(kept_partition(best.arrays()));
  const auto count = clustered ? 0 : static_cast<Index>(best.scores.at("clusters"));

  const Index tabulated = tabulated_trials(std::ssize(results));
  const std::vector<Index> pictured =
      pictured_points(rate_curves(study.axis_names(), study.grid(), results, ""));
  for (Index point = 0; point < std::ssize(results); ++point) {
    const bool is_pictured = std::ranges::count(pictured, point) > 0;
    const std::span<TrialResult> trials = results[point];
    const std::vector<TrialResult*> sample = first_fits(trials, tabulated);
    Options chosen = settings[point];
    chosen.set("clusters", {count});
    for (Index first = 0; first < std::ssize(trials); first += kTrialsScoredTogether) {
      const auto group =
          trials.subspan(first, std::min(kTrialsScoredTogether, std::ssize(trials) - first));
      if (!clustered) cluster_trials(input, chosen, group, backend);
      for_each_index(std::ssize(group), [&](Index k) {
        TrialResult& fit = group[k];
        if (fit.status == TrialStatus::failed) return;
        if (&fit == &best) fit.kept = best_arrays;
        if (!clustered) fit.scores["clusters"] = count;
        score_clusters(input.options, labels, fit);
        const bool drawn = is_pictured && &fit == sample.front();
        if (fit.stored && &fit != &best && !drawn) forget_clusters(fit, &fit <= sample.back());
      });
    }
  }
  return labels;
}

void add_agreement(const Study& study, const NoiseInput& input, const Labels& reference,
                   std::span<const Fit> fits, Results results, Findings& findings) {
  add_cluster_findings(study, reference, results, findings);
  for (auto& [name, table] : findings.tables) {
    for (std::string& heading : table.header) {
      if (heading.starts_with("p_false")) heading = column(input, heading);
    }
  }
  for (const std::string& name : cluster_score_names(input.options)) {
    const std::string renamed = column(input, name);
    for (const Fit& fit : fits) {
      auto& scores = fit.result->scores;
      if (const auto score = scores.extract(name)) scores[renamed] = score.mapped();
    }
  }
  findings.notes = {fmt::format(
      "There are no labels, so disagreement is the share of rows that leave the recommended fit's "
      "{} clusters{}. The bound, the budget and the PCA baseline use it in place of an error rate, "
      "and every other score and table takes those clusters for the classes. That fit counts in "
      "its own level's mean, with a disagreement of 0.",
      reference.names.size(), input.options.has("clusters") ? "" : ", a number chosen by BIC")};
}

CellTable embedding_table(const NoiseInput& input, const Arrays& kept) {
  CellTable table = training_latents(kept);
  const Partition partition = kept_partition(kept);
  table.header.insert(table.header.begin(), "name");
  table.header.insert(table.header.end(), {"cluster", "probability"});
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    std::vector<Cell>& row = table.rows[i];
    row.insert(row.begin(), input.row_names.empty() ? std::to_string(i + 1) : input.row_names[i]);
    row.emplace_back(std::int64_t{partition.clusters[i]} + 1);
    row.emplace_back(partition.probabilities[i]);
  }
  return table;
}

void add_notes(std::span<const Fit> fits, Findings& findings) {
  findings.notes.push_back(
      fmt::format("active_dims counts the latent dimensions whose means have a variance above "
                  "{}. sigma, noise_variance and elbo are in the data's units after --scale.",
                  kActiveVariance));
  const Index collapsed = std::ranges::count_if(
      fits, [](const Fit& fit) { return fit.result->scores.at("active_dims") == 0; });
  if (collapsed == 0) return;
  findings.notes.push_back(
      fmt::format("{} of the fits explain everything as noise (active_dims is 0), so their latent "
                  "spaces hold no clusters.",
                  collapsed));
}

void add_sampling_notes(Results results, Findings& findings) {
  if (const Index most = tabulated_trials(std::ssize(results)); sample_is_partial(results, most)) {
    findings.notes.push_back(fmt::format(
        "classes.csv and confusion.csv are over the first {} trials of each grid point.", most));
  }
  if (!sample_is_partial(results, kMostTrialGroups)) return;
  findings.notes.push_back(fmt::format(
      "The intervals of the budget and the bound resample {} groups, among which all the trials "
      "are dealt out.",
      kMostTrialGroups));
}

// Said only where the means show it at every level.
void compare_with_baseline(const Study& study, const NoiseInput& input, Results results,
                           std::span<const RateCurve> curves, Findings& findings) {
  const std::vector<RateCurve> baselines =
      rate_curves(study.axis_names(), study.grid(), results, column(input, "pca_p_false"));
  for (std::size_t i = 0; input.labelled() && i < curves.size(); ++i) {
    const auto no_worse = [](const auto& pca, const auto& own) {
      return pca && own && *pca <= *own;
    };
    if (!std::ranges::equal(baselines[i].means, curves[i].means, no_worse)) continue;
    findings.conclusion.push_back(
        curves[i].name + " plain PCA clusters at least as well on average, at every level.");
  }
}

void add_subsets(const NoiseInput& input, const Options& settings, TrialId trial,
                 const kernels::Backend& backend, Findings& findings) {
  const SubsetPlan plan = subset_plan(settings, trial.seed);
  if (plan.simulations == 0) return;
  const auto simulations = simulate_subsets(plan, input.data.table.x, backend);
  findings.tables["subsets"] = subset_table(simulations);
  findings.conclusion.push_back(subset_sentence(simulations));
}

}  // namespace

std::vector<std::string> comparison_names(const NoiseInput& input) {
  std::vector<std::string> names = cluster_score_names(input.options);
  for (std::string& name : names) name = column(input, name);
  return names;
}

Findings noise_findings(const Study& study, const NoiseInput& input,
                        std::span<const Options> settings, Results results,
                        const kernels::Backend& backend) {
  Findings findings;
  const std::vector<Fit> fits = list_fits(settings, results);
  const Fit best = fits.empty() ? Fit{} : best_fit(fits);
  if (!fits.empty()) {
    if (input.labelled()) {
      add_cluster_findings(study, input.data.table.labels, results, findings);
    } else {
      const Labels reference = score_against(best, study, input, settings, results, backend);
      add_agreement(study, input, reference, fits, results, findings);
    }
    findings.recommended = {best.point, best.result->id.trial};
    findings.tables["embedding"] = embedding_table(input, best.result->arrays());
  }
  if (input.generator && !fits.empty())
    findings.notes.push_back(UserGenerator::embedding_note(best.result->id));
  add_notes(fits, findings);
  add_sampling_notes(results, findings);

  const std::vector<RateCurve> curves =
      rate_curves(study.axis_names(), study.grid(), results, column(input, "p_false"));
  add_budget(input.options, curves, input.labelled() ? "misclustering rate" : "disagreement rate",
             findings);
  compare_with_baseline(study, input, results, curves, findings);
  add_bound(input.options, input.scale, curves, findings);
  add_noise_figures(study, input, results, curves, column(input, "p_false"),
                    column(input, "pca_p_false"), findings);
  if (fits.empty()) return findings;
  add_subsets(input, settings[best.point], best.result->id, backend, findings);
  if (best.result->scores.at("active_dims") == 0) {
    findings.conclusion.insert(findings.conclusion.begin(),
                               "Even at the lowest level the fit explains everything as noise, so "
                               "its clusters, and the rates that follow, mean nothing.");
  }
  if (best.result->status == TrialStatus::not_converged) {
    findings.conclusion.emplace_back(
        "The recommended fit had not converged, so more --iterations may improve it.");
  }
  if (best.sigma > 0) {
    findings.conclusion.push_back(
        fmt::format("There is no noise-free fit, so the embedding comes from the lowest level, {}.",
                    best.sigma));
  }
  return findings;
}

}  // namespace latentsweep::engine
