#include "host/sweep/prepare.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/cells.hpp"
#include "engine/core/errors.hpp"
#include "engine/core/user_generator.hpp"
#include "host/input/screening/account.hpp"
#include "host/input/screening/screening.hpp"
#include "host/options/reading.hpp"
#include "host/options/spec.hpp"
#include "host/options/values.hpp"
#include "host/store/data.hpp"
#include "host/sweep/beginnings.hpp"
#include "host/sweep/limits.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_literals;
using engine::InputError;

std::string values_text(const std::vector<engine::OptionValue>& values) {
  std::string text;
  for (const engine::OptionValue& value : values) {
    const std::string item = engine::option_text(value);
    text += fmt::format(" {}:{}", item.size(), item);
  }
  return text;
}

// Part of the stored format: if this text changes, old sweeps no longer resume. So an option that a
// later release adds must stay out of it while it has its default. Options that name columns or
// files act only through the data.
std::string point_key(const engine::StudyKind& kind, const PlannedStudy& study,
                      const engine::Options& settings) {
  std::map<std::string, std::string> sorted;
  for (const engine::OptionSpec& option : kind.options) {
    if (option.summary_only || option.role != engine::OptionRole::value) continue;
    if (settings.has(option.key)) sorted[option.key] = values_text(settings.values(option.key));
  }
  std::string text = fmt::format("{} {} {}", kind.name, study.data_hash, study.seed);
  for (const auto& [key, values] : sorted) text += fmt::format("\n{}{}", key, values);
  return checksum(text);
}

// Two requests are the same sweep where they would write the same tables.
std::string plan_id(const Plan& plan, const std::vector<StudyRequest>& requests) {
  Checksum sum;
  for (std::size_t i = 0; i < plan.studies.size(); ++i) {
    const PlannedStudy& study = plan.studies[i];
    sum.add(fmt::format("\n{} {} {}", study.name, study.data, study.trials));
    for (const PlannedPoint& point : study.points) sum.add(point.key);
    for (const engine::OptionSpec& option : requests[i].kind.options) {
      if (!option.summary_only || !requests[i].options.has(option.key)) continue;
      sum.add(option.key + values_text(requests[i].options.values(option.key)));
    }
  }
  return sum.text().substr(0, 12);
}

struct PreparedStudy {
  StudyRequest request;  // with the defaults that the study worked out
  PlannedStudy planned;
  std::shared_ptr<const engine::Study> study = {};
  std::optional<PackedTable> table = {};
  bool of_format_1 = false;
};

PreparedStudy plan_study(const StudyRequest& given, std::optional<Input> input, Index memory) {
  PreparedStudy prepared{given, {}};
  StudyRequest& request = prepared.request;
  engine::Options& options = request.options;
  PlannedStudy& planned = prepared.planned;
  planned.name = options.get<std::string>("name");
  planned.seed = static_cast<std::uint64_t>(options.get<Index>("seed"));
  planned.trials = options.get<Index>("trials");

  std::optional<engine::Table> table;
  if (input) {
    const Account account = account_of(*input, read_settings(options));
    planned.remarks = {account.description};
    for (const std::string& warning : account.warnings)
      planned.remarks.push_back(std::string(kWarning) + warning);
    table = std::move(input->table);
    planned.recipe.layout = std::move(input->layout);
  }
  check_before_creating(request, table ? &*table : nullptr, memory);
  if (table) {
    planned.data_hash = data_hash(*table);
    if (const auto doubt = doubt_checksum(request, table->source, planned.data_hash))
      stop_at({typed(*doubt)}, read_settings(options));
    planned.data = prepared.table.emplace(*table).name();
  }
  // The data is accepted as it is now, and not as it may become.
  options.erase("checksum");
  if (engine::accepts(options, "changed-data")) {
    std::vector<engine::OptionValue> others = options.values("accept");
    std::erase(others, engine::OptionValue("changed-data"s));
    others.empty() ? options.erase("accept") : options.set("accept", others);
  }

  const auto& study = prepared.study = request.kind.create(options, std::move(table));
  const engine::Options& resolved = study->resolved_options();
  for (const engine::OptionSpec& option : request.kind.options) {
    if (resolved.has(option.key)) options.set(option.key, resolved.values(option.key));
  }
  planned.recipe.kind = request.kind.name;
  for (const Option& option : study_options(request.kind)) {
    if (options.has(option.key)) planned.recipe.options[option.key] = options.values(option.key);
  }
  for (const std::string& remark : study->remarks()) planned.remarks.push_back(remark);
  planned.axis_names = study->axis_names();
  for (const engine::GridPoint& point : study->grid()) {
    const engine::Options& settings = study->settings(std::ssize(planned.points));
    planned.points.push_back({point.axes, point_key(request.kind, planned, settings), point.cost});
  }
  return prepared;
}

