// A study's input: its files joined into one table, without the rows that --missing leaves out.
#pragma once

#include <functional>

#include <latentsweep/table.hpp>

#include "host/input/columns.hpp"

namespace latentsweep::host {

constexpr std::int32_t kMissingClass = -1;

// A name for each row, by which a second file can be joined.
struct RowNames {
  std::vector<std::string> cells;
  bool titled = false;  // they are a column with a name, and no mere index
};

struct Input {
  Data table;  // a missing cell is NaN, or `kMissingClass`
  ColumnLayout layout;
  std::string form;                   // as `Form::description`
  std::string label;                  // the name of its column or file; empty without labels
  std::string label_place;            // the same, for a sentence
  std::vector<LeftOut> left_out;      // columns
  std::vector<std::string> notes;     // sentences on what was assumed
  std::vector<std::string> warnings;  // sentences
  std::vector<Doubt> doubts;
  std::map<std::string, std::string> spared;  // features that a rule would leave out, and why
  std::vector<RowNames> keys;
  bool oriented = false;  // a matrix whose format says which are the samples and the features
  bool has_layers = false;
  std::string line_word;
  std::vector<Index> lines;  // of each row, in a file without features
  Index missing_cells = 0;   // among the features, the labels and the columns set aside
  Index empty_rows = 0;      // that were left out for having no count
  std::vector<bool> kept;    // for each row of the files, whether the table has it
  std::vector<std::string> names_before_dropping;

  // Drops the table's other rows.
  void keep(const std::vector<bool>& rows);

  // Of each row of the files, kept or not: its name there, or else its number from 1.
  std::vector<std::string> all_row_names() const;
};

// The public API's, by what stands for each in its option and in messages: `<data>`. They are read
// by the same rules as files.
using MemoryTables = std::map<std::string, const latentsweep::Table*>;

// Told of a table's shape, or of a low estimate of it, before memory is taken for it. It throws to
// refuse the table. A sparse one also gives its `stored` cells.
using SizeCheck = std::function<void(const std::string& source, Index rows, Index columns,
                                     std::optional<Index> stored)>;

struct InputRules {
  MemoryTables tables = {};
  SizeCheck check_size = {};  // beside the stated limits
  bool keep_missing = false;  // no missing cell is an error, and under --missing error no row goes
  bool spares = false;        // the columns that sweeps of format 1 used, so that one can go on
};

// All of these throw InputError.
Input read_input(const ReadSettings& settings, const StudyNeeds& study = {},
                 const InputRules& given = {});

// Rows for a model that was trained on this layout, from a file or one of `tables`. A table whose
// columns have no names may hold just the features, in their order.
Input read_new_rows(const std::string& path, const ReadSettings& settings, const StudyNeeds& study,
                    const ColumnLayout& trained, const MemoryTables& tables = {});

// Against the stated limits. `subject` is as in "a.csv has".
void check_shape(const std::string& subject, Index rows, Index columns);

}  // namespace latentsweep::host
