#include "host/sweep/models.hpp"

#include <fmt/format.h>

#include "host/input/screening/screening.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/prepare.hpp"

namespace latentsweep::host {
namespace {

// What the sweep was told of its own file's form may not suit the new one.
std::string inherited_sentence(const OptionMap& trained, const OptionMap& given) {
  using S = ReadSettings;
  std::vector<std::string> flags;
  for (const Option& option :
       {option_of(&S::encoding), option_of(&S::delimiter), option_of(&S::decimal),
        option_of(&S::header), option_of(&S::sheet), option_of(&S::layer), option_of(&S::skip)}) {
    if (!trained.has(option) || given.has(option) || trained.at(option.key) == Values{Index{0}})
      continue;
    flags.push_back(flag_name(option.key) + ' ' +
                    shell_word(option_text(trained.at(option.key)[0])));
  }
  if (flags.empty()) return "";
  return fmt::format("A file is read with the sweep's {}, unless you give another.", listed(flags));
}

}  // namespace

FittedModel fit_model(SweepRequest request, Listener& listener) {
  StudyRequest& study = request.studies.at(0);
  study.options.set(&StudySettings::trials, Index{1});
  if (study.kind->set_single_defaults != nullptr) study.kind->set_single_defaults(study.options);
  complete(request);
  for (const Option& option : study.kind->options) {
    if (option.axis == Option::Axis::none || !study.options.has(option) ||
        study.options.at(option.key).size() == 1)
      continue;
    throw InputError(
        fmt::format("{} has several values, and a model has one.", flag_name(option.key)),
        "Give one value, or run a sweep to compare them.");
  }
  PreparedSweep sweep = prepare(request, {}, true);
  sweep.tables.clear();
  PlannedStudy& planned = sweep.plan.studies.at(0);

  const auto run = request.options.as<RunSettings>();
  const OpenDevices devices = assign_devices(run.device, sweep.jobs);
  const Scheduler scheduler(sweep.jobs, devices.devices, memory_budget(run.memory), {{0, 0, {0}}});
  planned.remarks.push_back({devices.description});
  listener.starting(planned.remarks);
  engine::Trial trial;
  const Scheduler::Outcome outcome = scheduler.run(
      std::bind_front(&Listener::progress, &listener),
      {[&](std::size_t, Index, engine::Trial finished) { trial = std::move(finished); }});
  if (outcome.error) std::rethrow_exception(outcome.error);
  listener.warn(outcome.mishaps);
  if (trial.failed()) throw Error(trial.message);
  return model_of(planned.recipe, trial);
}

Table transform(const FittedModel& model, const std::string& file, const MemoryTables& tables,
                const OptionMap& given, Listener& listener) {
  const StudyKind& kind = kind_of(model.recipe);
  if (kind.transform == nullptr) {
    throw InputError(
        fmt::format("a {} study cannot place new rows: it keeps no model for it.", kind.name),
        "Give the folder, or the --study, of another kind of study.");
  }
  if (given.get(&ReadSettings::missing) == ReadSettings::Missing::model &&
      !kind.models_missing_cells) {
    throw InputError(
        fmt::format("--missing model: a {} study cannot place rows with missing cells.", kind.name),
        "Fill them in, or use --missing drop to leave their rows empty.");
  }
  OptionMap options = stored_options(model.recipe);
  // Without a header, nothing would show that it had cut off rows of a file that has no titles.
  if (model.recipe.layout.unnamed_columns > 0) options.set(&ReadSettings::skip, Index{0});
  if (!tables.empty()) options.set(&ReadSettings::transpose, false);
  const std::string inherited = inherited_sentence(options, given);
  for (const auto& [key, values] : given) options[key] = values;
  const auto reading = options.as<ReadSettings>();
  const StudyNeeds needs = needs_of(kind, options);

  Input input;
  try {
    input = read_new_rows(file, reading, needs, model.recipe.layout, tables);
  } catch (const InputError& error) {
    if (inherited.empty()) throw;
    throw InputError(error.fault(), error.remedy() + "\n  " + inherited);
  }
  // That the model's own table was of an odd kind says nothing of these rows.
  if (const auto doubt = kind.doubt_new_rows != nullptr
                             ? kind.doubt_new_rows(options, model.arrays, input.table)
                             : std::nullopt) {
    stop_at({*doubt}, given.as<ReadSettings>());
  }
  if (const auto doubt = doubt_codes(input, reading, needs)) input.doubts.push_back(*doubt);
  stop_at(input.doubts, reading);
  leave_out_empty_rows(input, needs);
  std::vector<Remark> remarks;
  remarks.reserve(input.notes.size() + 1);
  for (const std::string& note : input.notes) remarks.push_back({note});
  if (!inherited.empty()) remarks.push_back({inherited});
  listener.starting(remarks);

  std::vector<std::string> names = input.all_row_names();
  const auto backend =
      open_devices(given.get(&TransformSettings::device), kernels::Arithmetic::float64).for_float64;
  Table placed = kind.transform(options, model.arrays, std::move(input.table), *backend);
  for (Column& column : placed.columns) {
    const std::vector<double> numbers = std::exchange(column.numbers, {});
    std::size_t next = 0;
    for (const bool kept : input.kept) column.numbers.push_back(kept ? numbers.at(next++) : NAN);
  }
  placed.row_names = std::move(names);
  return placed;
}

}  // namespace latentsweep::host
