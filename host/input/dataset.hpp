// A study's input: its files joined into one table, without the rows that --missing leaves out.
#pragma once

#include <string>
#include <vector>

#include "engine/core/options.hpp"
#include "engine/core/study.hpp"
#include "host/input/layout.hpp"
#include "host/input/memory_table.hpp"

namespace latentsweep::host {

struct Input : FileTable {
  std::vector<bool> kept;  // for each row of the files, whether the table has it
  std::vector<std::string> dropped_names = {};  // of the others

  // Drops the table's other rows.
  void keep(const std::vector<bool>& rows);

  // Of each row of the files, kept or not: its name there, or else its number from 1.
  std::vector<std::string> all_row_names() const;
};

struct InputRules {
  MemoryTables tables = {};
  SizeCheck check_size = {};
  bool keep_missing = false;  // no missing cell is an error, and under --missing error no row goes
  bool spares = false;        // as `ReadRules::spares`
};

// Applies the input options, and those of the kind that have a role, to the files that `data`
// names. Throws InputError.
Input read_input(const engine::Options& options, const engine::StudyKind& kind,
                 const InputRules& rules = {});

// Reads rows for a model that was trained with these options, on this layout. Throws InputError.
Input read_new_rows(const std::string& path, const engine::Options& options,
                    const engine::StudyKind& kind, const ColumnLayout& trained);
// A table whose columns have no names may hold just the features, in their order.
Input read_new_rows(const latentsweep::Table& table, const std::string& source,
                    const engine::Options& options, const engine::StudyKind& kind,
                    const ColumnLayout& trained);

}  // namespace latentsweep::host