// Absent unless the request repeats a study of format 1, from its spec or in its folder.
std::optional<PreparedStudy> plan_as_begun(StudyRequest request, const Input& input,
                                           const Beginnings& beginnings, Index memory) {
  const std::optional<std::string> recorded = format_1_checksum(request);
  const std::set<std::string> hashes = recorded ? std::set{*recorded} : beginnings.data_hashes;
  if (hashes.empty() || !hashes.contains(data_hash(input.table))) return std::nullopt;
  give_format_1_defaults(request);
  PreparedStudy prepared = plan_study(request, input, memory);
  const auto was_begun = [&](const PlannedPoint& point) {
    return beginnings.point_keys.contains(point.key);
  };
  if (!recorded && std::ranges::none_of(prepared.planned.points, was_begun)) return std::nullopt;
  prepared.of_format_1 = true;
  prepared.planned.remarks.emplace_back(
      "This study began in format 1, and keeps the columns and defaults of that time, without "
      "today's checks. For today's, give its command a new --out.");
  return prepared;
}

PreparedStudy prepare_study(const StudyRequest& request, const Beginnings& beginnings,
                            Index memory) {
  const engine::Options& options = request.options;
  check_before_reading(request);
  if (!options.has("data")) return plan_study(request, std::nullopt, memory);
  const bool may_repeat = format_1_checksum(request) || !beginnings.data_hashes.empty();
  const ReadSettings settings = read_settings(options);
  const StudyNeeds needs = study_needs(options, request.kind);
  Input input = read_input(settings, needs,
                           {.tables = request.tables,
                            .check_size = reading_check(request, memory),
                            .spares = may_repeat});
  if (auto begun = plan_as_begun(request, input, beginnings, memory)) return std::move(*begun);
  screen(input, settings, needs);
  stop_at(doubts_about(input, options, {request.kind}), settings);
  return plan_study(request, std::move(input), memory);
}

bool has_generator(const engine::StudyKind& kind) {
  return std::ranges::count(kind.options, engine::kGeneratorKey, &engine::OptionSpec::key) > 0;
}

void check_generator_is_used(const std::filesystem::path& folder, const Plan& plan,
                             const std::vector<engine::StudyKind>& kinds) {
  const auto draws = [&](const PlannedStudy& study) {
    return has_generator(kind_of(study, kinds));
  };
  if (std::ranges::none_of(kinds, has_generator) || std::ranges::any_of(plan.studies, draws))
    return;
  throw InputError(
      fmt::format("{}: a generator was given, but this sweep had none.", folder.string()),
      "Leave it out, or run a new sweep with it.");
}

// Says which of a spec's studies is at fault.
InputError in_place(const InputError& error, const StudyRequest& request) {
  const std::string message = error.what();
  const std::size_t fault_end = message.find("\n  ");
  return {fmt::format("{}, study \"{}\": {}", request.place,
                      request.options.get<std::string>("name"), message.substr(0, fault_end)),
          message.substr(fault_end + 3)};
}

}  // namespace

