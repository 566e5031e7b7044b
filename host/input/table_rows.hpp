// Joins, names and drops a table's rows, with their labels and side columns.
#pragma once

#include <vector>

#include "engine/core/table.hpp"

namespace latentsweep::host {

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// Classes are numbered in order of first appearance, so only those that occur in `more` are added.
void append_classes(engine::Labels& labels, const engine::Labels& more);

// Matches the features by name. Throws InputError where only one table has some.
void append_rows(engine::Table& table, const engine::Table& more);

// A table without row names goes by their numbers, which must outlast joining and dropping.
void name_rows(engine::Table& table);

// Whether each row has its label and its side cells.
std::vector<bool> complete_rows(const engine::Table& table, bool features_too);

void keep_rows(engine::Table& table, const std::vector<bool>& kept);

}  // namespace latentsweep::host
