#include "engine/width/drawn_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/numerics/metrics.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLeastMatch = 0.99;  // of unmixed rows with their sources

std::string aux_place(TrialId trial, const Draw& draw) {
  return UserGenerator::place("aux", UserGenerator::seed_of(trial), draw.x.rows);
}

// Distinct rows, numbered in order of first appearance.
std::vector<std::int32_t> joint_categories(const Matrix& aux) {
  std::map<std::vector<double>, std::int32_t> numbers;
  std::vector<std::int32_t> categories(aux.rows);
  for (Index i = 0; i < aux.rows; ++i) {
    kernels::stop_if_cancelled_every(4096, i);
    categories[i] = numbers.try_emplace({aux.row(i).begin(), aux.row(i).end()}, std::ssize(numbers))
                        .first->second;
  }
  return categories;
}

void check_aux(const Draw& draw, bool categorical, const std::string& place) {
  if (!categorical && draw.aux_has_text) {
    throw InputError(place + ": it holds text, but u is continuous.",
                     "Give numbers, or use --aux-type categorical.");
  }
  if (overall_scale(draw.aux) > 0) return;
  throw InputError(place + ": u never varies.",
                   "Give a u that changes between rows, or none to use frames.");
}

void resolve_latents(Options& options, const UserGenerator& generator, Index rank,
                     std::vector<std::string>& remarks) {
  const Draw& example = generator.example();
  const Index sources =
      example.sources.columns > 0 ? example.sources.columns : generator.unmixed_example().columns;
  choose_latents(options, rank, sources, remarks);
  check_latents(options.get<Index>("latents"), example.source, example.x, rank);
}

void resolve_frames(Options& options, DrawnData& data, std::vector<std::string>& remarks) {
  if (options.has("aux_type")) {
    throw InputError("--aux-type describes your own u, but the generator gives no aux.",
                     "Return aux beside the data, or leave --aux-type out.");
  }
  options.set_default("frames", 2 * options.get<Index>("latents") + 1);
  data.aux_size = options.get<Index>("frames");
  remarks.push_back(fmt::format(
      "The generator gives no aux, so its rows are taken to be in time order, and cut into {} "
      "frames; --frames sets how many.",
      data.aux_size));
}

void resolve_aux(Options& options, DrawnData& data, std::vector<std::string>& remarks) {
  const Draw& example = data.generator->example();
  if (options.has("frames")) {
    throw InputError("Both --frames and the generator's aux say what u is.", "Give one of them.");
  }
  const bool assumed = !options.has("aux_type");
  const bool whole =
      std::ranges::all_of(example.aux.values, [](double v) { return v == std::floor(v); });
  options.set_default("aux_type",
                      std::string(whole || example.aux_has_text ? "categorical" : "continuous"));
  data.categorical = options.get<std::string>("aux_type") == "categorical";
  const std::string place = aux_place({}, example);
  check_aux(example, data.categorical, place);
  data.aux_size =
      data.categorical ? std::ranges::max(joint_categories(example.aux)) + 1 : example.aux.columns;
  if (data.categorical && 2 * data.aux_size > example.x.rows) {
    throw InputError(fmt::format("{}: u has {} different values, too many for categories.", place,
                                 data.aux_size),
                     "Use --aux-type continuous, or a u with fewer values.");
  }
  if (!assumed) return;
  remarks.push_back(fmt::format(
      "The generator's aux is taken as {}; --aux-type sets this.",
      data.categorical ? fmt::format("categorical, with {} values", data.aux_size) : "continuous"));
}

// Why v = unmix ∘ h⁻¹ does not exist; empty where it does.
std::string obstacle_to_probes(const Matrix& unmixed, Index rank, Index latents) {
  if (unmixed.rows == 0) return "the generator has no unmixing function";
  if (rank != latents) {
    return fmt::format("h takes {} directions to {} and so has no inverse", rank,
                       count_of(latents, "component"));
  }
  if (unmixed.columns == latents) return "";
  return fmt::format("the unmixing function gives {} for {}", count_of(unmixed.columns, "source"),
                     count_of(latents, "component"));
}

