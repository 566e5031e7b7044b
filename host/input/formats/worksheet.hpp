// The cells of one sheet in a workbook.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/input/formats/records.hpp"
#include "host/input/formats/workbook.hpp"

namespace latentsweep::host {

// Each run of empty rows above a value is one empty line. `notes` grow as hidden cells are met, so
// they are complete only after the last line.
std::unique_ptr<Records> read_worksheet(std::shared_ptr<ZipArchive> archive,
                                        const Workbook& workbook, const Workbook::Sheet& sheet,
                                        bool transposed, std::vector<std::string> notes);

}  // namespace latentsweep::host
