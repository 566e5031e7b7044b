// Builds the tables of results, and writes them as CSV.
#pragma once

#include <string>
#include <vector>

#include "engine/numerics/matrix.hpp"
#include "host/options/option.hpp"
#include "host/store/results.hpp"
#include "host/text/files.hpp"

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

// Numbers read back exactly, and no text can run as a spreadsheet's formula. The header goes before
// the first piece that it is given.
TableSink csv_writer(ByteSink sink);

}  // namespace latentsweep::host
