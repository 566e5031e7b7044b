#include "host/options/request.hpp"

#include <fmt/format.h>

#include <set>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::string place_of(const StudyRequest& study, const Option& option) {
  if (!study.place.empty()) return fmt::format("{}, key \"{}\"", study.place, option.key);
  return option.key == option_of(&ReadSettings::data).key ? "the data" : flag_name(option.key);
}

void check_standard_input_is_read_once(const SweepRequest& request) {
  std::vector<std::string> readers;
  for (const StudyRequest& study : request.studies) {
    for (const Option& option : study_options(*study.kind)) {
      if (!study.options.has(option)) continue;
      for (const OptionValue& value : study.options.at(option.key)) {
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
void share(const Option& option, const OptionMap& from, OptionMap& to) {
  Values& values = to[option.key];
  if (!option.list) values.clear();
  for (const OptionValue& value : from.at(option.key)) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
}

void complete_study(StudyRequest& study, const OptionMap& sweep) {
  OptionMap& options = study.options;
  for (const Option& option : study_options(*study.kind)) {
    if (option.scope == Scope::shared) {
      if (sweep.has(option) && (option.list || !options.has(option))) share(option, sweep, options);
    } else if (option.scope != Scope::input || options.has(&ReadSettings::data)) {
      options.fall_back(option);
    } else if (options.has(option)) {
      throw InputError(place_of(study, option) + ": it applies to a data file, and none is given.",
                       "Give a file, or leave the option out.");
    }
  }
}

}  // namespace

void StudyRequest::migrate_from(Index format) {
  for (const Migration& migration : kind->migrations) {
    if (format <= migration.last_format) options.emplace(migration.key, Values{migration.earlier});
  }
}

void override_with(SweepRequest& request, const OptionMap& flags) {
  for (const Option& option : sweep_options()) {
    if (!flags.has(option)) continue;
    share(option, flags, request.options);
    if (option.scope != Scope::shared) continue;
    for (StudyRequest& study : request.studies) share(option, flags, study.options);
  }
}

void complete(SweepRequest& request) {
  for (const Option& option : sweep_options()) request.options.fall_back(option);
  std::set<std::string> folders;  // some file systems ignore case
  for (StudyRequest& study : request.studies) {
    complete_study(study, request.options);
    const std::string name = study.name();
    if (!folders.insert(lower_case(name)).second) {
      throw InputError(fmt::format("{}{}a second study is called {}.", study.place,
                                   study.place.empty() ? "" : ": ", in_quotes(name)),
                       "Give each study its own name, as in name = \"second\".");
    }
  }
  check_standard_input_is_read_once(request);
}

}  // namespace latentsweep::host
