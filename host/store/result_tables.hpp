// The tables of results as the store keeps them, for programs. See docs/store.md.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include <latentsweep/table.hpp>

namespace latentsweep::host {

// A table that may grow with the trials. It hands over one or more pieces, with the same columns.
using TableSink = std::function<void(const Table& piece)>;
using LongTable = std::function<void(const TableSink& sink)>;

inline LongTable in_one_piece(Table table) {
  return [table = std::move(table)](const TableSink& sink) { sink(table); };
}

std::filesystem::path result_table_path(const std::filesystem::path& folder,
                                        const std::string& study, const std::string& name);

// Returns its checksum. Throws OutputError.
std::string write_result_table(const std::filesystem::path& path, const LongTable& table);

// Both throw InputError. The second is for 0.1.0, which stored only the CSV.
Table read_result_table(const std::filesystem::path& path, const std::string& expected_checksum);
Table migrate_csv_table(const std::filesystem::path& path);

}  // namespace latentsweep::host
