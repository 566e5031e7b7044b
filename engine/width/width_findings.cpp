#include "engine/width/width_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <string>
#include <utility>

#include "engine/core/trial_sample.hpp"
#include "engine/width/advice.hpp"
#include "engine/width/kept_model.hpp"
#include "engine/width/width_figures.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kListedCurves = 10'000;

// The table outlives the study and the results, so it holds its own way to each trial's curve.
void add_curves(const Study& study, std::span<const std::vector<TrialResult>> results,
                Findings& findings) {
  struct Source {
    std::vector<Cell> start;  // of its rows
    std::function<Arrays()> arrays;
  };
  const Index most = sample_size(kListedCurves, std::ssize(results));
  const auto sources = std::make_shared<std::vector<Source>>();
  for (std::size_t point = 0; point < results.size(); ++point) {
    for (const TrialResult* fit : first_fits(std::span(results[point]), most)) {
      Source& source = sources->emplace_back(Source{study.grid()[point].axes, fit->stored});
      source.start.emplace_back(fit->id.trial);
      if (fit->stored) continue;
      Arrays curve;
      keep_curve(kept_curve(fit->kept), curve);
      source.arrays = [curve] { return curve; };
    }
  }
  CellTable& table = findings.tables["curves"];
  table.header = study.axis_names();
  table.header.insert(table.header.end(), {"trial", "step", "train_loss", "test_loss"});
  table.more_rows = [sources](const CellTable::RowSink& sink) {
    for (const Source& source : *sources) {
      std::vector<Cell> row = source.start;
      for (const auto& [step, train_loss, test_loss] : kept_curve(source.arrays())) {
        row.resize(source.start.size());
        row.insert(row.end(), {step, train_loss, test_loss ? Cell(*test_loss) : Cell()});
        sink(row);
      }
    }
  };
  if (!sample_is_partial(results, most)) return;
  findings.notes.push_back(fmt::format(
      "curves.csv has the first {} trials of each grid point; the store has every curve.", most));
}

Matrix input_rows(const WidthInput& input, const Options& settings, const TrialResult& fit) {
  if (input.drawn)
    return kept_scaling(fit.arrays(), 0).apply(input.drawn->draw(settings, fit.id).x);
  if (!input.data) return input.trial_data(settings, fit.id).training.features();
  std::vector<Index> rows(input.data->table.x.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return scaled_rows(fit.arrays(), *input.data, rows);
}

CellTable embedding_table(const WidthInput& input, const Options& settings,
                          const TrialResult& fit) {
  CellTable table = latent_table(
      kept_encoder(fit.arrays()).apply(input_rows(input, settings, fit), *kernels::open_cpu()));
  table.header.insert(table.header.begin(), "name");
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const bool named = input.data && !input.data->row_names.empty();
    table.rows[i].insert(table.rows[i].begin(),
                         named ? input.data->row_names[i] : std::to_string(i + 1));
  }
  return table;
}

}  // namespace

Findings width_findings(const Study& study, const WidthInput& input,
                        std::span<const std::vector<TrialResult>> results) {
  Findings findings;
  add_curves(study, results, findings);

  const std::string split = input.data ? input.data->split : "";
  Advice advice = advise_width(study.axis_names(), study.grid(), results, split == "random");
  findings.conclusion = std::move(advice.sentences);
  findings.recommended = advice.fit;
  const TrialResult* fit = nullptr;
  if (advice.fit) {
    fit = &*std::ranges::find(results[advice.fit->point], advice.fit->trial,
                              [](const TrialResult& result) { return result.id.trial; });
    findings.tables["embedding"] = embedding_table(input, study.settings(advice.fit->point), *fit);
    if (input.drawn) findings.notes.push_back(UserGenerator::embedding_note(fit->id));
    if (split == "ordered" && input.has_test_loss) {
      findings.conclusion.emplace_back(
          "An ordered split tests only the end of the recording: check this with --split blocked.");
    }
  }
  add_width_figures(study, input, results, fit, findings);
  return findings;
}

}  // namespace latentsweep::engine
