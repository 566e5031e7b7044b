#include "host/sweep/prepare.hpp"

#include <fmt/format.h>

#include "host/input/screening/screening.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

std::string values_text(const Values& values) {
  std::string text;
  for (const std::string& item : option_texts(values))
    text += fmt::format(" {}:{}", item.size(), item);
  return text;
}

// Part of the stored format: if this text changes, old sweeps no longer resume. Options that name
// columns or files act only through the data.
std::string point_key(const StudyKind& kind, const PlannedStudy& study, OptionMap settings) {
  std::erase_if(settings, [&](const auto& entry) {
    const auto is_earlier = [&](const Migration& one) {
      return one.added && one.key == entry.first && entry.second == Values{one.earlier};
    };
    const Option* const option = find_option(kind.options, entry.first);
    if (option == nullptr) {
      return entry.first != option_of(&StudySettings::generator).key &&
             entry.first != option_of(&StudySettings::cluster).key;
    }
    return option->summary_only || option->scope == Scope::input ||
           std::ranges::any_of(kind.migrations, is_earlier);
  });
  std::string text = fmt::format("{} {} {}", kind.name, study.data_hash, study.seed);
  for (const auto& [key, values] : settings)
    text += fmt::format("\n{}{}", key, values_text(values));
  return checksum(text);
}

// Two requests are the same sweep where they would write the same tables.
std::string plan_id(const Plan& plan) {
  Checksum sum;
  for (const PlannedStudy& study : plan.studies) {
    sum.add(fmt::format("\n{} {} {}", study.name, study.data, study.trials));
    if (study.adaptive) sum.add("adaptive");
    for (const PlannedPoint& point : study.points) sum.add(point.key);
    for (const Option& option : kind_of(study.recipe).options) {
      if (!option.summary_only || !study.recipe.options.has(option)) continue;
      sum.add(option.key + values_text(study.recipe.options.at(option.key)));
    }
  }
  return sum.text().substr(0, 12);
}

OpenStudy open_study(const StudyKind& kind, StudyDraft& draft) {
  if (draft.options.has(&StudySettings::generator) && draft.generator == nullptr) {
    throw InputError("This sweep drew its data from a generator, which a folder cannot hold.",
                     "Call resume or report with that generator, from Python or C++. status, "
                     "transform and load need none.");
  }
  OpenStudy opened = kind.open(draft);
  if (draft.options.get(&StudySettings::adaptive) && !opened.next_round)
    throw InputError(fmt::format("a {} study cannot be adaptive.", kind.name),
                     "Leave --adaptive out.");
  if (draft.cluster && !draft.options.has(&StudySettings::cluster))
    throw InputError(fmt::format("this {} study takes no function to cluster.", kind.name),
                     "Leave it out.");
  if (draft.generator == nullptr || draft.options.has(&StudySettings::generator)) return opened;
  throw InputError(fmt::format("a {} study takes no generator.", kind.name), "Give it a table.");
}

void add_job(PreparedSweep& sweep, const PlannedStudy& planned, OpenStudy opened) {
  sweep.jobs.push_back({planned.name, opened.study, opened.grid, planned.seed, planned.trials,
                        kind_of(planned.recipe).explain});
  sweep.studies.push_back(std::move(opened));
}

struct PreparedStudy {
  PlannedStudy planned;
  OpenStudy opened = {};
  std::optional<PackedTable> table = {};
  bool of_format_1 = false;
};

PreparedStudy plan_study(const StudyRequest& request, std::optional<Input> input, Index memory,
                         bool single) {
  const auto common = request.options.as<StudySettings>();
  auto reading = request.options.as<ReadSettings>();
  PreparedStudy prepared{{.name = common.name,
                          .recipe = {request.kind->name},
                          .seed = static_cast<std::uint64_t>(common.seed),
                          .trials = common.trials,
                          .adaptive = common.adaptive}};
  PlannedStudy& planned = prepared.planned;
  StudyDraft draft{request.options, {}, request.generator, single, request.cluster};

  check_before_opening(request, input ? &input->table : nullptr, memory);
  if (input) {
    const Account account = account_of(*input, reading);
    draft.note(account.description);
    for (const std::string& warning : account.warnings) draft.warn(warning);
    const Data& table = draft.data.emplace(std::move(input->table));
    planned.recipe.layout = std::move(input->layout);
    planned.data_hash = data_hash(table);
    if (const auto doubt = doubt_checksum(request, table.source, planned.data_hash))
      stop_at({*doubt}, reading);
    planned.data = prepared.table.emplace(table).name();
  }
  // The data is accepted as it is now, and not as it may become.
  draft.options.set(&StudySettings::checksum, std::optional<std::string>());
  std::erase(reading.accept, Check::changed_data);
  draft.options.set(&ReadSettings::accept, reading.accept);

  const OpenStudy& opened = prepared.opened = open_study(*request.kind, draft);
  for (const Option& option : recorded_options(*request.kind)) {
    if (draft.options.has(option))
      planned.recipe.options[option.key] = draft.options.at(option.key);
  }
  planned.remarks = std::move(draft.remarks);
  planned.axis_names = opened.grid.names();
  for (Index point = 0; point < opened.grid.size(); ++point) {
    planned.points.push_back({opened.grid.values(point),
                              point_key(*request.kind, planned, opened.grid.options(point)),
                              opened.study->cost(point)});
  }
  return prepared;
}

