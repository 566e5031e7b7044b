#include "host/report/noise/resolving.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/noise/bound.hpp"
#include "engine/noise/fit.hpp"
#include "engine/noise/methods.hpp"
#include "host/options/table.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using engine::NoiseSettings;

constexpr double kDefaultLevels[] = {0, 0.1, 0.25, 0.35, 0.5, 0.75, 1};  // of the data's scale

void leave_unused(StudyDraft& draft, const OptionTable& unused, const char* purpose,
                  const char* cause) {
  for (const Option& option : unused) {
    // 0 is what a stored sweep has for a size of the fit that it lacks.
    if (!draft.options.has(option) || draft.options.at(option.key) == option.fallback ||
        draft.options.at(option.key) == Values{Index{0}})
      continue;
    draft.options.erase(option.key);
    draft.note(fmt::format("{} is for {}, so {} leaves it unused.", flag_name(option.key), purpose,
                           cause));
  }
}

void resolve_embedding(StudyDraft& draft) {
  constexpr Index kIterationCap = 4000;
  using S = NoiseSettings;
  OptionMap& options = draft.options;
  const OptionTable of_bound = {option_of(&S::calibrate), option_of(&S::inherent_noise),
                                option_of(&S::subset_simulations)};
  if (options.as<S>().thins())
    leave_unused(draft, of_bound, "the bound on added noise", "thinning");
  if (options.get(&StudySettings::adaptive))
    leave_unused(draft, {option_of(&S::calibrate), option_of(&S::inherent_noise)}, "the bound",
                 "--adaptive");
  if (options.as<S>().fits_gplvm()) {
    options.set_default(&S::precision, S().precision);
    if (options.set_default(&S::iterations, S().iterations))
      options.set_default(&S::iteration_cap, kIterationCap);
    return;
  }
  leave_unused(draft,
               {option_of(&S::inducing), option_of(&S::iterations), option_of(&S::iteration_cap),
                option_of(&S::fit_rows), option_of(&S::fit_columns)},
               "the GPLVM", "--embedding pca");
  leave_unused(draft, of_bound, "the GPLVM", "--embedding pca");
}

// The defaults of both are the most that the data allows.
void resolve_model_sizes(StudyDraft& draft, const engine::NoiseData& data,
                         const std::string& source) {
  const engine::Preprocessed& table = data.example;
  OptionMap& options = draft.options;
  const engine::Matrix complete = engine::with_observed_moments(table.x);
  const Index latents = std::ranges::max(options.list(&NoiseSettings::latents));
  const Index rank = engine::principal_scores(complete, latents).columns;
  const bool assumed = options.set_default(&NoiseSettings::latents, rank);
  check_latents(assumed ? rank : latents, source, table.x.rows, data.columns, rank);
  if (rank < latents)
    draft.note(fmt::format("Using {}, the data's rank, instead of {}.",
                           counted(rank, "latent dimension"), latents));
  if (!options.as<NoiseSettings>().fits_gplvm()) return;

  const Index distinct = table.distinct_rows;
  const Index inducing = std::ranges::max(options.list(&NoiseSettings::inducing));
  if (options.set_default(&NoiseSettings::inducing, std::min(inducing, distinct / 2))) {
    if (distinct / 2 >= inducing) return;
    draft.note(fmt::format("Using {}, half of the {} distinct rows, instead of {}.",
                           counted(distinct / 2, "inducing point"), distinct, inducing));
  } else if (inducing > distinct) {
    throw InputError(fmt::format("--inducing is {}, but {} has only {} distinct rows.", inducing,
                                 source, distinct),
                     fmt::format("Use --inducing {} or fewer, or leave it out.", distinct));
  }
}

