#include "host/report/width/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "engine/width/kept_model.hpp"
#include "engine/width/rounds.hpp"
#include "host/report/rows.hpp"
#include "host/report/width/resolving.hpp"

namespace latentsweep::host {
namespace {

constexpr Index kListedCurves = 10'000;

LongTable curves_table(const Grid& grid, engine::Results results) {
  return [grid, results](const TableSink& sink) {
    const Table empty = table_with(grid.names(), {"trial", "step", "train_loss", "test_loss"});
    sink(empty);
    for (Index point = 0; point < grid.size(); ++point) {
      const Values axes = grid.values(point);
      for (const engine::Trial* fit :
           engine::first_fits(results[point], engine::sample_size(kListedCurves, results))) {
        Table piece = empty;
        for (const auto& [step, train_loss, test_loss] : engine::kept_curve(fit->arrays())) {
          add_row(piece, axes, {fit->id.trial, step, train_loss, test_loss.value_or(NAN)});
        }
        sink(piece);
      }
    }
  };
}

void add_loss_notes(const WidthReport& report, std::vector<std::string>& notes) {
  const engine::WidthSettings& settings = report.study.grid()[0];
  const bool unsplit = settings.split == engine::SplitMethod::none;
  const bool tuned = settings.recipe == engine::Recipe::tuned;
  if (unsplit) {
    notes.push_back(fmt::format(
        "No rows are held out, so there is no test_loss: {}trials are compared on training rows.",
        tuned ? "" : "restarts are chosen by train_loss, and "));
  } else if (!report.has_test_loss) {
    notes.push_back(
        fmt::format("The held-out rows {} that was trained on, so they have no test_loss.",
                    settings.frames > 0 ? "are in no frame" : "have no value of u"));
  }
  notes.push_back(
      fmt::format("Guessing gives a loss of 0.693.{}",
                  report.study.restarted() && !unsplit && !tuned
                      ? " Restarts are chosen by test_loss, so it is slightly optimistic."
                      : ""));
  if (engine::tries_regularising(settings)) {
    notes.emplace_back(
        "Each trial trains with and without input noise, and keeps the better on a part of its "
        "training rows. regularised is 1 where that had the noise.");
  }
}

void add_truth_notes(const engine::WidthData& data, std::vector<std::string>& notes) {
  if (data.knows_sources()) {
    const double ceiling =
        engine::information_ceiling(engine::kGeneratedTestRows, engine::kInformationNeighbours);
    notes.push_back(fmt::format(
        "mi is the mutual information in nats{}, and mcc the absolute Spearman correlation, "
        "between a component and its matched source, averaged over components. mcc_abs is that "
        "with the sources' sizes.",
        data.recorded ? "" : fmt::format(" (at most {:.1f})", ceiling)));
  }
  if (data.labelled()) {
    notes.push_back(fmt::format(
        "The errors are held-out ones, of linear classifiers and a vote of {} neighbours.",
        engine::kVotingNeighbours));
    notes.emplace_back(
        "The baselines are in summary.csv: raw_, pca_, fastica_, untrained_ and majority_error.");
  } else {
    notes.emplace_back(
        data.knows_sources()
            ? "The baselines are in summary.csv: raw_, pca_, fastica_ and untrained_."
            : "Baselines such as PCA and FastICA need true sources or a label to be scored "
              "against.");
  }
}

void add_probe_notes(const WidthReport& report, std::vector<std::string>& notes) {
  const engine::WidthSettings& settings = report.study.grid()[0];
  const std::optional<engine::Dataset>& file = report.study.data().recorded;
  if (settings.probe_points > 0) {
    notes.push_back(file && file->rank != settings.latents
                        ? fmt::format("h takes {} directions to {} components, so it cannot be "
                                      "inverted and the probes' columns are empty.",
                                      file->rank, settings.latents)
                        : fmt::format("{0}gamma, {0}jacobian_cross and {0}leakage (step {2}) are 0 "
                                      "where each {1} follows one component.",
                                      file ? "between_" : "",
                                      file ? "component of another trial" : "source",
                                      settings.probe_steps.front()));
  }
  if (const Index most = engine::compared_trials(report.results);
      file && engine::sample_is_partial(report.results, most)) {
    notes.push_back(fmt::format(
        "agreement and the between_ scores compare the first {} trials of each grid point.", most));
  }
}

void add_adaptive_note(const WidthReport& report, Index widest, std::vector<std::string>& notes) {
  std::set<Index> unrun;
  Index widest_run = 0;
  for (Index point = 0; point < report.grid.size(); ++point) {
    if (!report.results[point].empty()) widest_run = std::max(widest_run, report.width_at(point));
    if (report.results[point].empty() && report.width_at(point) <= widest)
      unrun.insert(report.width_at(point));
  }
  std::string text =
      "The sweep was adaptive, so a width got all its trials only where they could change the "
      "advice.";
  if (report.has_more_rounds) {
    text += " Its rounds have not ended, so the advice may still change.";
  } else if (!unrun.empty()) {
    text += fmt::format(
        " It did not run width {}{}, since the last one that it ran was not better than the "
        "narrower ones by {:g}% of the gain on guessing.",
        fmt::join(unrun, ", "), *unrun.begin() <= widest_run ? " with every setting" : "",
        100 * engine::kMaterialWidthGain);
  }
  if (widest_run > widest)
    text += fmt::format(" It went on to width {}, to see whether one above {} gains.", widest_run,
                        widest);
  notes.push_back(std::move(text));
}

// With z-scored components and sources, a cross-derivative of 1 is already thorough mixing, so a
// bound above 1 excludes nothing.
std::string verdict(std::optional<double> smallest) {
  if (!smallest) return "vacuous (never finite)";
  if (*smallest > 0) return fmt::format("vacuous (exp({:.3g}) at best, above 1)", *smallest);
  return fmt::format("as low as exp({:.3g}), up to its unknown constant", *smallest);
}

void add_theory_note(const WidthReport& report, std::vector<std::string>& notes) {
  const engine::WidthSettings& settings = report.study.grid()[0];
  const bool designed = settings.generate == engine::SourceModel::tcl;
  const auto is_bounded = [&](const engine::WidthSettings& point) {
    return engine::is_bounded(report.study.data().shape(point));
  };
  if (std::ranges::none_of(report.study.grid(), is_bounded)) {
    notes.emplace_back(
        "Lyu and Fu's bound is about the model of --recipe paper, so its cells are empty.");
  } else if (designed && settings.frames < identifying_frames(settings.latents)) {
    notes.emplace_back(
        "With fewer than 2 x latents + 1 frames sigma* is 0, so the bound is infinite and vacuous, "
        "and its cells are empty.");
  } else if (report.answer.advice) {
    notes.push_back(fmt::format(
        "Lyu and Fu's bound as stated is {}; with the largest |r| seen, it is {}.{}",
        verdict(report.answer.least_bound), verdict(report.answer.least_empirical_bound),
        designed ? "" : " W is unknown, so both assume sigma* = 1."));
  }
}

}  // namespace

Findings width_findings(const WidthReport& report, const std::vector<std::string>& row_names) {
  Findings findings;
  if (report.adaptive_from) add_adaptive_note(report, *report.adaptive_from, findings.notes);
  add_loss_notes(report, findings.notes);
  add_truth_notes(report.study.data(), findings.notes);
  add_probe_notes(report, findings.notes);
  add_theory_note(report, findings.notes);

  findings.tables["curves"] = curves_table(report.grid, report.results);
  if (const Index most = engine::sample_size(kListedCurves, report.results);
      engine::sample_is_partial(report.results, most)) {
    findings.notes.push_back(fmt::format(
        "curves.csv has the first {} trials of each grid point; the store has every curve.", most));
  }
  if (const auto& advice = report.answer.advice) {
    findings.recommended = advice->fit;
    findings.tables["embedding"] =
        in_one_piece(embedding_table(row_names, report.answer.embedding));
    if (report.study.data().drawn)
      findings.notes.push_back(embedding_note(advice->fit.in(report.results).id));
  }
  add_advice(report, findings);
  add_width_figures(report, findings);
  return findings;
}

}  // namespace latentsweep::host
