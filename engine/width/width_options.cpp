#include "engine/width/width_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/numerics/scaling.hpp"
#include "engine/width/theory.hpp"
#include "kernels/shared/names.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kGeneratedRows = 5000;
constexpr Index kGeneratedLatents = 2;
constexpr Index kSingleWidth = 64;

Index identifying_frames(Index latents) {
  return 2 * latents + 1;
}

void refuse_file_split(const Options& options) {
  for (const char* key : {"train_rows", "split"}) {
    if (!options.has(key)) continue;
    throw InputError(
        fmt::format("{} divides a file's rows, but the data is generated.", flag_name(key)),
        fmt::format("Leave it out: --samples sets the training rows, and {} fresh rows are scored.",
                    kGeneratedTestRows));
  }
}

void check_samples(const Options& options) {
  const bool framed = options.has("frames");
  const auto latents = options.get<Index>("latents");
  const Index frames = framed ? options.get<Index>("frames") : 0;
  const Index needed = std::max(kFewestRowsPerFrame * frames, latents + 1);
  for (const Index samples : options.list<Index>("samples")) {
    if (samples >= needed) continue;
    throw InputError(fmt::format("--samples {} is too few for {}{}.", samples,
                                 framed ? fmt::format("{} frames and ", frames) : "",
                                 count_of(latents, "latent")),
                     fmt::format("Use at least {} samples, or fewer {}--latents.", needed,
                                 framed ? "--frames or " : ""));
  }
}

void resolve_generated(Options& options) {
  refuse_file_split(options);
  for (const char* key : {"aux", "aux_file", "aux_type", "group", "sources"}) {
    if (!options.has(key)) continue;
    throw InputError(
        fmt::format("{} describes a file's rows, but the data is generated.", flag_name(key)),
        "Leave it out: generated data has its own u and sources.");
  }
  const bool framed = options.get<std::string>("generate") == "tcl";
  if (!framed && options.has("frames")) {
    throw InputError(fmt::format("--frames is {}, but --generate mvcl has no frames: its u is a "
                                 "second view.",
                                 options.get<Index>("frames")),
                     "Leave --frames out, or use --generate tcl.");
  }
  options.set_default("samples", kGeneratedRows);
  options.set_default("latents", kGeneratedLatents);
  options.set_default("scale", std::string("whiten"));
  const auto latents = options.get<Index>("latents");
  if (framed) options.set_default("frames", identifying_frames(latents));
  check_samples(options);
}

void check_one_auxiliary(const Options& options) {
  std::vector<std::string> given;
  for (const char* key : {"aux", "aux_file", "frames"}) {
    if (options.has(key)) given.push_back(flag_name(key));
  }
  if (given.size() > 1) {
    throw InputError(fmt::format("Both {} and {} say what u is.", given[0], given[1]),
                     "Give one of them.");
  }
  if (options.has("aux_type") && !options.has("aux") && !options.has("aux_file")) {
    throw InputError("--aux-type describes your own u, but none was given.",
                     "Add --aux COLUMNS or --aux-file FILE, or leave --aux-type out.");
  }
}

void check_restarts(const Options& options, const Dataset& data) {
  const Index restarts = std::ranges::max(options.list<Index>("restarts"));
  if (restarts == 1 || data.split == "none") return;
  throw InputError(fmt::format("--restarts {} chooses by held-out loss, but the rows that the {} "
                               "split holds out have no u that was trained on, and so no loss.",
                               restarts, data.split),
                   "Use --split blocked, or leave --restarts out.");
}

// Without the network's own sizes.
kernels::ContrastiveShape data_shape(const WidthInput& input, const Options& settings) {
  const auto latents = settings.get<Index>("latents");
  if (const auto& data = input.data) {
    return {data->table.x.columns, latents, data->aux_size, data->u.categorical()};
  }
  if (const auto& drawn = input.drawn) {
    return {drawn->generator->example().x.columns, latents, drawn->aux_size, drawn->categorical};
  }
  const bool framed = settings.has("frames");
  return {latents, latents, framed ? settings.get<Index>("frames") : latents, framed};
}

void warn_of_few_values(WidthInput& input) {
  const bool framed = input.options.has("frames");
  const kernels::ContrastiveShape shape = data_shape(input, input.options);
  const Index values = shape.aux;
  const Index latents = shape.latents;
  if (!shape.categorical || values >= identifying_frames(latents)) return;
  input.remarks.push_back(
      fmt::format("Warning: {} {} cannot identify {}: the theory takes at least {}.", values,
                  framed ? "frames" : "values of u", count_of(latents, "component"),
                  identifying_frames(latents)));
}

