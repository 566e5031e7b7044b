#include "engine/noise/noise_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/noise/bound.hpp"
#include "engine/noise/budget.hpp"
#include "engine/noise/cluster_scores.hpp"
#include "engine/noise/clusters.hpp"
#include "engine/noise/missing_cells.hpp"
#include "engine/noise/noise_kind.hpp"
#include "engine/noise/noise_study.hpp"
#include "engine/noise/start.hpp"
#include "engine/numerics/scaling.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kGeneratedRows = 300;
constexpr Index kLatents = 10;
constexpr Index kInducing = 50;
constexpr double kDefaultLevels[] = {0, 0.1, 0.25, 0.35, 0.5, 0.75, 1};  // of the data's scale

// Goes through decimal text, so that the result prints with two digits too.
double two_digits(double value) {
  const std::string text = fmt::format("{:.1e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void resolve_sigmas(NoiseInput& input) {
  std::vector<OptionValue> sigmas;
  if (input.options.has("sigmas")) {
    sigmas = input.options.values("sigmas");
  } else {
    for (const double level : kDefaultLevels) sigmas.emplace_back(two_digits(level * input.scale));
    input.remarks.push_back(fmt::format(
        "The noise levels run from 0 to the data's scale, {:.3g}; --sigmas sets others.",
        input.scale));
  }
  if (!input.labelled() && std::ranges::count(sigmas, OptionValue(0.0)) == 0) {
    sigmas.emplace(sigmas.begin(), 0.0);
    input.remarks.emplace_back(
        "The level 0 joins --sigmas: without labels, fits are compared with a noise-free one.");
  }
  input.options.set("sigmas", std::move(sigmas));
  add_calibration_levels(input.options, input.scale);
}

void resolve_latents(NoiseInput& input, const Matrix& complete) {
  const bool given = input.options.has("latents");
  Index most = given ? 1 : kLatents;
  if (given) {
    for (const Index latents : input.options.list<Index>("latents")) most = std::max(most, latents);
  }
  const Index rank = principal_scores(complete, most).columns;
  check_latents(given ? most : rank, input.data.table.source, complete, rank);
  if (given) return;
  input.options.set("latents", {rank});
  if (rank < kLatents) {
    input.remarks.push_back(fmt::format("Using {}, the data's rank, instead of {}.",
                                        count_of(rank, "latent dimension"), kLatents));
  }
}

void resolve_inducing(NoiseInput& input, Index distinct) {
  if (!input.options.has("inducing")) {
    const Index inducing = std::min(kInducing, distinct / 2);
    input.options.set("inducing", {inducing});
    if (inducing < kInducing) {
      input.remarks.push_back(fmt::format("Using {}, half of the {} distinct rows, instead of {}.",
                                          count_of(inducing, "inducing point"), distinct,
                                          kInducing));
    }
  }
  for (const Index inducing : input.options.list<Index>("inducing")) {
    if (inducing <= distinct) continue;
    throw InputError(fmt::format("--inducing is {}, but {} has only {} distinct rows.", inducing,
                                 input.data.table.source, distinct),
                     fmt::format("Use --inducing {} or fewer, or leave it out.", distinct));
  }
}

void resolve_against_data(NoiseInput& input) {
  const CheckedTable& table = input.data.table;
  input.cells = observed_cells(table.x);
  const Matrix complete = with_observed_moments(table.x);
  input.scale = overall_scale(complete);
  resolve_latents(input, complete);
  resolve_inducing(input, input.data.distinct_rows);
  resolve_sigmas(input);
  resolve_cluster_options(input.options, table, input.remarks);
  Options largest = input.options;
  largest.set("latents", {std::ranges::max(input.options.list<Index>("latents"))});
  check_subset_plan(subset_plan(largest, 0), table.x, table.source);
}

std::optional<OptionValue> no_noise(const Options& /*given*/) {
  return 0.0;
}

}  // namespace

