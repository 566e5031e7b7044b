// One array as NumPy saves it.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// `bytes` start with NumPy's magic string. An array in Fortran's order is held whole, as stored.
// `form` gives the description and the notes.
std::unique_ptr<Records> read_npy(std::unique_ptr<Bytes> bytes, const std::string& source,
                                  Form form = {.description = "NumPy array"});

}  // namespace latentsweep::host
