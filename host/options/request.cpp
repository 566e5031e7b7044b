#include "host/options/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/core/errors.hpp"
#include "host/options/values.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

std::string place_of(const StudyRequest& study, const Option& option) {
  if (!study.place.empty()) return fmt::format("{}, key \"{}\"", study.place, option.key);
  return option.key == "data" ? "the data" : flag_name(option.key);
}

void check_standard_input_is_read_once(const SweepRequest& request) {
  std::vector<std::string> readers;
  for (const StudyRequest& study : request.studies) {
    for (const Option& option : study_options(study.kind)) {
      if (!study.options.has(option.key)) continue;
      for (const engine::OptionValue& value : study.options.values(option.key)) {
        if (is_standard_input(option, value)) readers.push_back(place_of(study, option));
      }
    }
  }
  if (readers.size() < 2) return;
  throw InputError(
      fmt::format("standard input can be read only once, and - is given for {} and again for {}.",
                  readers[0], readers[1]),
      "Save the table in a file, and give its path.");
}

// A list that the sweep shares adds to a study's own, and any other value replaces it.
void share(const Option& option, const engine::Options& from, engine::Options& to) {
  std::vector<engine::OptionValue> values;
  if (option.list && to.has(option.key)) values = to.values(option.key);
  for (const engine::OptionValue& value : from.values(option.key)) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  to.set(option.key, std::move(values));
}

void complete_study(StudyRequest& study, const engine::Options& sweep) {
  engine::Options& options = study.options;
  for (const Option& option : study_options(study.kind)) {
    if (option.scope == Scope::shared) {
      if (sweep.has(option.key) && (option.list || !options.has(option.key)))
        share(option, sweep, options);
    } else if (option.scope != Scope::input || options.has("data")) {
      fall_back(option, options);
    } else if (options.has(option.key)) {
      throw InputError(place_of(study, option) + ": it applies to a data file, and none is given.",
                       "Give a file, or leave the option out.");
    }
  }
}

}  // namespace

void override_with(SweepRequest& request, const engine::Options& flags) {
  for (const Option& option : sweep_options()) {
    if (!flags.has(option.key)) continue;
    share(option, flags, request.options);
    if (option.scope != Scope::shared) continue;
    for (StudyRequest& study : request.studies) share(option, flags, study.options);
  }
}

void fall_back(const Option& option, engine::Options& options) {
  if (options.has(option.key) || option.fallback.empty()) return;
  options.set(option.key, parse_text(option, option.fallback, flag_name(option.key)));
}

void complete(SweepRequest& request) {
  for (const Option& option : sweep_options()) fall_back(option, request.options);
  std::set<std::string> folders;  // some file systems ignore case
  for (StudyRequest& study : request.studies) {
    complete_study(study, request.options);
    const auto name = study.options.get<std::string>("name");
    if (!folders.insert(lower_case(name)).second) {
      throw InputError(fmt::format("{}{}a second study is called {}.", study.place,
                                   study.place.empty() ? "" : ": ", in_quotes(name)),
                       "Give each study its own name, as in name = \"second\".");
    }
  }
  check_standard_input_is_read_once(request);
}

}  // namespace latentsweep::host
