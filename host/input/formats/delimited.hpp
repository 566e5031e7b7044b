// Text with a separator between its fields, as in RFC 4180 and as people depart from it.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// `text` is UTF-8 without a byte-order mark. Its first lines tell the separator and the quote.
std::unique_ptr<Records> read_delimited(std::unique_ptr<Bytes> text, const std::string& source,
                                        const FormOptions& options);

}  // namespace latentsweep::host
