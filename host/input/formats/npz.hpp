// One of the arrays that `numpy.savez` put into an archive.
#pragma once

#include <memory>

#include "host/input/formats/records.hpp"
#include "host/input/formats/zip_archive.hpp"

namespace latentsweep::host {

// Each of the archive's files is named `*.npy`.
std::unique_ptr<Records> read_npz(ZipArchive& archive, const FormOptions& options);

}  // namespace latentsweep::host
