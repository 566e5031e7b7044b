// Builds the tables of results.
#pragma once

#include <string>
#include <vector>

#include <latentsweep/table.hpp>

#include "engine/numerics/matrix.hpp"
#include "host/options/option.hpp"

namespace latentsweep::host {

// Without rows yet.
Table table_with(std::vector<std::string> names, const std::vector<std::string>& more = {});

// A column takes its type from its cells. NaN or "" is a missing one.
void add_cell(Column& column, const OptionValue& cell);
void add_row(Table& table, const Values& cells, const Values& more = {});

// STEM_1, STEM_2, …
void add_columns(Table& table, const char* stem, const engine::Matrix& x);

// The columns name, latent_1, latent_2, … Rows without names get their numbers, from 1.
Table embedding_table(std::vector<std::string> names, const engine::Matrix& latents);

}  // namespace latentsweep::host
