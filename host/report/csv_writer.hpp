// Tables as CSV, which is only ever written.
#pragma once

#include "host/store/result_tables.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

// Numbers read back exactly, and no text can run as a spreadsheet's formula. The header goes before
// the first piece that it is given.
TableSink csv_writer(ByteSink sink);

}  // namespace latentsweep::host
