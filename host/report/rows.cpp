#include "host/report/rows.hpp"

#include <fmt/format.h>

#include "engine/numerics/vectors.hpp"

namespace latentsweep::host {

Table table_with(std::vector<std::string> names, const std::vector<std::string>& more) {
  engine::extend(names, more);
  Table table;
  for (std::string& name : names) table.columns.push_back({std::move(name)});
  return table;
}

void add_cell(Column& column, const OptionValue& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return column.texts.push_back(*text);
  const auto* const whole = std::get_if<Index>(&cell);
  column.whole = column.whole || whole != nullptr;
  column.numbers.push_back(whole != nullptr ? static_cast<double>(*whole) : std::get<double>(cell));
}

void add_row(Table& table, const Values& cells, const Values& more) {
  std::size_t column = 0;
  for (const Values* part : {&cells, &more}) {
    for (const OptionValue& cell : *part) add_cell(table.columns.at(column++), cell);
  }
}

void add_columns(Table& table, const char* stem, const engine::Matrix& x) {
  for (Index j = 0; j < x.columns; ++j) {
    table.columns.push_back(
        {fmt::format("{}_{}", stem, j + 1), engine::select_columns(x, {&j, 1}).values});
  }
}

Table embedding_table(std::vector<std::string> names, const engine::Matrix& latents) {
  while (std::ssize(names) < latents.rows) names.push_back(std::to_string(names.size() + 1));
  Table table{{{"name", {}, std::move(names)}}};
  add_columns(table, "latent", latents);
  return table;
}

}  // namespace latentsweep::host
