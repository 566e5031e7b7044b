#include "host/input/table_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/input/columns.hpp"
#include "host/input/text_column.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using engine::Labels;
using engine::SideColumn;
using engine::Table;

// Where `other` has each of the features of `first`.
std::vector<std::size_t> matching_features(const Table& first, const Table& other) {
  std::set<std::pair<std::string, std::size_t>> unmatched;  // by folded name
  std::set<std::pair<std::string, std::size_t>> as_spelt;
  for (std::size_t i = 0; i < other.columns.size(); ++i) {
    unmatched.emplace(folded_name(other.columns[i]), i);
    as_spelt.emplace(other.columns[i], i);
  }
  const auto differ = [](const Table& with, const std::string& name, const Table& without) {
    return InputError(fmt::format("{} has the feature {}, and {} does not.", with.source,
                                  in_quotes(name), without.source),
                      "Give every file the same columns of numbers, or list those that they "
                      "share with --columns.");
  };
  std::vector<std::size_t> order;
  for (const std::string& name : first.columns) {
    const std::string folded = folded_name(name);
    const auto alike = unmatched.lower_bound({folded, 0});
    if (alike == unmatched.end() || alike->first != folded) throw differ(first, name, other);
    const auto same = as_spelt.lower_bound({name, 0});
    order.push_back((same != as_spelt.end() && same->first == name ? same : alike)->second);
    unmatched.erase({folded, order.back()});
    as_spelt.erase({other.columns[order.back()], order.back()});
  }
  if (!unmatched.empty()) throw differ(other, other.columns[unmatched.begin()->second], first);
  return order;
}

// `cells` holds the same number for each row, which may be none.
template <class T>
void keep_cells(std::vector<T>& cells, const std::vector<bool>& kept) {
  const std::size_t width = cells.size() / kept.size();
  std::size_t packed = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (kept[i / width]) std::swap(cells[packed++], cells[i]);
  }
  cells.resize(packed);
}

void keep_cells(Labels& labels, const std::vector<bool>& kept) {
  keep_cells(labels.classes, kept);
  const Labels before = std::exchange(labels, {});
  append_classes(labels, before);
}

}  // namespace

void append_classes(Labels& labels, const Labels& more) {
  std::unordered_map<std::string, std::int32_t> known;
  for (const std::string& name : labels.names) known.emplace(name, std::ssize(known));
  for (std::int32_t item : more.classes) {
    if (item != kMissingClass) {
      const auto [entry, is_new] = known.try_emplace(more.names[item], std::ssize(known));
      if (is_new) labels.names.push_back(entry->first);
      item = entry->second;
    }
    labels.classes.push_back(item);
  }
}

void append_rows(Table& table, const Table& more) {
  const std::vector<std::size_t> order = matching_features(table, more);
  for (Index row = 0; row < more.rows; ++row) {
    for (const std::size_t i : order) table.values.push_back(more.values[row * order.size() + i]);
  }
  table.rows += more.rows;
  append(table.row_names, more.row_names);
  append_classes(table.labels, more.labels);
  append_classes(table.files, more.files);
  for (auto& [key, columns] : table.side) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const SideColumn& other = more.side.at(key).at(i);
      append_classes(columns[i].categories, other.categories);
      append(columns[i].numbers, other.numbers);
      if (std::ssize(columns[i].numbers) != table.rows) columns[i].numbers.clear();
    }
  }
}

void name_rows(Table& table) {
  for (Index row = std::ssize(table.row_names); row < table.rows; ++row) {
    table.row_names.push_back(std::to_string(row + 1));
  }
}

std::vector<bool> complete_rows(const Table& table, bool features_too) {
  std::vector<bool> complete(table.rows, true);
  for (std::size_t i = 0; features_too && i < table.values.size(); ++i) {
    if (std::isnan(table.values[i])) complete[i / table.columns.size()] = false;
  }
  const auto require = [&complete](const Labels& labels) {
    for (std::size_t row = 0; row < labels.classes.size(); ++row) {
      if (labels.classes[row] == kMissingClass) complete[row] = false;
    }
  };
  require(table.labels);
  for (const auto& [key, columns] : table.side) {
    for (const SideColumn& column : columns) require(column.categories);
  }
  return complete;
}

void keep_rows(Table& table, const std::vector<bool>& kept) {
  const Index rows = std::count(kept.begin(), kept.end(), true);
  if (rows == table.rows) return;
  name_rows(table);
  table.rows = rows;
  keep_cells(table.values, kept);
  keep_cells(table.row_names, kept);
  keep_cells(table.labels, kept);
  keep_cells(table.files, kept);
  for (auto& [key, columns] : table.side) {
    for (SideColumn& column : columns) {
      keep_cells(column.categories, kept);
      keep_cells(column.numbers, kept);
    }
  }
}

}  // namespace latentsweep::host
