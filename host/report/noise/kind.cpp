#include "host/report/noise/kind.hpp"

#include <fmt/format.h>

#include "engine/noise/generators.hpp"
#include "engine/noise/rounds.hpp"
#include "host/options/table.hpp"
#include "host/report/noise/findings.hpp"
#include "host/report/noise/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::NoiseSettings;

// Adds the levels that an adaptive sweep may try between those that were asked for.
OptionMap with_finer_levels(OptionMap options) {
  auto settings = options.as<NoiseSettings>();
  const auto axis = settings.thins() ? &NoiseSettings::depth : &NoiseSettings::sigma;
  std::vector<std::pair<double, double>> asked;  // by strength
  for (const double level : options.list(axis)) {
    settings.*axis = level;
    asked.emplace_back(settings.strength(), level);
  }
  std::ranges::sort(asked);
  std::vector<double> levels = {asked[0].second};
  for (std::size_t k = 1; k < asked.size(); ++k) {
    // With two digits more than it takes to tell the ends apart.
    const double gap = std::abs(asked[k].second - asked[k - 1].second);
    const int digits =
        3 + static_cast<int>(std::log10(std::max(asked[k].second, asked[k - 1].second) / gap));
    for (Index step = 1; step < engine::kStepsBetweenLevels; ++step) {
      const double strength = std::lerp(asked[k - 1].first, asked[k].first,
                                        static_cast<double>(step) / engine::kStepsBetweenLevels);
      levels.push_back(with_digits(settings.level_at(strength), digits));
    }
    levels.push_back(asked[k].second);
  }
  options.set(axis, levels);
  return options;
}

OpenStudy open_noise(StudyDraft& draft) {
  std::vector<std::string> row_names =
      draft.data ? draft.data->row_names : std::vector<std::string>();
  const std::vector<std::string> columns =
      draft.data ? draft.data->columns : std::vector<std::string>();
  const bool of_cells = draft.data && draft.data->sparse;
  engine::NoiseData data = resolve_noise(draft);
  const auto common = draft.options.as<StudySettings>();
  const Grid grid(options_of<NoiseSettings>(),
                  common.adaptive ? with_finer_levels(draft.options) : draft.options);
  const auto study =
      std::make_shared<engine::NoiseStudy>(grid.settings<NoiseSettings>(), std::move(data));
  return {study,
          grid,
          [=](engine::Results results, const kernels::Backend& backend) {
            return noise_findings(
                {*study, grid, results,
                 study->answer(results, backend, pictured_points(*study, results)), columns,
                 of_cells, common.adaptive},
                row_names);
          },
          {"iterations", engine::kActiveDimensions, engine::kClusterCount, engine::kAutoUsedGplvm,
           "nn_errors", "nn_errors_2d"},
          [=](engine::Results results, const kernels::Backend& backend) {
            return next_levels(*study, results, common.trials, backend);
          }};
}

// Opening many rows is slow, so what the largest trial is sure to need counts too, and is refused
// sooner.
Index noise_opening_bytes(const OptionMap& options, const Data* data) {
  const auto settings = options.as<NoiseSettings>();
  const Index rows = data != nullptr ? data->rows : settings.samples;
  Index columns = data != nullptr ? std::ssize(data->columns) : engine::kClusterColumns;
  const Index used = std::min(columns, settings.top_variable.value_or(columns));
  if (data != nullptr && data->sparse) {
    if (settings.thins()) return data->sparse->bytes() / 2 + 32 * rows * settings.latents;
    columns = used;
  }
  const Index side = std::min(rows, used);
  const Index whitening = mixes_columns(settings.scale) ? 4 * rows * used + 5 * side * side : 0;
  const Index inducing = std::ranges::max(options.list(&NoiseSettings::inducing));
  return 8 * std::max(rows * (2 * columns + used + 8) + whitening,
                      rows * (5 * used + 2 * std::min(rows, inducing)));
}

std::string explain_noise(const std::any& fault) {
  if (const auto* rising = std::any_cast<engine::StillRising>(&fault)) {
    return fmt::format(
        "The ELBO rose by {:.1f} over the last {} of {} iterations. Raise --iterations.",
        rising->gain, rising->window, rising->iterations);
  }
  return fault.type() == typeid(engine::AllNoise)
             ? "The fit explains everything as noise: no latent dimension is active."
             : "The ELBO or its gradient is not finite. Try fewer --inducing points, or --scale "
               "standard.";
}

}  // namespace

