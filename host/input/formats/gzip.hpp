// gzip, unpacked a piece at a time.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"

namespace latentsweep::host {

// All the members of `packed` in a row, as gunzip gives them.
std::unique_ptr<Bytes> unpack_gzip(std::unique_ptr<Bytes> packed, const std::string& source);

}  // namespace latentsweep::host
