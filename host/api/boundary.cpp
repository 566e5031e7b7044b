#include "host/api/boundary.hpp"

#include <fmt/format.h>

#include "engine/numerics/vectors.hpp"
#include "host/store/damage.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

Values checked_values(const Option& option, const Value& value) {
  Values items;
  for (const Value::Item& item : value.items()) {
    const auto* const whole = std::get_if<long long>(&item);
    items.push_back(whole != nullptr
                        ? Index{*whole}
                        : std::visit([](const auto& one) { return OptionValue(one); }, item));
  }
  const std::string flag = flag_name(option.key);
  return value.is_list() || items.size() != 1 ? checked_items(option, items, flag)
                                              : checked_value(option, items[0], flag);
}

void add_tables(const Study& study, StudyRequest& request) {
  OptionTable files = study_options(*request.kind);
  std::erase_if(files, [](const Option& option) { return !option.path; });
  for (const auto& [key, cells] : study.tables) {
    const Option* const option = find_option(files, key);
    if (option == nullptr) {
      throw UnknownOption(fmt::format("{} takes no table {}.", study.kind, in_quotes(key)),
                          fmt::format("Its tables are {}.", listed(keys_of(files))));
    }
    if (request.options.has(*option))
      throw InputError(key + " is given both as a file and as a table.", "Give one of them.");
    request.options[key] = {memory_source(*option)};
    request.tables[memory_source(*option)] = &cells;
  }
}

}  // namespace

void rethrow_in_public() {
  try {
    throw;
  } catch (const InputError& error) {
    if (printable(error.what()) == error.what()) throw;
    throw InputError(printable(error.fault()), printable(error.remedy()));
  } catch (const engine::DamagedModel& error) {
    throw damaged_array(error);
  } catch (const kernels::DeviceError& error) {
    throw DeviceError(error.what());
  } catch (const OutputError& error) {
    throw Error(printable(error.what()));
  }
}

OptionMap checked_options(const Options& given, const OptionTable& table,
                          const std::string& command) {
  OptionMap options;
  for (const auto& [key, value] : given) {
    if (const Option* const option = find_option(table, key)) {
      options[key] = checked_values(*option, value);
    } else if (key.find('-') != std::string::npos) {
      throw UnknownOption(fmt::format("{} has no option {}.", command, in_quotes(key)),
                          "Write train_rows for --train-rows.");
    } else {
      throw unknown_flag(printable(flag_name(key)), table, command);
    }
  }
  return options;
}

Options public_options(const OptionMap& options, const OptionTable* table) {
  Options result;
  for (const auto& [key, values] : options) {
    const Option* const option = table != nullptr ? find_option(*table, key) : nullptr;
    if (table != nullptr && option == nullptr) continue;
    std::vector<Value> items;
    for (const OptionValue& value : values)
      items.push_back(std::visit([](const auto& one) { return Value(one); }, value));
    result[key] =
        (option != nullptr ? option->list : items.size() != 1) ? Value(items) : items.at(0);
  }
  return result;
}

SweepRequest request_of(std::span<const Study> studies, const Options& options) {
  if (studies.empty()) throw InputError("the sweep has no study.", "Add one to its studies.");
  const OptionTable top = sweep_options();
  SweepRequest request{checked_options(options, top, "run"), {}};
  for (const Study& study : studies) {
    const StudyKind* const kind = find_kind(study.kind);
    if (kind == nullptr) {
      throw InputError(in_quotes(study.kind) + " is not a kind of study.",
                       suggestion(study.kind, kind_names(),
                                  fmt::format("Choose from {}.", listed(kind_names()))));
    }
    OptionTable table = study_options(*kind);
    engine::extend(table, top);
    StudyRequest& added =
        request.studies.emplace_back(StudyRequest{kind,
                                                  checked_options(study.options, table, study.kind),
                                                  study.place,
                                                  {},
                                                  study.generator ? &*study.generator : nullptr,
                                                  study.cluster});
    for (const Option& option : top) {
      if (option.scope != Scope::sweep || !added.options.has(option)) continue;
      const Values& values = added.options.at(option.key);
      if (request.options.emplace(option.key, values).first->second == values) continue;
      throw InputError(flag_name(option.key) + " is given twice, with different values.",
                       "It applies to the whole sweep: give it once.");
    }
    add_tables(study, added);
  }
  return request;
}

Sweep sweep_of(const SweepRequest& request) {
  const OptionTable top = sweep_options();
  Sweep sweep{{}, public_options(request.options, &top)};
  for (const StudyRequest& study : request.studies) {
    const OptionTable table = study_options(*study.kind);
    sweep.studies.push_back({.kind = study.kind->name,
                             .options = public_options(study.options, &table),
                             .place = study.place});
  }
  return sweep;
}

}  // namespace latentsweep::host