void resolve_probing(Options& options, DrawnData& data, Index rank,
                     std::vector<std::string>& remarks) {
  const Matrix& unmixed = data.generator->unmixed_example();
  const std::string obstacle = obstacle_to_probes(unmixed, rank, options.get<Index>("latents"));
  data.probed = obstacle.empty();
  if (!data.probed) {
    options.set_default("probe_points", Index{0});
    if (const auto points = options.get<Index>("probe_points"); points > 0) {
      throw InputError(fmt::format("--probe-points is {}, but {}.", points, obstacle),
                       "Leave it out, or give an unmixing function, with as many --latents as it "
                       "has sources and the data has directions.");
    }
    if (unmixed.rows > 0) remarks.push_back(fmt::format("There are no probes: {}.", obstacle));
    return;
  }
  const Matrix& sources = data.generator->example().sources;
  if (sources.columns != unmixed.columns) return;
  const double match = matched_correlations(std::vector{unmixed, sources})(0, 1);
  if (match >= kLeastMatch) return;
  remarks.push_back(fmt::format(
      "Warning: the unmixed rows have a correlation of only {:.2f} with the generator's sources. "
      "Check that both functions make the same mixing from a seed.",
      match));
}

Auxiliary auxiliary_of(const DrawnData& data, TrialId trial, Draw& draw) {
  Auxiliary u;
  if (draw.aux.columns == 0) {
    for (Index i = 0; i < draw.x.rows; ++i) {
      u.categories.push_back(static_cast<std::int32_t>(i * data.aux_size / draw.x.rows));
    }
    return u;
  }
  check_aux(draw, data.categorical, aux_place(trial, draw));
  if (!data.categorical) return {{}, std::move(draw.aux)};
  u.categories = joint_categories(draw.aux);
  if (const Index count = std::ranges::max(u.categories) + 1; count > data.aux_size) {
    throw InputError(
        fmt::format("{}: u has {} different values, but had {} with seed {} and {}.",
                    aux_place(trial, draw), count, data.aux_size, UserGenerator::seed_of({}),
                    count_of(data.generator->example().x.rows, "row")),
        "Give as many categories for every seed and size, or use --aux-type "
        "continuous.");
  }
  return u;
}

// The training rows and the rest. They are chosen at random, since a generator may give its rows in
// any order, and each category of u has its share in both.
std::pair<std::vector<Index>, std::vector<Index>> split_rows(const Auxiliary& u, Index categories,
                                                             Index rows, Index training_rows,
                                                             TrialId trial) {
  std::vector<std::vector<Index>> strata(u.categorical() ? categories : 1);
  for (const Index row : RandomStream(trial, Purpose::split).permutation(rows)) {
    strata[u.categorical() ? u.categories[row] : 0].push_back(row);
  }
  std::vector<Index> training;
  std::vector<Index> held_out;
  Index dealt = 0;
  for (const std::vector<Index>& stratum : strata) {
    for (const Index row : stratum) {
      const bool trains = ++dealt * training_rows / rows > std::ssize(training);
      (trains ? training : held_out).push_back(row);
    }
  }
  return {std::move(training), std::move(held_out)};
}

FreshRows rows_of(const Draw& draw, const Auxiliary& u, std::span<const Index> rows) {
  FreshRows part{select_rows(draw.x, rows), {}, {}, {}};
  if (!u.categorical()) part.u.values = select_rows(u.values, rows);
  if (draw.sources.rows > 0) part.sources = select_rows(draw.sources, rows);
  for (const Index row : rows) {
    if (u.categorical()) part.u.categories.push_back(u.categories[row]);
    if (!draw.labels.classes.empty()) part.classes.push_back(draw.labels.classes[row]);
  }
  return part;
}

}  // namespace

Draw DrawnData::draw(const Options& settings, TrialId trial) const {
  return generator->draw(trial, settings.get<Index>("samples") + kGeneratedTestRows);
}

TrialData DrawnData::trial_data(const Options& settings, TrialId trial) const {
  Draw all = draw(settings, trial);
  const Auxiliary u = auxiliary_of(*this, trial, all);
  const auto [training, held_out] =
      split_rows(u, aux_size, all.x.rows, settings.get<Index>("samples"), trial);
  TrialData data =
      fresh_data(rows_of(all, u, training), rows_of(all, u, held_out), settings, trial);
  if (probed) data.unscaled_held_out = select_rows(all.x, held_out);
  return data;
}

DrawnData resolve_drawn_data(Options& options, std::shared_ptr<const UserGenerator> generator,
                             std::vector<std::string>& remarks) {
  DrawnData data{std::move(generator)};
  const Draw& example = data.generator->example();
  remarks.push_back(fmt::format(
      "Each trial draws --samples rows of {} from the generator, and {} more to be scored on.",
      count_of(example.x.columns, "column"), kGeneratedTestRows));
  const Index rank = numerical_rank(example.x);
  resolve_latents(options, *data.generator, rank, remarks);
  if (example.aux.columns == 0) {
    resolve_frames(options, data, remarks);
  } else {
    resolve_aux(options, data, remarks);
  }
  resolve_probing(options, data, rank, remarks);
  return data;
}

}  // namespace latentsweep::engine
