#include "host/options/option.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/text/words.hpp"

namespace latentsweep::host {

std::string option_text(const OptionValue& value) {
  return std::visit([](const auto& item) { return fmt::format("{}", item); }, value);
}

std::vector<std::string> option_texts(const Values& values) {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), option_text);
  return texts;
}

std::string flag_name(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

Option& Option::swept(Axis shown, const char* column_name) {
  axis = shown;
  column = column_name != nullptr ? column_name : key;
  list = true;
  return shown_as("LIST");
}

Option& Option::or_auto() {
  automatic = true;
  choices.insert(choices.begin(), "auto");
  return no_default();
}

std::string Option::fallback_text() const {
  return fmt::format("{}", fmt::join(option_texts(fallback), ","));
}

const Option* find_option(const OptionTable& table, const std::string& key) {
  for (const Option& option : table) {
    if (option.key == key) return &option;
  }
  return nullptr;
}

OptionTable all_in(Scope scope, OptionTable table) {
  for (Option& option : table) {
    if (option.scope == Scope::study) option.scope = scope;
  }
  return table;
}

std::vector<std::string> keys_of(const OptionTable& table) {
  std::vector<std::string> keys;
  for (const Option& option : table) keys.push_back(option.key);
  return keys;
}

UnknownOption unknown_flag(const std::string& flag, const OptionTable& table,
                           const std::string& command, const char* hint) {
  std::vector<std::string> flags = keys_of(table);
  std::ranges::transform(flags, flags.begin(), flag_name);
  return {fmt::format("{} has no option {}.", command, flag),
          suggestion(flag, flags, fmt::format("See latentsweep {} --help.", command)) + hint};
}

}  // namespace latentsweep::host