void remark_on_precision(WidthInput& input) {
  const auto name = input.options.get<std::string>("precision");
  if (kernels::precision_named(name) == kernels::Precision::fp32) return;
  input.remarks.push_back(fmt::format(
      "--precision {} applies to widths above 64, on GPUs of compute capability 8.0 or later. On "
      "older cards, on the CPU and in the fused kernels of narrower networks, the arithmetic stays "
      "float32.",
      name));
}

std::optional<OptionValue> single_width(const Options& /*given*/) {
  return kSingleWidth;
}

// A single model is compared with no other, so it holds out rows only where asked to score them.
std::optional<OptionValue> single_split(const Options& given) {
  const bool holds_out =
      given.has("label") || given.has("labels") || given.has("sources") || given.has("train_rows");
  if (holds_out || !given.has("data")) return std::nullopt;
  return std::string("none");
}

}  // namespace

std::vector<OptionSpec> width_options() {
  using enum OptionType;
  std::vector<OptionSpec> options = {
      {.key = "generate",
       .placeholder = "KIND",
       .help = "Generate the data, with known sources, instead of reading a file",
       .choices = {"tcl", "mvcl"}},
      {.key = "widths",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Units in each hidden layer",
       .fallback = "4,8,16,32,64,128,256,512",
       .minimum = 1,
       .maximum = 16384,
       .column = "width",
       .single_default = single_width},
      {.key = "samples",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Training rows of generated data; by default 5000",
       .minimum = 4,
       .maximum = 1e9},
      {.key = "latents",
       .type = integer,
       .placeholder = "N",
       .help = "Components to learn; by default 2 for generated data, and up to 5 for a file",
       .minimum = 1,
       .maximum = 1024},
      {.key = "depth",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Hidden layers in each network",
       .fallback = "3",
       .minimum = 1,
       .maximum = 64},
      {.key = "activation",
       .list = true,
       .placeholder = "LIST",
       .help = "The hidden units' function; only tanh is smooth",
       .fallback = "relu",
       .choices = {kernels::kActivationNames.begin(), kernels::kActivationNames.end()}},
      {.key = "steps",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Training steps",
       .fallback = "3000",
       .minimum = 1,
       .maximum = 1e9},
      {.key = "batch",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Rows drawn, with replacement, for each step",
       .fallback = "256",
       .minimum = 1,
       .maximum = 1e6},
      {.key = "learning_rate",
       .type = real,
       .list = true,
       .placeholder = "LIST",
       .help = "Adam's learning rate",
       .fallback = "0.0005",
       .minimum = 1e-12},
      {.key = "negatives",
       .list = true,
       .placeholder = "LIST",
       .help = "Whether a row's shuffled u is drawn at every step, or once",
       .fallback = "fresh",
       .choices = {"fresh", "fixed"}},
      {.key = "restarts",
       .type = integer,
       .list = true,
       .placeholder = "LIST",
       .help = "Starts to train in each trial, of which the best by held-out loss is kept",
       .fallback = "1",
       .minimum = 1,
       .maximum = 1000},
      {.key = "precision",
       .placeholder = "KIND",
       .help = "How a GPU's tensor cores may round the products of wide networks",
       .fallback = "fp32",
       .choices = {kernels::kPrecisionNames.begin(), kernels::kPrecisionNames.end()}},
      {.key = "frames",
       .type = integer,
       .placeholder = "N",
       .help = "Time frames to tell apart in each recording; by default 2 x latents + 1 for "
               "generated data, and one for every 250 rows of a file (5 to 100)",
       .minimum = 2,
       .maximum = 1e5},
      {.key = "aux",
       .list = true,
       .placeholder = "COLUMNS",
       .help = "Columns that hold the auxiliary variable u, in place of time frames",
       .role = OptionRole::columns},
      {.key = "aux_file",
       .placeholder = "FILE",
       .help = "A file that holds u, with a row for each of the data's",
       .role = OptionRole::file},
      {.key = "aux_type",
       .placeholder = "KIND",
       .help = "What u is; by default categorical where it holds only text or integers",
       .choices = {"categorical", "continuous"}},
      {.key = "group",
       .placeholder = "COLUMN",
       .help = "The column that says which recording a row is from",
       .role = OptionRole::columns},
      {.key = "sources",
       .placeholder = "FILE",
       .help = "A file of the true sources, with a row for each of the data's; gives mi and mcc",
       .role = OptionRole::file},
      {.key = "train_rows",
       .type = integer,
       .placeholder = "N",
       .help = "Rows of each recording to train on; by default about four fifths",
       .minimum = 4,
       .maximum = 1e9},
      {.key = "split",
       .placeholder = "KIND",
       .help = "Which rows of the file are held out; by default blocked, the end of each frame",
       .choices = {"blocked", "random", "ordered", "group", "none"},
       .single_default = single_split},
      {.key = "scale",
       .placeholder = "KIND",
       .help = "Scaling, fitted on the training rows; by default robust for a file, and whiten for "
               "generated data",
       .choices = scaling_names()},
  };
  for (const auto& more : {probe_options(), theory_options()}) {
    options.insert(options.end(), more.begin(), more.end());
  }
  return options;
}

