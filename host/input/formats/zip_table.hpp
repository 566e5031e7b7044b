// The tables that are zip archives: NumPy's `.npz` and Excel's `.xlsx`.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// `descriptor` is of a file that can seek, and stays the caller's. Throws InputError for any other
// archive.
std::unique_ptr<Records> read_zip_table(int descriptor, const std::string& source,
                                        const FormOptions& options);

}  // namespace latentsweep::host
