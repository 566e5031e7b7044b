#include "host/report/width/resolving.hpp"

#include <fmt/format.h>

#include "engine/numerics/vectors.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::WidthSettings;

void refuse_for_generated(const OptionMap& options, const OptionTable& refused, const char* action,
                          const std::string& remedy) {
  for (const Option& option : refused) {
    if (!options.has(option)) continue;
    throw InputError(fmt::format("{} {} a file's rows, but the data is generated.",
                                 flag_name(option.key), action),
                     remedy);
  }
}

void resolve_built_in(OptionMap& options) {
  refuse_for_generated(options, options_of<WidthFileSettings>(), "describes",
                       "Leave it out: generated data has its own u and sources.");
  if (options.get(&WidthSettings::generate) == engine::SourceModel::segments) {
    constexpr Index kSegments = 40;
    constexpr Index kRowsEach = 500;
    options.set_default(&WidthSettings::latents, kUsualLatents);
    options.set_default(
        &WidthSettings::frames,
        std::max(kSegments, identifying_frames(options.get(&WidthSettings::latents))));
    options.set_default(&WidthSettings::samples, kRowsEach * options.get(&WidthSettings::frames));
    options.set_default(&WidthSettings::mixing_layers, WidthSettings().mixing_layers);
    return;
  }
  options.set_default(&WidthSettings::latents, kGeneratedLatents);
  const auto settings = options.as<WidthSettings>();
  if (settings.generate == engine::SourceModel::tcl) {
    options.set_default(&WidthSettings::frames, identifying_frames(settings.latents));
  } else if (settings.frames > 0) {
    throw InputError(
        fmt::format("--frames is {}, but --generate mvcl has no frames: its u is a second view.",
                    settings.frames),
        "Leave --frames out, or use --generate tcl.");
  }
}

// All but the head and the split, which depend on the data.
void resolve_recipe(OptionMap& options) {
  using S = WidthSettings;
  const auto generate = options.get(&S::generate);
  const bool segments = generate == engine::SourceModel::segments;
  if (options.has(&S::mixing_layers) && !segments) {
    throw InputError("--mixing-layers describes --generate segments, and this data is not that.",
                     "Leave it out, or use --generate segments.");
  }
  options.set_default(&S::recipe,
                      generate && !segments ? engine::Recipe::paper : engine::Recipe::tuned);
  const S usual = engine::with_recipe(options.get(&S::recipe));
  options.set_default(&S::precision, usual.precision);
  options.set_default(&S::depth, usual.depth);
  options.set_default(&S::learning_rate, usual.learning_rate);
  options.set_default(&S::start, usual.start);
  options.set_default(&S::schedule, usual.schedule);
  if (options.has(&S::width)) return;
  std::vector<Index> widths = {4, 8, 16, 32, 64, 128, 256, 512};
  if (usual.recipe == engine::Recipe::tuned) widths.insert(widths.begin(), 0);
  options.set(&S::width, widths);
}

void resolve_head(OptionMap& options, bool categorical) {
  const kernels::Head usual = engine::with_recipe(options.get(&WidthSettings::recipe)).head;
  options.set_default(&WidthSettings::head, categorical ? usual : kernels::Head::phi);
  if (categorical || options.list(&WidthSettings::head) == std::vector{kernels::Head::phi}) return;
  throw InputError("--head softmax tells categories apart, but u is continuous.",
                   "Use --head phi, or a categorical u.");
}

void resolve_samples(OptionMap& options) {
  const auto settings = options.as<WidthSettings>();
  options.set_default(&WidthSettings::samples, settings.samples);
  const Index needed =
      std::max(engine::kFewestRowsPerFrame * settings.frames, settings.latents + 1);
  const Index samples = std::ranges::min(options.list(&WidthSettings::samples));
  if (samples >= needed) return;
  const bool framed = settings.frames > 0;
  throw InputError(fmt::format("--samples {} is too few for {}{}.", samples,
                               framed ? fmt::format("{} frames and ", settings.frames) : "",
                               counted(settings.latents, "latent")),
                   fmt::format("Use at least {} samples, or fewer {}--latents.", needed,
                               framed ? "--frames or " : ""));
}

