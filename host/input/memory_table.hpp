// The public API's tables. They are read by the same rules as files, and get the same messages.
#pragma once

#include <map>
#include <string>

#include <latentsweep/table.hpp>

#include "engine/core/study.hpp"
#include "host/input/table_reader.hpp"

namespace latentsweep::host {

// By what stands for each in its option, and in messages: `<data>`.
using MemoryTables = std::map<std::string, const latentsweep::Table*>;

// `names` stand in for the columns' own, where it has none and they are as many. Throws InputError.
FileTable read_memory_table(const latentsweep::Table& table, const std::string& source,
                            const ColumnChooser& choose, const ReadRules& rules,
                            const std::vector<std::string>& names = {});

// A column with any text is all text.
latentsweep::Table table_of(const engine::CellTable& table);

}  // namespace latentsweep::host