// Absent unless the request repeats a study of format 1, from its spec or in its folder.
std::optional<PreparedStudy> plan_as_begun(StudyRequest request, const std::optional<Input>& given,
                                           const Beginnings& beginnings, Index memory) {
  const std::optional<std::string> recorded = format_1_checksum(request);
  const std::set<std::string> hashes = recorded ? std::set{*recorded} : beginnings.data_hashes;
  if (hashes.empty()) return std::nullopt;
  // Format 1 read no sparse files, and made the library's sparse tables dense.
  if (given && given->table.sparse &&
      (request.tables.empty() || 8.0 * given->table.rows * given->table.sparse->columns > memory))
    return std::nullopt;
  std::optional<Input> input = given;
  if (input) input->table.make_dense();
  if (!hashes.contains(input ? data_hash(input->table) : "")) return std::nullopt;
  request.migrate_from(1);
  PreparedStudy prepared = plan_study(request, std::move(input), memory, false);
  const auto was_begun = [&](const PlannedPoint& point) {
    return beginnings.point_keys.contains(point.key);
  };
  if (!recorded && std::ranges::none_of(prepared.planned.points, was_begun)) return std::nullopt;
  prepared.of_format_1 = true;
  prepared.planned.remarks.push_back(
      {"This study began in format 1, and keeps the columns and defaults of that time, without "
       "today's checks. For today's, give its command a new --out."});
  return prepared;
}

PreparedStudy prepare_study(StudyRequest request, const Beginnings& beginnings, Index memory,
                            bool single) {
  const auto reading = request.options.as<ReadSettings>();
  if (reading.data.empty()) {
    auto begun = plan_as_begun(request, std::nullopt, beginnings, memory);
    return begun ? std::move(*begun) : plan_study(request, std::nullopt, memory, single);
  }
  const StudyKind& kind = *request.kind;
  StudyNeeds needs = needs_of(kind, request.options);
  std::optional<Input> input =
      read_input(reading, needs,
                 {.tables = request.tables,
                  .check_size = reading_check(request, memory),
                  .spares = format_1_checksum(request) || !beginnings.data_hashes.empty()});
  if (auto begun = plan_as_begun(request, input, beginnings, memory)) return std::move(*begun);
  if (kind.adapt != nullptr) kind.adapt(request.options, *input, single);
  needs = needs_of(kind, request.options);
  screen(*input, reading, needs);
  stop_at(doubts_about(*input, reading, needs), reading);
  if (const auto doubt =
          kind.doubt != nullptr ? kind.doubt(request.options, input->table) : std::nullopt)
    stop_at({*doubt}, reading);
  return plan_study(request, std::move(input), memory, single);
}

}  // namespace

