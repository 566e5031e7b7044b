// How options are declared, and how a study reads them. The host parses and checks them, from flags
// or a spec, and writes the help text from the same declarations.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace latentsweep::engine {

enum class OptionType { flag, integer, real, text };

// What a text option names. The host reads the last two into `Table::side`.
enum class OptionRole {
  value,
  columns,  // of the data, which are then no features
  file,     // a second file, with a row for each of the data's
};

using OptionValue = std::variant<bool, std::int64_t, double, std::string>;

// Checked values by key, each of its declared type; an option that is no list holds one. An option
// that was not given and has no fallback is absent.
class Options {
 public:
  bool has(const std::string& key) const { return values_.contains(key); }

  // Whether a flag is present and on.
  bool is_set(const std::string& key) const { return has(key) && get<bool>(key); }

  template <class T>
  T get(const std::string& key) const {
    return std::get<T>(values_.at(key).at(0));
  }

  template <class T>
  std::vector<T> list(const std::string& key) const {
    std::vector<T> typed;
    for (const OptionValue& value : values_.at(key)) typed.push_back(std::get<T>(value));
    return typed;
  }

  const std::vector<OptionValue>& values(const std::string& key) const { return values_.at(key); }

  void set(const std::string& key, std::vector<OptionValue> values) {
    values_[key] = std::move(values);
  }

  void erase(const std::string& key) { values_.erase(key); }

  void set_default(const std::string& key, OptionValue value) {
    if (!has(key)) set(key, {std::move(value)});
  }

 private:
  std::map<std::string, std::vector<OptionValue>> values_;
};

struct OptionSpec {
  std::string key = {};  // as in a spec: `train_rows` is the flag --train-rows
  OptionType type = OptionType::text;
  bool list = false;
  std::string placeholder = {};  // for the help text: N, LIST, COLUMN
  std::string help = {};
  // The default, as it would be typed after the flag. Empty where there is none, or where the study
  // works it out from the data; `help` then says how.
  std::string fallback = {};
  std::vector<std::string> choices = {};                      // of a text; empty allows any
  double minimum = -std::numeric_limits<double>::infinity();  // of a number, both inclusive
  double maximum = std::numeric_limits<double>::infinity();
  OptionRole role = OptionRole::value;
  bool summary_only = false;  // no trial depends on it, so changing it trains nothing again
  std::string column = {};    // of an axis of the grid in the tables, where that is not its key
  // Its default for a single model, where that is not a sweep's. It may give none.
  std::optional<OptionValue> (*single_default)(const Options& given) = nullptr;

  const std::string& column_name() const { return column.empty() ? key : column; }
};

// `train_rows` is --train-rows.
inline std::string flag_name(std::string key) {
  for (char& c : key) c = c == '_' ? '-' : c;
  return key.insert(0, 2, '-');
}

}  // namespace latentsweep::engine
