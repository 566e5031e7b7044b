#include "host/api/boundary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/api/generator.hpp"
#include "host/options/values.hpp"
#include "host/text/files.hpp"
#include "host/text/printable.hpp"
#include "host/text/words.hpp"

namespace latentsweep::api {
namespace {

using host::Option;
using host::OptionTable;

std::vector<engine::OptionValue> checked_values(const Option& option, const Value& value) {
  std::vector<std::string> items;
  for (const Value::Item& item : value.items()) {
    items.push_back(std::visit([](const auto& v) { return fmt::format("{}", v); }, item));
  }
  const std::string flag = host::flag_name(option.key);
  if (value.is_list() || items.size() != 1) return host::parse_items(option, items, flag);
  return host::parse_text(option, items[0], flag);
}

engine::StudyKind kind_named(const std::string& name) {
  std::vector<std::string> names;
  for (const engine::StudyKind& kind : engine::study_kinds()) {
    if (kind.name == name) return kind;
    names.push_back(kind.name);
  }
  throw InputError(fmt::format(
      "{} is not a kind of study.\n  {}", host::in_quotes(name),
      host::suggestion(name, names, fmt::format("Choose from {}.", host::listed(names)))));
}

void add_tables(const Study& study, const OptionTable& table, host::StudyRequest& request) {
  std::vector<std::string> keys;
  for (const Option& option : table) {
    if (option.path && option.scope == host::Scope::input) keys.push_back(option.key);
  }
  for (const auto& [key, cells] : study.tables) {
    if (std::ranges::count(keys, key) == 0) {
      throw UnknownOption(fmt::format("{} takes no table {}.\n  Its tables are {}.", study.kind,
                                      host::in_quotes(key), host::listed(keys)));
    }
    if (request.options.has(key)) {
      throw InputError(
          fmt::format("{} is given both as a file and as a table.\n  Give one of them.", key));
    }
    const std::string source = '<' + key + '>';
    request.options.set(key, {source});
    request.tables[source] = &cells;
  }
}

}  // namespace

void rethrow_in_public() {
  try {
    throw;
  } catch (const engine::InputError& error) {
    throw InputError(host::printable(error.what()));
  } catch (const kernels::DeviceError& error) {
    throw DeviceError(error.what());
  } catch (const host::OutputError& error) {
    throw Error(host::printable(error.what()));
  }
}

engine::Options checked_options(const Options& given, const OptionTable& table,
                                const std::string& command) {
  engine::Options options;
  for (const auto& [key, value] : given) {
    const Option* const option = host::find_option(table, key);
    if (option != nullptr) {
      options.set(key, checked_values(*option, value));
      continue;
    }
    if (key.find('-') != std::string::npos) {
      throw UnknownOption(fmt::format("{} has no option {}.\n  Write train_rows for --train-rows.",
                                      command, host::in_quotes(key)));
    }
    std::vector<std::string> flags;
    for (const Option& known : table) flags.push_back(host::flag_name(known.key));
    const std::string flag = host::flag_name(key);
    throw UnknownOption(fmt::format(
        "{} has no option {}.\n  {}", command, flag,
        host::suggestion(flag, flags, fmt::format("See latentsweep {} --help.", command))));
  }
  return options;
}

Options public_options(const engine::Options& options, const OptionTable& table) {
  Options result;
  for (const Option& option : table) {
    if (!options.has(option.key)) continue;
    std::vector<Value> values;
    for (const engine::OptionValue& value : options.values(option.key)) {
      values.push_back(std::visit([](const auto& v) { return Value(v); }, value));
    }
    result[option.key] = option.list ? Value(values) : values.at(0);
  }
  return result;
}

host::SweepRequest request_of(std::span<const Study> studies, const Options& options) {
  if (studies.empty()) throw InputError("the sweep has no study.\n  Add one to its studies.");
  const OptionTable top = host::sweep_options();
  host::SweepRequest request{checked_options(options, top, "run"), {}};
  for (const Study& study : studies) {
    engine::StudyKind kind = kind_named(study.kind);
    if (study.generator) kind = with_generator(kind, *study.generator);
    OptionTable table = host::study_options(kind);
    table.insert(table.end(), top.begin(), top.end());
    host::StudyRequest& added = request.studies.emplace_back(
        host::StudyRequest{kind, checked_options(study.options, table, study.kind), study.place});
    for (const Option& option : top) {
      if (option.scope != host::Scope::sweep || !added.options.has(option.key)) continue;
      if (request.options.has(option.key) &&
          request.options.values(option.key) != added.options.values(option.key)) {
        throw InputError(
            fmt::format("{} is given twice, with different values.\n  It applies to "
                        "the whole sweep: give it once.",
                        host::flag_name(option.key)));
      }
      request.options.set(option.key, added.options.values(option.key));
    }
    add_tables(study, table, added);
  }
  return request;
}

Sweep sweep_of(const host::SweepRequest& request) {
  Sweep sweep{{}, public_options(request.options, host::sweep_options())};
  for (const host::StudyRequest& study : request.studies) {
    sweep.studies.push_back(
        {.kind = study.kind.name,
         .options = public_options(study.options, host::study_options(study.kind)),
         .place = study.place});
  }
  return sweep;
}

}  // namespace latentsweep::api
