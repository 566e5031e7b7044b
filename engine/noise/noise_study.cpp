#include "engine/noise/noise_study.hpp"

#include <algorithm>
#include <utility>

#include "engine/core/gridded_study.hpp"
#include "engine/noise/counts.hpp"
#include "engine/noise/fit.hpp"
#include "engine/noise/noise_findings.hpp"
#include "engine/noise/noise_trial.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kFittingShare = 0.9;  // of a batch's time; clustering takes the rest

std::vector<Axis> noise_axes() {
  return {{"noise", true}, {"sigmas", true}, {"latents"}, {"inducing"}, {"iterations"}};
}

Grid noise_grid(const NoiseInput& input) {
  return expand_grid(input.options, noise_options(), noise_axes(), [&](const Options& settings) {
    return evaluation_seconds(model_shape(input, settings), input.cells.patterns()) *
           settings.get<Index>("iterations") / kFittingShare;
  });
}

class NoiseStudy final : public GriddedStudy {
 public:
  explicit NoiseStudy(NoiseInput input)
      : GriddedStudy(input.options, input.remarks, noise_grid(input)), input_(std::move(input)) {}

  std::vector<std::string> score_names() const override {
    std::vector<std::string> names = fit_score_names();
    const Index latents = std::ranges::max(input_.options.list<Index>("latents"));
    for (const auto& more : {comparison_names(input_), relevance_names(latents)}) {
      names.insert(names.end(), more.begin(), more.end());
    }
    return names;
  }

  Footprint footprint(Index point, const kernels::Backend& backend) const override {
    const kernels::GplvmShape shape = model_shape(input_, settings(point));
    const Index patterns = input_.cells.patterns();
    // The noisy table with the copies that imputing and its principal axes take, those of the
    // parameters that the start, the fit and the clustering hold, and the frozen model's algebra.
    const Index numbers = 5 * shape.rows * shape.columns + 8 * shape.parameter_count() +
                          shape.inducing * 2 * (shape.rows + shape.columns) +
                          2 * patterns * shape.inducing * shape.inducing;
    // A user's draw, which --top-variable has not yet cut, is held twice.
    const Index drawn = input_.generator ? 2 * std::ssize(input_.generator->example().x.values) : 0;
    // A snapshot is held twice on its way out.
    const Index saved = 2 * (kernels::LbfgsVectors::count() + 3) * shape.parameter_count();
    return {8 * (numbers + drawn + saved), backend.gplvm_bytes(shape, patterns)};
  }

  std::vector<TrialResult> run(Index point, std::span<const TrialId> trials,
                               const kernels::Backend& backend, const ProgressCallback& progress,
                               Snapshots* snapshots) const override {
    if (trials.empty()) return {};
    const Options& options = settings(point);
    std::vector<TrialResult> results = fit_trials(
        input_, options, trials, backend, [&](double done) { progress(kFittingShare * done); },
        snapshots);
    // Otherwise the number of clusters waits for the best noise-free fit.
    if (options.has("clusters")) cluster_trials(input_, options, results, backend);
    progress(1);
    return results;
  }

  Findings summarise(std::span<std::vector<TrialResult>> results,
                     const kernels::Backend& backend) const override {
    return noise_findings(*this, input_, all_settings(), results, backend);
  }

 private:
  NoiseInput input_;
};

}  // namespace

std::unique_ptr<Study> noise_study(Options options,
                                   std::shared_ptr<const UserGenerator> generator) {
  return std::make_unique<NoiseStudy>(
      resolve_drawn_noise_input(std::move(options), std::move(generator)));
}

StudyKind noise_kind() {
  return {.name = "noise",
          .description = "Sweep the noise under which a Bayesian GPLVM finds clusters",
          .options = noise_options(),
          .create =
              [](Options options, std::optional<Table> data) {
                return std::make_unique<NoiseStudy>(
                    resolve_noise_input(std::move(options), std::move(data)));
              },
          .examples = {"--generate clusters --out clusters",
                       "cells.csv --label 1 --sigmas 0:0.6:0.1 --max-error 0.15 --out cells",
                       "counts.csv --normalize library-log --top-variable 500 --out counts"},
          .transform =
              [](const Options& options, const Arrays& kept, Table data,
                 const kernels::Backend& /*backend*/) {
                return place_table(options, kept, std::move(data));
              },
          .models_missing_cells = true,
          .creation_bytes =
              [](const Options& options, const Table* data) {
                return grid_bytes(options, noise_axes()) + noise_input_bytes(options, data);
              },
          .doubt = doubt_counts,
          .doubt_new_rows = doubt_new_counts};
}

}  // namespace latentsweep::engine
