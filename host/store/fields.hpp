// Structs as JSON and back, exactly. One overload of `fields` lists a struct's keys for both ways.
#pragma once

#include <nlohmann/json.hpp>

#include <variant>

#include "host/store/plan.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

using Json = nlohmann::json;

template <class T>
Json encoded(const T& value);
template <class T>
void decode(const Json& json, T& value);

struct FieldWriter {
  Json& json;
  void operator()(const char* key, const auto& member) const { json[key] = encoded(member); }
};

// A key that an earlier release did not write leaves its member as it is.
struct FieldReader {
  const Json& json;
  void operator()(const char* key, auto& member) const {
    if (json.contains(key)) decode(json[key], member);
  }
};

// Part of a plan's study, and of a saved model.
void fields(auto field, Recipe& recipe) {
  field("kind", recipe.kind);
  field("options", recipe.options);
  field("features", recipe.layout.features);
  field("side_columns", recipe.layout.side);
  field("unnamed_columns", recipe.layout.unnamed_columns);
}

template <class T>
Json encoded(const T& value) {
  Json json;
  if constexpr (std::is_same_v<T, std::string>) {
    // JSON holds only UTF-8, and a column's name must come back exactly.
    json =
        is_utf8(value) ? Json(value) : Json(std::vector<unsigned char>(value.begin(), value.end()));
  } else if constexpr (std::is_same_v<T, NamedColumn>) {
    json = {{"name", encoded(value.name)}, {"position", value.position + 1}};
  } else if constexpr (requires(T & whole) { fields(FieldWriter{json}, whole); }) {
    fields(FieldWriter{json}, const_cast<T&>(value));
  } else if constexpr (requires { value.index(); }) {
    json = std::visit([](const auto& item) { return encoded(item); }, value);
  } else if constexpr (requires { value.second; }) {
    json = Json::array({encoded(value.first), encoded(value.second)});
  } else if constexpr (requires { typename T::mapped_type; }) {
    json = Json::object();
    for (const auto& [key, item] : value) json[key] = encoded(item);
  } else if constexpr (requires { value.begin(); }) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encoded(item));
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    json = value;
  }
  return json;
}

template <class T>
T decoded(const Json& json) {
  T value{};
  decode(json, value);
  return value;
}

template <class T>
void decode(const Json& json, T& value) {
  if (json.is_null()) return;
  if constexpr (std::is_same_v<T, std::string>) {
    const auto bytes =
        json.is_string() ? std::vector<unsigned char>() : json.get<std::vector<unsigned char>>();
    value = json.is_string() ? json.get<std::string>() : std::string(bytes.begin(), bytes.end());
  } else if constexpr (std::is_same_v<T, NamedColumn>) {
    value = {decoded<std::string>(json.at("name")), json.at("position").get<std::size_t>() - 1};
  } else if constexpr (requires { fields(FieldReader{json}, value); }) {
    fields(FieldReader{json}, value);
  } else if constexpr (requires { value.index(); }) {
    value = json.is_boolean()          ? T(json.get<bool>())
            : json.is_number_integer() ? T(json.get<Index>())
            : json.is_number()         ? T(json.get<double>())
                                       : T(decoded<std::string>(json));
  } else if constexpr (requires { value.second; }) {
    value = {decoded<std::string>(json.at(0)), decoded<std::string>(json.at(1))};
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& item : json.items()) decode(item.value(), value[item.key()]);
  } else if constexpr (requires { value.begin(); }) {
    for (const Json& item : json) decode(item, value.emplace_back());
  } else {
    json.get_to(value);
  }
}

}  // namespace latentsweep::host
