// One file as a table of numbers with all its rows, and how files are joined. All throw InputError.
#pragma once

#include "host/input/dataset.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

using ColumnChooser = std::function<ColumnChoice(const std::vector<std::string>& header)>;

struct ReadRules {
  InputRules given = {};
  bool allow_missing = false;
  bool can_model_missing = false;  // whether a refusal may offer --missing model
  bool allow_long_form = false;
  bool keeps_keys = false;
  std::vector<std::string> missing_values = {};  // --na
  std::optional<double> undetected = {};  // what stands for such a cell; NaN makes it missing
  FormOptions form = {};
  std::string layer = {};
  bool keeps_sparse = false;
  std::vector<std::string> stand_ins = {};  // for a table in memory with as many unnamed columns
};

// The table in memory that `path` stands for, or else that file.
Input read_table(const std::string& path, const ColumnChooser& choose, const ReadRules& rules);
Input read_memory_table(const latentsweep::Table& table, const std::string& source,
                        const ColumnChooser& choose, const ReadRules& rules);
Input read_records(Records& records, const std::string& source, const ColumnChooser& choose,
                   const ReadRules& rules);

// Of values that have `width` in a row, keeps those at these places, which ascend.
void keep_columns(Data& table, const std::vector<Index>& places, Index width);

// Adds the rows of `more`, whose features are matched by name.
void append_file(Input& input, Input more);

// Both take the data's `rules`. The columns are set aside under `key`; labels are one, or one-hot.
void attach_second_file(Input& data, const std::string& key, const std::string& path,
                        const ReadRules& rules);
void attach_labels(Input& data, const std::string& path, const ReadRules& rules);

// The same for a file with more columns, of which `choose` gives the label and those set aside.
void attach_metadata(Input& data, const std::string& path, const ColumnChooser& choose,
                     const ReadRules& rules);

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace latentsweep::host