PreparedSweep prepare(const SweepRequest& request, const Beginnings& beginnings, bool single) {
  const auto run = request.options.as<RunSettings>();
  PreparedSweep sweep{{.device = run.device, .spec_format = kSpecFormat}};
  Plan& plan = sweep.plan;
  std::string heading = fmt::format(
      "# Written by latentsweep {}. To repeat the sweep: latentsweep run spec.toml --out DIR\n",
      LATENTSWEEP_VERSION);
  std::vector<StudyRequest> resolved;
  for (const StudyRequest& study : request.studies) {
    try {
      PreparedStudy prepared = prepare_study(study, beginnings, memory_budget(run.memory), single);
      const PlannedStudy& planned = plan.studies.emplace_back(std::move(prepared.planned));
      add_job(sweep, planned, std::move(prepared.opened));
      StudyRequest& again = resolved.emplace_back(StudyRequest{study.kind, planned.recipe.options});
      if (prepared.of_format_1) plan.spec_format = 1;
      if (!study.tables.empty())
        heading += fmt::format("# The data of {} came from memory, so only the store has it.\n",
                               planned.name);
      if (!prepared.table) continue;
      sweep.tables.push_back(std::move(*prepared.table));
      again.options.set(&StudySettings::checksum, prepared.of_format_1
                                                      ? planned.data_hash
                                                      : checksum_for(again, planned.data_hash));
    } catch (const InputError& error) {
      if (study.place.empty()) throw;
      throw InputError(
          fmt::format("{}, study \"{}\": {}", study.place, study.name(), error.fault()),
          error.remedy());
    }
  }
  check_results_fit(sweep.jobs, memory_budget(run.memory));
  sweep.spec_for = [heading, resolved, format = plan.spec_format](const std::string& device) {
    SweepRequest recorded{{}, resolved};
    recorded.options.set(&RunSettings::device, device);
    return heading + spec_text(recorded, format);
  };
  plan.spec = sweep.spec_for(plan.device);
  plan.id = plan_id(plan);
  return sweep;
}

PreparedSweep prepare(const std::filesystem::path& folder, Plan plan, const Generator* generator,
                      const ClusterFunction& cluster, Index memory) {
  const auto draws = [](const PlannedStudy& study) {
    return study.recipe.options.has(&StudySettings::generator);
  };
  if (generator != nullptr && std::ranges::none_of(plan.studies, draws)) {
    throw InputError(
        fmt::format("{}: a generator was given, but this sweep had none.", folder.string()),
        "Leave it out, or run a new sweep with it.");
  }
  PreparedSweep sweep{std::move(plan)};
  for (const PlannedStudy& planned : sweep.plan.studies) {
    const StudyKind& kind = kind_of(planned.recipe);
    StudyDraft draft{stored_options(planned.recipe), {}, draws(planned) ? generator : nullptr};
    if (draft.options.has(&StudySettings::cluster)) draft.cluster = cluster;
    if (!planned.data.empty()) draft.data = read_stored_table(folder, planned.data);
    check_before_opening({&kind, draft.options}, draft.data ? &*draft.data : nullptr, memory);
    add_job(sweep, planned, open_study(kind, draft));
    const Grid& grid = sweep.jobs.back().grid;
    const auto axes_of = [&](Index point) { return grid.values(point); };
    if (std::ranges::equal(engine::indices_below(grid.size()), planned.points, {}, axes_of,
                           &PlannedPoint::axes))
      continue;
    throw InputError(
        fmt::format("{}: this program makes another grid of study {} than the one that was stored.",
                    folder.string(), in_quotes(planned.name)),
        "Open it with the latentsweep that wrote it, or a newer one.");
  }
  return sweep;
}

const StudyKind& kind_of(const Recipe& recipe) {
  if (const StudyKind* const kind = find_kind(recipe.kind)) return *kind;
  throw InputError(
      fmt::format("the stored study is of the unknown kind {}.", in_quotes(recipe.kind)),
      "Open it with a newer latentsweep.");
}

OptionMap stored_options(const Recipe& recipe) {
  const StudyKind& kind = kind_of(recipe);
  OptionMap options = recipe.options;
  for (const Migration& migration : kind.migrations)
    options.emplace(migration.key, Values{migration.earlier});
  for (const Option& option : kind.options) {
    options.fall_back(option);
    if (!options.has(option) || option.choices.empty()) continue;
    checked_items(option, options.at(option.key),
                  "the stored " + flag_name(option.key));  // a later release may have more
  }
  return options;
}

StudyNeeds needs_of(const StudyKind& kind, const OptionMap& options) {
  StudyNeeds needs{.learns_from_order = kind.learns_from_order,
                   .models_missing_cells = kind.models_missing_cells,
                   .normalizes = kind.takes_counts != nullptr && kind.takes_counts(options),
                   .takes_sparse = kind.takes_sparse};
  for (const Option& option : kind.options) {
    if (option.scope != Scope::input || !options.has(option)) continue;
    const std::vector<std::string> texts = option_texts(options.at(option.key));
    if (option.path) {
      needs.second_files[option.key] = texts.at(0);
    } else {
      needs.side_columns[option.key] = texts;
    }
  }
  return needs;
}

}  // namespace latentsweep::host