// Of a long or a wide table.
void resolve_fitted_part(StudyDraft& draft, const engine::NoiseData& data,
                         const std::string& source) {
  constexpr Index kFittedRows = 2000;
  constexpr Index kFittedColumns = 100;
  using S = NoiseSettings;
  OptionMap& options = draft.options;
  if (!options.as<S>().fits_gplvm()) return;
  const Index inducing = std::ranges::max(options.list(&S::inducing));
  const Index latents = std::ranges::max(options.list(&S::latents));
  const Index missing = engine::count_missing(data.example.x.values);
  if (const Index rows = std::max(kFittedRows, 10 * inducing); data.rows() > rows)
    options.set_default(&S::fit_rows, rows);
  if (const Index columns = std::max(kFittedColumns, 2 * latents);
      data.columns > 2 * columns && missing == 0)
    options.set_default(&S::fit_columns, columns);
  const kernels::GplvmShape shape = data.shape(options.as<S>());
  if (shape.rows < data.rows() && shape.rows < std::max(inducing, latents + 1)) {
    throw InputError(
        fmt::format("--fit-rows is {}, which is too few for {} and {}.", shape.rows,
                    counted(inducing, "inducing point"), counted(latents, "latent dimension")),
        "Raise it, or leave it out.");
  }
  if (shape.columns < data.columns && missing > 0) {
    throw InputError(fmt::format("--fit-columns takes a complete table, but {} has {}.", source,
                                 counted(missing, "missing cell")),
                     "Leave it out, or use --missing drop.");
  }
  if (shape.columns < latents) {
    throw InputError(fmt::format("--fit-columns is {}, which is too few for {}.", shape.columns,
                                 counted(latents, "latent dimension")),
                     "Raise it, or leave it out.");
  }
  if (shape.rows < data.rows())
    draft.note(
        fmt::format("The GPLVM is fitted to {} of the rows, and the others are placed in it; "
                    "--fit-rows 0 fits all.",
                    shape.rows));
  if (shape.columns < data.columns)
    draft.note(
        fmt::format("The GPLVM explains the {} leading principal components, and takes the rest "
                    "for noise; --fit-columns 0 fits all.",
                    shape.columns));
}

void resolve_depths(StudyDraft& draft, const engine::NoiseData& data) {
  std::vector<double> depths = draft.options.list(&NoiseSettings::depth);
  if (!draft.options.has(&NoiseSettings::depth)) depths = {1, 0.5, 0.25, 0.1, 0.05};
  if (!draft.single && !data.example.labelled() && std::ranges::count(depths, 1.0) == 0) {
    depths.insert(depths.begin(), 1);
    draft.note(
        "The depth 1 joins --depths: without labels, fits are compared with one of all the "
        "counts.");
  }
  draft.options.set(&NoiseSettings::depth, depths);
}

void check_calibration(const OptionMap& options, double data_scale) {
  const auto settings = options.as<NoiseSettings>();
  if (!settings.calibrate.empty() && settings.calibrate.size() != 2) {
    throw InputError(fmt::format("--calibrate is {}, but it takes two different levels.",
                                 fmt::join(settings.calibrate, ",")),
                     "Write it as in --calibrate 0.25,0.35.");
  }
  for (const double level : settings.calibrate) {
    for (const engine::NoiseKind noise : options.list(&NoiseSettings::noise)) {
      if (engine::noise_divergence(noise, level, settings.inherent_noise, data_scale)) continue;
      throw InputError(fmt::format("--calibrate has {}, but there is no bound until the {} noise "
                                   "has an s.d. above {:.3g}, a hundredth of the data's scale.",
                                   level, choice_of(&NoiseSettings::noise, noise),
                                   engine::kReferenceNoise * data_scale),
                       "Use higher levels, or give the data's own noise with --inherent-noise.");
    }
  }
}

void resolve_sigmas(StudyDraft& draft, const engine::NoiseData& data) {
  check_calibration(draft.options, data.scale);
  if (draft.single) return;
  std::vector<double> sigmas = draft.options.list(&NoiseSettings::sigma);
  if (!draft.options.has(&NoiseSettings::sigma)) {
    sigmas.clear();
    for (const double level : kDefaultLevels) sigmas.push_back(two_digits(level * data.scale));
    draft.note(fmt::format(
        "The noise levels run from 0 to the data's scale, {:.3g}; --sigmas sets others.",
        data.scale));
  }
  if (!data.example.labelled() && std::ranges::count(sigmas, 0.0) == 0) {
    sigmas.insert(sigmas.begin(), 0);
    draft.note(
        "The level 0 joins --sigmas: without labels, fits are compared with a noise-free one.");
  }
  for (const double level : draft.options.get(&NoiseSettings::calibrate)) {
    if (std::ranges::count(sigmas, level) > 0) continue;
    sigmas.insert(std::ranges::find_if(sigmas, [&](double sigma) { return sigma > level; }), level);
  }
  draft.options.set(&NoiseSettings::sigma, sigmas);
}

