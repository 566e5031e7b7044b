// What --sheet names, among a workbook's sheets or an archive's arrays.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// The index of the name that it gives, whatever its case, or else of its position. Throws
// InputError where it gives neither, except for labels: it is then meant for the data's file.
std::optional<std::size_t> named_by_sheet_option(const std::vector<std::string>& names,
                                                 const std::string& noun, const std::string& source,
                                                 const FormOptions& options);

}  // namespace latentsweep::host
