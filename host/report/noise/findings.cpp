#include "host/report/noise/findings.hpp"

#include <fmt/format.h>

#include "host/report/noise/resolving.hpp"
#include "host/report/rows.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr double kMostlyNoise = 0.5;  // the control's share of the subsets' estimate

void add_class_tables(const NoiseReport& report, Findings& findings) {
  const std::string rate = report.study.columns().rate;
  const std::vector<std::string>& names = report.answer.classes.names;
  Table classes = table_with(report.grid.names(), {"class", "rows", rate + "_mean", rate + "_sd"});
  Table confusion = table_with(report.grid.names(), {"class", "assigned", "rows_mean", "share"});
  for (const auto& [point, label, rows, error, assigned] : report.answer.outcomes) {
    const Values axes = report.grid.values(point);
    add_row(classes, axes,
            {names[label], std::lround(rows), error.mean, error.spread ? error.spread->sd : NAN});
    for (const auto& [to, mean] : assigned) {
      add_row(confusion, axes,
              {names[label], to < std::ssize(names) ? names[to] : "", mean, mean / rows});
    }
  }
  findings.tables["classes"] = in_one_piece(std::move(classes));
  findings.tables["confusion"] = in_one_piece(std::move(confusion));
}

Table clustered_embedding(const engine::Arrays& kept, const std::vector<std::string>& row_names) {
  Table table = embedding_table(row_names, engine::training_latents(kept));
  const engine::Partition partition = engine::kept_partition(kept);
  table.columns.push_back({"cluster"});
  for (const Index cluster : partition.clusters) add_cell(table.columns.back(), cluster + 1);
  table.columns.push_back({"probability", partition.probabilities});
  return table;
}

std::vector<std::string> definitions(const NoiseReport& report) {
  const engine::NoiseSettings& settings = report.at(0);
  const Index classes = std::ssize(report.answer.classes.names);
  if (!report.labelled()) {
    return {fmt::format(
        "There are no labels, so disagreement is the share of rows that leave the recommended "
        "fit's {} clusters{}. The bound, the budget and the PCA baseline use it in place of an "
        "error rate, and every other score and table takes those clusters for the classes. That "
        "fit counts in its own level's mean, with a disagreement of 0.",
        classes, settings.clusters ? "" : ", a number chosen by BIC")};
  }
  const std::string method =
      settings.clustering[0] == engine::Clusterer::kmeans
          ? "k-means"
          : fmt::format("a Gaussian mixture ({} covariance)",
                        choice_of(&engine::NoiseSettings::clustering, settings.clustering[0]));
  return {
      fmt::format("p_false is the share of rows in the wrong cluster, after matching the {} "
                  "clusters of {} in the latent space one to one with the {} classes.{} "
                  "classes.csv and confusion.csv break it down by class.",
                  report.answer.clusters, method, classes,
                  report.answer.clusters == classes
                      ? ""
                      : " Rows of a cluster or a class left without a partner are wrong."),
      "pca_p_false is the same for a mixture with one shared covariance on the leading principal "
      "components of the same noisy data. Where it is no higher, the GPLVM has gained nothing.",
      "nn_errors counts the rows whose nearest other row in the latent space has another class, "
      "and nn_errors_2d those in the two most relevant dimensions."};
}

void add_fit_notes(const NoiseReport& report, std::vector<std::string>& notes) {
  notes.push_back(
      fmt::format("active_dims counts the latent dimensions whose means have a variance above {}. "
                  "sigma, noise_variance and elbo are in the data's units after --scale.",
                  engine::kActiveVariance));
  if (const Index collapsed = report.answer.collapsed_fits; collapsed > 0) {
    notes.push_back(
        fmt::format("{} of the fits explain everything as noise (active_dims is 0), so their "
                    "latent spaces hold no clusters.",
                    collapsed));
  }
  if (const Index most = engine::tabulated_trials(report.results);
      engine::sample_is_partial(report.results, most)) {
    notes.push_back(fmt::format(
        "classes.csv and confusion.csv are over the first {} trials of each grid point.", most));
  }
  if (!engine::sample_is_partial(report.results, engine::kMostTrialGroups)) return;
  notes.push_back(
      fmt::format("The intervals of the budget and the bound resample {} groups, among which all "
                  "the trials are dealt out.",
                  engine::kMostTrialGroups));
}

std::string subset_sentence(std::span<const engine::SubsetDivergence> simulations) {
  Index count = 0;
  double disjoint = 0;
  double control = 0;
  for (const engine::SubsetDivergence& simulation : simulations) {
    if (!simulation.disjoint || !simulation.control) continue;
    ++count;
    disjoint += *simulation.disjoint;
    control += *simulation.control;
  }
  if (count == 0) return "A fit failed in every subset simulation, so they give no estimate of K.";
  std::string sentence = fmt::format(
      "Over {}, fits to disjoint halves of the rows give K = {:.3g}, and the control, two fits to "
      "the same half from different starts, gives {:.3g}",
      counted(count, "simulation"), disjoint / count, control / count);
  if (control >= kMostlyNoise * disjoint) {
    sentence += ": the estimate is mostly optimisation noise, and says little about the data.";
  } else {
    sentence += fmt::format(": optimisation noise alone reaches {:.2g}% of the estimate.",
                            100 * control / disjoint);
  }
  if (const Index failed = std::ssize(simulations) - count; failed > 0) {
    sentence +=
        fmt::format(" That leaves out {} in which a fit failed.", counted(failed, "simulation"));
  }
  return sentence;
}

