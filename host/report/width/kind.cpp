#include "host/report/width/kind.hpp"

#include <fmt/format.h>

#include <numeric>

#include "engine/numerics/vectors.hpp"
#include "engine/width/kept_model.hpp"
#include "engine/width/rounds.hpp"
#include "host/options/table.hpp"
#include "host/report/rows.hpp"
#include "host/report/width/findings.hpp"
#include "host/report/width/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::WidthSettings;

OpenStudy open_width(StudyDraft& draft) {
  std::vector<std::string> row_names =
      draft.data ? draft.data->row_names : std::vector<std::string>();
  engine::WidthData data = resolve_width(draft);
  OptionMap options = draft.options;
  if (data.recorded) {
    // The folds of a group split may differ in size, and then this is their mean.
    const std::vector<Index> rows = rows_by_fold(*data.recorded, &engine::Split::training);
    options.set(&WidthSettings::samples,
                std::accumulate(rows.begin(), rows.end(), Index{0}) / std::ssize(rows));
  }
  const auto common = options.as<StudySettings>();
  std::vector<Index> widths = options.list(&WidthSettings::width);
  const Index widest = std::ranges::max(widths);
  if (common.adaptive) {
    std::ranges::sort(widths);
    for (const Index wider : {2 * widest, 4 * widest}) {
      if (wider > 0 && wider <= option_of(&WidthSettings::width).maximum) widths.push_back(wider);
    }
    options.set(&WidthSettings::width, widths);
  }
  const Grid grid(options_of<WidthSettings>(), options);
  const auto study =
      std::make_shared<engine::WidthStudy>(grid.settings<WidthSettings>(), std::move(data));
  const auto next_round = [=](engine::Results results, const kernels::Backend& /*backend*/) {
    return next_widths(*study, results, widest, common.trials);
  };
  return {study,
          grid,
          [=](engine::Results results, const kernels::Backend& backend) {
            return width_findings(
                {*study, grid, results, study->answer(results, backend), backend,
                 common.adaptive ? std::optional(widest) : std::nullopt,
                 common.adaptive && next_round(results, backend) != engine::round_of(results)},
                row_names);
          },
          {},
          next_round};
}

Index width_opening_bytes(const OptionMap& options, const Data* data) {
  // Finding the rank works on copies of the rows, and on square matrices of the shorter side.
  if (data != nullptr) {
    const Index columns = std::ssize(data->columns);
    const Index side = std::min(data->rows, columns);
    return 8 * (4 * data->rows * columns + 5 * side * side + 12 * data->rows);
  }
  const auto settings = options.as<WidthSettings>();
  if (settings.generate != engine::SourceModel::tcl) return 0;
  // The design, and the search for sigma*. Each trial draws its own rows.
  const Index latents = std::max(settings.latents, kGeneratedLatents);
  return 8 * (2 * std::max(settings.frames, identifying_frames(latents)) * latents +
              20 * latents * latents);
}

// A single model is compared with no other, so it holds out rows only where asked to score them.
void set_single_width(OptionMap& options) {
  options.set_default(&WidthSettings::width, WidthSettings().width);
  const bool holds_out = options.has(&ReadSettings::label) || options.has(&ReadSettings::labels) ||
                         options.has(&WidthFileSettings::sources) ||
                         options.has(&WidthFileSettings::train_rows);
  if (!holds_out && options.has(&ReadSettings::data))
    options.set_default(&WidthSettings::split, engine::SplitMethod::none);
}

Table encode_rows(const OptionMap& options, const engine::Arrays& kept, Data data,
                  const kernels::Backend& backend) {
  const engine::Encoder h = engine::kept_encoder(kept);
  const engine::Matrix features = take_features(data, engine::kept_feature_count(kept));
  const std::vector<Recording> recordings = find_recordings(data);
  try {
    Table table;
    add_columns(table, "latent",
                h.apply(scaled_new_rows(kept, options.get(&WidthSettings::scale), features,
                                        engine_recordings(recordings)),
                        backend));
    return table;
  } catch (const engine::RecordingTooShort& fault) {
    const Recording& recording = recordings.at(fault.recording);
    throw InputError(
        fmt::format("{} is a new recording, which is scaled on its own, but it has only {} for {}.",
                    recording.description, counted(std::ssize(recording.rows), "row"),
                    counted(fault.columns, "column")),
        "Give the whole recording, or rows of a --group that was in the study.");
  }
}

std::string sign_of(const engine::Diverged& fault) {
  using enum engine::Diverged::Sign;
  if (fault.sign == not_finite)
    return fmt::format("the loss or a weight was not finite by step {}", fault.step);
  if (fault.sign == outputs_not_finite) return "the network's outputs are not finite";
  return fmt::format("the final loss is {:.3g}, where guessing gives {:.3f}", fault.loss,
                     engine::kChanceLoss);
}

std::string explain_width(const std::any& fault) {
  if (const auto* diverged = std::any_cast<engine::Diverged>(&fault)) {
    return fmt::format(
        "Training diverged: {}. Use a --learning-rate below {:g}, or --scale robust.",
        sign_of(*diverged), diverged->learning_rate);
  }
  if (const auto* idle = std::any_cast<engine::LearntNothing>(&fault)) {
    return fmt::format(
        "Nothing was learnt: the training loss is {:.3f}, and guessing gives {:.3f}. Try more "
        "--steps, a wider network or another u.",
        idle->loss, engine::kChanceLoss);
  }
  if (const auto* probes = std::any_cast<engine::FewProbesConverged>(&fault)) {
    return fmt::format(
        "h cannot be inverted: only {:.0f}% of the probes at step {} converged, so their scores "
        "are empty.",
        100 * probes->share, probes->step);
  }
  return fmt::format(
      "h cannot be inverted: the {} rows do not vary in as many directions as it has components.",
      std::any_cast<engine::RankTooLow>(fault).between_trials ? "compared" : "held-out");
}

}  // namespace

StudyKind width_kind() {
  OptionTable options = options_of<WidthSettings>();
  engine::extend(options, options_of<WidthFileSettings>());
  return {
      .name = "width",
      .description = "Sweep the network width of contrastive nonlinear ICA",
      .options = options,
      .open = open_width,
      .explain = explain_width,
      .examples = {"--generate segments --widths 0,16,64 --out segments",
                   "--generate tcl --widths 4,16,64 --samples 5000,10000 --out tcl",
                   "eeg.csv --label class --frames 60 --latents 5 --widths 8,32 --out eeg",
                   "monday.csv tuesday.csv --aux stimulus --widths 8,32 --restarts 3 --out days"},
      .migrations = {{.key = "recipe", .earlier = "paper", .last_format = 1, .added = true},
                     {.key = "precision", .earlier = "fp32", .last_format = 1},
                     {.key = "head", .earlier = "phi", .added = true},
                     {.key = "start", .earlier = "random", .added = true},
                     {.key = "schedule", .earlier = "constant", .added = true}},
      .several_files = true,
      .learns_from_order = true,
      .opening_bytes = width_opening_bytes,
      .set_single_defaults = set_single_width,
      .transform = encode_rows};
}

}  // namespace latentsweep::host
