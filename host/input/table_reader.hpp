// One file as a table of numbers, with all its rows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/doubt.hpp"
#include "engine/core/table.hpp"
#include "host/input/columns.hpp"
#include "host/input/formats/records.hpp"
#include "host/input/text_column.hpp"

namespace latentsweep::host {

// A name for each row, by which a second file can be joined.
struct RowNames {
  std::vector<std::string> cells;
  bool titled = false;  // they are a column with a name, and no mere index
};

struct FileTable {
  engine::Table table;  // a missing cell is NaN, or `kMissingClass`
  ColumnLayout layout;
  std::string form;                   // as `Form::description`
  std::string label;                  // the name of its column or file; empty without labels
  std::string label_place;            // the same, for a sentence
  std::vector<LeftOut> left_out;      // columns
  std::vector<std::string> notes;     // sentences on what was assumed
  std::vector<std::string> warnings;  // sentences
  std::vector<engine::Doubt> doubts;
  std::map<std::string, std::string>
      spared;  // by name, features that a rule would leave out, and why
  std::vector<RowNames> keys;
  std::string line_word;
  std::vector<Index> lines;  // of each row, in a file without features
  Index missing_cells = 0;   // among the features, the labels and the columns set aside
};

using ColumnChooser = std::function<ColumnChoice(const std::vector<std::string>& header)>;

// Told of a table's shape, or of a low estimate of it, before memory is taken for it. It throws to
// refuse the table.
using SizeCheck = std::function<void(const std::string& source, Index rows, Index columns)>;

struct ReadRules {
  bool allow_missing = false;
  bool can_model_missing = false;  // whether a refusal may offer --missing model
  bool allow_long_form = false;
  bool keeps_keys = false;
  bool spares = false;  // the columns that sweeps of format 1 used, so that one can go on
  std::vector<std::string> missing_values = {};  // --na
  std::optional<double> undetected = {};  // what stands for such a cell; NaN makes it missing
  FormOptions form = {};
  SizeCheck check_size = {};  // beside the stated limits
};

// Both throw InputError. `source` is what messages call the table.
FileTable read_table(const std::string& path, const ColumnChooser& choose, const ReadRules& rules);
FileTable read_records(Records& records, const std::string& source, const ColumnChooser& choose,
                       const ReadRules& rules);

// Throws InputError past the stated limits. `subject` is as in "a.csv has".
void check_shape(const std::string& subject, Index rows, Index columns);

}  // namespace latentsweep::host
