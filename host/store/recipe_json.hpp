// A recipe's keys and values, which a plan's study and a saved model share.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include <latentsweep/options.hpp>

#include "host/store/json.hpp"
#include "host/store/trial.hpp"

namespace latentsweep::host {

// Of an option's value, or of an answer's field.
struct ValueJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const std::string& text) const { return text_json(text); }
  Json operator()(bool flag) const { return flag; }
  Json operator()(std::int64_t integer) const { return integer; }
  Json operator()(double real) const { return real; }
};

template <class Value>
Value json_value(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<Index>();
  if (json.is_number()) return json.get<double>();
  return json_text(json);
}

Json values_json(const Values& values);
Values json_values(const Json& json);

Json recipe_json(const Recipe& recipe);
Recipe json_recipe(const Json& json);

}  // namespace latentsweep::host
