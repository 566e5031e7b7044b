#include "host/sweep/transform.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/input/screening/screening.hpp"
#include "host/options/reading.hpp"
#include "host/options/table.hpp"
#include "host/sweep/prepare.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

// What the sweep was told of its own file's form may not suit the new one.
std::string inherited_sentence(const engine::Options& trained, const engine::Options& reading) {
  std::vector<std::string> flags;
  for (const char* key : {"encoding", "delimiter", "decimal", "header", "sheet"}) {
    if (!trained.has(key) || reading.has(key)) continue;
    flags.push_back(flag_name(key) + ' ' + shell_word(trained.get<std::string>(key)));
  }
  if (trained.has("skip") && trained.get<Index>("skip") > 0 && !reading.has("skip")) {
    flags.push_back(fmt::format("--skip {}", trained.get<Index>("skip")));
  }
  if (flags.empty()) return "";
  return fmt::format("A file is read with the sweep's {}, unless you give another.", listed(flags));
}

}  // namespace

engine::CellTable transform(const FittedModel& model, const std::vector<engine::StudyKind>& kinds,
                            const engine::Options& reading, const NewRowsReader& read,
                            const Remarks& remarks) {
  const Recipe& recipe = model.recipe;
  const auto found = std::ranges::find(kinds, recipe.kind, &engine::StudyKind::name);
  if (found == kinds.end()) {
    throw InputError(fmt::format("the model is of the unknown kind {}.", in_quotes(recipe.kind)),
                     "Open it with a newer latentsweep.");
  }
  const engine::StudyKind& kind = *found;
  engine::Options options = stored_options(recipe, kind);
  // Without a header, nothing would show that it had cut off rows of a file that has no titles.
  if (recipe.layout.unnamed_columns > 0) options.set("skip", {Index{0}});
  const std::string inherited = inherited_sentence(options, reading);
  for (const Option& option : new_rows_options()) {
    if (reading.has(option.key)) options.set(option.key, reading.values(option.key));
  }
  if (reading.has("missing") && reading.get<std::string>("missing") == "model" &&
      !kind.models_missing_cells) {
    throw InputError(
        fmt::format("--missing model: a {} study cannot place rows with missing cells.", kind.name),
        "Fill them in, or use --missing drop to leave their rows empty.");
  }
  const ReadSettings settings = read_settings(options);
  const StudyNeeds needs = study_needs(options, kind);
  Input input;
  try {
    input = read(settings, needs, recipe.layout);
  } catch (const InputError& error) {
    if (inherited.empty()) throw;
    throw InputError(error.what(), inherited);
  }
  // That the model's own table was of an odd kind says nothing of these rows.
  if (const auto doubt = kind.doubt_new_rows
                             ? kind.doubt_new_rows(options, model.arrays, input.table)
                             : std::nullopt) {
    stop_at({typed(*doubt)}, read_settings(reading));
  }
  if (const auto doubt = doubt_codes(input, settings, needs)) input.doubts.push_back(*doubt);
  stop_at(input.doubts, settings);
  if (!inherited.empty()) input.notes.push_back(inherited);
  if (remarks) remarks(input.notes);
  engine::CellTable placed =
      kind.transform(options, model.arrays, std::move(input.table), *kernels::open_cpu());

  engine::CellTable all{placed.header, {}};
  std::size_t next = 0;
  for (const bool kept : input.kept) {
    all.rows.push_back(kept ? std::move(placed.rows.at(next++))
                            : std::vector<engine::Cell>(all.header.size()));
  }
  return all;
}

}  // namespace latentsweep::host