void resolve_probe_points(OptionMap& options) {
  constexpr Index kDefaultPoints = 500;
  constexpr Index kDefaultStencils = 2000;  // points × pairs, where there are many pairs
  const auto settings = options.as<WidthSettings>();
  const Index pairs = settings.latents * (settings.latents - 1) / 2;
  options.set_default(
      &WidthSettings::probe_points,
      pairs == 0 ? 0 : std::min(kDefaultPoints, divide_up(kDefaultStencils, pairs)));
  if (settings.probe_points == 0 || pairs > 0) return;
  throw InputError(
      fmt::format("--probe-points is {}, but a probe takes two components and --latents is 1.",
                  settings.probe_points),
      "Leave --probe-points out, or raise --latents.");
}

}  // namespace

engine::WidthData resolve_width(StudyDraft& draft) {
  OptionMap& options = draft.options;
  check_source(draft, option_of(&WidthSettings::generate), option_of(&WidthSettings::samples));
  resolve_recipe(options);
  engine::WidthData data;
  if (draft.data) {
    data.recorded = resolve_recorded(draft);
  } else {
    refuse_for_generated(
        options, {option_of(&WidthFileSettings::train_rows), option_of(&WidthSettings::split)},
        "divides",
        fmt::format("Leave it out: --samples sets the training rows, and {} fresh rows are scored.",
                    engine::kGeneratedTestRows));
    options.set_default(&WidthSettings::scale, engine::Scale::whiten);
    if (draft.generator != nullptr) {
      data.drawn = resolve_drawn(draft);
    } else {
      resolve_built_in(options);
    }
    resolve_samples(options);
  }
  resolve_probe_points(options);
  resolve_head(options, data.shape(options.as<WidthSettings>()).categorical);

  const auto settings = options.as<WidthSettings>();
  const Index needed = identifying_frames(settings.latents);
  if (const kernels::ContrastiveShape shape = data.shape(settings);
      shape.categorical && shape.aux < needed) {
    draft.warn(fmt::format("{} {} cannot identify {}: the theory takes at least {}.", shape.aux,
                           settings.frames > 0 ? "frames" : "values of u",
                           counted(settings.latents, "component"), needed));
  }
  if (settings.precision == kernels::Precision::tf32 ||
      settings.precision == kernels::Precision::bf16) {
    draft.note(
        fmt::format("--precision {} applies to widths above 16, on GPUs of compute capability 8.0 "
                    "or later. Elsewhere the arithmetic stays float32.",
                    choice_of(&WidthSettings::precision, settings.precision)));
  }
  return data;
}

void resolve_components(StudyDraft& draft, Index usual, const std::string& source,
                        const engine::Matrix& x, Index rank) {
  const Index latents = std::min(rank, usual > 0 ? usual : kUsualLatents);
  if (draft.options.set_default(&WidthSettings::latents, latents)) {
    draft.note(
        fmt::format("Looking for {}; --latents sets how many.", counted(latents, "component")));
  }
  check_latents(draft.options.get(&WidthSettings::latents), source, x.rows, x.columns, rank);
}

AuxType resolve_aux_type(OptionMap& options, const engine::Matrix& columns) {
  const bool whole =
      std::ranges::all_of(columns.values, [](double v) { return v == std::floor(v); });
  const AuxType type = options.get(&WidthFileSettings::aux_type)
                           .value_or(whole ? AuxType::categorical : AuxType::continuous);
  options.set(&WidthFileSettings::aux_type, type);
  return type;
}

engine::Auxiliary as_auxiliary(AuxType type, engine::Matrix columns) {
  if (type == AuxType::continuous) return {{}, std::move(columns)};
  const auto row = [&](Index i) {
    return std::vector(columns.row(i).begin(), columns.row(i).end());
  };
  return {engine::number_by_appearance(columns.rows, row), {}};
}

std::vector<engine::Recording> engine_recordings(const std::vector<Recording>& recordings) {
  std::vector<engine::Recording> all;
  all.reserve(recordings.size());
  for (const Recording& recording : recordings) all.push_back({recording.group, recording.rows});
  return all;
}

}  // namespace latentsweep::host
