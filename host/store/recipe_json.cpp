#include "host/store/recipe_json.hpp"

namespace latentsweep::host {
namespace {

Json columns_json(const std::vector<NamedColumn>& columns) {
  Json json = Json::array();
  for (const NamedColumn& column : columns) {
    json.push_back({{"name", text_json(column.name)}, {"position", column.position + 1}});
  }
  return json;
}

std::vector<NamedColumn> json_columns(const Json& json) {
  std::vector<NamedColumn> columns;
  for (const Json& column : json) {
    columns.push_back({json_text(column.at("name")), column.at("position").get<std::size_t>() - 1});
  }
  return columns;
}

}  // namespace

Json values_json(const Values& values) {
  Json json = Json::array();
  for (const OptionValue& value : values) json.push_back(std::visit(ValueJson(), value));
  return json;
}

Values json_values(const Json& json) {
  Values values;
  for (const Json& item : json) values.push_back(json_value<OptionValue>(item));
  return values;
}

Json recipe_json(const Recipe& recipe) {
  const ColumnLayout& layout = recipe.layout;
  Json json = {{"kind", recipe.kind},
               {"options", Json::object()},
               {"features", columns_json(layout.features)},
               {"side_columns", Json::object()},
               {"unnamed_columns", layout.unnamed_columns}};
  for (const auto& [key, values] : recipe.options) json["options"][key] = values_json(values);
  for (const auto& [key, columns] : layout.side) json["side_columns"][key] = columns_json(columns);
  return json;
}

Recipe json_recipe(const Json& json) {
  Recipe recipe;
  recipe.kind = json.at("kind").get<std::string>();
  for (const auto& option : json.at("options").items()) {
    recipe.options[option.key()] = json_values(option.value());
  }
  ColumnLayout& layout = recipe.layout;
  layout.features = json_columns(json.at("features"));
  layout.unnamed_columns = json.at("unnamed_columns").get<std::size_t>();
  for (const auto& side : json.at("side_columns").items()) {
    layout.side[side.key()] = json_columns(side.value());
  }
  return recipe;
}

}  // namespace latentsweep::host
