// A recipe's keys and values, which a plan's study and a saved model share.
#pragma once

#include "host/store/json.hpp"
#include "host/store/trial.hpp"

namespace latentsweep::host {

// Of a `Cell` or an `OptionValue`.
struct ValueJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const std::string& text) const { return text_json(text); }
  Json operator()(bool flag) const { return flag; }
  Json operator()(std::int64_t integer) const { return integer; }
  Json operator()(double real) const { return real; }
};

template <class Value>
Json values_json(const std::vector<Value>& values) {
  Json json = Json::array();
  for (const Value& value : values) json.push_back(std::visit(ValueJson(), value));
  return json;
}

template <class Value>
std::vector<Value> json_values(const Json& json) {
  std::vector<Value> values;
  for (const Json& item : json) {
    Value& value = values.emplace_back();
    if (item.is_number_integer()) {
      value = item.get<std::int64_t>();
    } else if (item.is_number()) {
      value = item.get<double>();
    } else if (item.is_string() || item.is_array()) {
      value = json_text(item);
    } else if constexpr (std::is_same_v<Value, engine::OptionValue>) {
      value = item.get<bool>();
    }
  }
  return values;
}

Json recipe_json(const Recipe& recipe);
Recipe json_recipe(const Json& json);

}  // namespace latentsweep::host
