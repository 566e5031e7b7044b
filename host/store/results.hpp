// A study's results as the store keeps them, for programs. See docs/store.md.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// The store has no `kind` and `axes` here, since the plan has them.
struct WrittenStudy : StudyResult {
  Index attempt = 0;
  Index trials = 0;
  bool compared = false;
  std::map<std::string, std::string> checksums = {};  // of its stored tables; 0.1.0 stored none
};

std::vector<WrittenStudy> read_written_studies(const std::filesystem::path& folder);
void write_written_study(const std::filesystem::path& folder, const WrittenStudy& study);

inline constexpr const char* kAnswerFile = "answer.json";
std::string answer_text(const Answer& answer);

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
