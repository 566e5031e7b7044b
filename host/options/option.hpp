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

  Option& within(double least, double most = HUGE_VAL);
  Option& by_default(Values values);
  Option& no_default() { return by_default({}); }
  Option& shown_as(const char* word);
  Option& in(Scope where);
  Option& names_path(const char* word = "FILE");
  Option& checked_by(FormCheck function);
  // It takes a list, and the grid has a point for each value. The first axis varies slowest.
  Option& swept(Axis shown = Axis::where_it_varies, const char* column_name = nullptr);
  Option& for_summary();
  Option& or_auto();
  Option& previewed();

  std::string fallback_text() const;  // as it would be typed
};

using OptionTable = std::vector<Option>;

// Each struct of settings defines this once.
template <class Settings>
const OptionTable& options_of();

// Gives it to those that keep the default, `study`.
OptionTable all_in(Scope scope, OptionTable table);

// Null where there is none.
const Option* find_option(const OptionTable& table, const std::string& key);

std::vector<std::string> keys_of(const OptionTable& table);

// For a flag that `command` does not have. `hint` follows the remedy.
UnknownOption unknown_flag(const std::string& flag, const OptionTable& table,
                           const std::string& command, const char* hint = "");

}  // namespace latentsweep::host