void add_subsets(std::span<const engine::SubsetDivergence> simulations, Findings& findings) {
  if (simulations.empty()) return;
  Table table = table_with({"simulation", "k", "k_control"});
  for (Index i = 0; i < std::ssize(simulations); ++i) {
    add_row(table,
            {i, simulations[i].disjoint.value_or(NAN), simulations[i].control.value_or(NAN)});
  }
  findings.tables["subsets"] = in_one_piece(std::move(table));
  findings.conclusion.push_back(subset_sentence(simulations));
}

// They are of the curve that the recommended fit lies on. `objection` voids its budget.
Answer noise_fields(const NoiseReport& report, const std::string& objection) {
  const engine::NoiseAnswer& found = report.answer;
  Answer fields;
  for (const char* name : {"method", "noise", "error", "budget", "budget_low", "budget_high",
                           "beyond_grid", "clusters", "weakest_class"})
    fields[name] = {};
  const std::optional<engine::Budget>& budget = found.curves[found.curve].budget;
  if (!found.fit || !budget) {
    fields["reason"] = "No trial succeeded.";
    return fields;
  }
  const engine::NoiseSettings& settings = report.at(found.fit->point);
  fields["method"] = choice_of(&engine::NoiseSettings::clustering, settings.clustering[0]);
  fields["noise"] = choice_of(&engine::NoiseSettings::noise, settings.noise);
  fields["error"] = budget->levels[0].rate;
  fields["clusters"] = found.clusters;
  if (found.weakest_class)
    fields["weakest_class"] = printable(found.classes.names[*found.weakest_class]);
  if (!objection.empty() || budget->over == 0) {
    fields["reason"] =
        !objection.empty()
            ? objection
            : fmt::format(
                  "The rate is already {:.3f} at the lowest level, so no level keeps it under {}.",
                  budget->levels[0].rate, budget->limit);
    return fields;
  }
  const auto within_grid = [&](double sigma) {
    return sigma == -HUGE_VAL ? AnswerField() : std::min(sigma, budget->levels.back().sigma);
  };
  fields["budget"] = within_grid(budget->sigma);
  fields["beyond_grid"] = budget->sigma == HUGE_VAL;
  if (budget->interval) {
    fields["budget_low"] = within_grid(budget->interval->first);
    fields["budget_high"] = within_grid(budget->interval->second);
  }
  return fields;
}

}  // namespace

std::string NoiseReport::name_of(const engine::NoiseCurve& curve) const {
  const Index point = curve.rates.points[0];
  const std::string others = grid.describe(point, {"noise", "sigma"});
  return choice_of(&engine::NoiseSettings::noise, at(point).noise) +
         (others.empty() ? " noise" : " noise, ") + others;
}

Findings noise_findings(const NoiseReport& report, const std::vector<std::string>& row_names) {
  Findings findings{.recommended = report.answer.fit};
  const engine::Trial* const best =
      findings.recommended ? &findings.recommended->in(report.results) : nullptr;
  std::string objection;
  if (best != nullptr) {
    add_class_tables(report, findings);
    findings.tables["embedding"] = in_one_piece(clustered_embedding(best->arrays(), row_names));
    findings.notes = definitions(report);
    if (report.study.data().draw && !report.at(0).generate)
      findings.notes.push_back(embedding_note(best->id));
    if (best->score(engine::kActiveDimensions) == 0) {
      objection =
          "Even at the lowest level the fit explains everything as noise, so its clusters, and the "
          "rates that follow, mean nothing.";
      findings.conclusion.push_back(objection);
    }
  }
  findings.answer = noise_fields(report, objection);
  add_fit_notes(report, findings.notes);
  add_budgets(report, findings);
  for (const engine::NoiseCurve& curve : report.answer.curves) {
    if (!report.labelled() || !curve.pca_no_worse) continue;
    findings.conclusion.push_back(
        fmt::format("With {} plain PCA clusters at least as well on average, at every level.",
                    report.name_of(curve)));
  }
  add_bounds(report, findings);
  add_noise_figures(report, findings);
  add_subsets(report.answer.subsets, findings);
  if (best == nullptr || !findings.recommended) return findings;

  if (best->status == engine::TrialStatus::not_converged) {
    findings.conclusion.emplace_back(
        "The recommended fit had not converged, so more --iterations may improve it.");
  }
  if (const double sigma = report.at(findings.recommended->point).sigma; sigma > 0) {
    findings.conclusion.push_back(fmt::format(
        "There is no noise-free fit, so the embedding comes from the lowest level, {}.", sigma));
  }
  return findings;
}

}  // namespace latentsweep::host
