// The command line, turned into what it asks for.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "host/cli/bench_command.hpp"
#include "host/cli/inspect.hpp"
#include "host/cli/selftest_command.hpp"
#include "host/cli/submit_command.hpp"
#include "host/sweep/sweep.hpp"

namespace latentsweep::host {

struct PrintText {  // the help, the version or a completion script
  std::string text;
};

struct ListDevices {};

struct StatusRequest {
  StoredSweep sweep;
};

struct ReportRequest {
  StoredSweep sweep;
};

struct TransformRequest {
  std::string folder;
  std::string file;
  OptionMap options;
};

using Command = std::variant<PrintText, ListDevices, SweepRequest, StoredSweep, StatusRequest,
                             ReportRequest, SubmitRequest, InspectRequest, TransformRequest,
                             BenchSettings, BenchComparison, SelftestSettings>;

// `line` follows the program's name. Reads the spec that it names. Throws InputError.
Command parse_arguments(const std::vector<std::string>& line);

}  // namespace latentsweep::host