void resolve_clusters(StudyDraft& draft, const engine::NoiseData& data, const std::string& source) {
  const engine::Observed& table = data.example;
  const Index classes = table.labelled() ? std::ssize(table.labels.names) : 0;
  if (classes > 0) draft.options.set_default(&NoiseSettings::clusters, classes);
  const Index count = draft.options.get(&NoiseSettings::clusters).value_or(0);
  if (count > table.x.rows) {
    throw InputError(
        fmt::format("--clusters is {}, but {} has only {} rows.", count, source, table.x.rows),
        fmt::format("Use --clusters {} or fewer, or leave it out.", table.x.rows));
  }
  if (count == 0 && !draft.single && !draft.options.as<NoiseSettings>().as_in_paper()) {
    const Index latents = std::ranges::max(draft.options.list(&NoiseSettings::latents));
    const Index chosen = engine::count_clusters(data, latents, *kernels::open_cpu());
    draft.options.set(&NoiseSettings::clusters, chosen);
    draft.note(fmt::format(
        "BIC finds {} among the principal components{}; --clusters sets another number.",
        counted(chosen, "cluster"),
        chosen == engine::kMostChosenClusters ? ", which is the most that it tries" : ""));
  } else if (count == 0 && !draft.single) {
    draft.note(fmt::format(
        "BIC chooses the number of clusters on the noise-free fit, up to {}; --clusters fixes it.",
        std::min(engine::kMostChosenClusters, table.x.rows / 2)));
  } else if (classes > 0 && count != classes) {
    draft.note(
        fmt::format("{} clusters cannot be matched one to one with {} classes, so p_false counts "
                    "the rows left over as wrong; ari and nmi need no matching.",
                    count, classes));
  }
}

void check_subsets(const OptionMap& options, const engine::Matrix& x, const std::string& source) {
  constexpr Index kLeastSubsetRows = 4;
  if (options.get(&NoiseSettings::subset_simulations) == 0) return;
  const Index latents = std::ranges::max(options.list(&NoiseSettings::latents));
  const Index missing = engine::count_missing(x.values);
  if (missing > 0) {
    throw InputError(fmt::format("--subset-simulations needs a complete table, but {} has {}.",
                                 source, counted(missing, "missing cell")),
                     "Leave it out, or remove the incomplete rows.");
  }
  const Index half = x.rows / 2;
  const Index needed = std::max(kLeastSubsetRows, latents + 1);
  if (half >= needed) return;
  throw InputError(
      fmt::format("--subset-simulations splits the {} rows of {} into halves of {}, but a fit with "
                  "{} needs at least {}.",
                  x.rows, source, half, counted(latents, "latent dimension"), needed),
      half < kLeastSubsetRows ? "Leave it out."
                              : fmt::format("Leave it out, or use --latents {}.", half - 1));
}

}  // namespace

engine::NoiseData resolve_noise(StudyDraft& draft) {
  check_source(draft, option_of(&NoiseSettings::generate), option_of(&NoiseSettings::samples));
  std::string source = draft.data ? draft.data->source : "the generated table";
  if (!draft.data) draft.options.set_default(&NoiseSettings::samples, NoiseSettings().samples);
  resolve_kind_of_noise(draft);
  const bool thins = draft.options.as<NoiseSettings>().thins();
  engine::NoiseData data = thins                        ? preprocess_counts(draft)
                           : draft.data                 ? engine::NoiseData(preprocess_file(draft))
                           : draft.generator != nullptr ? preprocess_drawn(draft, source)
                                                        : preprocess_generated(draft);
  resolve_embedding(draft);
  resolve_model_sizes(draft, data, source);
  resolve_fitted_part(draft, data, source);
  (thins ? resolve_depths : resolve_sigmas)(draft, data);
  resolve_methods(draft, data);
  resolve_clusters(draft, data, source);
  check_subsets(draft.options, data.example.x, source);
  return data;
}

}  // namespace latentsweep::host
