// A file's text, as UTF-8.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"

namespace latentsweep::host {

bool is_encoding(const std::string& name);

// From what a byte-order mark says, or else `encoding`, or else UTF-8. The result has no mark, zero
// bytes or final Ctrl-Z, and line endings stay as they are.
std::unique_ptr<Bytes> decode_text(std::unique_ptr<Bytes> encoded, const std::string& source,
                                   const std::string& encoding = "");

// The same, of a whole file that is small, such as a spec. Throws InputError.
std::string read_text_file(const std::string& path);

}  // namespace latentsweep::host