std::vector<OptionSpec> noise_options() {
  using enum OptionType;
  std::vector<std::string> scalings = scaling_names();
  scalings.insert(scalings.begin(), "auto");
  std::vector<OptionSpec> options = {
      {.key = "generate",
       .placeholder = "KIND",
       .help = "Generate the data, with known classes, instead of reading a file",
       .choices = {"clusters"}},
      {.key = "samples",
       .type = integer,
       .placeholder = "N",
       .help = "Rows of generated data; by default 300",
       .minimum = 12,
       .maximum = 1e7},
      {.key = "noise",
       .list = true,
       .placeholder = "LIST",
       .help = "Kinds of added noise",
       .fallback = "gaussian",
       .choices = NoiseKind::names()},
      {.key = "sigmas",
       .type = real,
       .list = true,
       .placeholder = "LIST",
       .help = "Levels of the added noise (a Gaussian's standard deviation, or the others' scale "
               "parameter), in the data's units after --scale; by default seven levels from 0 to "
               "the data's scale",
       .minimum = 0,
       .maximum = 1e100,
       .column = "sigma",
       .single_default = no_noise},
      {.key = "latents",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Latent dimensions; by default 10, or the data's rank if that is lower",
       .minimum = 1,
       .maximum = 256},
      {.key = "inducing",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Inducing points; by default 50, or half the distinct rows if that is fewer",
       .minimum = 1,
       .maximum = 4096},
      {.key = "iterations",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "The most L-BFGS iterations for a fit",
       .fallback = "400",
       .minimum = 1,
       .maximum = 1e7,
       .column = "iteration_limit"},
      {.key = "normalize",
       .placeholder = "KIND",
       .help = "For counts: log(1 + x), or that after scaling each row to a total of 10,000",
       .choices = {"log1p", "library-log"}},
      {.key = "top_variable",
       .type = integer,
       .placeholder = "N",
       .help = "Keep the N columns with the largest variance after --normalize",
       .minimum = 1,
       .maximum = 1e9},
      {.key = "scale",
       .placeholder = "KIND",
       .help = "Scaling, applied before the noise is added; by default auto, which standardises "
               "columns whose units differ, and otherwise centres",
       .choices = scalings},
      budget_option(),
  };
  for (const auto& more : {cluster_options(), bound_options()}) {
    options.insert(options.end(), more.begin(), more.end());
  }
  options.push_back(subset_simulations_option());
  return options;
}

Index noise_input_bytes(const Options& options, const Table* data) {
  const auto largest = [&](const char* key, Index otherwise) {
    return options.has(key) ? std::ranges::max(options.list<Index>(key)) : otherwise;
  };
  const Index rows = data != nullptr ? data->rows : largest("samples", kGeneratedRows);
  const Index columns = data != nullptr ? std::ssize(data->columns) : kClusterColumns;
  const Index used = std::min(columns, largest("top_variable", columns));
  const auto scale = options.has("scale") ? options.get<std::string>("scale") : "auto";
  const Index side = std::min(rows, used);
  const Index whitening =
      scale == "whiten" || scale == "robust" ? 4 * rows * used + 5 * side * side : 0;
  const Index resolving = rows * (2 * columns + used + 8) + whitening;
  const Index trial = rows * (5 * used + 2 * std::min(rows, largest("inducing", kInducing)));
  return 8 * std::max(resolving, trial);
}

Index noise_example_rows(const Options& options) {
  return options.has("samples") ? options.get<Index>("samples") : kGeneratedRows;
}

NoiseInput resolve_noise_input(Options options, std::optional<Table> data) {
  check_source(options, data, "clusters");
  NoiseInput input;
  input.options = std::move(options);
  if (data) {
    input.row_names = data->row_names;
    input.data = preprocess(std::move(*data), input.options, input.remarks);
  } else {
    input.options.set_default("samples", kGeneratedRows);
    resolve_scale({}, {}, input.options, input.remarks);
    input.data = preprocess_generated(generate_clusters(input.options.get<Index>("samples"), {}),
                                      input.options);
  }
  resolve_against_data(input);
  return input;
}

NoiseInput resolve_drawn_noise_input(Options options,
                                     std::shared_ptr<const UserGenerator> generator) {
  const Draw& example = generator->example();
  if (example.labels.classes.empty()) {
    throw InputError(
        "The generator gives no labels, and fits of different rows cannot be compared without "
        "them.",
        "Return each row's class beside the data, or study one table as data.");
  }
  NoiseInput input;
  input.options = std::move(options);
  input.options.set_default("samples", kGeneratedRows);
  input.remarks.push_back(fmt::format("Each trial draws {} of {} from the generator.",
                                      count_of(example.x.rows, "row"),
                                      count_of(example.x.columns, "column")));
  resolve_scale(column_variances(example.x), example.columns, input.options, input.remarks);
  input.data = preprocess_drawn(example, input.options);
  input.generator = std::move(generator);
  resolve_against_data(input);
  return input;
}

SubsetPlan subset_plan(const Options& settings, std::uint64_t seed) {
  return {settings.get<Index>("subset_simulations"), settings.get<Index>("latents"),
          settings.get<Index>("inducing"), settings.get<Index>("iterations"), seed};
}

}  // namespace latentsweep::engine
