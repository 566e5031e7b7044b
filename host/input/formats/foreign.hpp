// Formats that we know and do not read. Each is refused with a way to bring it in.
#pragma once

#include <string>
#include <string_view>

namespace latentsweep::host {

// How many of a file's first bytes these want to see.
constexpr std::size_t kHeadBytes = 4096;

// Throws InputError. `gzipped` says that `head` is what gzip held.
void refuse_foreign_bytes(std::string_view head, const std::string& source, bool gzipped);

// The same for formats that are text, of which `head` is the start in UTF-8.
void refuse_foreign_text(std::string_view head, const std::string& source, bool gzipped);

}  // namespace latentsweep::host