OptionTable declared(Of<NoiseSettings>) {
  using S = NoiseSettings;
  constexpr auto kAlways = Option::Axis::always;
  return {
      declare("generate", &S::generate,
              "Generate the data, with known classes, instead of reading a file", {"clusters"}),
      declare("samples", &S::samples, "Rows of generated data; by default 300", {12, 1e7})
          .no_default(),
      declare("noise", &S::noise,
              "Kinds of added noise, or the thinning of counts; by default gaussian, and thinning "
              "for sparse counts",
              {"gaussian", "rayleigh", "laplace", "thinning"})
          .swept(kAlways)
          .no_default(),
      declare("sigmas", &S::sigma,
              "Levels of the added noise (a Gaussian's standard deviation, or the others' scale "
              "parameter), in the data's units after --scale; by default seven levels from 0 to "
              "the data's scale",
              {0, 1e100})
          .swept(kAlways, "sigma")
          .no_default(),
      declare("depths", &S::depth,
              "For thinning, the shares of the counts to keep; by default 1,0.5,0.25,0.1,0.05",
              {1e-9, 1})
          .swept(kAlways, "depth")
          .no_default(),
      declare("embedding", &S::embedding,
              "What is clustered: a Bayesian GPLVM's latent space and the principal components, or "
              "for a quick sweep those alone",
              {"gplvm", "pca"}),
      declare("latents", &S::latents,
              "Latent dimensions; by default 10, or the data's rank if that is lower", {1, 256})
          .swept()
          .no_default(),
      declare("inducing", &S::inducing,
              "Inducing points; by default 50, or half the distinct rows if that is fewer",
              {1, 4096})
          .swept()
          .no_default(),
      declare("iterations", &S::iterations,
              "The most L-BFGS iterations for a fit; by default 400, and more for one that is "
              "still rising",
              {1, 1e7})
          .swept(Option::Axis::where_it_varies, "iteration_limit")
          .no_default(),
      declare("iteration_cap", &S::iteration_cap,
              "A fit that is still rising after --iterations goes on up to this many; by default "
              "4000, unless --iterations is given",
              {1, 1e7}),
      declare("precision", &S::precision,
              "Whether the GPLVM is fitted in float64 alone, or mostly with a part in float32, as "
              "the default, auto, does on a CPU",
              {"auto", "fp64", "split"})
          .no_default(),
      declare("fit_rows", &S::fit_rows,
              "The GPLVM is fitted to a sample of this many rows, and the others are placed in it; "
              "by default 2000, and 0 is all",
              {0, 1e9})
          .no_default(),
      declare("fit_columns", &S::fit_columns,
              "The GPLVM explains only this many principal components, and takes the rest for "
              "noise; by default 100 where there are over 200 columns, and 0 is all",
              {0, 1e9})
          .no_default(),
      declare("normalize", &S::normalize,
              "For counts: log(1 + x), or that after scaling each row to a total of 10,000; by "
              "default library-log for sparse counts and for thinning, and otherwise none",
              {"log1p", "library-log", "none"})
          .no_default()
          .previewed(),
      declare(
          "group", &S::group,
          "The column of batches or donors, each of which is centred on its own after --normalize")
          .shown_as("COLUMN")
          .in(Scope::input),
      declare("top_variable", &S::top_variable,
              "Keep the N columns with the largest variance after --normalize; by default 2000 for "
              "sparse tables and for thinning, and otherwise all",
              {1, 1e9})
          .previewed(),
      declare("scale", &S::scale,
              "Scaling, applied before the noise is added; by default auto, which standardises "
              "columns whose units differ, and otherwise centres",
              scale_names())
          .or_auto()
          .previewed(),
      declare("max_error", &S::max_error,
              "Find the most noise at which the share of misclustered rows stays under P",
              {1e-9, 1})
          .shown_as("P")
          .for_summary(),
      declare("clustering", &S::clustering,
              "The methods to compare; by default auto,full,leiden. The first gives p_false, and "
              "each other adds a column p_false_KIND",
              std::span(engine::kMethodNames).first(static_cast<std::size_t>(engine::Method::pca)))
          .no_default(),
      declare("clusters", &S::clusters,
              "Clusters to find; by default as many as there are classes, and without labels as "
              "many as BIC chooses",
              {1}),
      declare("calibrate", &S::calibrate,
              "The two levels that fix the bound's constants; by default those nearest to 0.25 and "
              "0.35 of the data's scale",
              {0, 1e100})
          .shown_as("A,B")
          .for_summary(),
      declare("inherent_noise", &S::inherent_noise,
              "The s.d. of the noise that the data already has, which the bound adds to each level",
              {0, 1e100})
          .shown_as("S")
          .for_summary(),
      declare("subset_simulations", &S::subset_simulations,
              "Also estimate the bound's K from this many random splits of the rows into halves, "
              "beside a control; each takes three fits",
              {0, 1000})
          .for_summary()};
}

StudyKind noise_kind() {
  return {
      .name = "noise",
      .description = "Find how much noise a clustering takes, by the best of several methods",
      .options = options_of<NoiseSettings>(),
      .open = open_noise,
      .explain = explain_noise,
      .examples = {"--generate clusters --out clusters",
                   "cells.h5ad --label cell_type --max-error 0.1 --out depth",
                   "cells.csv --label 1 --sigmas 0:0.6:0.1 --max-error 0.15 --out cells",
                   "counts.csv --normalize library-log --top-variable 500 --out counts"},
      .migrations = {{.key = "scale", .earlier = "center", .last_format = 1},
                     {.key = "clustering", .earlier = "full", .last_format = 1},
                     {.key = "iterations", .earlier = Index{400}, .last_format = 1},
                     {.key = "embedding", .earlier = "gplvm", .added = true},
                     {.key = "precision", .earlier = "fp64", .last_format = 1, .added = true},
                     {.key = "fit_rows", .earlier = Index{0}, .last_format = 1, .added = true},
                     {.key = "fit_columns", .earlier = Index{0}, .last_format = 1, .added = true}},
      .models_missing_cells = true,
      .takes_counts =
          [](const OptionMap& options) {
            return options.as<NoiseSettings>().normalizes() || asks_for_thinning(options);
          },
      .takes_sparse = true,
      .adapt = adapt_to_counts,
      .opening_bytes = noise_opening_bytes,
      .set_single_defaults =
          [](OptionMap& options) {
            const bool thins = asks_for_thinning(options);
            options.set_default(thins ? &NoiseSettings::depth : &NoiseSettings::sigma,
                                thins ? 1 : 0);
          },
      .transform = place_new_rows,
      .doubt = doubt_counts,
      .doubt_new_rows = doubt_new_counts,
      .preview = preview_preprocessing};
}

}  // namespace latentsweep::host
