#include "engine/width/width_study.hpp"

#include <algorithm>
#include <utility>

#include "engine/core/gridded_study.hpp"
#include "engine/core/snapshots.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/width/kept_model.hpp"
#include "engine/width/width_findings.hpp"
#include "engine/width/width_scores.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kTrainingShare = 0.97;  // of a batch's time; scoring takes the rest

// Training and held-out rows together.
Index total_rows(const WidthInput& input, const Options& settings) {
  return input.data ? input.data->table.x.rows
                    : settings.get<Index>("samples") + kGeneratedTestRows;
}

// The folds of a group split may differ in size, and then this is their mean.
Index training_rows(const Dataset& data) {
  Index rows = 0;
  for (Index fold = 0; fold < distinct_folds(data); ++fold) {
    for (const Split& split : split_dataset(data, {0, fold}))
      rows += std::ssize(split.training.rows);
  }
  return rows / distinct_folds(data);
}

std::vector<Axis> width_axes() {
  return {{"widths", true},  {"samples", true}, {"steps", true}, {"depth"},   {"batch"},
          {"learning_rate"}, {"activation"},    {"negatives"},   {"restarts"}};
}

Grid width_grid(const WidthInput& input) {
  Options options = input.options;
  if (input.data) options.set("samples", {training_rows(*input.data)});
  return expand_grid(options, width_options(), width_axes(), [&](const Options& settings) {
    const TrainingSetup setup = input.setup(settings);
    const double rows = total_rows(input, settings);
    // A forward pass is a third of a step, and preparing and scoring a row takes about 2 µs.
    const double steps = setup.steps + rows / (3.0 * setup.plan.batch);
    return setup.restarts * steps * step_seconds(setup) + 2e-6 * rows +
           (input.data ? 0 : input.probes.seconds(setup.shape.encoder()));
  });
}

class WidthStudy final : public GriddedStudy {
 public:
  explicit WidthStudy(WidthInput input)
      : GriddedStudy(input.options, input.remarks, width_grid(input)),
        input_(std::move(input)),
        scorer_(input_) {}

  std::vector<std::string> score_names() const override { return scorer_.names(); }

  Footprint footprint(Index point, const kernels::Backend& backend) const override {
    const TrainingSetup setup = input_.setup(settings(point));
    const kernels::ContrastiveShape& shape = setup.shape;
    const Index rows = total_rows(input_, settings(point));
    const bool folds_differ = input_.data && input_.data->split == "group";
    const Index trained = folds_differ ? rows : settings(point).get<Index>("samples");
    // Scaling and the baselines hold six float64 copies of x at their peak, scoring a dozen numbers
    // a component, and each restart its outputs. A user's draw is held twice more.
    const Index row_bytes = (input_.drawn ? 68 : 52) * shape.features + 100 * shape.latents + 200 +
                            (shape.categorical ? 0 : 40 * shape.aux) +
                            setup.restarts * (20 * shape.latents + 16);
    const Index training_bytes =
        backend.contrastive_bytes(shape, setup.plan, trained + std::max(trained, rows - trained));
    const Index probe_bytes = input_.square() ? input_.probes.bytes(shape.encoder(), backend) : 0;
    // A snapshot has each restart's weights and two moments, and is held twice on its way out.
    const Index weight_copies = setup.restarts + 4 + 6 * setup.restarts;
    return {rows * row_bytes + 4 * weight_copies * shape.parameter_count(),
            std::max(setup.restarts * training_bytes, probe_bytes)};
  }

  Index trials_per_batch(Index point, const kernels::Backend& backend) const override {
    const TrainingSetup setup = input_.setup(settings(point));
    return std::max<Index>(backend.contrastive_capacity(setup.shape) / setup.restarts, 1);
  }

  kernels::Arithmetic arithmetic() const override { return kernels::Arithmetic::float32; }

  std::vector<TrialResult> run(Index point, std::span<const TrialId> trials,
                               const kernels::Backend& backend, const ProgressCallback& progress,
                               Snapshots* snapshots) const override {
    if (trials.empty()) return {};
    const TrainingSetup setup = input_.setup(settings(point));
    const Index count = std::ssize(trials);
    std::vector<TrialData> data(count);
    for_each_index(count,
                   [&](Index k) { data[k] = input_.trial_data(settings(point), trials[k]); });

    // Stages up to the last step are training's. Then comes one for each count of parts scored.
    const Index trained = setup.steps + 1;
    const Index resumed = resumed_stage(snapshots);
    std::vector<TrainedModel> models(count);
    std::vector<WidthScorer::Scores> scores(count);
    if (resumed < trained) {
      models = train_models(
          backend, setup, data, trials, [&](double done) { progress(kTrainingShare * done); },
          snapshots);
    } else {
      for (Index k = 0; k < count; ++k) load_trial(*snapshots, k, resumed, models[k], scores[k]);
    }
    for (Index part = std::max<Index>(resumed - trained, 0);; ++part) {
      if (is_due(snapshots)) {
        for (Index k = 0; k < count; ++k)
          save_trial(*snapshots, k, trained + part, models[k], scores[k]);
      }
      if (part >= WidthScorer::kParts) break;
      for_each_index(count, [&](Index k) {
        scores[k].merge(scorer_.score_part(part, models[k], data[k], trials[k]));
      });
    }
    std::vector<TrialResult> results =
        scorer_.score(setup.shape, models, scores, data, trials, backend);
    progress(1);
    return results;
  }

  Findings summarise(std::span<std::vector<TrialResult>> results,
                     const kernels::Backend& backend) const override {
    scorer_.compare(results, backend);
    Findings findings = width_findings(*this, input_, results);
    const std::vector<std::string> notes = scorer_.notes(results);
    findings.notes.insert(findings.notes.begin(), notes.begin(), notes.end());
    return findings;
  }

 private:
  WidthInput input_;
  WidthScorer scorer_;
};

}  // namespace

std::unique_ptr<Study> width_study(Options options,
                                   std::shared_ptr<const UserGenerator> generator) {
  return std::make_unique<WidthStudy>(
      resolve_drawn_width_input(std::move(options), std::move(generator)));
}

StudyKind width_kind() {
  return {
      .name = "width",
      .description = "Sweep the network width of contrastive nonlinear ICA",
      .options = width_options(),
      .create =
          [](Options options, std::optional<Table> data) {
            return std::make_unique<WidthStudy>(
                resolve_width_input(std::move(options), std::move(data)));
          },
      .examples = {"--generate tcl --widths 4,16,64 --samples 5000,10000 --out tcl",
                   "eeg.csv --label class --frames 60 --latents 5 --widths 8,32 --out eeg",
                   "monday.csv tuesday.csv --aux stimulus --widths 8,32 --restarts 3 --out days"},
      .several_files = true,
      .transform =
          [](const Options& options, const Arrays& kept, Table data,
             const kernels::Backend& /*backend*/) {
            return transform_rows(options, kept, std::move(data));
          },
      .creation_bytes =
          [](const Options& options, const Table* data) {
            return grid_bytes(options, width_axes()) + width_input_bytes(options, data);
          },
      .learns_from_order = true};
}

}  // namespace latentsweep::engine
