// Weka's ARFF, dense or sparse.
#pragma once

#include <memory>
#include <string>

#include "host/input/formats/bytes.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// Whether declarations follow its opening comments. Leaves `text` rewound.
bool is_arff(Bytes& text, const std::string& source);

// `text` is UTF-8 without a byte-order mark. The first record holds the attributes' names.
std::unique_ptr<Records> read_arff(std::unique_ptr<Bytes> text, const std::string& source);

}  // namespace latentsweep::host
