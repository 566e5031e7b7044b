// Files with a row for each of the data's: its labels, or columns that an option sets aside.
#pragma once

#include <functional>
#include <string>

#include "host/input/table_reader.hpp"

namespace latentsweep::host {

using TableSource = std::function<FileTable(const std::string& path, const ColumnChooser& choose,
                                            const ReadRules& rules)>;

// Both take the data's `rules`, add their notes to `data`, and throw InputError.

// The file that the option `key` names, with its columns set aside under that key.
FileTable read_second_file(FileTable& data, const std::string& key, const engine::Options& options,
                           const ReadRules& rules, const TableSource& read);

// From the option `labels`: one column of them, or one-hot columns.
void attach_labels(FileTable& data, const engine::Options& options, const ReadRules& rules,
                   const TableSource& read);

}  // namespace latentsweep::host
