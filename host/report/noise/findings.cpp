#include "host/report/noise/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/noise/rounds.hpp"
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

Table clustered_embedding(const NoiseReport& report, const engine::Arrays& kept,
                          const std::vector<std::string>& row_names) {
  Table table = embedding_table(row_names, engine::training_latents(kept));
  const engine::Partition partition = engine::kept_partition(kept, report.at(0), report.method());
  table.columns.push_back({"cluster"});
  for (const Index cluster : partition.clusters) add_cell(table.columns.back(), cluster + 1);
  table.columns.push_back({"probability", partition.probabilities});
  return table;
}

std::string method_text(const engine::NoiseSettings& settings, engine::Method method) {
  using enum engine::Method;
  const std::string where =
      settings.fits_gplvm() ? "in the GPLVM's latent space" : "on the principal components";
  if (method == pca)
    return "a Gaussian mixture with one shared covariance on the principal components";
  if (method == leiden)
    return "the Leiden communities of the principal components' graph of neighbours";
  if (method == custom) return "your own function";
  if (method == kmeans) return "k-means " + where;
  if (method != automatic)
    return fmt::format("a Gaussian mixture ({} covariance) {}", method_name(method), where);
  return fmt::format("a Gaussian mixture (pooled covariance) on the principal components{}",
                     settings.fits_gplvm()
                         ? ", begun from the GPLVM's clusters where that explains the data better"
                         : "");
}

std::vector<std::string> definitions(const NoiseReport& report) {
  const engine::NoiseSettings& settings = report.at(0);
  const Index classes = std::ssize(report.answer.classes.names);
  std::vector<std::string> methods;
  for (const engine::Method method : all_methods(settings)) {
    methods.push_back(fmt::format("{} is for {}, {}", report.rate_of(method), method_name(method),
                                  method_text(settings, method)));
  }
  const std::string columns = fmt::format(
      "{}. classes.csv, confusion.csv and embedding.csv are for {}, and methods.csv has every "
      "method's budget.",
      fmt::join(methods, "; "), method_name(report.method()));
  if (!report.labelled()) {
    return {
        fmt::format(
            "There are no labels, so disagreement is the share of rows that leave the recommended "
            "fit's {}{}. It measures stability, not correctness. That "
            "fit counts in its own level's mean, with a disagreement of 0.",
            counted(classes, "cluster"), settings.as_in_paper() ? "" : ", each method's own"),
        columns};
  }
  return {fmt::format("p_false is the share of rows in the wrong cluster, after matching the {} "
                      "one to one with the {} classes.{}",
                      counted(report.answer.clusters, "cluster"), classes,
                      report.answer.clusters == classes
                          ? ""
                          : " Rows of a cluster or a class left without a partner are wrong."),
          columns,
          "nn_errors counts the rows whose nearest other row in the embedding has another class, "
          "and nn_errors_2d those in the two most relevant dimensions."};
}

void add_fit_notes(const NoiseReport& report, std::vector<std::string>& notes) {
  if (report.at(0).fits_gplvm()) {
    notes.push_back(fmt::format(
        "active_dims counts the latent dimensions whose means have a variance above {}. "
        "{}noise_variance and elbo are in the data's units after --scale.",
        engine::kActiveVariance, report.thins() ? "" : "sigma, "));
  }
  if (report.thins()) {
    notes.emplace_back(
        "Each count is kept with the probability depth, and the table is then normalised and its "
        "columns chosen afresh. counts_per_row is the median of what is left, and a row with none "
        "is wrong.");
  }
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

std::string adaptive_note(const NoiseReport& report) {
  const std::vector<Index>& points = report.answer.chosen().rates.points;
  std::vector<std::string> unrun;
  for (std::size_t k = 0; k < points.size(); k += engine::kStepsBetweenLevels) {
    if (report.results[points[k]].empty())
      unrun.push_back(fmt::to_string(report.at(points[k]).level()));
  }
  return "The sweep was adaptive: it sought the levels on either side of the budget, taking the "
         "rate to rise with noise, and spent its fits there." +
         (unrun.empty() ? ""
                        : fmt::format(" So it did not run {} {}.", report.axis(), listed(unrun))) +
         (report.at(0).fits_gplvm() && !report.thins() ? " The paper's bound needs the whole sweep."
                                                       : "");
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

}  // namespace

std::string NoiseReport::name_of(const engine::NoiseCurve& curve) const {
  const Index point = curve.methods[0].rates.points[0];
  const std::string others = grid.describe(point, {"noise", axis()});
  return choice_of(&engine::NoiseSettings::noise, at(point).noise) + (thins() ? "" : " noise") +
         (others.empty() ? "" : ", ") + others;
}

std::string NoiseReport::level_of(Index point) const {
  return fmt::format("{} {}", axis(), at(point).level());
}

Findings noise_findings(const NoiseReport& report, const std::vector<std::string>& row_names) {
  Findings findings{.recommended = report.answer.fit};
  const engine::Trial* const best =
      findings.recommended ? &findings.recommended->in(report.results) : nullptr;
  if (best != nullptr) {
    add_class_tables(report, findings);
    findings.tables["embedding"] =
        in_one_piece(clustered_embedding(report, best->arrays(), row_names));
    findings.notes = definitions(report);
    if (report.study.data().draw && !report.at(0).generate)
      findings.notes.push_back(embedding_note(best->id));
  }
  add_fit_notes(report, findings.notes);
  if (report.adaptive) findings.notes.push_back(adaptive_note(report));
  add_answer(report, findings);
  if (report.has_bound()) add_bounds(report, findings);
  add_noise_figures(report, findings);
  add_subsets(report.answer.subsets, findings);
  if (best == nullptr || !findings.recommended) return findings;

  if (best->status == engine::TrialStatus::not_converged) {
    findings.conclusion.emplace_back(
        "The recommended fit had not converged, so more --iterations may improve it.");
  }
  if (const engine::NoiseSettings& own = report.at(findings.recommended->point);
      own.strength() > 0) {
    findings.conclusion.push_back(
        fmt::format("There is no noise-free fit, so the embedding comes from the {}, {}.",
                    report.thins() ? "highest depth" : "lowest level", own.level()));
  }
  return findings;
}

}  // namespace latentsweep::host