bool WidthInput::labelled() const {
  if (drawn) return !drawn->generator->example().labels.classes.empty();
  return data && !data->table.labels.classes.empty();
}

bool WidthInput::knows_sources() const {
  if (drawn) return drawn->generator->example().sources.rows > 0;
  return !data || data->sources.rows > 0;
}

bool WidthInput::restarted() const {
  return std::ranges::max(options.list<Index>("restarts")) > 1;
}

TrainingSetup WidthInput::setup(const Options& settings) const {
  kernels::ContrastiveShape shape = data_shape(*this, settings);
  shape.width = settings.get<Index>("widths");
  shape.depth = settings.get<Index>("depth");
  shape.activation = kernels::activation_named(settings.get<std::string>("activation"));
  return {shape,
          {settings.get<Index>("batch"), settings.get<double>("learning_rate"),
           kernels::precision_named(settings.get<std::string>("precision"))},
          settings.get<Index>("steps"),
          settings.get<Index>("restarts"),
          knows_sources() || labelled()};
}

TrialData WidthInput::trial_data(const Options& settings, TrialId trial) const {
  if (drawn) return drawn->trial_data(settings, trial);
  return data ? recorded_data(*data, settings, trial) : generated_data(settings, trial);
}

Index width_input_bytes(const Options& options, const Table* data) {
  // Finding the rank works on copies of the rows, and on square matrices of the shorter side.
  if (data != nullptr) {
    const Index columns = std::ssize(data->columns);
    const Index side = std::min(data->rows, columns);
    return 8 * (4 * data->rows * columns + 5 * side * side + 12 * data->rows);
  }
  if (!options.has("generate") || options.get<std::string>("generate") != "tcl") return 0;
  // The design, and the search for sigma*. Each trial draws its own rows.
  const Index latents = options.has("latents") ? options.get<Index>("latents") : kGeneratedLatents;
  const Index frames =
      options.has("frames") ? options.get<Index>("frames") : identifying_frames(latents);
  return 8 * (2 * frames * latents + 20 * latents * latents);
}

WidthInput resolve_width_input(Options options, std::optional<Table> data) {
  check_source(options, data, "tcl");
  WidthInput input{std::move(options), {}, true, {}, {}};
  if (data) {
    check_one_auxiliary(input.options);
    const Dataset& dataset =
        input.data.emplace(resolve_dataset(input.options, std::move(*data), input.remarks));
    input.has_test_loss = has_held_out_loss(dataset);
    if (!input.has_test_loss) check_restarts(input.options, dataset);
  } else {
    resolve_generated(input.options);
  }
  warn_of_few_values(input);
  remark_on_precision(input);
  input.probes =
      ProbePlan::resolve(input.options, input.options.get<Index>("latents"), !input.data);
  return input;
}

WidthInput resolve_drawn_width_input(Options options,
                                     std::shared_ptr<const UserGenerator> generator) {
  WidthInput input{std::move(options), {}, true, {}, {}};
  refuse_file_split(input.options);
  input.options.set_default("samples", kGeneratedRows);
  input.options.set_default("scale", std::string("whiten"));
  input.drawn = resolve_drawn_data(input.options, std::move(generator), input.remarks);
  check_samples(input.options);
  warn_of_few_values(input);
  remark_on_precision(input);
  input.probes = ProbePlan::resolve(input.options, input.options.get<Index>("latents"), true);
  return input;
}

}  // namespace latentsweep::engine
