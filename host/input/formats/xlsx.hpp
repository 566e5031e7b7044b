// Chooses the sheet of a workbook that is read.
#pragma once

#include <memory>

#include "host/input/formats/records.hpp"
#include "host/input/formats/workbook.hpp"

namespace latentsweep::host {

// The sheet that --sheet names, or else the only visible one that holds values.
std::unique_ptr<Records> read_xlsx(const std::shared_ptr<ZipArchive>& archive,
                                   const Workbook& workbook, const FormOptions& options);

}  // namespace latentsweep::host
