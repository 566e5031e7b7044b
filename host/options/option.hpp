// An option is a member of a struct of settings. Its one declaration gives the flag, the spec's
// key, the help and the checks, and carries checked values into the struct.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <latentsweep/errors.hpp>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

enum class OptionType { flag, integer, real, text };

enum class Scope {
  sweep,   // of the whole run: only at the top of a spec
  shared,  // of a study; at the top of a spec, or given to `run`, of every study
  input,   // of a study that reads a file
  study,
};

using OptionValue = std::variant<bool, Index, double, std::string>;
using Values = std::vector<OptionValue>;  // an option that is no list has one

// Numbers read back exactly. The keys of stored trials are made of this, so it must not change.
std::string option_text(const OptionValue& value);
std::vector<std::string> option_texts(const Values& values);

// `train_rows` is --train-rows.
std::string flag_name(std::string key);

struct Option {
  // For a text with a form of its own. Throws InputError, whose message starts with `place`.
  using FormCheck = std::function<void(const std::string& text, const std::string& place)>;
  enum class Axis { none, where_it_varies, always };  // whether the tables have a column for it

  std::string key = {};
  std::string help = {};
  std::vector<std::string> choices = {};  // of a text; empty allows any
  OptionType type = OptionType::text;
  bool list = false;
  std::string placeholder = {};  // for the help text: N, LIST, COLUMN
  Values fallback = {};          // empty where there is none, or where `help` says how it is found
  double minimum = -HUGE_VAL;    // of a number, both inclusive
  double maximum = HUGE_VAL;
  Scope scope = Scope::study;
  bool path = false;  // in a spec, relative to the spec
  FormCheck check = {};
  Axis axis = Axis::none;
  std::string column = {};
  bool summary_only = false;  // no trial depends on it, so changing it trains nothing again
  bool automatic = false;     // its first choice, auto, is the same as giving none
  bool in_preview = false;    // `inspect` takes it too
  std::size_t offset = 0;     // of its member
  void (*assign)(const Option& option, const Values& values, void* member) = nullptr;

  Option& by_default(Values values) { return with(fallback, std::move(values)); }
  Option& no_default() { return by_default({}); }
  Option& shown_as(std::string word) { return with(placeholder, std::move(word)); }
  Option& in(Scope where) { return with(scope, where); }
  Option& names_path(const char* word = "FILE") { return with(path, true).shown_as(word); }
  Option& checked_by(FormCheck function) { return with(check, std::move(function)); }
  // It takes a list, and the grid has a point for each value. The first axis varies slowest.
  Option& swept(Axis shown = Axis::where_it_varies, const char* column_name = nullptr);
  Option& for_summary() { return with(summary_only, true); }
  Option& or_auto();
  Option& previewed() { return with(in_preview, true); }

  std::string fallback_text() const;  // as it would be typed

  template <class T>
  Option& with(T& part, T value) {
    part = std::move(value);
    return *this;
  }
};

using OptionTable = std::vector<Option>;

// Each struct of settings has an overload `OptionTable declared(Of<Settings>)`, which lists its
// options.
template <class Settings>
struct Of {};

template <class Settings>
const OptionTable& options_of() {
  static const OptionTable table = declared(Of<Settings>());
  return table;
}

// Gives it to those that keep the default, `study`.
OptionTable all_in(Scope scope, OptionTable table);

// Null where there is none.
const Option* find_option(const OptionTable& table, const std::string& key);

std::vector<std::string> keys_of(const OptionTable& table);

// For a flag that `command` does not have. `hint` follows the remedy.
UnknownOption unknown_flag(const std::string& flag, const OptionTable& table,
                           const std::string& command, const char* hint = "");

// Turns what a user wrote into checked values. Flags and specs both come through here, so they
// follow the same rules and get the same messages. Each function throws InputError, whose message
// starts with `place`: the flag, or the spec's file, line and key.
constexpr const char* kHowToWriteNumbers =
    "Write a number with a decimal point and no grouping, as in 0.5 or 10000.";

// Whether the value is the file `-`.
bool is_standard_input(const Option& option, const OptionValue& value);

// Throws InputError where a list of numbers was more likely meant as fewer of them with decimal
// commas: 0,05 or 0,1, 2,5.
void check_commas(const Option& option, const std::string& typed, const std::string& place);

// From the items of a list, which are typed already or else texts. A text in a list of numbers may
// be a range, FIRST:LAST:STEP.
Values checked_items(const Option& option, const Values& items, const std::string& place);

// From the text after a flag, in which commas separate a list's items.
Values parse_text(const Option& option, const std::string& text, const std::string& place);

// From one value that is no list, as a spec or a program gives it.
Values checked_value(const Option& option, const OptionValue& value, const std::string& place);

}  // namespace latentsweep::host
