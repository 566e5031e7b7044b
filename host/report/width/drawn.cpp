#include <fmt/format.h>

#include "host/report/presenter/user_generator.hpp"
#include "host/report/width/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::TrialId;
using engine::WidthSettings;

// It cannot follow `samples`, or a wider grid would reuse nothing.
constexpr Index kExampleRows = 10'000;
constexpr double kLeastMatch = 0.99;  // of unmixed rows with their sources

engine::Auxiliary drawn_auxiliary(const Draw& draw, TrialId trial, bool categorical) {
  const std::string place = UserGenerator::place("aux", trial, draw.x.rows);
  if (!categorical && draw.aux_has_text) {
    throw InputError(place + ": it holds text, but u is continuous.",
                     "Give numbers, or use --aux-type categorical.");
  }
  if (overall_scale(draw.aux) > 0)
    return as_auxiliary(categorical ? AuxType::categorical : AuxType::continuous, draw.aux);
  throw InputError(place + ": u never varies.",
                   "Give a u that changes between rows, or none to use frames.");
}

void use_drawn_frames(StudyDraft& draft, kernels::ContrastiveShape& shape) {
  if (draft.options.has(&WidthFileSettings::aux_type)) {
    throw InputError("--aux-type describes your own u, but the generator gives no aux.",
                     "Return aux beside the data, or leave --aux-type out.");
  }
  draft.options.set_default(&WidthSettings::frames, identifying_frames(shape.latents));
  shape.aux = draft.options.get(&WidthSettings::frames);
  draft.note(
      fmt::format("The generator gives no aux, so its rows are taken to be in time order, and cut "
                  "into {} frames; --frames sets how many.",
                  shape.aux));
}

void use_drawn_aux(StudyDraft& draft, const Draw& example, kernels::ContrastiveShape& shape) {
  if (draft.options.has(&WidthSettings::frames)) {
    throw InputError("Both --frames and the generator's aux say what u is.", "Give one of them.");
  }
  const bool assumed = !draft.options.has(&WidthFileSettings::aux_type);
  if (example.aux_has_text)
    draft.options.set_default(&WidthFileSettings::aux_type, AuxType::categorical);
  shape.categorical = resolve_aux_type(draft.options, example.aux) == AuxType::categorical;
  const engine::Auxiliary u = drawn_auxiliary(example, {}, shape.categorical);
  shape.aux = shape.categorical ? std::ranges::max(u.categories) + 1 : u.values.columns;
  if (shape.categorical && 2 * shape.aux > example.x.rows) {
    throw InputError(fmt::format("{}: u has {} different values, too many for categories.",
                                 UserGenerator::place("aux", {}, example.x.rows), shape.aux),
                     "Use --aux-type continuous, or a u with fewer values.");
  }
  if (!assumed) return;
  draft.note(fmt::format(
      "The generator's aux is taken as {}; --aux-type sets this.",
      shape.categorical ? fmt::format("categorical, with {} values", shape.aux) : "continuous"));
}

// Why v = unmix ∘ h⁻¹ does not exist; empty where it does.
std::string obstacle_to_probes(const engine::Matrix& unmixed, Index rank, Index latents) {
  if (unmixed.rows == 0) return "the generator has no unmixing function";
  if (rank != latents) {
    return fmt::format("h takes {} directions to {} and so has no inverse", rank,
                       counted(latents, "component"));
  }
  if (unmixed.columns == latents) return "";
  return fmt::format("the unmixing function gives {} for {}", counted(unmixed.columns, "source"),
                     counted(latents, "component"));
}

void resolve_drawn_probes(StudyDraft& draft, const UserGenerator& generator, Index rank) {
  const engine::Matrix& unmixed = generator.unmixed_example();
  const auto settings = draft.options.as<WidthSettings>();
  if (const std::string obstacle = obstacle_to_probes(unmixed, rank, settings.latents);
      !obstacle.empty()) {
    if (settings.probe_points > 0) {
      throw InputError(
          fmt::format("--probe-points is {}, but {}.", settings.probe_points, obstacle),
          "Leave it out, or give an unmixing function, with as many --latents as it has sources "
          "and the data has directions.");
    }
    draft.options.set_default(&WidthSettings::probe_points, 0);
    if (unmixed.rows > 0) draft.note(fmt::format("There are no probes: {}.", obstacle));
    return;
  }
  const engine::Matrix& sources = generator.example().sources;
  if (sources.columns != unmixed.columns) return;
  const double match = engine::matched_correlations(std::vector{unmixed, sources})(0, 1);
  if (match >= kLeastMatch) return;
  draft.warn(fmt::format(
                 "the unmixed rows have a correlation of only {:.2f} with the generator's sources.",
                 match),
             "Check that both functions make the same mixing from a seed.");
}

engine::FreshRows fresh_rows(const UserGenerator& generator, const kernels::ContrastiveShape& shape,
                             TrialId trial, Index rows) {
  Draw draw = generator.draw(trial, rows);
  engine::Auxiliary u;
  if (draw.aux.columns > 0) u = drawn_auxiliary(draw, trial, shape.categorical);
  for (Index i = 0; i < rows && draw.aux.columns == 0; ++i)
    u.categories.push_back(static_cast<std::int32_t>(i * shape.aux / rows));
  if (const Index count = shape.categorical ? std::ranges::max(u.categories) + 1 : 0;
      count > shape.aux) {
    throw InputError(
        fmt::format("{}: u has {} different values, but had {} with seed {} and {}.",
                    UserGenerator::place("aux", trial, rows), count, shape.aux,
                    UserGenerator::seed_of({}), counted(kExampleRows, "row")),
        "Give as many categories for every seed and size, or use --aux-type continuous.");
  }
  return {std::move(draw.x), std::move(u), std::move(draw.sources), std::move(draw.labels.classes)};
}

}  // namespace

engine::DrawnData resolve_drawn(StudyDraft& draft) {
  const auto generator =
      std::make_shared<const UserGenerator>(*draft.generator, kExampleRows, draft.options);
  const Draw& example = generator->example();
  draft.note(fmt::format(
      "Each trial draws --samples rows of {} from the generator, and {} more to be scored on.",
      counted(example.x.columns, "column"), engine::kGeneratedTestRows));
  const Index rank = engine::numerical_rank(example.x);
  const engine::Matrix& sources =
      example.sources.columns > 0 ? example.sources : generator->unmixed_example();
  resolve_components(draft, sources.columns, example.source, example.x, rank);

  kernels::ContrastiveShape shape{example.x.columns, draft.options.get(&WidthSettings::latents), 0,
                                  true};
  example.aux.columns == 0 ? use_drawn_frames(draft, shape) : use_drawn_aux(draft, example, shape);
  resolve_drawn_probes(draft, *generator, rank);
  return {shape,
          !example.labels.classes.empty(),
          example.sources.rows > 0,
          [=](TrialId trial, Index rows) { return fresh_rows(*generator, shape, trial, rows); },
          std::bind_front(&UserGenerator::unmix, generator),
          std::bind_front(&UserGenerator::unmix_anywhere, generator)};
}

}  // namespace latentsweep::host