PreparedSweep prepare(const SweepRequest& request, const Beginnings& beginnings) {
  PreparedSweep sweep;
  Plan& plan = sweep.plan;
  plan.device = request.options.get<std::string>("device");
  std::string heading = fmt::format(
      "# Written by latentsweep {}. To repeat the sweep: latentsweep run spec.toml --out DIR\n",
      LATENTSWEEP_VERSION);
  std::vector<StudyRequest> studies;
  Index format = kSpecFormat;
  for (const StudyRequest& study : request.studies) {
    try {
      PreparedStudy prepared = prepare_study(study, beginnings, memory_budget(request.options));
      const PlannedStudy& planned = plan.studies.emplace_back(std::move(prepared.planned));
      sweep.jobs.push_back({planned.name, prepared.study, planned.seed, planned.trials});
      sweep.descriptions.push_back(study.kind.description);
      StudyRequest& resolved = studies.emplace_back(std::move(prepared.request));
      if (prepared.of_format_1) format = 1;
      if (!study.tables.empty()) {
        heading += fmt::format("# The data of {} came from memory, so only the store has it.\n",
                               planned.name);
      }
      if (!prepared.table) continue;
      sweep.tables.push_back(std::move(*prepared.table));
      resolved.options.set(
          "checksum",
          {prepared.of_format_1 ? planned.data_hash : checksum_for(resolved, planned.data_hash)});
    } catch (const InputError& error) {
      if (study.place.empty()) throw;
      throw in_place(error, study);
    }
  }
  check_trial_count(sweep.jobs);
  check_results_fit(sweep.jobs, memory_budget(request.options));
  sweep.spec_for = [heading, studies, format](const std::string& device) {
    SweepRequest recorded{{}, studies};
    recorded.options.set("device", {device});
    return heading + spec_text(recorded, format);
  };
  plan.spec = sweep.spec_for(plan.device);
  plan.id = plan_id(plan, studies);
  return sweep;
}

PreparedSweep prepare(const std::filesystem::path& folder, Plan plan,
                      const std::vector<engine::StudyKind>& kinds, Index memory) {
  check_generator_is_used(folder, plan, kinds);
  PreparedSweep sweep{std::move(plan), {}, {}, {}};
  for (const PlannedStudy& planned : sweep.plan.studies) {
    const engine::StudyKind& kind = kind_of(planned, kinds);
    const StudyRequest request{kind, stored_options(planned.recipe, kind)};
    std::optional<engine::Table> table;
    if (!planned.data.empty()) table = read_stored_table(folder, planned.data);
    check_before_creating(request, table ? &*table : nullptr, memory);
    const std::shared_ptr<const engine::Study> study =
        kind.create(request.options, std::move(table));
    if (!std::ranges::equal(study->grid(), planned.points, {}, &engine::GridPoint::axes,
                            &PlannedPoint::axes)) {
      throw InputError(fmt::format("{}: this program makes another grid of study {} than the one "
                                   "that was stored.",
                                   folder.string(), in_quotes(planned.name)),
                       "Open it with the latentsweep that wrote it, or a newer one.");
    }
    sweep.jobs.push_back({planned.name, study, planned.seed, planned.trials});
    sweep.descriptions.push_back(kind.description);
  }
  return sweep;
}

const engine::StudyKind& kind_of(const PlannedStudy& study,
                                 const std::vector<engine::StudyKind>& kinds) {
  const bool drawn = study.recipe.options.contains(engine::kGeneratorKey);
  const engine::StudyKind* found = nullptr;
  for (const engine::StudyKind& kind : kinds) {
    if (kind.name != study.recipe.kind) continue;
    if (found == nullptr || has_generator(kind) == drawn) found = &kind;
  }
  if (found != nullptr) return *found;
  throw InputError(fmt::format("study {} is of the unknown kind {}.", in_quotes(study.name),
                               in_quotes(study.recipe.kind)),
                   "Open it with a newer latentsweep.");
}

engine::Options stored_options(const Recipe& recipe, const engine::StudyKind& kind) {
  engine::Options options;
  for (const engine::OptionSpec& option : kind.options) {
    if (option.fallback.empty()) continue;
    options.set(option.key, parse_text({option}, option.fallback, option.key));
  }
  for (const auto& [key, values] : recipe.options) options.set(key, values);
  return options;
}

}  // namespace latentsweep::host
