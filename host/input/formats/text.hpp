// Text in the encodings that people save it in, as UTF-8.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"

namespace latentsweep::host {

// Valid UTF-8 without a byte-order mark, zero bytes or a final Ctrl-Z, from UTF-8, UTF-16, UTF-32
// or Windows-1252. Line endings stay as they are.
std::unique_ptr<Bytes> decode_text(std::unique_ptr<Bytes> encoded, const std::string& source);

// The same, of a whole file that is small, such as a spec. Throws InputError.
std::string read_text_file(const std::string& path);

}  // namespace latentsweep::host
